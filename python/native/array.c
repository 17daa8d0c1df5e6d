/* Reading other libraries' arrays, by the buffer protocol or DLPack, and lending ours to them. */
#include "native.h"

#include <string.h>

const char *element_name(element type, short_text name)
{
    static const char *const kinds[] = {"int", "uint", "float", "void", "bfloat", "complex", "bool"};
    snprintf(name, sizeof(short_text), "%s%d", kinds[type.code < COUNT(kinds) ? type.code : DL_OTHER],
             8 * type.bytes);
    return type.code == DL_BOOL ? "bool" : name;
}

const char *place_name(int place, short_text name)
{
    snprintf(name, sizeof(short_text), "cuda:%d", place);
    return place == PLACE_HOST ? "cpu" : place == PLACE_EMULATOR ? "emulate" : name;
}

PyObject *tuple_of(const int64_t *numbers, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static bool set_axes(array *opened, int ndim)
{
    if (ndim < 0 || ndim > MOST_AXES)
        return refuse(PyExc_ValueError, "an array has at most %d axes, not %d", MOST_AXES, ndim);
    opened->ndim = ndim;
    return true;
}

static void set_tight_strides(array *opened)
{
    int64_t stride = opened->type.bytes;
    for (int i = opened->ndim; i-- > 0; stride *= opened->shape[i])
        opened->stride[i] = stride;
}

static bool read_buffer(PyObject *object, array *opened)
{
    Py_buffer *buffer = &opened->buffer;
    if (PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO) < 0 || !set_axes(opened, buffer->ndim))
        return false;
    const char *format = buffer->format ? buffer->format : "B";
    if (*format == (PY_BIG_ENDIAN ? '<' : '>') || strcmp(format, "O") == 0)
        return refuse(PyExc_TypeError, "the array holds %s; convert it with astype()",
                      *format == 'O' ? "objects" : "numbers in the other byte order");
    format += *format && strchr("@=<>", *format);
    opened->type = (element){DL_OTHER, (int)buffer->itemsize};
    if (format[0] && !format[1])
        opened->type.code = strchr("BHILQN", *format)   ? DL_UINT
                            : strchr("bhilqn", *format) ? DL_INT
                            : strchr("efd", *format)    ? DL_FLOAT
                            : *format == '?'            ? DL_BOOL
                                                        : DL_OTHER;
    else if (*format == 'Z')
        opened->type.code = DL_COMPLEX;
    for (int i = 0; i < buffer->ndim; i++) {
        opened->shape[i] = buffer->shape[i];
        opened->stride[i] = buffer->strides ? buffer->strides[i] : 0;
    }
    if (!buffer->strides)
        set_tight_strides(opened);
    opened->data = buffer->buf;
    opened->place = PLACE_HOST;
    opened->read_only |= buffer->readonly;
    return true;
}

static bool read_tensor(const dl_tensor *tensor, array *opened)
{
    switch (tensor->device_type) {
    case DL_CPU:
    case DL_CUDA_HOST:
        opened->place = PLACE_HOST;
        break;
    case DL_CUDA:
    case DL_CUDA_MANAGED:
        opened->place = tensor->device_id;
        break;
    case DL_EXTENSION: /* what our own arrays say on the emulator, and anyone else's may mean anything */
        opened->place = PLACE_EMULATOR;
        if (PyObject_HasAttrString(opened->object, "_pixfuse_context"))
            break;
        /* fall through */
    default:
        return refuse(PyExc_ValueError,
                      "the array is on neither the CPU nor a CUDA device (DLPack device type %d)",
                      tensor->device_type);
    }
    if (!set_axes(opened, tensor->ndim))
        return false;
    opened->type = (element){tensor->lanes == 1 ? tensor->code : DL_OTHER, tensor->bits * tensor->lanes / 8};
    for (int i = 0; i < tensor->ndim; i++) {
        opened->shape[i] = tensor->shape[i];
        opened->stride[i] = tensor->strides ? tensor->strides[i] * opened->type.bytes : 0;
    }
    if (!tensor->strides)
        set_tight_strides(opened);
    if (!tensor->data && array_bytes(opened))
        return refuse(PyExc_ValueError, "the array has no memory");
    opened->data = (char *)tensor->data + tensor->byte_offset;
    return true;
}

