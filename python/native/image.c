/* The base of pixfuse.Image: an image that a context owns. Its planes are tight, and follow one another. */
#include "native.h"

#include <structmember.h>

Image *image_adopt(Context *context, pxf_image handle)
{
    Image *image = (Image *)PyType_GenericAlloc(types.image, 0);
    if (!image) {
        pxf_image_destroy(context->handle, handle);
        return NULL;
    }
    image->context = (Context *)Py_NewRef((PyObject *)context);
    image->handle = handle;
    if (!check(pxf_image_describe(context->handle, handle, &image->desc, &image->planes, NULL)))
        Py_CLEAR(image);
    return image;
}

static void destroy(Image *self)
{
    pxf_image_destroy(self->context->handle, self->handle);
    Py_DECREF(self->context);
    object_free(self);
}

static PyObject *get_format(PyObject *self, void *Py_UNUSED(closure))
{
    return PyUnicode_FromString(pxf_format_describe(((Image *)self)->desc.format)->name);
}

/* (pointer, shape, dtype) */
static PyObject *as_array(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const Image *image = (Image *)self;
    picture whole = picture_for(&image->desc, &(picture){.desc = image->desc});
    int64_t shape[MOST_AXES];
    int ndim;
    element type;
    short_text name;
    if (!picture_shape(&whole, shape, &ndim, &type))
        return NULL;
    return Py_BuildValue("NNs", PyLong_FromVoidPtr(image->planes.data[0]), tuple_of(shape, ndim),
                         element_name(type, name));
}

/* Into a tight array in host memory. */
static PyObject *download(PyObject *self, PyObject *arguments)
{
    const Image *image = (Image *)self;
    Py_buffer to;
    pxf_layout layout;
    if (!check(pxf_image_layout(&image->desc, &layout)) || !PyArg_ParseTuple(arguments, "w*", &to))
        return NULL;
    pxf_status status;
    if ((size_t)to.len != layout.bytes)
        status = pxf_fail(PXF_ERROR_ARGUMENT, "the image takes %zu bytes, not %zd", layout.bytes, to.len);
    else
        WITHOUT_GIL(status, pxf_image_download(image->context->handle, image->handle,
                                               &(pxf_planes){.data = {to.buf}}));
    PyBuffer_Release(&to);
    return none_if(check(status));
}

static PyMethodDef methods[] = {
    {"_as_array", as_array, METH_NOARGS}, {"_download", download, METH_VARARGS}, {0}};
static PyGetSetDef properties[] = {{"format", get_format, NULL, "The pixel format's name."}, {0}};
static PyMemberDef members[] = {
    {"width", T_INT, offsetof(Image, desc.width), READONLY},
    {"height", T_INT, offsetof(Image, desc.height), READONLY},
    {"time", T_DOUBLE, offsetof(Image, time), 0, "When the frame is shown, in seconds."},
    {"duration", T_DOUBLE, offsetof(Image, duration), 0, "For how long, in seconds; 0 if that is unknown."},
    {"_context", T_OBJECT, offsetof(Image, context), READONLY},
    {0},
};
static PyType_Slot slots[] = {{Py_tp_dealloc, destroy},
                              {Py_tp_methods, methods},
                              {Py_tp_members, members},
                              {Py_tp_getset, properties},
                              {0}};

PyType_Spec image_spec = {"pixfuse._native.Image", sizeof(Image), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                          slots};
