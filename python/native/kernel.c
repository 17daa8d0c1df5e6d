/* Launching a kernel: the base of pixfuse.Kernel. The library checks numbers and images; plain arrays are
 * checked here. */
#include "native.h"

#include <string.h>

typedef struct Kernel {
    PyObject ob_base;
    Context *context;
    pxf_kernel handle;
    const pxf_kernel_info *info;
    PyObject *pointees; /* for each parameter, the dtype that it points to, or None for any */
} Kernel;

typedef enum role { ROLE_NONE, ROLE_IMAGE, ROLE_TEXTURE, ROLE_SURFACE, ROLE_HOST_ARRAY } role;

/* An argument that needs an object of the library for the length of the launch. */
typedef struct operand {
    array array;
    role role;
    pxf_image_desc desc;
    pxf_planes planes;
    pxf_texture_options options;
    bool written;
    pxf_image image;
    uint64_t object; /* the texture, surface or buffer */
    pxf_argument *argument;
} operand;

typedef struct launch {
    const Kernel *kernel;
    pxf_launch shape;
    int count, operand_count;
    pxf_argument *arguments;
    operand *operands;
} launch;

static bool refuse_argument(const Kernel *kernel, int index, PyObject *type, const char *why,
                            const char *what)
{
    return refuse(type, "argument %d (%s %s) %s%s; the kernel is %s", index + 1,
                  kernel->info->parameters[index].type, kernel->info->parameters[index].name, why, what,
                  kernel->info->signature);
}

static bool read_integer(PyObject *value, pxf_argument *argument)
{
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    *argument = overflow > 0 ? pxf_arg_unsigned(PyLong_AsUnsignedLongLong(value)) : pxf_arg_signed(number);
    return overflow < 0 ? refuse(PyExc_OverflowError, "%R is too small for any parameter", value)
                        : !PyErr_Occurred();
}

/* NumPy's scalars. */
static bool read_scalar(const array *scalar, pxf_argument *argument)
{
    if (scalar->type.code == DL_FLOAT) {
        double number = PyFloat_AsDouble(scalar->object);
        *argument = scalar->type.bytes < 8 ? pxf_arg_float((float)number) : pxf_arg_double(number);
        return !PyErr_Occurred();
    }
    PyObject *number = PyNumber_Long(scalar->object);
    bool read = number && read_integer(number, argument);
    Py_XDECREF(number);
    return read;
}

/* An Image, or an array that is HW or HWC in a pixel format. */
static bool as_picture(const array *opened, picture *found)
{
    pxf_format format = opened->ndim == 2 || opened->ndim == 3
                            ? packed_format(opened->type, opened->ndim == 2 ? 1 : opened->shape[2])
                            : PXF_FORMAT_NONE;
    if (!opened->image && (!format || !array_bytes(opened) || opened->shape[0] > PXF_MAX_SIDE ||
                           opened->shape[1] > PXF_MAX_SIDE))
        return false;
    return picture_of(opened, &(pxf_image_desc){.format = format}, found);
}

static bool read_plain_array(const Kernel *kernel, int index, operand *o)
{
    short_text name;
    const char *type = element_name(o->array.type, name);
    PyObject *pointee = PyTuple_GetItem(kernel->pointees, index);
    if (o->role != ROLE_IMAGE)
        return refuse_argument(kernel, index, PyExc_TypeError,
                               "needs an image: an HW or HWC array of uint8, uint16 or float32", "");
    if (pointee != Py_None && o->array.type.code != DL_OTHER &&
        PyUnicode_CompareWithASCIIString(pointee, type) != 0)
        return refuse_argument(kernel, index, PyExc_TypeError, "cannot take an array of ", type);
    o->role = o->array.place == PLACE_HOST ? ROLE_HOST_ARRAY : ROLE_NONE;
    *o->argument = pxf_arg_pointer(o->array.data);
    return true;
}

