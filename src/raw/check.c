/* Checking a launch's arguments against the kernel's parameters. */
#include "raw/call.h"

#include "module/number.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const argument_names[] = {
    [PXF_ARGUMENT_SIGNED] = "a number",   [PXF_ARGUMENT_UNSIGNED] = "a number",
    [PXF_ARGUMENT_DOUBLE] = "a number",   [PXF_ARGUMENT_FLOAT] = "a number",
    [PXF_ARGUMENT_POINTER] = "a pointer", [PXF_ARGUMENT_BYTES] = "a struct",
    [PXF_ARGUMENT_IMAGE] = "an image",    [PXF_ARGUMENT_STRIDE] = "a stride",
    [PXF_ARGUMENT_BUFFER] = "a buffer",   [PXF_ARGUMENT_TEXTURE] = "a texture",
    [PXF_ARGUMENT_SURFACE] = "a surface",
};

typedef char parameter_name[192];

static const char *name_parameter(const pxf_signature *signature, int index, parameter_name buffer)
{
    const pxf_parameter *parameter = &signature->parameters[index];
    if (*parameter->name)
        snprintf(buffer, sizeof(parameter_name), "parameter %d, '%.60s' (%.90s)", index + 1, parameter->name,
                 parameter->spelled);
    else
        snprintf(buffer, sizeof(parameter_name), "parameter %d (%.90s)", index + 1, parameter->spelled);
    return buffer;
}

pxf_status pxf_raw_refuse(pxf_raw_call *call, int index, const char *format, ...)
{
    const pxf_signature *signature = call->kernel->signature;
    char problem[512];
    parameter_name name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    call->faulty = index;
    return pxf_fail(PXF_ERROR_ARGUMENT, "%s: %s: %s\n    %s", signature->id.name,
                    name_parameter(signature, index, name), problem, signature->info.signature);
}

pxf_status pxf_raw_refuse_count(const pxf_signature *signature, int count)
{
    int wanted = signature->parameter_count;
    parameter_name name = "";
    bool too_few = count >= 0 && count < wanted;
    return pxf_fail(PXF_ERROR_ARGUMENT, "%s takes %d argument%s, not %d%s%s\n    %s", signature->id.name,
                    wanted, wanted == 1 ? "" : "s", count, too_few ? ": nothing was given for " : "",
                    too_few ? name_parameter(signature, count, name) : "", signature->info.signature);
}

static pxf_status refuse_kind(pxf_raw_call *call, int index)
{
    return pxf_raw_refuse(call, index, "it cannot take %s", argument_names[call->arguments[index].kind]);
}

bool pxf_raw_is_told(const pxf_raw_call *call, double value)
{
    for (int i = 0; i < call->count; i++)
        if (pxf_is_number(&call->arguments[i]) && pxf_number_value(&call->arguments[i]) == value)
            return true;
    return false;
}

static bool is_told_stride(const pxf_raw_call *call, const pxf_pixels *pixels)
{
    for (int i = 0; i < call->count; i++)
        if (call->arguments[i].kind == PXF_ARGUMENT_STRIDE && call->arguments[i].value.pointer == pixels)
            return true;
    return false;
}

bool pxf_raw_is_tight(const pxf_pixels *pixels)
{
    const char *next = pixels->planes.data[0];
    for (int p = 0; p < pixels->layout.planes; p++) {
        if (pixels->planes.data[p] != next ||
            pixels->planes.stride[p] != (ptrdiff_t)pixels->layout.row_bytes[p])
            return false;
        next = next ? next + pixels->layout.row_bytes[p] * (size_t)pixels->layout.rows[p] : NULL;
    }
    return true;
}

bool pxf_raw_is_aligned(const pxf_raw_call *call, const pxf_pixels *pixels, const pxf_planes *planes)
{
    for (int i = 0; i < call->count; i++) {
        const pxf_argument *argument = &call->arguments[i];
        const pxf_type *type = &call->kernel->signature->parameters[i].type;
        if (argument->kind != PXF_ARGUMENT_IMAGE || argument->value.pointer != pixels ||
            !type->element_bytes || argument->detail >= PXF_MAX_PLANES)
            continue;
        size_t alignment = (size_t)PXF_MIN(type->element_bytes * (type->lanes == 3 ? 1 : type->lanes), 16);
        if ((uintptr_t)planes->data[argument->detail] & (alignment - 1))
            return false;
    }
    return true;
}

bool pxf_raw_takes_in_place(const pxf_context *context, const pxf_raw_call *call, const pxf_pixels *pixels)
{
    return pxf_pixels_on_device(context, pixels) &&
           (pxf_raw_is_tight(pixels) || is_told_stride(call, pixels)) &&
           pxf_raw_is_aligned(call, pixels, &pixels->planes);
}

