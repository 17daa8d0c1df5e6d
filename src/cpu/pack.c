/* Unpacking pixels to rows of floats, and packing them back. */
#include "cpu/loops.h"
#include "cpu/words.h"

/* X(sample, samples to a pixel) */
// clang-format off
#define EACH_LAYOUT(X) \
    X(U8, 1) X(U8, 2) X(U8, 3) X(U8, 4) X(U16, 1) X(U16, 2) X(U16, 3) X(U16, 4) \
    X(F16, 1) X(F32, 1) X(F32, 2) X(F32, 3) X(F32, 4)
// clang-format on
#define LAYOUT(sample, step) ((sample) * PXF_MAX_CHANNELS + (step))

enum { WIDEST_PIXEL = 16 };

/* The vector after the one at `i`. The last overlaps the one before it, so as to end with the row. */
PXF_FN long next_vector(long i, long count)
{
    return i + 2 * PXF_LANES <= count || i + PXF_LANES == count ? i + PXF_LANES : count - PXF_LANES;
}

/* ---- Unpacking ---- */

PXF_FN void unpack_vectors(const pxf_codec *codec, const char *pixels, float *const *rows, long count,
                           pxf_sample sample, int step)
{
    const int size = pxf_sample_bytes(sample), bits = 8 * size, to_a_word = 4 / size;
    const unsigned shift = sample == PXF_SAMPLE_U16 ? (unsigned)codec->shift : 0;
    const unsigned mask = (sample == PXF_SAMPLE_U8 ? 0xffU : 0xffffU) >> shift << shift;
    float *out[PXF_MAX_CHANNELS];
    pxf_vf scale[PXF_MAX_CHANNELS], bias[PXF_MAX_CHANNELS];
    PXF_EACH_BELOW (s, step) {
        out[s] = codec->slot[s].row < 0 ? NULL : rows[codec->slot[s].row];
        scale[s] = pxf_vsplat(shift ? codec->slot[s].scale / (float)(1 << shift) : codec->slot[s].scale);
        bias[s] = pxf_vsplat(codec->slot[s].bias);
    }
    for (long i = 0; i < count; i = next_vector(i, count)) {
        pxf_vu words[4];
        if (sample == PXF_SAMPLE_F16)
            words[0] = (pxf_vu)pxf_load_halves(pixels + i * size);
        else
            pxf_load_words(pixels + i * size * step, size * step, words);
        PXF_EACH_BELOW (s, step) {
            pxf_vu word = words[s / to_a_word];
            pxf_vi code = (pxf_vi)(word >> s % to_a_word * bits & mask);
            if (step == 1 || out[s])
                pxf_vstore(out[s] + i, sample >= PXF_SAMPLE_F16
                                           ? (pxf_vf)word
                                           : pxf_vfma(pxf_vfloat(code), scale[s], bias[s]));
        }
    }
}

static void unpack_short(const pxf_codec *codec, const char *pixels, float *const *rows, int count)
{
    char copy[PXF_LANES * WIDEST_PIXEL] = {0};
    float values[PXF_MAX_CHANNELS][PXF_LANES];
    memcpy(copy, pixels, (size_t)count * codec->bytes);
    PXF_LOOP(unpack)(codec, copy, (float *[]){values[0], values[1], values[2], values[3]}, PXF_LANES);
    for (int c = 0; c < codec->count; c++)
        memcpy(rows[c], values[c], (size_t)count * sizeof(float));
}

