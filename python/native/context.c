/* The Context type, and ordering work among the caller's streams. */
#include "native.h"

#include <string.h>
#include <structmember.h>

/* CUDA has two names for its default stream. */
static void *canonical(void *stream)
{
    return stream == (void *)1 ? NULL : stream;
}

static void lock(Context *context)
{
    if (PyThread_acquire_lock(context->lock, NOWAIT_LOCK))
        return;
    PyThreadState *thread = PyEval_SaveThread();
    PyThread_acquire_lock(context->lock, WAIT_LOCK);
    PyEval_RestoreThread(thread);
}

/* Makes `stream` wait for the context's work so far, and take what follows. */
static pxf_status move_to(Context *context, void *stream, PyObject *owner)
{
    stream = canonical(stream);
    if (stream == context->stream)
        return PXF_OK;
    pxf_status status = pxf_context_set_stream(context->handle, stream);
    if (status != PXF_OK)
        return status;
    PyObject *former = context->stream_owner;
    context->stream = stream;
    context->stream_owner = Py_XNewRef(owner);
    Py_XDECREF(former);
    return PXF_OK;
}

/* Visiting each array's stream before the work makes the work wait for all; visiting them after makes all
 * wait for it. */
static pxf_status visit_streams(Context *context, char *arrays, int count, size_t step, bool *unordered)
{
    pxf_status status = PXF_OK;
    for (int i = 0; i < count && status == PXF_OK; i++) {
        const array *opened = (const array *)(arrays + (size_t)i * step);
        if (!opened->object || opened->place == PLACE_HOST)
            continue;
        status = move_to(context, opened->stream, opened->stream_owner);
        *unordered |= opened->unordered;
    }
    return status == PXF_OK && context->stays ? move_to(context, NULL, NULL) : status;
}

bool context_run(Context *context, void *arrays, int count, size_t step, pxf_status (*work)(void *data),
                 void *data)
{
    bool unordered = false;
    /* Released only after the lock, since that can run any Python code. */
    lock(context);
    PyObject *former_owner = Py_XNewRef(context->stream_owner);
    pxf_status status = visit_streams(context, arrays, count, step, &unordered);
    if (status == PXF_OK) {
        PyThreadState *thread = PyEval_SaveThread();
        status = work(data);
        if (status == PXF_OK && unordered)
            status = pxf_context_finish(context->handle);
        PyEval_RestoreThread(thread);
    }
    if (status == PXF_OK)
        status = visit_streams(context, arrays, count, step, &unordered);
    PyThread_release_lock(context->lock);
    Py_XDECREF(former_owner);
    return check(status) && mailbox_deliver(&context->warnings);
}

static bool start(Context *self, pxf_context_options *options)
{
    pxf_context_info info;
    pxf_status status;
    if (!(self->lock = PyThread_allocate_lock()))
        return PyErr_NoMemory();
    options->warn = mailbox_post;
    options->user = &self->warnings;
    WITHOUT_GIL(status, pxf_context_create(options, &self->handle));
    if (!check(status) || !check(pxf_context_set_stream(self->handle, NULL)) ||
        !check(pxf_context_describe(self->handle, &info)))
        return false;
    if (strncmp(info.device, "cuda:", 5) == 0)
        self->place = (int)strtol(info.device + 5, NULL, 10);
    else
        self->place = strcmp(info.device, "cpu") == 0 ? PLACE_HOST : PLACE_EMULATOR;
    return mailbox_deliver(&self->warnings);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    pxf_context_options options = {0};
    int checked, stays;
    if (!PyArg_ParseTuple(arguments, "zipp", &options.device, &options.threads, &checked, &stays))
        return NULL;
    options.check = checked;
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (self)
        ((Context *)self)->stays = stays;
    if (self && !start((Context *)self, &options))
        Py_CLEAR(self);
    return self;
}

static void destroy(Context *self)
{
    pxf_context_destroy(self->handle);
    mailbox_clear(&self->warnings);
    Py_XDECREF(self->stream_owner);
    if (self->lock)
        PyThread_free_lock(self->lock);
    object_free(self);
}

static PyObject *describe(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    pxf_context_info info;
    pxf_status status;
    WITHOUT_GIL(status, pxf_context_describe(((Context *)self)->handle, &info));
    if (!check(status))
        return NULL;
    return Py_BuildValue("{sssssisnsKsKsKsK}", "device", info.device, "name", info.name, "threads",
                         info.threads, "bytes_in_use", (Py_ssize_t)info.bytes_in_use, "compiles",
                         info.compiles, "launches", info.launches, "uploads", info.uploads, "downloads",
                         info.downloads);
}

static PyObject *finish(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    pxf_status status;
    WITHOUT_GIL(status, pxf_context_finish(((Context *)self)->handle));
    return none_if(check(status));
}

static PyObject *current_stream(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const Context *context = (Context *)self;
    return Py_BuildValue("NO", PyLong_FromVoidPtr(context->stream),
                         context->stream_owner ? context->stream_owner : Py_None);
}

/* order(first, second): what is queued on `second` from now on waits for what `first` holds now. It takes no
 * turn, so that a destructor may call it, and is for a context that has no other use. */
static PyObject *order(PyObject *self, PyObject *arguments)
{
    unsigned long long streams[3] = {0};
    if (!PyArg_ParseTuple(arguments, "KK", &streams[0], &streams[1]))
        return NULL;
    pxf_status status = PXF_OK;
    for (int i = 0; i < COUNT(streams); i++) {
        pxf_status moved =
            pxf_context_set_stream(((Context *)self)->handle, canonical((void *)(uintptr_t)streams[i]));
        status = status == PXF_OK ? moved : status;
    }
    return none_if(check(status));
}

static PyObject *create_image(PyObject *self, PyObject *arguments)
{
    pxf_image_desc desc = {0};
    pxf_image handle;
    const char *format;
    if (!PyArg_ParseTuple(arguments, "sii", &format, &desc.width, &desc.height) ||
        !check(pxf_format_parse(format, &desc.format)))
        return NULL;
    pxf_status status;
    WITHOUT_GIL(status, pxf_image_create(((Context *)self)->handle, &desc, &handle));
    return check(status) ? (PyObject *)image_adopt((Context *)self, handle) : NULL;
}

static PyObject *adopt_image(PyObject *self, PyObject *arguments)
{
    unsigned long long id;
    return PyArg_ParseTuple(arguments, "K", &id) ? (PyObject *)image_adopt((Context *)self, (pxf_image){id})
                                                 : NULL;
}

static PyMethodDef methods[] = {
    {"describe", describe, METH_NOARGS},
    {"finish", finish, METH_NOARGS},
    {"current_stream", current_stream, METH_NOARGS},
    {"order", order, METH_VARARGS},
    {"create_image", create_image, METH_VARARGS},
    {"adopt_image", adopt_image, METH_VARARGS},
    {"load", context_load, METH_VARARGS},
    {"link", context_link, METH_VARARGS},
    {"set_variable", context_set_variable, METH_VARARGS},
    {"get_variable", context_get_variable, METH_VARARGS},
    {0},
};
static PyMemberDef members[] = {{"place", T_INT, offsetof(Context, place), READONLY}, {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {Py_tp_members, members}, {0}};

PyType_Spec context_spec = {"pixfuse._native.Context", sizeof(Context), 0, Py_TPFLAGS_DEFAULT, slots};
