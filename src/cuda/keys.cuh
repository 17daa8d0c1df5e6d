// Samples as the keys of filters/select.h.
#pragma once

#include "cuda/channel.cuh"
#include "cuda/select.h"
#include "filters/select.h"

// If `packed`, the word is full of samples.
PXF_FN unsigned key_of(int sample, unsigned raw, bool packed = false)
{
    if (sample == SAMPLE_F16)
        return select_float_key(raw, packed ? 0x80008000 : 0x8000, 16);
    return sample == SAMPLE_F32 ? select_float_key(raw, 0x80000000, 32) : raw;
}

PXF_FN unsigned raw_of_key(int sample, unsigned key, bool packed = false)
{
    if (sample == SAMPLE_F16)
        return select_float_raw(key, packed ? 0x80008000 : 0x8000, 16);
    return sample == SAMPLE_F32 ? select_float_raw(key, 0x80000000, 32) : key;
}

PXF_FN unsigned load_key(Layout layout, const char *row, int x)
{
    return key_of(layout.sample, load_raw(layout.sample, row, x * layout.step));
}

PXF_FN float value_of_key(Layout layout, const pxf_cuda_channel &reader, unsigned key)
{
    return value_of(layout, reader, raw_of_key(layout.sample, key));
}
