/* Errors, warnings and lists of strings. */
#include "common.h"

#include <string.h>

typedef struct letter {
    struct letter *next;
    char text[];
} letter;

void mailbox_post(void *box, const char *message)
{
    size_t bytes = strlen(message) + 1;
    letter *posted = malloc(sizeof *posted + bytes);
    if (!posted)
        return;
    memcpy(posted->text, message, bytes);
    posted->next = ((mailbox *)box)->newest;
    while (!atomic_compare_exchange_weak(&((mailbox *)box)->newest, &posted->next, posted))
        continue;
}

/* Frees the letters, after warning of each if `deliver`. */
static bool empty(mailbox *box, bool deliver)
{
    for (letter *next, *at = atomic_exchange(&box->newest, NULL); at; at = next) {
        deliver = deliver && PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "pixfuse: %s", at->text) == 0;
        next = at->next;
        free(at);
    }
    return deliver;
}

bool mailbox_deliver(mailbox *box)
{
    return !box->newest || empty(box, true);
}

void mailbox_clear(mailbox *box)
{
    empty(box, false);
}

bool check(pxf_status status)
{
    static const char *const names[] = {
        [PXF_ERROR_ARGUMENT] = "ArgumentError",  [PXF_ERROR_CHAIN] = "ChainError",
        [PXF_ERROR_MEMORY] = "OutOfMemoryError", [PXF_ERROR_LIMIT] = "ArgumentError",
        [PXF_ERROR_DEVICE] = "DeviceError",      [PXF_ERROR_COMPILE] = "CompileError",
        [PXF_ERROR_KERNEL] = "KernelError",      [PXF_ERROR_FILE] = "FileError",
    };
    if (status == PXF_OK)
        return true;
    const char *name = (int)status < COUNT(names) && names[status] ? names[status] : "Error";
    PyObject *message = PyUnicode_FromFormat("%s", pxf_error_message());
    PyObject *module = message ? PyImport_ImportModule("pixfuse.errors") : NULL;
    PyObject *type = module ? PyObject_GetAttrString(module, name) : NULL;
    if (type)
        PyErr_SetObject(type, message);
    Py_XDECREF(type);
    Py_XDECREF(module);
    Py_XDECREF(message);
    return false;
}

const char **strings_of(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0)
        return NULL;
    const char **strings = PyMem_Calloc((size_t)count + 1, sizeof *strings);
    if (!strings)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; strings && i < count; i++)
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), (char **)&strings[i], NULL) < 0) {
            PyMem_Free(strings);
            return NULL;
        }
    return strings;
}
