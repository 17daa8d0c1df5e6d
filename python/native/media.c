/* The module pixfuse._media: files. It is apart from _native because FFmpeg and libvips are slow to load.
 *
 * Readers and writers are capsules. files.py closes them in order, and uses each from one thread at a time.
 */
#include "common.h"

#include <pixfuse/media.h>

#define FILE_CAPSULE "pixfuse.file"

/* What the hooks of a reader, a writer or a job see. */
typedef struct file {
    mailbox warnings;
    const volatile char *cancelled;
    pxf_context *context;
    pxf_reader *reader;
    pxf_writer *writer;
} file;

static bool is_cancelled(void *user)
{
    const file *f = user;
    return f->cancelled && *f->cancelled;
}

static pxf_media_hooks hooks_of(file *f)
{
    return (pxf_media_hooks){mailbox_post, is_cancelled, f};
}

static int as_file(PyObject *capsule, file **f)
{
    *f = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, FILE_CAPSULE);
    return *f || capsule == Py_None;
}

static int as_read_options(PyObject *tuple, pxf_reader_options *options)
{
    int software, salvage;
    if (!PyArg_ParseTuple(tuple, "dddipp", &options->start, &options->duration, &options->rate,
                          &options->bits, &software, &salvage))
        return 0;
    options->software = software;
    options->salvage = salvage;
    return 1;
}

/* Free `encode` with PyMem_Free(). */
static int as_write_options(PyObject *tuple, pxf_writer_options *options)
{
    int overwrite, strip, software;
    PyObject *encode;
    if (!PyArg_ParseTuple(tuple, "ziOdppp", &options->codec, &options->quality, &encode, &options->rate,
                          &overwrite, &strip, &software) ||
        !(options->encode = strings_of(encode)))
        return 0;
    options->encode_count = (int)PyTuple_Size(encode);
    options->overwrite = overwrite;
    options->strip = strip;
    options->software = software;
    return 1;
}

static void free_file(PyObject *capsule)
{
    file *f = PyCapsule_GetPointer(capsule, FILE_CAPSULE);
    mailbox_clear(&f->warnings);
    PyMem_Free(f);
}

static PyObject *new_file(const Context *context, file **f)
{
    if (!(*f = PyMem_Calloc(1, sizeof **f)))
        return PyErr_NoMemory();
    (*f)->context = context->handle;
    PyObject *capsule = PyCapsule_New(*f, FILE_CAPSULE, free_file);
    if (!capsule)
        PyMem_Free(*f);
    return capsule;
}

/* open_reader(context, path, options). A reader's or writer's first warnings wait for its next call. */
static PyObject *open_reader(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Context *context;
    const char *path;
    pxf_reader_options options = {0};
    pxf_status status;
    file *f;
    PyObject *capsule = PyArg_ParseTuple(arguments, "OyO&", &context, &path, as_read_options, &options)
                            ? new_file(context, &f)
                            : NULL;
    if (!capsule)
        return NULL;
    options.hooks = hooks_of(f);
    WITHOUT_GIL(status, pxf_reader_open(context->handle, path, &options, &f->reader));
    if (!check(status))
        Py_CLEAR(capsule);
    return capsule;
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    file *f = PyCapsule_GetPointer(capsule, FILE_CAPSULE);
    if (!f)
        return NULL;
    const pxf_media_info *info = pxf_reader_info(f->reader);
    return Py_BuildValue("siisOddL", pxf_format_describe(info->desc.format)->name, info->desc.width,
                         info->desc.height, info->codec, info->hardware ? Py_True : Py_False, info->duration,
                         info->rate, (long long)info->frames);
}

/* The reader only lends its frame. */
static pxf_status read_copy(const file *f, pxf_media_frame *frame)
{
    pxf_image_desc desc;
    pxf_image copy = {0};
    pxf_status status = pxf_reader_read(f->reader, frame);
    if (status == PXF_OK)
        status = pxf_image_describe(f->context, frame->image, &desc, NULL, NULL);
    if (status == PXF_OK)
        status = pxf_image_create(f->context, &desc, &copy);
    if (status == PXF_OK && (status = pxf_image_copy(f->context, frame->image, copy)) != PXF_OK)
        pxf_image_destroy(f->context, copy);
    frame->image = copy;
    return status;
}

