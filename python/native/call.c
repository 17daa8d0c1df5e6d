/* Calling a chain: the base of pixfuse.Chain. */
#include "native.h"

#include <string.h>
#include <structmember.h>

/* An array, and the images in it. */
typedef struct view {
    array array;
    picture picture;
    pxf_image_desc desc; /* as they lie in memory */
    pxf_planes planes;
} view;

typedef struct call {
    PyObject *source, *out, *format, *boxes, *others, *frame; /* the arguments: NULL for those left out */
    Runner *runner;
    view *views;        /* the sources, then the others, then the output */
    int sources, count; /* `count` leaves out the output */
    int frame_number;
    picture result;
    array box_array;
    pxf_image made; /* the result, if no array receives it */
    bool to_image, pushing;
    view room[2];
} call;

static bool is_list(PyObject *object)
{
    return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

static view *output_of(const call *c)
{
    return &c->views[c->count];
}

static bool open_list(PyObject *list, view *views, int count)
{
    bool opened = true;
    for (int i = 0; i < count && opened; i++) {
        PyObject *item = PySequence_GetItem(list, i);
        opened = item && array_open(item, &views[i].array);
        Py_XDECREF(item);
    }
    return opened;
}

static bool open_inputs(call *c)
{
    if (c->others && !is_list(c->others))
        return refuse(PyExc_TypeError, "others= takes a list of images: in1, in2, ...");
    Py_ssize_t sources = is_list(c->source) ? PySequence_Size(c->source) : 1,
               others = c->others ? PySequence_Size(c->others) : 0;
    if (sources < 1 || sources > PXF_MAX_SIDE)
        return refuse(PyExc_ValueError, "a list has 1 to %d images, not %zd", PXF_MAX_SIDE, sources);
    if (others >= PXF_MAX_INPUTS)
        return refuse(PyExc_ValueError, "a chain takes at most %d other inputs", PXF_MAX_INPUTS - 1);
    c->views = sources + others < COUNT(c->room) ? c->room
                                                 : PyMem_Calloc((size_t)(sources + others + 1), sizeof(view));
    if (!c->views)
        return PyErr_NoMemory();
    c->sources = (int)sources;
    c->count = (int)(sources + others);
    return (is_list(c->source) ? open_list(c->source, c->views, c->sources)
                               : array_open(c->source, &c->views->array)) &&
           open_list(c->others, c->views + sources, (int)others);
}

static void close_call(call *c)
{
    for (int i = 0; c->views && i <= c->count; i++)
        array_close(&c->views[i].array);
    if (c->views != c->room)
        PyMem_Free(c->views);
    if (c->box_array.object)
        array_close(&c->box_array);
    Py_XDECREF((PyObject *)c->runner);
}

static bool place_tightly(view *v)
{
    return array_make_tight(&v->array) &&
           (picture_planes(&v->array, &v->picture, false, &v->desc, &v->planes) ||
            refuse(PyExc_ValueError, "the array's strides fit no pixel format"));
}

/* format= describes the sources; the others' formats are inferred. */
static bool read_inputs(call *c)
{
    pxf_image_desc given = c->runner->given, inferred = {0};
    if (c->format) {
        const char *name = PyUnicode_Check(c->format) ? PyUnicode_AsUTF8AndSize(c->format, NULL) : NULL;
        if (!name)
            return refuse(PyExc_TypeError, "format= takes the name of a pixel format");
        if (!check(pxf_format_parse(name, &given.format)))
            return false;
    }
    for (int i = 0; i < c->count; i++) {
        view *v = &c->views[i];
        const array *first = &c->views->array;
        bool like_source = i < c->sources || (v->array.ndim == first->ndim &&
                                              memcmp(&v->array.type, &first->type, sizeof first->type) == 0 &&
                                              memcmp(v->array.shape, first->shape, sizeof first->shape) == 0);
        if (!array_check_place(&v->array, c->runner->context) ||
            !picture_of(&v->array, like_source ? &given : &inferred, &v->picture))
            return false;
        if (v->picture.batch && (i > 0 || is_list(c->source)))
            return refuse(PyExc_ValueError, "a list holds single images, not batches");
        if (!picture_planes(&v->array, &v->picture, c->runner->any_order && !c->to_image && !c->pushing,
                            &v->desc, &v->planes) &&
            !place_tightly(v))
            return false;
    }
    return true;
}

static bool read_boxes(call *c, PyObject *chain)
{
    PyObject *boxes = PyObject_CallMethod(chain, "_boxes", "(O)", c->boxes);
    bool opened = boxes && array_open(boxes, &c->box_array);
    Py_XDECREF(boxes);
    return opened;
}

static int source_count(const call *c)
{
    return c->views->picture.batch ? c->views->picture.count : c->sources;
}

/* Finds what the result will be. */
static bool plan(call *c)
{
    pxf_image_desc inputs[PXF_MAX_INPUTS], output;
    picture like = c->views->picture;
    like.batch |= c->boxes || is_list(c->source);
    like.count = c->boxes ? (int)c->box_array.shape[0] : source_count(c);
    int others = c->count - c->sources;
    if (like.batch && others)
        return refuse(PyExc_ValueError, "others= cannot go with a batch or with boxes=");
    inputs[0] = like.desc;
    for (int i = 0; i < others; i++)
        inputs[1 + i] = c->views[c->sources + i].picture.desc;
    const pxf_box *box = c->boxes && like.count ? (const pxf_box *)c->box_array.data : NULL;
    if (box && box->width > 0 && box->height > 0) {
        inputs->width = Py_MIN(box->width, inputs->width);
        inputs->height = Py_MIN(box->height, inputs->height);
    }
    if (!runner_output(c->runner, inputs, 1 + others, &output))
        return false;
    c->result = picture_for(&output, &like);

    /* A batch's results take no conversion, so the chain must make the same format of what is in memory. */
    for (view *v = c->views; like.batch && v < c->views + c->sources; v++) {
        if (v->desc.format == v->picture.desc.format)
            continue;
        inputs->format = v->desc.format;
        if (!runner_output(c->runner, inputs, 1, &output) ||
            (output.format != c->result.desc.format && !place_tightly(v)))
            return false;
    }
    return true;
}

static bool check_out(const array *out, const int64_t *shape, int ndim, element type)
{
    short_text wanted, is;
    if (out->read_only)
        return refuse(PyExc_ValueError, "out is read-only");
    if (out->type.code != type.code || out->type.bytes != type.bytes)
        return refuse(PyExc_TypeError, "the result is %s, but out is %s", element_name(type, wanted),
                      element_name(out->type, is));
    if (out->ndim == ndim && memcmp(out->shape, shape, (size_t)ndim * sizeof *shape) == 0)
        return true;
    PyObject *shapes[] = {tuple_of(shape, ndim), tuple_of(out->shape, out->ndim)};
    if (shapes[0] && shapes[1])
        PyErr_Format(PyExc_ValueError, "the result has shape %R, but out has %R", shapes[0], shapes[1]);
    Py_XDECREF(shapes[0]);
    Py_XDECREF(shapes[1]);
    return false;
}

/* Whether the chain can write straight to the output. */
static bool place_output(call *c)
{
    view *out = output_of(c);
    if (!c->result.batch)
        return picture_planes(&out->array, &c->result, true, &out->desc, &out->planes);
    bool apart = true;
    for (int i = 0; i < c->sources && apart; i++)
        apart = !arrays_overlap(&out->array, &c->views[i].array);
    return apart && array_is_tight(&out->array);
}

/* Opens a new array, of the same library and on the same device as `like`, as the output. */
static bool allocate(call *c, const array *like, const int64_t *shape, int ndim, element type)
{
    PyObject *made = runner_new_array(c->runner, like, shape, ndim, type);
    if (!made)
        return false;
    array *out = &output_of(c)->array;
    array_close(out);
    bool opened = array_open(made, out);
    Py_DECREF(made);
    return opened && check_out(out, shape, ndim, type) && array_check_place(out, c->runner->context) &&
           (place_output(c) || !array_bytes(out) ||
            refuse(PyExc_ValueError, "a new array is not contiguous"));
}

static bool open_output(call *c)
{
    view *out = output_of(c);
    if (c->out && (!array_open(c->out, &out->array) || !array_check_place(&out->array, c->runner->context)))
        return false;
    if (out->array.image) {
        out->desc = out->array.image->desc;
        out->planes = out->array.image->planes;
    }
    bool many = c->boxes || is_list(c->source) || c->views->picture.batch;
    if (!many && (c->out ? out->array.image != NULL : c->views->array.image != NULL))
        return true;
    if (out->array.image)
        return refuse(PyExc_TypeError, "a batch needs an array as out, not an Image");
    int64_t shape[MOST_AXES];
    int ndim;
    element type;
    if (!plan(c) || !picture_shape(&c->result, shape, &ndim, &type))
        return false;
    if (c->out && !check_out(&out->array, shape, ndim, type))
        return false;
    return (c->out && place_output(c)) ||
           allocate(c, c->out ? &out->array : &c->views->array, shape, ndim, type);
}

/* ---- Without the GIL ---- */

static pxf_status wrap(const call *c, const view *v, int item, pxf_image *image)
{
    pxf_planes planes = v->planes;
    for (int p = 0; item && p < PXF_MAX_PLANES && planes.data[p]; p++)
        planes.data[p] = (char *)planes.data[p] + item * v->array.stride[0];
    return pxf_image_wrap(c->runner->context->handle, &v->desc, &planes, memory_of(v->array.place), image);
}

static pxf_status run_wrapped(call *c, const pxf_image *images, int count)
{
    pxf_context *context = c->runner->context->handle;
    pxf_chain chain = c->runner->handle;
    const view *out = output_of(c);
    if (c->pushing)
        return pxf_chain_push(context, chain, images, count, 0);
    pxf_status status =
        pxf_chain_reset(context, chain, c->frame_number); /* so that no call depends on the one before */
    if (status != PXF_OK)
        return status;
    if (c->result.batch) {
        pxf_batch batch = {images,
                           count,
                           (const pxf_box *)c->box_array.data,
                           c->boxes ? c->result.count : 0,
                           out->array.data,
                           array_bytes(&out->array),
                           memory_of(out->array.place)};
        return c->result.count ? pxf_chain_run_batch(context, chain, &batch) : PXF_OK;
    }
    if (!out->array.object)
        return pxf_chain_run_with(context, chain, images, count, &c->made);
    pxf_image dst = {0};
    if ((status = wrap(c, out, 0, &dst)) == PXF_OK)
        status = pxf_chain_run_with(context, chain, images, count, &dst);
    if (status == PXF_OK && out->array.image)
        status = pxf_image_describe(context, dst, &out->array.image->desc, NULL, NULL);
    pxf_image_destroy(context, dst);
    return status;
}

static pxf_status run(void *data)
{
    call *c = data;
    bool stacked = c->views->picture.batch;
    int count = stacked ? c->views->picture.count : c->count, wrapped = 0;
    pxf_image room[PXF_MAX_INPUTS],
        *images = count <= COUNT(room) ? room : malloc((size_t)count * sizeof *images);
    if (!images)
        return pxf_fail(PXF_ERROR_MEMORY, "out of memory");
    pxf_status status = PXF_OK;
    while (wrapped < count && (status = wrap(c, &c->views[stacked ? 0 : wrapped], stacked ? wrapped : 0,
                                             &images[wrapped])) == PXF_OK)
        wrapped++;
    if (status == PXF_OK)
        status = run_wrapped(c, images, count);
    while (wrapped > 0)
        pxf_image_destroy(c->runner->context->handle, images[--wrapped]);
    if (images != room)
        free(images);
    return status;
}

/* ---- With the GIL again ---- */

/* The result: a new Image, `out`, or a new array. */
static PyObject *hand_back(const call *c, Image *made)
{
    const array *source = &c->views->array, *out = &output_of(c)->array;
    Image *image = made ? made : out->image;
    if (image && source->image) {
        image->time = source->image->time;
        image->duration = source->image->duration;
    }
    if (made || c->pushing)
        return Py_NewRef(made ? (PyObject *)made : Py_None);
    if (c->out && c->out != out->object) /* its strides needed a copy */
        return PyObject_SetItem(c->out, Py_Ellipsis, out->object) == 0 ? Py_NewRef(c->out) : NULL;
    if (!c->out && source->library && source->library != out->library)
        return PyObject_CallMethod(source->library, "adopt", "OO", source->object, out->object);
    return Py_NewRef(out->object);
}

static PyObject *execute(call *c)
{
    bool succeeded = context_run(c->runner->context, c->views, c->count + 1, sizeof(view), run, c);
    Image *made = c->made.id ? image_adopt(c->runner->context, c->made) : NULL;
    PyObject *result = succeeded && (made || !c->made.id) ? hand_back(c, made) : NULL;
    Py_XDECREF((PyObject *)made);
    return result;
}

static PyObject *run_single(call *c, PyObject *runner)
{
    c->runner = (Runner *)Py_NewRef(runner);
    c->format = c->format == Py_None ? NULL : c->format;
    bool ready = open_inputs(c) && read_inputs(c) &&
                 (!(c->views->picture.batch || is_list(c->source)) ||
                  refuse(PyExc_ValueError, "expected one image, not a batch"));
    PyObject *result = ready ? execute(c) : NULL;
    close_call(c);
    return result;
}

PyObject *runner_push(PyObject *self, PyObject *arguments)
{
    call c = {.pushing = true};
    return PyArg_ParseTuple(arguments, "OOO", &c.source, &c.others, &c.format) ? run_single(&c, self) : NULL;
}

PyObject *runner_to_image(PyObject *self, PyObject *arguments)
{
    call c = {.to_image = true};
    return PyArg_ParseTuple(arguments, "OO", &c.source, &c.format) ? run_single(&c, self) : NULL;
}

/* ---- The type ---- */

typedef struct Chain {
    PyObject ob_base;
    PyObject *runners; /* by the place of the data */
} Chain;

/* PyArg_ParseTupleAndKeywords() would take a tenth of a call's time. */
static bool read_arguments(call *c, PyObject *arguments, PyObject *keywords)
{
    static const char *const names[] = {"array", "out", "format", "boxes", "others", "frame"};
    PyObject **slots[] = {&c->source, &c->out, &c->format, &c->boxes, &c->others, &c->frame}, *name, *value;
    if (!PyArg_UnpackTuple(arguments, "Chain.__call__", 0, 2, &c->source, &c->out))
        return false;
    for (Py_ssize_t position = 0; keywords && PyDict_Next(keywords, &position, &name, &value);) {
        int i = 0;
        while (i < COUNT(names) && PyUnicode_CompareWithASCIIString(name, names[i]) != 0)
            i++;
        if (i == COUNT(names) || *slots[i])
            return refuse(PyExc_TypeError, "a chain's call got an unexpected or repeated argument %R", name);
        *slots[i] = value;
    }
    for (int i = 1; i < COUNT(slots); i++)
        *slots[i] = *slots[i] == Py_None ? NULL : *slots[i];
    return (c->source || refuse(PyExc_TypeError, "a chain's call needs an array")) &&
           (!c->frame || PyArg_Parse(c->frame, "i", &c->frame_number));
}

/* The work goes where the first input on a device is, or else where `out` is. */
static bool find_runner(call *c, Chain *chain)
{
    int place = PLACE_HOST;
    for (int i = 0; i < c->count && place == PLACE_HOST; i++)
        place = c->views[i].array.place;
    if (place == PLACE_HOST && c->out && !PyObject_CheckBuffer(c->out)) {
        array *out = &output_of(c)->array;
        if (!array_open(c->out, out))
            return false;
        place = out->place;
        array_close(out);
    }
    PyObject *key = PyLong_FromLong(place);
    PyObject *runner = key ? Py_XNewRef(PyDict_GetItem(chain->runners, key)) : NULL;
    if (key && !runner)
        runner = PyObject_CallMethod((PyObject *)chain, "_start", "(O)", key);
    Py_XDECREF(key);
    c->runner = (Runner *)runner;
    return runner && (Py_IS_TYPE(runner, types.runner) || refuse(PyExc_TypeError, "expected a Runner"));
}

static PyObject *call_chain(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    call c = {0};
    bool ready = read_arguments(&c, arguments, keywords) && open_inputs(&c) &&
                 find_runner(&c, (Chain *)self) && read_inputs(&c) && (!c.boxes || read_boxes(&c, self)) &&
                 open_output(&c);
    PyObject *result = ready ? execute(&c) : NULL;
    close_call(&c);
    return result;
}

static PyObject *create(PyTypeObject *type, PyObject *Py_UNUSED(arguments), PyObject *Py_UNUSED(keywords))
{
    Chain *self = (Chain *)PyType_GenericAlloc(type, 0);
    if (self && !(self->runners = PyDict_New()))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void destroy(Chain *self)
{
    Py_XDECREF(self->runners);
    object_free(self);
}

static PyMemberDef members[] = {{"_runners", T_OBJECT, offsetof(Chain, runners), READONLY}, {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_call, call_chain}, {Py_tp_members, members}, {0}};

PyType_Spec chain_spec = {"pixfuse._native.Chain", sizeof(Chain), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                          slots};
