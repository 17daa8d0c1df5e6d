// Reading and writing the samples of a channel. A sample is `raw` as it lies in memory, a `code` once it is a
// number, and a `value` once white is 1.
#pragma once

#include "cuda/channel.h"
#include "filters/dialect.h"

enum { SAMPLE_U8, SAMPLE_U16, SAMPLE_F16, SAMPLE_F32 };

// See pxf_channel. Tests of a layout that is known when the kernel is compiled cost nothing.
struct Layout {
    int sample, step, shift;
};

PXF_FN constexpr int sample_bytes(int sample)
{
    return sample == SAMPLE_U8 ? 1 : sample == SAMPLE_F32 ? 4 : 2;
}

// Comes before any use of global memory in a kernel that is launched `early`, and lets the next kernel start
// early too. Such a kernel must not use __ldg, which the compiler may move ahead of this.
PXF_FN void wait_for_earlier_kernels()
{
#if PXF_ON_GPU && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;\ngriddepcontrol.wait;" ::: "memory");
#endif
}

PXF_FN float widen_half(unsigned short half)
{
#if PXF_ON_GPU
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(half));
    return wide;
#else
    return __builtin_bit_cast(_Float16, half);
#endif
}

PXF_FN unsigned short narrow_to_half(float wide)
{
#if PXF_ON_GPU
    unsigned short half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(wide));
    return half;
#else
    return __builtin_bit_cast(unsigned short, (_Float16)wide);
#endif
}

// pxf_mirror(), in fewer instructions, for an index that is never far outside.
PXF_FN int mirror_near(int i, int size)
{
    const int period = max(2 * size - 2, 1);
    i = abs(i);
#pragma unroll 1
    while (i >= size)
        i = abs(period - i);
    return i;
}

PXF_FN char *row_of(const pxf_cuda_channel &channel, int y)
{
    return channel.data + y * channel.pitch;
}

// The launch must not write what it loads. A program that is launched `early` defines PXF_EARLY.
template <class T>
PXF_FN T load_input(const T *from)
{
#ifdef PXF_EARLY
    return *from;
#else
    return __ldg(from);
#endif
}

// `index` counts samples, not pixels.
PXF_FN unsigned load_raw(int sample, const char *row, int index)
{
    if (sample == SAMPLE_U8)
        return load_input((const unsigned char *)row + index);
    if (sample == SAMPLE_F32)
        return load_input((const unsigned *)row + index);
    return load_input((const unsigned short *)row + index);
}

PXF_FN void store_raw(int sample, char *row, int index, unsigned raw)
{
    if (sample == SAMPLE_U8)
        ((unsigned char *)row)[index] = (unsigned char)raw;
    else if (sample == SAMPLE_F32)
        ((unsigned *)row)[index] = raw;
    else
        ((unsigned short *)row)[index] = (unsigned short)raw;
}

PXF_FN float code_of(Layout layout, unsigned raw)
{
    if (layout.sample == SAMPLE_F32)
        return pxf_from_bits(raw);
    return layout.sample == SAMPLE_F16 ? widen_half((unsigned short)raw) : (float)(int)(raw >> layout.shift);
}

PXF_FN float value_of(Layout layout, const pxf_cuda_channel &reader, unsigned raw)
{
    return pxf_fma(code_of(layout, raw), reader.scale, reader.bias);
}

// Integers are rounded and saturated.
PXF_FN unsigned raw_of(Layout layout, const pxf_cuda_channel &writer, float value)
{
    const float code = pxf_fma(value, writer.scale, writer.bias);
    if (layout.sample >= SAMPLE_F16)
        return layout.sample == SAMPLE_F16 ? narrow_to_half(code) : pxf_bits(code);
    return (pxf_bits(pxf_clamp(code, 0, writer.max) + 8388608.0f) & 0xffff) << layout.shift;
}

PXF_FN float read_value(Layout layout, const pxf_cuda_channel &reader, int x, int y)
{
    return value_of(layout, reader, load_raw(layout.sample, row_of(reader, y), x * layout.step));
}

PXF_FN void write_value(Layout layout, const pxf_cuda_channel &writer, int x, int y, float value)
{
    store_raw(layout.sample, row_of(writer, y), x * layout.step, raw_of(layout, writer, value));
}