/* (handle, time, duration), or None at the end. */
static PyObject *read_frame(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    file *f = PyCapsule_GetPointer(capsule, FILE_CAPSULE);
    pxf_media_frame frame;
    pxf_status status;
    if (!f || !mailbox_deliver(&f->warnings))
        return NULL;
    WITHOUT_GIL(status, read_copy(f, &frame));
    if (status == PXF_END)
        return none_if(mailbox_deliver(&f->warnings));
    return check(status)
               ? Py_BuildValue("Kdd", (unsigned long long)frame.image.id, frame.time, frame.duration)
               : NULL;
}

static PyObject *seek(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    file *f;
    double seconds;
    pxf_status status;
    if (!PyArg_ParseTuple(arguments, "O&d", as_file, &f, &seconds))
        return NULL;
    WITHOUT_GIL(status, pxf_reader_seek(f->reader, seconds));
    return none_if(check(status));
}

/* open_writer(context, path, source, options) */
static PyObject *open_writer(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Context *context;
    const char *path;
    pxf_writer_options options = {0};
    pxf_status status;
    file *f, *source;
    PyObject *capsule =
        PyArg_ParseTuple(arguments, "OyO&O&", &context, &path, as_file, &source, as_write_options, &options)
            ? new_file(context, &f)
            : NULL;
    if (capsule) {
        options.hooks = hooks_of(f);
        options.source = source ? source->reader : NULL;
        WITHOUT_GIL(status, pxf_writer_open(context->handle, path, &options, &f->writer));
        if (!check(status))
            Py_CLEAR(capsule);
    }
    PyMem_Free((void *)options.encode);
    return capsule;
}

/* write(writer, image), with an image of the writer's context, or None to finish. */
static PyObject *write_frame(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    file *f;
    Image *image;
    pxf_status status;
    if (!PyArg_ParseTuple(arguments, "O&O", as_file, &f, &image))
        return NULL;
    if ((PyObject *)image == Py_None)
        WITHOUT_GIL(status, pxf_writer_finish(f->writer));
    else
        WITHOUT_GIL(status, pxf_writer_write(
                                f->writer, &(pxf_media_frame){image->handle, image->time, image->duration}));
    return none_if((status == PXF_END || check(status)) && mailbox_deliver(&f->warnings));
}

static PyObject *close_file(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    file *f = PyCapsule_GetPointer(capsule, FILE_CAPSULE);
    if (!f)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    if (f->writer)
        pxf_writer_close(f->writer);
    if (f->reader)
        pxf_reader_close(f->reader);
    PyEval_RestoreThread(thread);
    f->writer = NULL;
    f->reader = NULL;
    Py_RETURN_NONE;
}

/* run(context, chain, input, output, others, read options, cancelled, write options): the number of frames.
 * Another thread may set the first byte of `cancelled`. */
static PyObject *run(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Context *context;
    unsigned long long chain;
    PyObject *others, *cancelled, *frames = NULL;
    pxf_job job = {0};
    pxf_job_report report;
    pxf_status status;
    file f = {.cancelled = NULL};
    if (PyArg_ParseTuple(arguments, "OKyyOO&YO&", &context, &chain, &job.input, &job.output, &others,
                         as_read_options, &job.read, &cancelled, as_write_options, &job.write) &&
        (job.with = strings_of(others))) {
        job.with_count = (int)PyTuple_Size(others);
        job.read.hooks = job.write.hooks = hooks_of(&f);
        f.cancelled = PyByteArray_AsString(cancelled);
        WITHOUT_GIL(status, pxf_media_run(context->handle, (pxf_chain){chain}, &job, &report));
        if (check(status) && mailbox_deliver(&f.warnings) && mailbox_deliver(&context->warnings))
            frames = PyLong_FromLongLong(report.frames);
    }
    mailbox_clear(&f.warnings);
    PyMem_Free((void *)job.with);
    PyMem_Free((void *)job.write.encode);
    return frames;
}

static PyMethodDef functions[] = {
    {"open_reader", open_reader, METH_VARARGS},
    {"describe", describe, METH_O},
    {"read", read_frame, METH_O},
    {"seek", seek, METH_VARARGS},
    {"open_writer", open_writer, METH_VARARGS},
    {"write", write_frame, METH_VARARGS},
    {"close", close_file, METH_O},
    {"run", run, METH_VARARGS},
    {0},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "pixfuse._media", NULL, -1, functions};

PyMODINIT_FUNC PyInit__media(void);
PyMODINIT_FUNC PyInit__media(void)
{
    pxf_media_silence();
    return PyModule_Create(&definition);
}
