/* Objects and their handles. */
#include "core/context.h"

#include <stdlib.h>

enum { SLOT_BITS = 22, MOST_SLOTS = 1 << SLOT_BITS };

struct pxf_slot {
    uint64_t id;
    pxf_object *object;
    int next_free; /* plus one */
};

void *pxf_object_create(const pxf_class *class, size_t bytes)
{
    pxf_object *object = calloc(1, bytes);
    if (object)
        *object = (pxf_object){.class = class, .references = 1};
    else
        pxf_out_of_memory();
    return object;
}

void *pxf_object_hold(void *object)
{
    ((pxf_object *)object)->references++;
    return object;
}

void pxf_object_release(pxf_context *context, void *object)
{
    pxf_object *held = object;
    if (held && --held->references == 0)
        held->class->destroy(context, held);
}

static pxf_status take_slot(pxf_handles *handles, int *index)
{
    if (handles->first_free) {
        *index = handles->first_free - 1;
        handles->first_free = handles->slots[*index].next_free;
        return PXF_OK;
    }
    if (handles->count == MOST_SLOTS - 1)
        return pxf_fail(PXF_ERROR_LIMIT, "a context holds at most %d objects", MOST_SLOTS - 1);
    *index = handles->count;
    return PXF_APPEND(handles->slots, handles->count) ? PXF_OK : PXF_ERROR_MEMORY;
}

pxf_status pxf_handle_open(pxf_context *context, void *object, uint64_t *id)
{
    pxf_handles *handles = &context->handles;
    int index;
    pxf_status status = take_slot(handles, &index);
    if (status != PXF_OK) {
        pxf_object_release(context, object);
        return status;
    }
    *id = (handles->first_serial + handles->issued++) << SLOT_BITS | (uint64_t)(index + 1);
    handles->slots[index] = (struct pxf_slot){.id = *id, .object = object};
    return PXF_OK;
}

static int slot_index(uint64_t id)
{
    return (int)(id % MOST_SLOTS) - 1;
}

void *pxf_handle_find(pxf_context *context, uint64_t id, const pxf_class *class)
{
    const pxf_handles *handles = &context->handles;
    int index = slot_index(id);
    bool live = index >= 0 && index < handles->count && handles->slots[index].id == id;
    if (live && handles->slots[index].object->class == class)
        return handles->slots[index].object;

    bool ours = (id - (handles->first_serial << SLOT_BITS)) >> SLOT_BITS < handles->issued;
    const char *problem = !id    ? "is empty"
                          : live ? "names an object of another kind"
                          : ours ? "is stale: its object was destroyed"
                                 : "belongs to another context";
    (void)pxf_fail(PXF_ERROR_HANDLE, "the %s handle %s", class->name, problem);
    return NULL;
}

static void close_slot(pxf_context *context, int index)
{
    pxf_handles *handles = &context->handles;
    pxf_object *object = handles->slots[index].object;
    handles->slots[index] = (struct pxf_slot){.next_free = handles->first_free};
    handles->first_free = index + 1;
    pxf_object_release(context, object);
}

pxf_status pxf_handle_close(pxf_context *context, uint64_t id, const pxf_class *class)
{
    if (!id)
        return PXF_OK;
    if (!pxf_handle_find(context, id, class))
        return PXF_ERROR_HANDLE;
    close_slot(context, slot_index(id));
    return PXF_OK;
}

void pxf_handle_close_all(pxf_context *context)
{
    for (int i = 0; i < context->handles.count; i++)
        if (context->handles.slots[i].object)
            close_slot(context, i);
    free(context->handles.slots);
    context->handles = (pxf_handles){0};
}

void *pxf_handle_next(pxf_context *context, const pxf_class *class, int *cursor)
{
    while (*cursor < context->handles.count) {
        pxf_object *object = context->handles.slots[(*cursor)++].object;
        if (object && object->class == class)
            return object;
    }
    return NULL;
}