#define UNPACK(sample, step)                                                                                 \
    case LAYOUT(PXF_SAMPLE_##sample, step):                                                                  \
        unpack_vectors(codec, pixels, rows, count, PXF_SAMPLE_##sample, step);                               \
        break;

void PXF_LOOP(unpack)(const pxf_codec *codec, const char *pixels, float *const *rows, int count)
{
    switch (count < PXF_LANES ? 0 : LAYOUT(codec->sample, codec->step)) {
        EACH_LAYOUT(UNPACK)
    default:
        unpack_short(codec, pixels, rows, count);
    }
}

/* ---- Packing ---- */

/* Writes whole pixels. A sample that is not one of the channels gets what the first channel holds. */
PXF_FN void pack_vectors(const pxf_codec *codec, char *pixels, const float *const *rows, long count,
                         pxf_sample sample, int step)
{
    const int size = pxf_sample_bytes(sample), bits = 8 * size, to_a_word = 4 / size;
    const int shift = sample == PXF_SAMPLE_U16 ? codec->shift : 0;
    const float *in[PXF_MAX_CHANNELS];
    pxf_vf scale[PXF_MAX_CHANNELS], bias[PXF_MAX_CHANNELS], max[PXF_MAX_CHANNELS];
    PXF_EACH_BELOW (s, step) {
        in[s] = rows[PXF_MAX(codec->slot[s].row, 0)];
        scale[s] = pxf_vsplat(codec->slot[s].scale);
        bias[s] = pxf_vsplat(codec->slot[s].bias);
        max[s] = pxf_vsplat(codec->slot[s].max);
    }
    for (long i = 0; i < count; i = next_vector(i, count)) {
        pxf_vu words[4] = {0};
        PXF_EACH_BELOW (s, step) {
            pxf_vf value = pxf_vload(in[s] + i);
            pxf_vf code = pxf_vmin(pxf_vmax(pxf_vfma(value, scale[s], bias[s]), (pxf_vf){0}), max[s]);
            words[s / to_a_word] |= sample >= PXF_SAMPLE_F16
                                        ? (pxf_vu)value
                                        : (pxf_vu)pxf_vround(code) << (s % to_a_word * bits + shift);
        }
        if (sample == PXF_SAMPLE_F16)
            pxf_store_halves(pixels + i * size, (pxf_vf)words[0]);
        else
            pxf_store_words(pixels + i * size * step, size * step, words);
    }
}

#define PACK(sample, step)                                                                                   \
    case LAYOUT(PXF_SAMPLE_##sample, step):                                                                  \
        pack_vectors(codec, pixels, rows, count, PXF_SAMPLE_##sample, step);                                 \
        break;

static void pack_whole(const pxf_codec *codec, char *pixels, const float *const *rows, int count)
{
    switch (LAYOUT(codec->sample, codec->step)) {
        EACH_LAYOUT(PACK)
    default:
        break;
    }
}

/* Copies the codec's own samples, and no others, from one run of pixels to another. */
static void copy_own_samples(const pxf_codec *codec, char *to, const char *from, int count)
{
    const int size = pxf_sample_bytes(codec->sample), bytes = count * codec->bytes;
    if (codec->count == codec->step) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
#if PXF_LANES == 16
    const int stride = PXF_VECTOR_BYTES / codec->bytes * codec->bytes;
    uint64_t mask = 0;
    for (int s = 0; s < codec->step; s++)
        mask |= codec->slot[s].row < 0 ? 0 : ((1ULL << size) - 1) << s * size;
    for (int filled = codec->bytes; filled < PXF_VECTOR_BYTES; filled *= 2)
        mask |= mask << filled;
    for (int at = 0; at < bytes; at += stride) {
        uint64_t here = _bzhi_u64(mask, (unsigned)PXF_MIN(bytes - at, stride));
        _mm512_mask_storeu_epi8(to + at, here, _mm512_maskz_loadu_epi8(here, from + at));
    }
#else
    const int stride = codec->bytes;
    for (int byte = 0; byte < stride; byte++)
        for (int at = codec->slot[byte / size].row < 0 ? bytes : byte; at < bytes; at += stride)
            to[at] = from[at];
#endif
}

/* For rows shorter than a vector, and pixels that are shared with other channels. */
static void pack_by_copy(const pxf_codec *codec, char *pixels, const float *const *rows, int count)
{
    enum { RUN = 256 };
    _Alignas(64) char packed[RUN * WIDEST_PIXEL];
    for (int first = 0; first < count; first += RUN) {
        int run = PXF_MIN(count - first, RUN);
        pxf_vf padded[PXF_MAX_CHANNELS] = {0};
        const float *in[PXF_MAX_CHANNELS] = {0};
        for (int c = 0; c < codec->count; c++)
            in[c] = run < PXF_LANES ? memcpy(&padded[c], rows[c] + first, (size_t)run * sizeof(float))
                                    : rows[c] + first;
        pack_whole(codec, packed, in, PXF_MAX(run, PXF_LANES));
        copy_own_samples(codec, pixels + (ptrdiff_t)first * codec->bytes, packed, run);
    }
}

void PXF_LOOP(pack)(const pxf_codec *codec, char *pixels, const float *const *rows, int count)
{
    if (count >= PXF_LANES && codec->count == codec->step)
        pack_whole(codec, pixels, rows, count);
    else
        pack_by_copy(codec, pixels, rows, count);
}
