/* The module pixfuse._native: its types and functions. */
#include "native.h"

native_types types;

void object_free(void *object)
{
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

/* configure(Image, Texture, library_of) */
static PyObject *configure(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    if (!PyArg_ParseTuple(arguments, "O!O!O", &PyType_Type, &types.image, &PyType_Type, &types.texture,
                          &types.library_of))
        return NULL;
    Py_INCREF(arguments); /* kept for good */
    Py_RETURN_NONE;
}

static void add_device(void *list, const pxf_device_info *info)
{
    PyObject *entry = PyErr_Occurred() ? NULL
                                       : Py_BuildValue("sON", info->name, info->usable ? Py_True : Py_False,
                                                       PyUnicode_DecodeFSDefault(info->detail));
    if (entry)
        PyList_Append(list, entry);
    Py_XDECREF(entry);
}

static PyObject *devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    PyObject *list = PyList_New(0);
    if (list && (!check(pxf_device_list(add_device, list)) || PyErr_Occurred()))
        Py_CLEAR(list);
    return list;
}

static PyMethodDef functions[] = {{"configure", configure, METH_VARARGS},
                                  {"devices", devices, METH_NOARGS},
                                  {"export", array_export, METH_VARARGS},
                                  {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "pixfuse._native", NULL, -1, functions};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    PyTypeObject *chain, *kernel;
    const struct {
        PyType_Spec *spec;
        PyTypeObject **type;
    } classes[] = {{&context_spec, &types.context},
                   {&image_spec, &types.image_base},
                   {&runner_spec, &types.runner},
                   {&chain_spec, &chain},
                   {&kernel_spec, &kernel}};
    PyObject *module = PyModule_Create(&definition);
    for (int i = 0; module && i < COUNT(classes); i++) {
        *classes[i].type = (PyTypeObject *)PyType_FromSpec(classes[i].spec);
        if (!*classes[i].type || PyModule_AddType(module, *classes[i].type) < 0)
            Py_CLEAR(module);
    }
    if (module && PyModule_AddStringConstant(module, "version", pxf_version()) < 0)
        Py_CLEAR(module);
    return module;
}