static bool read_exchange(const dl_exchange *exchange, array *opened)
{
    dl_tensor tensor;
    return exchange->describe(opened->object, &tensor) == 0 && read_tensor(&tensor, opened) &&
           (opened->place == PLACE_HOST ||
            exchange->current_stream(tensor.device_type, tensor.device_id, &opened->stream) == 0);
}

/* The capsule is not consumed: dropping it releases the tensor. */
static bool read_capsule(PyObject *capsule, array *opened)
{
    if (PyCapsule_IsValid(capsule, DL_CAPSULE))
        return read_tensor(PyCapsule_GetPointer(capsule, DL_CAPSULE), opened);
    const dl_versioned *versioned = PyCapsule_GetPointer(capsule, DL_VERSIONED_CAPSULE);
    if (!versioned)
        return false;
    if (versioned->major != DL_MAJOR)
        return refuse(PyExc_BufferError, "DLPack %u is not supported", versioned->major);
    opened->read_only |= versioned->flags & DL_READ_ONLY;
    return read_tensor(&versioned->tensor, opened);
}

static bool read_exported(PyObject *export, array *opened)
{
    PyObject *memory, *stream, *owner;
    opened->exported = PyObject_CallFunctionObjArgs(export, opened->object, NULL);
    if (!opened->exported || !PyArg_ParseTuple(opened->exported, "OOO", &memory, &stream, &owner))
        return false;
    if (!PyCapsule_CheckExact(memory))
        return read_buffer(memory, opened);
    opened->unordered = stream == Py_None;
    opened->stream = opened->unordered ? NULL : PyLong_AsVoidPtr(stream);
    opened->stream_owner = Py_NewRef(owner);
    return !PyErr_Occurred() && read_capsule(memory, opened);
}

/* Borrowed: what library_of() said of a type. */
static PyObject *treatment_of(PyObject *type)
{
    static PyObject *known;
    if (!known && !(known = PyDict_New()))
        return NULL;
    PyObject *treatment = PyDict_GetItem(known, type);
    if (treatment)
        return treatment;
    PyObject *fresh = PyObject_CallFunctionObjArgs(types.library_of, type, NULL);
    if (fresh && (PyDict_GetItem(known, type) || PyDict_SetItem(known, type, fresh) == 0))
        treatment = PyDict_GetItem(known, type);
    Py_XDECREF(fresh);
    return treatment;
}

bool array_open(PyObject *object, array *opened)
{
    opened->object = Py_NewRef(object);
    if (PyObject_TypeCheck(object, types.image_base)) {
        opened->image = (Image *)object;
        opened->place = opened->image->context->place;
        opened->stream = opened->image->context->stream;
        opened->stream_owner = Py_XNewRef(opened->image->context->stream_owner);
        return true;
    }
    PyObject *treatment = treatment_of((PyObject *)Py_TYPE(object));
    if (!treatment)
        return false;
    opened->library = PyTuple_GetItem(treatment, 0);
    opened->read_only = PyTuple_GetItem(treatment, 2) == Py_False;
    PyObject *protocol = PyTuple_GetItem(treatment, 1);
    if (protocol == Py_True)
        return read_buffer(object, opened);
    const dl_exchange *exchange = PyCapsule_IsValid(protocol, DL_EXCHANGE_CAPSULE)
                                      ? PyCapsule_GetPointer(protocol, DL_EXCHANGE_CAPSULE)
                                      : NULL;
    return exchange && exchange->major == DL_MAJOR && exchange->describe
               ? read_exchange(exchange, opened)
               : read_exported(PyTuple_GetItem(treatment, 3), opened);
}

void array_close(array *opened)
{
    if (opened->buffer.obj)
        PyBuffer_Release(&opened->buffer);
    Py_XDECREF(opened->exported);
    Py_XDECREF(opened->stream_owner);
    Py_XDECREF(opened->object);
    *opened = (array){0};
}

bool array_make_tight(array *opened)
{
    PyObject *tight = PyObject_CallMethod(opened->library, "tight", "(O)", opened->object);
    if (!tight)
        return false;
    array_close(opened);
    bool succeeded = array_open(tight, opened);
    Py_DECREF(tight);
    return succeeded &&
           (array_is_tight(opened) ||
            refuse(PyExc_ValueError, "the array's strides fit no pixel format; make it contiguous"));
}

