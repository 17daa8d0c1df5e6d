/* pixfuse._native: the calls that must be quick, and the handles that they work on. */
#pragma once

#include "common.h"
#include "dlpack.h"

#include <pixfuse/kernel.h>

/* Set when the module loads; the last three by the package. */
typedef struct native_types {
    PyTypeObject *context, *runner, *image_base;
    PyTypeObject *image, *texture;
    PyObject *library_of; /* type -> Treatment; see _arrays.py */
} native_types;

extern native_types types;
extern PyType_Spec context_spec, image_spec, runner_spec, chain_spec, kernel_spec;

/* The last step of each type's destructor. */
void object_free(void *object);

/* ---- Arrays: array.c ---- */

enum { MOST_AXES = 8 };

typedef struct element {
    int code, bytes; /* DL_UINT, ... */
} element;

/* Another library's array, or an Image, for the length of a call. */
typedef struct array {
    PyObject *object, *library; /* an Image has no library */
    Image *image;
    char *data;
    int ndim;
    int64_t shape[MOST_AXES], stride[MOST_AXES]; /* in bytes */
    element type;
    int place;
    bool read_only;
    bool unordered; /* its stream is unknown, so work on it must be finished before the call returns */
    void *stream;
    PyObject *stream_owner, *exported;
    Py_buffer buffer;
} array;

/* Fills a zeroed array. Close it whatever the result; that zeroes it again. */
bool array_open(PyObject *object, array *opened);
void array_close(array *opened);

/* Calls a method of the array's library with the array, and opens the result in its place. */
bool array_make_tight(array *opened);

bool array_is_tight(const array *opened);
size_t array_bytes(const array *opened);
bool arrays_overlap(const array *a, const array *b);

/* Whether work in `context` can reach the array. */
bool array_check_place(const array *opened, const Context *context);

static inline pxf_memory memory_of(int place)
{
    return place == PLACE_HOST ? PXF_MEMORY_HOST : PXF_MEMORY_DEVICE;
}

typedef char short_text[24];
const char *element_name(element type, short_text name);
const char *place_name(int place, short_text name);
PyObject *tuple_of(const int64_t *numbers, int count);

/* export(owner, pointer, shape, (code, bytes), place, versioned): a DLPack capsule over tight memory. */
PyObject *array_export(PyObject *module, PyObject *arguments);

/* ---- Arrays as images: shape.c ---- */

typedef enum channel_axis { AXIS_NONE, AXIS_LAST, AXIS_FIRST } channel_axis;

/* What an array's shape means. */
typedef struct picture {
    pxf_image_desc desc;
    channel_axis axis;
    bool batch;
    int count;
} picture;

/* `given` has the tags, and the format unless it is to be inferred. */
bool picture_of(const array *opened, const pxf_image_desc *given, picture *found);

/* The format of HW and HWC arrays, or none. Raises nothing. */
pxf_format packed_format(element type, int64_t channels);

/* How a result is laid out, given the input that it was made from. */
picture picture_for(const pxf_image_desc *result, const picture *input);
bool picture_shape(const picture *wanted, int64_t shape[MOST_AXES], int *ndim, element *type);

/* Where the first image of an array is. With `any_order`, `desc` may get a format that holds the same samples
 * in another order. False, with no exception, if no format has such strides. */
bool picture_planes(const array *opened, const picture *found, bool any_order, pxf_image_desc *desc,
                    pxf_planes *planes);

/* ---- Taking a turn on a context: context.c ---- */

/* Runs `work` with the context locked and the GIL released, in order with the streams of the arrays. Those
 * are `count` structs of `step` bytes that each begin with an array. */
bool context_run(Context *context, void *arrays, int count, size_t step, pxf_status (*work)(void *data),
                 void *data);

/* ---- Images: image.c ---- */

/* Takes over the handle, even if it fails. */
Image *image_adopt(Context *context, pxf_image handle);

/* ---- Chains: runner.c and call.c ---- */

enum { KNOWN_RESULTS = 4 };

/* A chain in one context. */
typedef struct Runner {
    PyObject ob_base;
    Context *context;
    pxf_chain handle;
    pxf_image_desc given; /* the format and tags of arrays */
    int any_order;        /* no kernel sees how the samples lie in memory */
    struct known_result {
        int count;
        pxf_image_desc inputs[PXF_MAX_INPUTS], output;
    } known[KNOWN_RESULTS];
    unsigned known_count, changes;
    struct array_kind {
        PyObject *library;
        int64_t shape[MOST_AXES];
        element type;
        int ndim, place;
    } last_kind;     /* of the last new result */
    PyObject *maker; /* makes another */
} Runner;

/* pxf_chain_output(), remembered. */
bool runner_output(Runner *runner, const pxf_image_desc *inputs, int count, pxf_image_desc *output);

/* A new array of the same library, and on the same device, as `like`. */
PyObject *runner_new_array(Runner *runner, const array *like, const int64_t *shape, int ndim, element type);

/* Runner.push(frame, others, format) and Runner.to_image(array, format). */
PyObject *runner_push(PyObject *self, PyObject *arguments);
PyObject *runner_to_image(PyObject *self, PyObject *arguments);

/* ---- Kernels' modules: loading.c ---- */

PyObject *context_load(PyObject *self, PyObject *arguments);
PyObject *context_link(PyObject *self, PyObject *arguments);
PyObject *context_set_variable(PyObject *self, PyObject *arguments);
PyObject *context_get_variable(PyObject *self, PyObject *arguments);

/* Reads a pixfuse.Texture's options. */
bool texture_options_of(PyObject *texture, pxf_texture_options *options);
