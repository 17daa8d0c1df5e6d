/* The methods of a Context that load the user's code and set its variables. */
#include "native.h"

enum { PATHS, INCLUDES, DEFINES, LISTS };

/* Reads a tuple of bytes into each list. Free the lists whatever the result. */
static bool read_lists(PyObject *const *tuples, const char **lists[LISTS], pxf_module_options *options)
{
    for (int i = 0; i < LISTS; i++)
        if (!(lists[i] = strings_of(tuples[i])))
            return false;
    *options = (pxf_module_options){.include_folders = lists[INCLUDES], .defines = lists[DEFINES]};
    return true;
}

static void free_lists(const char **lists[LISTS])
{
    for (int i = 0; i < LISTS; i++)
        PyMem_Free(lists[i]);
}

/* load(paths, includes, defines): filters and kernels, for chains. */
PyObject *context_load(PyObject *self, PyObject *arguments)
{
    Context *context = (Context *)self;
    PyObject *tuples[LISTS];
    const char **lists[LISTS] = {0};
    pxf_module_options options;
    pxf_status status = PXF_OK;
    bool read = PyArg_ParseTuple(arguments, "OOO", &tuples[PATHS], &tuples[INCLUDES], &tuples[DEFINES]) &&
                read_lists(tuples, lists, &options);
    int count = read ? (int)PyTuple_Size(tuples[PATHS]) : 0;
    if (read)
        WITHOUT_GIL(status, pxf_context_load(context->handle, lists[PATHS], count, &options));
    free_lists(lists);
    return none_if(read && check(status) && mailbox_deliver(&context->warnings));
}

static PyObject *kernel_names(pxf_context *context, pxf_module module)
{
    PyObject *names = PyList_New(0);
    pxf_kernel kernel;
    const pxf_kernel_info *info;
    for (int i = 0; names && pxf_module_kernel(context, module, i, &kernel) == PXF_OK; i++) {
        PyObject *name =
            check(pxf_kernel_describe(context, kernel, &info)) ? PyUnicode_FromString(info->name) : NULL;
        if (!name || PyList_Append(names, name) < 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

/* link(paths, includes, defines, source): one module, and the names of its kernels. `source` stands in for
 * the first file. */
PyObject *context_link(PyObject *self, PyObject *arguments)
{
    Context *context = (Context *)self;
    PyObject *tuples[LISTS], *names = NULL;
    const char **lists[LISTS] = {0}, *source;
    pxf_module_options options;
    pxf_module module;
    pxf_status status;
    bool read =
        PyArg_ParseTuple(arguments, "OOOz", &tuples[PATHS], &tuples[INCLUDES], &tuples[DEFINES], &source) &&
        read_lists(tuples, lists, &options);
    int count = read ? (int)PyTuple_Size(tuples[PATHS]) : 0;
    pxf_module_file *files = read ? PyMem_Calloc((size_t)count, sizeof *files) : NULL;
    if (files) {
        for (int i = 0; i < count; i++)
            files[i] = (pxf_module_file){lists[PATHS][i], i ? NULL : source};
        WITHOUT_GIL(status, pxf_module_link(context->handle, files, count, &options, &module));
        if (check(status) && mailbox_deliver(&context->warnings))
            names = kernel_names(context->handle, module);
    } else if (read) {
        PyErr_NoMemory();
    }
    PyMem_Free(files);
    free_lists(lists);
    return names;
}

bool texture_options_of(PyObject *texture, pxf_texture_options *options)
{
    int linear = 0, integers = 0, normalized = 0;
    *options = (pxf_texture_options){0};
    PyObject *packed = PyObject_GetAttrString(texture, "_options");
    bool read = packed && PyArg_ParseTuple(packed, "ipppi", &options->address, &linear, &integers,
                                           &normalized, &options->plane);
    Py_XDECREF(packed);
    options->linear = linear;
    options->integer_reads = integers;
    options->normalized_coords = normalized;
    return read;
}

static pxf_status bind_texture(pxf_context *context, const char *name, pxf_image image,
                               const pxf_texture_options *options)
{
    pxf_texture texture = {0};
    pxf_status status = pxf_texture_from_image(context, image, options, &texture);
    if (status == PXF_OK)
        status = pxf_global_bind(context, (pxf_module){0}, name, texture);
    pxf_texture_destroy(context, texture);
    return status;
}

/* set_variable(name, text or bytes), or set_variable(name, texture, image) with an image of this context. */
PyObject *context_set_variable(PyObject *self, PyObject *arguments)
{
    pxf_context *context = ((Context *)self)->handle;
    const char *name, *data;
    PyObject *value;
    Image *image = NULL;
    Py_ssize_t bytes;
    pxf_texture_options options;
    pxf_status status;
    if (!PyArg_ParseTuple(arguments, "sO|O!", &name, &value, types.image_base, &image) ||
        !(image ? texture_options_of(value, &options) : PyArg_Parse(value, "s#", &data, &bytes)))
        return NULL;
    if (image)
        WITHOUT_GIL(status, bind_texture(context, name, image->handle, &options));
    else if (PyUnicode_Check(value))
        WITHOUT_GIL(status, pxf_global_parse(context, (pxf_module){0}, name, data));
    else
        WITHOUT_GIL(status, pxf_global_set(context, (pxf_module){0}, name, data, (size_t)bytes));
    return none_if(check(status));
}

PyObject *context_get_variable(PyObject *self, PyObject *arguments)
{
    pxf_context *context = ((Context *)self)->handle;
    const char *name;
    size_t bytes;
    if (!PyArg_ParseTuple(arguments, "s", &name) ||
        !check(pxf_global_describe(context, (pxf_module){0}, name, NULL, &bytes)))
        return NULL;
    PyObject *value = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes);
    if (!value)
        return NULL;
    char *data = PyByteArray_AsString(value);
    pxf_status status;
    WITHOUT_GIL(status, pxf_global_get(context, (pxf_module){0}, name, data, bytes));
    if (!check(status))
        Py_CLEAR(value);
    return value;
}