static bool read_array(const Kernel *kernel, int index, operand *o)
{
    const pxf_parameter_info *parameter = &kernel->info->parameters[index];
    array *opened = &o->array;
    bool on_host = opened->place == PLACE_HOST && !opened->image;
    if (on_host &&
        (parameter->kind == PXF_PARAMETER_STRUCT || (opened->ndim == 0 && opened->type.code == DL_OTHER))) {
        *o->argument = pxf_arg_bytes(opened->data, array_bytes(opened));
        return array_is_tight(opened) ||
               refuse_argument(kernel, index, PyExc_ValueError, "needs contiguous bytes", "");
    }
    if (on_host && opened->ndim == 0)
        return read_scalar(opened, o->argument);
    if (!o->role)
        o->role = parameter->kind == PXF_PARAMETER_TEXTURE   ? ROLE_TEXTURE
                  : parameter->kind == PXF_PARAMETER_SURFACE ? ROLE_SURFACE
                                                             : ROLE_IMAGE;
    o->written = o->role == ROLE_SURFACE || (o->role == ROLE_IMAGE && !parameter->read_only);
    if (o->written && opened->read_only && parameter->kind >= PXF_PARAMETER_POINTER)
        return refuse_argument(kernel, index, PyExc_ValueError, "may be written, but the array is read-only",
                               "");
    picture found;
    bool pictured = as_picture(opened, &found);
    if (PyErr_Occurred() || !array_check_place(opened, kernel->context))
        return false;
    if (pictured ? !picture_planes(opened, &found, false, &o->desc, &o->planes) : !array_is_tight(opened)) {
        if (o->written)
            return refuse_argument(kernel, index, PyExc_ValueError,
                                   "may be written, so the array must be contiguous", "");
        return array_make_tight(opened) && read_array(kernel, index, o);
    }
    return pictured || read_plain_array(kernel, index, o);
}

static bool read_argument(launch *l, int index, PyObject *value)
{
    pxf_argument *argument = &l->arguments[index];
    if (PyLong_Check(value))
        return read_integer(value, argument);
    *argument = PyFloat_Check(value) ? pxf_arg_double(PyFloat_AsDouble(value)) : pxf_arg_pointer(NULL);
    if (value == Py_None || PyFloat_Check(value) || l->count != l->kernel->info->parameter_count)
        return true; /* the library refuses a wrong count */
    operand *o = &l->operands[l->operand_count++];
    *o = (operand){.argument = argument};
    if (!Py_IS_TYPE(value, types.texture))
        return array_open(value, &o->array) && read_array(l->kernel, index, o);
    o->role = ROLE_TEXTURE;
    PyObject *source = PyObject_GetAttrString(value, "source");
    bool read = source && texture_options_of(value, &o->options) && array_open(source, &o->array) &&
                read_array(l->kernel, index, o);
    Py_XDECREF(source);
    return read;
}

static bool read_sizes(PyObject *name, PyObject *value, unsigned *sizes, Py_ssize_t most)
{
    bool several = PyTuple_Check(value) || PyList_Check(value);
    Py_ssize_t count = several ? PySequence_Size(value) : 1;
    if (count < 1 || count > most)
        return refuse(PyExc_ValueError, "%U= takes at most %zd numbers, and at least one", name, most);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = several ? PySequence_GetItem(value, i) : Py_NewRef(value);
        long long size = item ? PyLong_AsLongLong(item) : -1;
        Py_XDECREF(item);
        if (size < (most > 1) || size > INT32_MAX)
            return !PyErr_Occurred() && refuse(PyExc_ValueError, "%U= cannot be %R", name, value);
        sizes[i] = (unsigned)size;
    }
    return true;
}

static bool read_shape(PyObject *keywords, pxf_launch *shape)
{
    PyObject *name, *value;
    for (Py_ssize_t position = 0; keywords && PyDict_Next(keywords, &position, &name, &value);) {
        unsigned *sizes = !PyUnicode_CompareWithASCIIString(name, "grid")     ? shape->grid
                          : !PyUnicode_CompareWithASCIIString(name, "block")  ? shape->block
                          : !PyUnicode_CompareWithASCIIString(name, "shared") ? &shape->shared_bytes
                                                                              : NULL;
        if (!sizes)
            return refuse(PyExc_TypeError, "a kernel takes grid=, block= and shared=, not %U=", name);
        if (value != Py_None && !read_sizes(name, value, sizes, sizes == &shape->shared_bytes ? 1 : 3))
            return false;
    }
    return true;
}

/* ---- Without the GIL ---- */

static pxf_status open_operand(pxf_context *context, operand *o)
{
    pxf_buffer buffer = {0};
    pxf_texture texture = {0};
    pxf_surface surface = {0};
    pxf_status status = PXF_OK;
    if (o->role == ROLE_NONE)
        return PXF_OK;
    if (o->role == ROLE_HOST_ARRAY) {
        status = pxf_buffer_create(context, o->array.data, array_bytes(&o->array), &buffer);
        *o->argument = pxf_arg_buffer(buffer);
    } else {
        status = pxf_image_wrap(context, &o->desc, &o->planes, memory_of(o->array.place), &o->image);
        *o->argument = pxf_arg_image(o->image);
    }
    if (status == PXF_OK && o->role == ROLE_TEXTURE) {
        status = pxf_texture_from_image(context, o->image, &o->options, &texture);
        *o->argument = pxf_arg_texture(texture);
    } else if (status == PXF_OK && o->role == ROLE_SURFACE) {
        status = pxf_surface_from_image(context, o->image, 0, &surface);
        *o->argument = pxf_arg_surface(surface);
    }
    o->object = buffer.id | texture.id | surface.id;
    return status;
}

