/* The cache's folder: named files that appear whole or not at all. */
#pragma once

#include "jit/system.h"

/* Opens the folder, making it if need be. Fails if it is not the user's alone, and says so in `*unsafe`. */
pxf_status pxf_store_open(pxf_path path, int *store, bool *unsafe);
void pxf_store_close(int store);

/* False if there is no such file that only the user could have written. */
bool pxf_store_read(int store, uint64_t name, pxf_text *contents);

/* Also drops the files that were least recently used, while the folder is above its limit. Failures are
 * ignored. */
void pxf_store_write(int store, uint64_t name, const pxf_text *contents);
