/* An output file that appears whole or not at all. Until the commit it has no name, or where the file system
 * cannot do that, a hidden one. Standard output, pipes and devices are written directly. */
#pragma once

#include "media/common.h"

typedef struct pxf_output {
    const char *name; /* for messages */
    int descriptor;
    bool seekable, overwrite, replacing;
    char *target, *hidden; /* `target` is NULL when writing directly */
    bool hidden_exists;
} pxf_output;

/* Call pxf_output_close() whatever the result. */
pxf_status pxf_output_open(pxf_output *output, const char *path, bool overwrite);
pxf_status pxf_output_write(pxf_output *output, const void *bytes, size_t size);
pxf_status pxf_output_commit(pxf_output *output);
void pxf_output_close(pxf_output *output);