static pxf_status take_number(pxf_raw_call *call, int index, const pxf_parameter *parameter,
                              const pxf_argument *number)
{
    pxf_parameter_kind kind = parameter->type.kind;
    bool is_integer = number->kind <= PXF_ARGUMENT_UNSIGNED;
    if (kind == PXF_PARAMETER_TEXTURE || kind == PXF_PARAMETER_SURFACE) {
        /* An object of the caller's own comes as an unsigned long long. Chains have none. */
        if (call->frame || number->kind != PXF_ARGUMENT_UNSIGNED)
            return refuse_kind(call, index);
    } else if (kind == PXF_PARAMETER_STRUCT ||
               (kind == PXF_PARAMETER_POINTER && (!is_integer || number->value.natural))) {
        return refuse_kind(call, index);
    }
    const char *loss = pxf_number_store(number, kind, parameter->bytes, &call->values[index]);
    return loss ? pxf_raw_refuse(call, index, "%.17g %s", pxf_number_value(number), loss) : PXF_OK;
}

/* What a binary leaves open could be anything of its size. */
static bool may_be(const pxf_parameter *parameter, pxf_parameter_kind kind)
{
    pxf_parameter_kind has = parameter->type.kind;
    bool open = has == PXF_PARAMETER_INTEGER || has == PXF_PARAMETER_UNKNOWN ||
                (has == PXF_PARAMETER_UNSIGNED && kind != PXF_PARAMETER_POINTER);
    return parameter->bytes == sizeof(uint64_t) && (has == kind || open);
}

/* Whether the kernel's idea of a pixel is the plane's. */
static bool suits_plane(const pxf_raw_call *call, const pxf_type *type, const pxf_pixels *pixels, int plane)
{
    const pxf_format_info *format = pxf_format_describe(pixels->desc.format);
    int sample = pxf_sample_bytes(format->sample), bytes = type->element_bytes * type->lanes;
    bool holds_floats = format->sample >= PXF_SAMPLE_F16, reads_floats = type->element == PXF_PARAMETER_FLOAT;
    bool same_sample =
        type->element_bytes == sample && (holds_floats == reads_floats || (format->sample == PXF_SAMPLE_F16));
    if (same_sample && type->lanes == 1)
        return true;
    double row = (double)pixels->layout.row_bytes[plane];
    if (bytes == 1) /* for arithmetic on strides */
        return is_told_stride(call, pixels) || pxf_raw_is_told(call, row);
    if (!same_sample && (holds_floats || reads_floats || type->element_bytes < sample))
        return false;
    if ((same_sample || type->lanes == 1) && (bytes == sample * pxf_plane_step(format, plane, false) ||
                                              bytes == sample * pxf_plane_step(format, plane, true)))
        return true;
    /* Several pixels at a time, if it is told how many such groups there are in place of the width. */
    return !pxf_raw_is_told(call, pixels->desc.width) &&
           (pxf_raw_is_told(call, row / bytes) ||
            pxf_raw_is_told(call, row * pixels->layout.rows[plane] / bytes));
}

static pxf_status check_plane(pxf_raw_call *call, int index)
{
    const pxf_argument *argument = &call->arguments[index];
    const pxf_pixels *pixels = argument->value.pointer;
    if (argument->detail < (size_t)pixels->layout.planes)
        return PXF_OK;
    return pxf_raw_refuse(call, index, "%s has no plane %d", pxf_format_describe(pixels->desc.format)->name,
                          (int)argument->detail);
}

static pxf_status take_image(const pxf_context *context, pxf_raw_call *call, int index,
                             const pxf_parameter *parameter)
{
    const pxf_pixels *pixels = call->arguments[index].value.pointer;
    PXF_TRY(check_plane(call, index));
    int plane = (int)call->arguments[index].detail;
    const pxf_type *type = &parameter->type;
    if (type->kind == PXF_PARAMETER_POINTER && type->element_bytes &&
        !suits_plane(call, type, pixels, plane)) {
        static const char *const samples[] = {"uchar", "ushort", "__half", "float"};
        const pxf_format_info *format = pxf_format_describe(pixels->desc.format);
        int step = pxf_plane_step(format, plane, false);
        return pxf_raw_refuse(
            call, index,
            "it cannot point to %s pixels, which are %s%.0d; convert the image, as with format()",
            format->name, samples[format->sample], step > 1 ? step : 0);
    }
    call->values[index] = (uintptr_t)pixels->planes.data[plane];
    bool is_plain = pixels->layout.planes == 1 &&
                    pixels->planes.stride[0] == (ptrdiff_t)pixels->layout.row_bytes[0] &&
                    call->values[index] % 16 == 0;
    if (is_plain ? pxf_pixels_on_device(context, pixels) : pxf_raw_takes_in_place(context, call, pixels))
        return PXF_OK;
    call->needs_copies = true;
    double stride = (double)pixels->planes.stride[plane];
    bool padded = stride != (double)pixels->layout.row_bytes[plane];
    if (!call->frame && padded && stride != pixels->desc.height && pxf_raw_is_told(call, stride) &&
        !is_told_stride(call, pixels))
        return pxf_raw_refuse(
            call, index,
            "the kernel would see tight rows, but is told a stride of %.0f; pass pxf_arg_stride() instead",
            stride);
    return PXF_OK;
}

