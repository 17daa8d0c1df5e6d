/* The user's own filters, which a context holds. */
#pragma once

#include "core/context.h"
#include "filters/filter.h"

/* Reads the declarations of a source in the dialect, and adds its filters. It is compiled on first use. */
pxf_status pxf_filters_add(pxf_context *context, const char *name, const char *source);

/* The built-in filters, then the loaded ones, each of which replaces any older of its name. NULL past the
 * last. `context` may be NULL. */
const pxf_filter *pxf_filter_at(pxf_context *context, int index);

/* If there is none of that name, every name is offered to `nearest`. */
const pxf_filter *pxf_filter_find(pxf_context *context, const char *name, pxf_nearest *nearest);

/* Appends the file `name` as compilers get it: under its own name and line numbers, with what it may use of
 * the standard headers in place of them, and with its macros undefined at the end. */
void pxf_user_source(const char *name, const char *source, pxf_text *text);
