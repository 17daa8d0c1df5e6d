/* What is specific to the operating system. A port replaces the files named system*. */
#pragma once

#include "core/text.h"

#include <pthread.h>

typedef pthread_mutex_t pxf_mutex;

/* The mutex is recursive. */
void pxf_mutex_init(pxf_mutex *mutex);
void pxf_mutex_destroy(pxf_mutex *mutex);

static inline void pxf_mutex_lock(pxf_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

static inline void pxf_mutex_unlock(pxf_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

/* A flag that reads true in this process and false in a forked child, without a system call. */
pxf_status pxf_fork_flag_create(bool **flag);
void pxf_fork_flag_destroy(bool *flag);

int pxf_core_count(void);
double pxf_seconds(void); /* monotonic */
uint64_t pxf_random_seed(void);

/* Aligned to a cache line; NULL on failure. Free it with pxf_aligned_free(). */
void *pxf_aligned_allocate(size_t bytes);
void pxf_aligned_free(void *memory);

/* Appends a file to `contents`, whose data is then not NULL. A file above `limit` bytes is refused. */
pxf_status pxf_file_read(const char *path, size_t limit, pxf_text *contents);

/* The same for text: drops a byte order mark, decodes UTF-16, and ends every line with '\n'. */
pxf_status pxf_file_read_text(const char *path, size_t limit, pxf_text *contents);

/* strtod() in the "C" locale, whatever the program has chosen. */
double pxf_parse_number(const char *text, const char **end);
