/* What both extension modules share: contexts, images, errors and warnings.
 *
 * A function that returns bool or a pointer has set a Python exception when it gives false or NULL, unless it
 * says otherwise. */
#pragma once

#include <Python.h>
#include <pixfuse/pixfuse.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Where memory is: one of these, or the number of a card. */
enum { PLACE_HOST = -1, PLACE_EMULATOR = -2 };

/* The library warns from any thread and under its own lock, so warnings wait here for one that has the GIL.
 */
typedef struct mailbox {
    struct letter *_Atomic newest;
} mailbox;

void mailbox_post(void *box, const char *message);
bool mailbox_deliver(mailbox *box);
void mailbox_clear(mailbox *box);

typedef struct Context {
    PyObject ob_base;
    pxf_context *handle;
    int place;
    mailbox warnings;
    PyThread_type_lock lock; /* makes one step of choosing a stream and queueing work on it */
    void *stream;
    PyObject *stream_owner; /* keeps `stream` alive; may be NULL */
    int stays;              /* on the default stream, because a decoder or encoder works there too */
} Context;

typedef struct Image {
    PyObject ob_base;
    Context *context;
    pxf_image handle;
    pxf_image_desc desc;
    pxf_planes planes;
    double time, duration;
} Image;

/* Raises the exception for a status that is not PXF_OK, with the library's message. */
bool check(pxf_status status);

/* Sets an exception, as PyErr_Format() does. */
#define refuse(...) (PyErr_Format(__VA_ARGS__), false)

static inline PyObject *none_if(bool succeeded)
{
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

/* Sets `status` to the result of a library call, which other Python threads do not wait for. */
#define WITHOUT_GIL(status, call)                                                                            \
    do {                                                                                                     \
        PyThreadState *thread_ = PyEval_SaveThread();                                                        \
        (status) = (call);                                                                                   \
        PyEval_RestoreThread(thread_);                                                                       \
    } while (0)

/* A tuple of bytes as a list that ends with NULL. The strings stay the tuple's; free the list with
 * PyMem_Free(). */
const char **strings_of(PyObject *tuple);
