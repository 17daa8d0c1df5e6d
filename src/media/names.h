/* File names: their parts, and the fields in braces. Results are the caller's to free; NULL is out of memory.
 */
#pragma once

#include "media/common.h"

#define PXF_FRAME_FIELD "{frame}"

/* These two point into `path`. The extension has no dot, and may be empty. */
const char *pxf_name_base(const char *path);
const char *pxf_name_extension(const char *path);

char *pxf_name_folder(const char *path);

/* Whether `path` has one of `extensions`, which are set apart by spaces, in either case. */
bool pxf_name_is_one_of(const char *path, const char *extensions);

bool pxf_name_discards(const char *path);

/* Whether pxf_name_fill() makes different names for different inputs. */
bool pxf_name_is_pattern(const char *pattern);

/* Fills in {name}, {ext} and {dir} from `input`, whose text is not looked at again. */
char *pxf_name_fill(const char *pattern, const char *input);

/* The last "{frame}" in `pattern`, or NULL. */
const char *pxf_name_frame_field(const char *pattern);
char *pxf_name_number(const char *pattern, int64_t frame);

/* A name that is the same for all ways to spell a file, which need not exist. */
char *pxf_name_canonical(const char *path);

/* Makes the folders that `path` is in. */
pxf_status pxf_name_make_folders(const char *path);
