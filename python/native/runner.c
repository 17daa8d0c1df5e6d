/* The Runner type: a chain in one context. */
#include "native.h"

#include <string.h>
#include <structmember.h>

bool runner_output(Runner *runner, const pxf_image_desc *inputs, int count, pxf_image_desc *output)
{
    size_t bytes = (size_t)count * sizeof *inputs;
    for (const struct known_result *known = runner->known; known < runner->known + KNOWN_RESULTS; known++)
        if (known->count == count && memcmp(known->inputs, inputs, bytes) == 0) {
            *output = known->output;
            return true;
        }
    unsigned changes = runner->changes;
    pxf_status status;
    WITHOUT_GIL(status, pxf_chain_output(runner->context->handle, runner->handle, inputs, count, output));
    if (status == PXF_OK && changes == runner->changes) {
        struct known_result *known = &runner->known[runner->known_count++ % KNOWN_RESULTS];
        *known = (struct known_result){.count = count, .output = *output};
        memcpy(known->inputs, inputs, bytes);
    }
    return check(status);
}

PyObject *runner_new_array(Runner *runner, const array *like, const int64_t *shape, int ndim, element type)
{
    short_text name;
    struct array_kind kind = {like->library, {0}, type, ndim, like->place};
    memcpy(kind.shape, shape, (size_t)ndim * sizeof *shape);
    PyObject *maker = memcmp(&kind, &runner->last_kind, sizeof kind) == 0 ? Py_XNewRef(runner->maker) : NULL;
    if (!maker) {
        maker = PyObject_CallMethod(like->library ? like->library : like->object,
                                    like->library ? "maker" : "_maker", "ONsO", like->object,
                                    tuple_of(shape, ndim), element_name(type, name), runner->context);
        if (!maker)
            return NULL;
        PyObject *former = runner->maker;
        runner->maker = Py_NewRef(maker);
        runner->last_kind = kind;
        Py_XDECREF(former);
    }
    PyObject *made = PyObject_CallNoArgs(maker);
    Py_DECREF(maker);
    return made;
}

/* Runner(context, text, format, (matrix, range, siting, transfer, alpha, bits), any_order) */
static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    Context *context;
    const char *text, *format;
    pxf_image_desc given = {0};
    int any_order;
    if (!PyArg_ParseTuple(arguments, "O!sz(iiiiii)p", types.context, &context, &text, &format, &given.matrix,
                          &given.range, &given.siting, &given.transfer, &given.alpha, &given.bits,
                          &any_order) ||
        (format && !check(pxf_format_parse(format, &given.format))))
        return NULL;
    Runner *self = (Runner *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->context = (Context *)Py_NewRef((PyObject *)context);
    self->given = given;
    self->any_order = any_order;
    pxf_status status;
    WITHOUT_GIL(status, pxf_chain_create(context->handle, text, &self->handle));
    if (!check(status) || !mailbox_deliver(&context->warnings))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void destroy(Runner *self)
{
    pxf_chain_destroy(self->context->handle, self->handle);
    Py_XDECREF(self->maker);
    Py_DECREF(self->context);
    object_free(self);
}

static PyObject *set(PyObject *self, PyObject *arguments)
{
    Runner *runner = (Runner *)self;
    pxf_setting setting = {0};
    pxf_status status;
    if (!PyArg_ParseTuple(arguments, "sss", &setting.label, &setting.option, &setting.text))
        return NULL;
    WITHOUT_GIL(status, pxf_chain_set(runner->context->handle, runner->handle, &setting));
    memset(runner->known, 0, sizeof runner->known);
    runner->changes++;
    return none_if(check(status));
}

static PyObject *get(PyObject *self, PyObject *arguments)
{
    const Runner *runner = (Runner *)self;
    const char *label, *option;
    double number;
    pxf_status status;
    if (!PyArg_ParseTuple(arguments, "ss", &label, &option))
        return NULL;
    WITHOUT_GIL(status, pxf_chain_get(runner->context->handle, runner->handle, label, option, &number));
    return check(status) ? PyFloat_FromDouble(number) : NULL;
}

static PyObject *explain(PyObject *self, PyObject *arguments)
{
    const Runner *runner = (Runner *)self;
    pxf_image_desc inputs[PXF_MAX_INPUTS] = {runner->given};
    const char *format;
    char *text = NULL;
    pxf_status status;
    if (!PyArg_ParseTuple(arguments, "sii", &format, &inputs->width, &inputs->height) ||
        !check(pxf_format_parse(format, &inputs->format)))
        return NULL;
    for (int i = 1; i < PXF_MAX_INPUTS; i++)
        inputs[i] = inputs[0];
    WITHOUT_GIL(status, pxf_chain_explain(runner->context->handle, runner->handle, inputs, PXF_MAX_INPUTS,
                                          PXF_REPORT_TEXT, &text));
    PyObject *result = check(status) ? PyUnicode_FromString(text) : NULL;
    pxf_free(text);
    return result;
}

/* The next frame of a clip, or None. */
static PyObject *pull(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const Runner *runner = (Runner *)self;
    pxf_image frame = {0};
    pxf_status status;
    WITHOUT_GIL(status, pxf_chain_pull(runner->context->handle, runner->handle, &frame, NULL));
    if (status == PXF_AGAIN || status == PXF_END)
        Py_RETURN_NONE;
    return check(status) ? (PyObject *)image_adopt(runner->context, frame) : NULL;
}

static PyObject *flush(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return none_if(check(pxf_chain_flush(((Runner *)self)->context->handle, ((Runner *)self)->handle)));
}

static PyMethodDef methods[] = {
    {"set", set, METH_VARARGS},          {"get", get, METH_VARARGS},
    {"explain", explain, METH_VARARGS},  {"to_image", runner_to_image, METH_VARARGS},
    {"push", runner_push, METH_VARARGS}, {"pull", pull, METH_NOARGS},
    {"flush", flush, METH_NOARGS},       {0},
};
static PyMemberDef members[] = {{"context", T_OBJECT, offsetof(Runner, context), READONLY},
                                {"id", T_ULONGLONG, offsetof(Runner, handle), READONLY},
                                {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {Py_tp_members, members}, {0}};

PyType_Spec runner_spec = {"pixfuse._native.Runner", sizeof(Runner), 0, Py_TPFLAGS_DEFAULT, slots};
