/* The disk cache of compiled code: $PIXFUSE_CACHE, else pixfuse/ in the XDG cache folder. It is private to
 * the user, bounded, and shared by any number of processes. Where it cannot be used, everything is compiled
 * afresh. */
#pragma once

#include "jit/system.h"

typedef struct pxf_product {
    pxf_text image;    /* the compiled code */
    pxf_text manifest; /* whatever else is kept with it */
    pxf_text files; /* the files that the compiler read, a line each; a change to one makes the entry stale */
    bool transient; /* not to be stored */
} pxf_product;

void pxf_product_free(pxf_product *product);

typedef pxf_status pxf_maker(void *data, pxf_product *product);

/* Fills a zeroed `product` from the entry for `key`, or else by `make`, and stores that. The key holds all
 * that decides the product, apart from `files`: source, options and the compiler's identity. Needs no lock.
 * `context` is for warnings, and may be NULL. Free the product even after a failure. */
pxf_status pxf_cache_get(pxf_context *context, const pxf_text *key, pxf_maker *make, void *data,
                         pxf_product *product);

/* Appends a string to a key, so that it cannot run into its neighbours. */
void pxf_key_add(pxf_text *key, const char *string);

/* Fills `product` from the bytes of an entry, if they are whole, for this key, and not stale. */
bool pxf_cache_decode(const pxf_text *entry, const pxf_text *key, pxf_product *product);

/* The cache's folder. Fails, saying why, if there is none that can be used. */
pxf_status pxf_cache_locate(pxf_path path);

/* Gives any warning about the cache now, so that it comes on the thread of the program's call. */
void pxf_cache_check(pxf_context *context);
