/* The bytes of an input file or pipe. Codec libraries get these, never its name. */
#pragma once

#include "media/common.h"

#include <stdatomic.h>

typedef struct pxf_input {
    const char *name; /* for messages */
    const pxf_media_hooks *hooks;
    int descriptor;
    int64_t size;  /* -1 for a pipe */
    uint8_t *head; /* the first bytes, or after pxf_input_load() all of them */
    size_t head_size;
    atomic_bool stop; /* set it to end another thread's wait on a pipe */
} pxf_input;

/* Reads the head. An empty file is refused. Call pxf_input_close() whatever the result. */
pxf_status pxf_input_open(pxf_input *input, const char *path, const pxf_media_hooks *hooks);
void pxf_input_close(pxf_input *input);

pxf_status pxf_input_load(pxf_input *input);

/* Copies a pipe to a temporary file and reads that instead, for formats that need to seek. */
pxf_status pxf_input_spool(pxf_input *input);

/* Reads up to `*size` bytes, and none only at the end. A pipe must be read in order. */
pxf_status pxf_input_read(pxf_input *input, int64_t position, void *bytes, size_t *size);

/* Whether the head has these `size` bytes at `offset`. */
bool pxf_input_has(const pxf_input *input, size_t offset, const char *bytes, size_t size);
#define PXF_INPUT_HAS(input, offset, literal) pxf_input_has(input, offset, literal, sizeof(literal) - 1)

/* Fails if the container's own lengths (MP4, Matroska, AVI, WebP, PNG) reach past the end of the file.
 * Decoders take many such files for whole. */
pxf_status pxf_input_check_whole(pxf_input *input);

/* The same for Matroska from a pipe, once that has ended after `size` bytes. */
pxf_status pxf_input_check_piped(pxf_input *input, int64_t size);

pxf_status pxf_input_cut_off(const pxf_input *input);