static pxf_status close_operand(pxf_context *context, const operand *o, pxf_status status)
{
    if (o->role == ROLE_HOST_ARRAY && o->written && status == PXF_OK)
        status = pxf_buffer_read(context, (pxf_buffer){o->object}, 0, o->array.data, array_bytes(&o->array));
    if (o->role == ROLE_HOST_ARRAY)
        pxf_buffer_destroy(context, (pxf_buffer){o->object});
    else if (o->role == ROLE_TEXTURE)
        pxf_texture_destroy(context, (pxf_texture){o->object});
    else if (o->role == ROLE_SURFACE)
        pxf_surface_destroy(context, (pxf_surface){o->object});
    if (o->image.id)
        pxf_image_destroy(context, o->image);
    return status;
}

static pxf_status run(void *data)
{
    const launch *l = data;
    pxf_context *context = l->kernel->context->handle;
    pxf_status status = PXF_OK;
    for (int i = 0; i < l->operand_count && status == PXF_OK; i++)
        status = open_operand(context, &l->operands[i]);
    if (status == PXF_OK)
        status = pxf_kernel_launch(context, l->kernel->handle, &l->shape, l->arguments, l->count);
    for (int i = 0; i < l->operand_count; i++)
        status = close_operand(context, &l->operands[i], status);
    return status;
}

/* ---- The type ---- */

static PyObject *call(PyObject *self, PyObject *values, PyObject *keywords)
{
    launch l = {.kernel = (Kernel *)self, .count = (int)PyTuple_Size(values)};
    if (!l.kernel->pointees) {
        PyObject *started = PyObject_CallMethod(self, "_start", NULL);
        if (!started)
            return NULL;
        Py_DECREF(started);
    }
    l.operands = PyMem_Malloc((size_t)l.count * (sizeof *l.operands + sizeof *l.arguments));
    if (!l.operands)
        return PyErr_NoMemory();
    l.arguments = (pxf_argument *)(l.operands + l.count);
    bool succeeded = read_shape(keywords, &l.shape);
    for (int i = 0; i < l.count && succeeded; i++)
        succeeded = read_argument(&l, i, PyTuple_GetItem(values, i));
    succeeded =
        succeeded && context_run(l.kernel->context, l.operands, l.operand_count, sizeof(operand), run, &l);
    for (int i = 0; i < l.operand_count; i++)
        array_close(&l.operands[i].array);
    PyMem_Free(l.operands);
    return none_if(succeeded);
}

/* _find(context, name, pointee): looks the kernel up, asks `pointee` about each parameter's type, and gives
 * the signature. */
static PyObject *find(PyObject *self, PyObject *arguments)
{
    Kernel *kernel = (Kernel *)self;
    Context *context;
    const char *name;
    PyObject *pointee;
    pxf_kernel handle;
    const pxf_kernel_info *info;
    pxf_status status;
    if (!PyArg_ParseTuple(arguments, "O!sO", types.context, &context, &name, &pointee))
        return NULL;
    WITHOUT_GIL(status, pxf_kernel_find(context->handle, (pxf_module){0}, name, &handle));
    PyObject *pointees = check(status) && check(pxf_kernel_describe(context->handle, handle, &info))
                             ? PyTuple_New(info->parameter_count)
                             : NULL;
    for (int i = 0; pointees && i < info->parameter_count; i++) {
        PyObject *type = PyObject_CallFunction(pointee, "s", info->parameters[i].type);
        if (!type || PyTuple_SetItem(pointees, i, type) < 0)
            Py_CLEAR(pointees);
    }
    if (!pointees)
        return NULL;
    if (kernel->pointees) /* another thread was first */
        Py_DECREF(pointees);
    else
        *kernel =
            (Kernel){kernel->ob_base, (Context *)Py_NewRef((PyObject *)context), handle, info, pointees};
    return PyUnicode_FromString(info->signature);
}

static PyObject *forget(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    Py_CLEAR(((Kernel *)self)->pointees);
    Py_CLEAR(((Kernel *)self)->context);
    Py_RETURN_NONE;
}

static void destroy(Kernel *self)
{
    Py_XDECREF(self->pointees);
    Py_XDECREF((PyObject *)self->context);
    object_free(self);
}

static PyMethodDef methods[] = {{"_find", find, METH_VARARGS}, {"_forget", forget, METH_NOARGS}, {0}};
static PyType_Slot slots[] = {{Py_tp_new, PyType_GenericNew},
                              {Py_tp_dealloc, destroy},
                              {Py_tp_call, call},
                              {Py_tp_methods, methods},
                              {0}};

PyType_Spec kernel_spec = {"pixfuse._native.Kernel", sizeof(Kernel), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
