/* A team of threads that shares out numbered tasks. */
#pragma once

#include "core/error.h"

typedef struct pxf_threads pxf_threads;

/* `worker` is below pxf_threads_count(), and no two tasks with the same one run at once. */
typedef void pxf_task(void *data, int64_t index, int worker);

/* The caller counts as one of the threads. The others start on first need. */
pxf_status pxf_threads_create(int count, pxf_threads **threads);
void pxf_threads_destroy(pxf_threads *threads);
int pxf_threads_count(const pxf_threads *threads);

/* Starts tasks 0 to count - 1 in order, and waits for them. One caller at a time, and never from a task. If a
 * thread cannot start, the others do its share. */
void pxf_threads_run(pxf_threads *threads, int64_t count, pxf_task *task, void *data);

/* The same, but each thread begins with a run of neighbouring tasks. That is quicker where their memory is
 * neighbouring too. */
void pxf_threads_divide(pxf_threads *threads, int64_t count, pxf_task *task, void *data);
