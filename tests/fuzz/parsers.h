/* A way into each of the library's parsers, for fuzzing and for replaying the corpus. */
#pragma once

#include <stddef.h>

typedef struct parser {
    const char *name; /* also its folder in the corpus */
    /* Gives 0 if the parser took the input, or else not. `data` is terminated, and may be changed. */
    int (*read)(char *data, size_t length);
} parser;

/* Ends with a zeroed one. */
extern const parser parsers[];

/* Calls `read` on a copy. */
int parser_try(const parser *chosen, const void *data, size_t length);

/* Those of libpixfuse-media, in files.c. */
int read_chunks(char *data, size_t length);
int read_exr(char *data, size_t length);
int read_netpbm(char *data, size_t length);
int read_paths(char *data, size_t length);
int read_tiff(char *data, size_t length);