static pxf_status take_stride(const pxf_context *context, pxf_raw_call *call, int index,
                              const pxf_parameter *parameter)
{
    const pxf_pixels *pixels = call->arguments[index].value.pointer;
    size_t plane = call->arguments[index].detail;
    PXF_TRY(check_plane(call, index));
    pxf_argument stride = pxf_arg_signed(pxf_raw_takes_in_place(context, call, pixels)
                                             ? pixels->planes.stride[plane]
                                             : (ptrdiff_t)pixels->layout.row_bytes[plane]);
    return take_number(call, index, parameter, &stride);
}

/* The hardware does not convert: tex2D<uchar4>() of a texture that gives floats reads their bits. */
static pxf_status check_sampling(pxf_raw_call *call, int index, const pxf_parameter *parameter,
                                 const pxf_view_desc *desc)
{
    pxf_type read = pxf_type_parse(parameter->sampled_as);
    const pxf_texel_info *texel = pxf_texel_describe(desc->texels.texel);
    bool gives_floats =
        texel->kind == PXF_PARAMETER_FLOAT || (texel->bytes < 4 && !desc->options.integer_reads);
    if (!read.element_bytes || gives_floats == (read.element == PXF_PARAMETER_FLOAT))
        return PXF_OK;
    const char *advice = texel->kind == PXF_PARAMETER_FLOAT || texel->bytes == 4 ? ""
                         : !gives_floats                                         ? "; use normalized reads"
                         : call->frame                                           ? "; use tex(read=element)"
                                                                                 : "; set integer_reads";
    return pxf_raw_refuse(call, index, "the kernel reads it as %s, but the texture gives %s%s",
                          parameter->sampled_as, gives_floats ? "floats" : "integers", advice);
}

static pxf_status take_view(pxf_raw_call *call, int index, const pxf_parameter *parameter)
{
    const pxf_raw_view *view = call->arguments[index].value.pointer;
    if (!may_be(parameter, view->desc.surface ? PXF_PARAMETER_SURFACE : PXF_PARAMETER_TEXTURE))
        return refuse_kind(call, index);
    call->values[index] = view->handle;
    call->needs_copies |= pxf_view_has_copy(view);
    return *parameter->sampled_as ? check_sampling(call, index, parameter, &view->desc) : PXF_OK;
}

static pxf_status take_buffer(pxf_raw_call *call, int index)
{
    const pxf_raw_buffer *buffer = call->arguments[index].value.pointer;
    size_t offset = call->arguments[index].detail;
    call->values[index] = (uintptr_t)buffer->block.data + offset;
    return offset <= buffer->bytes
               ? PXF_OK
               : pxf_raw_refuse(call, index, "offset %zu is outside a buffer of %zu bytes", offset,
                                buffer->bytes);
}

static pxf_status take(const pxf_context *context, pxf_raw_call *call, int index)
{
    const pxf_argument *argument = &call->arguments[index];
    const pxf_parameter *parameter = &call->kernel->signature->parameters[index];
    call->pointers[index] = &call->values[index];
    if (pxf_number_store_common(argument, parameter->type.kind, parameter->bytes, &call->values[index]))
        return PXF_OK;
    if (pxf_is_number(argument))
        return take_number(call, index, parameter, argument);
    switch (argument->kind) {
    case PXF_ARGUMENT_BYTES:
        call->pointers[index] = (void *)argument->value.pointer;
        if (argument->value.pointer && argument->detail == parameter->bytes)
            return PXF_OK;
        return pxf_raw_refuse(call, index, "it has %zu bytes, but %zu were given", parameter->bytes,
                              argument->value.pointer ? argument->detail : 0);
    case PXF_ARGUMENT_STRIDE:
        return take_stride(context, call, index, parameter);
    case PXF_ARGUMENT_TEXTURE:
    case PXF_ARGUMENT_SURFACE:
        return take_view(call, index, parameter);
    default:
        if (!may_be(parameter, PXF_PARAMETER_POINTER))
            return refuse_kind(call, index);
        call->values[index] = (uintptr_t)argument->value.pointer;
        call->has_pointers |= argument->kind == PXF_ARGUMENT_POINTER;
        return argument->kind == PXF_ARGUMENT_IMAGE    ? take_image(context, call, index, parameter)
               : argument->kind == PXF_ARGUMENT_BUFFER ? take_buffer(call, index)
                                                       : PXF_OK;
    }
}

pxf_status pxf_raw_check(const pxf_context *context, pxf_raw_call *call)
{
    call->faulty = -1;
    call->needs_copies = call->has_pointers = false;
    for (int i = 0; i < call->count; i++)
        PXF_TRY(take(context, call, i));
    return pxf_raw_shape_launch(call);
}
