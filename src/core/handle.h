/* Objects, and the handles that name them. A handle is a slot and a serial number. Serials start at random in
 * each context and never repeat, so a stale or foreign handle fails its look-up. */
#pragma once

#include "core/error.h"

typedef struct pxf_object pxf_object;

/* One static instance for each kind of object. */
typedef struct pxf_class {
    const char *name;                                          /* "image" */
    void (*destroy)(pxf_context *context, pxf_object *object); /* frees the object too */
} pxf_class;

/* Each object's struct begins with this. */
struct pxf_object {
    const pxf_class *class;
    int references;
};

typedef struct pxf_handles {
    struct pxf_slot *slots;
    int count;
    int first_free; /* plus one */
    uint64_t first_serial, issued;
} pxf_handles;

/* A zeroed object of `bytes`, with one reference. NULL, with a message, on failure. */
void *pxf_object_create(const pxf_class *class, size_t bytes);

/* An object outlives its handle while something else holds it. Releasing NULL does nothing. */
void *pxf_object_hold(void *object);
void pxf_object_release(pxf_context *context, void *object);

/* Hands the caller's reference to a new handle. On failure the reference is released. */
pxf_status pxf_handle_open(pxf_context *context, void *object, uint64_t *id);

/* NULL, with a message for PXF_ERROR_HANDLE, unless `id` is a live handle of that class. */
void *pxf_handle_find(pxf_context *context, uint64_t id, const pxf_class *class);

/* Id 0 is ignored. */
pxf_status pxf_handle_close(pxf_context *context, uint64_t id, const pxf_class *class);
void pxf_handle_close_all(pxf_context *context);

/* Visits the live objects of a class. Start with `*cursor` 0; NULL after the last. */
void *pxf_handle_next(pxf_context *context, const pxf_class *class, int *cursor);