bool array_is_tight(const array *opened)
{
    int64_t stride = opened->type.bytes;
    for (int i = opened->ndim; i-- > 0; stride *= opened->shape[i])
        if (opened->shape[i] > 1 && opened->stride[i] != stride)
            return false;
    return opened->type.code == DL_OTHER || !opened->type.bytes ||
           (uintptr_t)opened->data % (size_t)opened->type.bytes == 0;
}

size_t array_bytes(const array *opened)
{
    size_t bytes = (size_t)opened->type.bytes;
    for (int i = 0; i < opened->ndim; i++)
        bytes *= (size_t)opened->shape[i];
    return bytes;
}

static void find_extent(const array *opened, intptr_t *first, intptr_t *end)
{
    pxf_layout layout;
    *first = (intptr_t)(opened->image ? opened->image->planes.data[0] : opened->data);
    *end = *first + opened->type.bytes;
    if (opened->image && pxf_image_layout(&opened->image->desc, &layout) == PXF_OK)
        *end += (intptr_t)layout.bytes;
    for (int i = 0; i < opened->ndim; i++)
        *(opened->stride[i] < 0 ? first : end) += opened->stride[i] * (opened->shape[i] - 1);
}

bool arrays_overlap(const array *a, const array *b)
{
    intptr_t a_first, a_end, b_first, b_end;
    find_extent(a, &a_first, &a_end);
    find_extent(b, &b_first, &b_end);
    return a_first < b_end && b_first < a_end;
}

bool array_check_place(const array *opened, const Context *context)
{
    short_text is, wanted;
    return opened->place == PLACE_HOST || opened->place == context->place ||
           refuse(PyExc_ValueError, "the %s is on %s, but this work runs on the device %s",
                  opened->image ? "image" : "array", place_name(opened->place, is),
                  place_name(context->place, wanted));
}

/* ---- Lending ---- */

typedef struct loan {
    dl_managed plain;
    dl_versioned versioned;
    PyObject *owner;
    int64_t shape[MOST_AXES], strides[MOST_AXES];
} loan;

/* From any thread, even after Python has ended. */
static void end_loan(loan *lent)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(lent->owner);
        PyGILState_Release(state);
    }
    free(lent);
}

static void delete_plain(dl_managed *managed)
{
    end_loan(managed->manager);
}

static void delete_versioned(dl_versioned *versioned)
{
    end_loan(versioned->manager);
}

/* A consumer renames the capsule, and then ends the loan itself. */
static void drop_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, DL_CAPSULE))
        delete_plain(PyCapsule_GetPointer(capsule, DL_CAPSULE));
    else if (PyCapsule_IsValid(capsule, DL_VERSIONED_CAPSULE))
        delete_versioned(PyCapsule_GetPointer(capsule, DL_VERSIONED_CAPSULE));
}

PyObject *array_export(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *owner, *shape;
    unsigned long long pointer;
    element type;
    int device_type, device_id, versioned;
    if (!PyArg_ParseTuple(arguments, "OKO!(ii)(ii)p", &owner, &pointer, &PyTuple_Type, &shape, &type.code,
                          &type.bytes, &device_type, &device_id, &versioned))
        return NULL;
    int ndim = (int)Py_MIN(PyTuple_Size(shape), MOST_AXES);
    loan *lent = malloc(sizeof *lent);
    if (!lent)
        return PyErr_NoMemory();
    int64_t stride = 1;
    for (int i = ndim; i-- > 0; stride *= lent->shape[i]) {
        lent->shape[i] = PyLong_AsLongLong(PyTuple_GetItem(shape, i));
        lent->strides[i] = stride;
    }
    dl_tensor tensor = {
        (void *)(uintptr_t)pointer, device_type, device_id,   ndim,          (uint8_t)type.code,
        (uint8_t)(8 * type.bytes),  1,           lent->shape, lent->strides, 0};
    lent->plain = (dl_managed){tensor, lent, delete_plain};
    lent->versioned = (dl_versioned){DL_MAJOR, 0, lent, delete_versioned, 0, tensor};
    lent->owner = Py_NewRef(owner);
    PyObject *capsule = versioned ? PyCapsule_New(&lent->versioned, DL_VERSIONED_CAPSULE, drop_capsule)
                                  : PyCapsule_New(&lent->plain, DL_CAPSULE, drop_capsule);
    if (!capsule)
        end_loan(lent);
    return capsule;
}
