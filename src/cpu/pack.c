/* Unpacking pixels to rows of floats, and packing them back. */
#include "cpu/loops.h"
#include "cpu/words.h"
#include "filters/alpha.h"

/* X(sample, samples to a pixel) */
// clang-format off
#define EACH_LAYOUT(X) \
    X(U8, 1) X(U8, 2) X(U8, 3) X(U8, 4) X(U16, 1) X(U16, 2) X(U16, 3) X(U16, 4) \
    X(F16, 1) X(F32, 1) X(F32, 2) X(F32, 3) X(F32, 4)
// clang-format on
#define LAYOUT(sample, step) ((sample) * PXF_MAX_CHANNELS + (step))

enum { WIDEST_PIXEL = 16 };

PXF_FN void prefetch(const char *pixels, ptrdiff_t ahead, int bytes)
{
    PXF_EACH_BELOW (line, (bytes * PXF_LANES + 63) / 64)
        pxf_prefetch(pixels, ahead + 64 * line);
}

/* A codec's numbers, in every lane. */
typedef struct factors {
    pxf_vf scale[PXF_MAX_CHANNELS], bias[PXF_MAX_CHANNELS], max[PXF_MAX_CHANNELS];
    pxf_vf matrix[PXF_MIXED_SLOTS][PXF_MIXED_SLOTS];
    int shift;
    bool scaled, premultiplied;
} factors;

PXF_FN void read_factors(factors *f, const pxf_codec *codec, pxf_sample sample, int step)
{
    PXF_EACH_BELOW (s, step) {
        f->scale[s] = pxf_vsplat(codec->slot[s].scale);
        f->bias[s] = pxf_vsplat(codec->slot[s].bias);
        f->max[s] = pxf_vsplat(codec->slot[s].max);
    }
    PXF_EACH_BELOW (k, PXF_MIXED_SLOTS * PXF_MIXED_SLOTS)
        f->matrix[k / 3][k % 3] = pxf_vsplat(codec->matrix[k / 3][k % 3]);
    f->shift = sample == PXF_SAMPLE_U16 && step <= 2 ? codec->shift : 0;
    f->scaled = sample < PXF_SAMPLE_F16 || codec->scaled;
    f->premultiplied = step % 2 == 0 && codec->premultiplied;
}

/* Leaves out the term `skipped`. */
PXF_FN pxf_vf mix(const pxf_vf *weights, const pxf_vf *values, pxf_vf sum, int skipped)
{
    PXF_EACH_BELOW (j, PXF_MIXED_SLOTS)
        sum = j == skipped ? sum : pxf_vfma(weights[j], values[j], sum);
    return sum;
}

/* ---- Unpacking ---- */

/* `mixed` is how many rows the matrix makes, or 0. */
PXF_FN void unpack_vector(const factors *f, const char *pixels, float *const *out, long i, pxf_sample sample,
                          int step, int mixed)
{
    const int size = pxf_sample_bytes(sample), bits = 8 * size, to_a_word = 4 / size;
    pxf_vu words[4];
    pxf_vf codes[PXF_MAX_CHANNELS], values[PXF_MAX_CHANNELS];
    if (sample == PXF_SAMPLE_F16)
        words[0] = (pxf_vu)pxf_load_halves(pixels);
    else
        pxf_load_words(pixels, size * step, words);
    PXF_EACH_BELOW (s, step) {
        pxf_vu word = words[s / to_a_word];
        pxf_vu code = step == 1   ? word
                      : size == 1 ? pxf_byte_of(word, s)
                                  : word >> s % to_a_word * bits & 0xffff;
        codes[s] = pxf_vfloat((pxf_vi)(code >> f->shift));
        values[s] = sample >= PXF_SAMPLE_F16 ? (pxf_vf)word : pxf_vfma(codes[s], f->scale[s], f->bias[s]);
    }
    if (f->premultiplied)
        PXF_EACH_BELOW (s, step - 1)
            values[s] *= values[step - 1];
    PXF_EACH_BELOW (s, step)
        if (!mixed && (step == 1 || out[s]))
            pxf_vstore(out[s] + i, values[s]);
    PXF_EACH_BELOW (r, mixed)
        pxf_vstore(out[r] + i, mix(f->matrix[r], codes, f->bias[r], -1));
}

PXF_FN void unpack_vectors(const pxf_codec *codec, const char *pixels, float *const *rows, long count,
                           ptrdiff_t ahead, pxf_sample sample, int step, int mixed)
{
    const int bytes = step * pxf_sample_bytes(sample);
    factors f;
    float *out[PXF_MAX_CHANNELS];
    read_factors(&f, codec, sample, step);
    PXF_EACH_BELOW (s, step)
        out[s] = s < mixed || step == 1   ? rows[s]
                 : mixed                  ? NULL
                 : codec->slot[s].row < 0 ? NULL
                                          : rows[codec->slot[s].row];
    PXF_EACH_VECTOR(i, count, PXF_LANES, prefetch(pixels + i * bytes, ahead, bytes);
                    unpack_vector(&f, pixels + i * bytes, out, i, sample, step, mixed))
}

__attribute__((noinline)) static void unpack_short(const pxf_codec *codec, const char *pixels,
                                                   float *const *rows, int count)
{
    char copy[PXF_LANES * WIDEST_PIXEL] = {0};
    float values[PXF_MAX_CHANNELS][PXF_LANES];
    memcpy(copy, pixels, (size_t)count * codec->bytes);
    PXF_LOOP(unpack)(codec, copy, (float *[]){values[0], values[1], values[2], values[3]}, PXF_LANES, 0);
    for (int c = 0; c < codec->rows; c++)
        memcpy(rows[c], values[c], (size_t)count * sizeof(float));
}

#define UNPACK(sample, step)                                                                                 \
    case LAYOUT(PXF_SAMPLE_##sample, step):                                                                  \
        if (PXF_SAMPLE_##sample >= PXF_SAMPLE_F16 || (step) < PXF_MIXED_SLOTS || !codec->mixed)              \
            unpack_vectors(codec, pixels, rows, count, ahead, PXF_SAMPLE_##sample, step, 0);                 \
        else if (codec->rows == 1)                                                                           \
            unpack_vectors(codec, pixels, rows, count, ahead, PXF_SAMPLE_##sample, step, 1);                 \
        else                                                                                                 \
            unpack_vectors(codec, pixels, rows, count, ahead, PXF_SAMPLE_##sample, step, PXF_MIXED_SLOTS);   \
        break;

void PXF_LOOP(unpack)(const pxf_codec *codec, const char *pixels, float *const *rows, int count,
                      ptrdiff_t ahead)
{
    switch (count < PXF_LANES ? 0 : LAYOUT(codec->sample, codec->step)) {
        EACH_LAYOUT(UNPACK)
    default:
        unpack_short(codec, pixels, rows, count);
    }
}

/* ---- Packing ---- */

PXF_FN pxf_vu saturate(pxf_vf code, pxf_vf max)
{
    return (pxf_vu)pxf_vround(pxf_vmin(pxf_vmax(code, (pxf_vf){0}), max));
}

PXF_FN void pack_vector(const factors *f, char *pixels, const float *const *in, long i, pxf_sample sample,
                        int step, bool mixed, bool sparse)
{
    const int size = pxf_sample_bytes(sample), bits = 8 * size, to_a_word = 4 / size;
    pxf_vf values[PXF_MAX_CHANNELS], codes[PXF_MAX_CHANNELS];
    pxf_vu words[4] = {0};
    const int rows = mixed ? PXF_MAX(step, PXF_MIXED_SLOTS) : step;
    PXF_EACH_BELOW (s, rows)
        values[s] = pxf_vload(in[s] + i);
    if (f->premultiplied && !mixed) {
        const pxf_vf alpha = values[step - 1],
                     scale = (pxf_vf)((alpha > PXF_LEAST_ALPHA) & (pxf_vi)(1 / alpha));
        PXF_EACH_BELOW (s, step - 1)
            values[s] *= scale;
    }
    PXF_EACH_BELOW (s, step)
        codes[s] = mixed && s < PXF_MIXED_SLOTS ? mix(f->matrix[s], values, f->bias[s],
                                                      !sparse  ? -1
                                                      : s == 0 ? 2
                                                      : s == 2 ? 1
                                                               : -1)
                   : f->scaled                  ? pxf_vfma(values[s], f->scale[s], f->bias[s])
                                                : values[s];
    if (sample == PXF_SAMPLE_F16) {
        pxf_store_halves(pixels, codes[0]);
        return;
    }

    if (sample == PXF_SAMPLE_U8 && step > 2) {
        PXF_EACH_BELOW (s, step)
            codes[s] = pxf_vmin(pxf_vsplat(255), codes[s]);
        pxf_store_bytes(pixels, codes, step, pxf_byte_order((const int[]){0, 1, 2, 3}, step));
        return;
    }
    PXF_EACH_BELOW (s, step)
        words[s / to_a_word] |= sample == PXF_SAMPLE_F32
                                    ? (pxf_vu)codes[s]
                                    : saturate(codes[s], f->max[s]) << (s % to_a_word * bits + f->shift);
    pxf_store_words(pixels, size * step, words);
}

#if defined(PXF_X86)
/* A plane of bytes goes a whole vector of them at a time. */
PXF_FN void pack_bytes(const factors *f, char *pixels, const float *in)
{
    pxf_vf codes[4];
    PXF_EACH_BELOW (k, 4)
        codes[k] = pxf_vmin(f->max[0], pxf_vfma(pxf_vload(in + k * PXF_LANES), f->scale[0], f->bias[0]));
    const pxf_vi order = PXF_IOTA % (PXF_LANES / 4) * 4 + PXF_IOTA / (PXF_LANES / 4);
    pxf_vstore(pixels, pxf_vpick((pxf_vf)pxf_squash(codes, 4), order));
}
#endif

/* Writes whole pixels. A sample that is not one of the channels gets what the first row holds. A `sparse`
 * matrix has the two zeros of one from YUV. */
PXF_FN void pack_vectors(const pxf_codec *codec, char *pixels, const float *const *rows, long count,
                         ptrdiff_t ahead, pxf_sample sample, int step, bool mixed, bool sparse)
{
    const int bytes = step * pxf_sample_bytes(sample);
    factors f;
    const float *in[PXF_MAX_CHANNELS];
    read_factors(&f, codec, sample, step);
    PXF_EACH_BELOW (s, PXF_MAX_CHANNELS)
        in[s] = rows[mixed && s < PXF_MIXED_SLOTS ? s : PXF_MAX(codec->slot[s].row, 0)];
#if defined(PXF_X86)
    if (bytes == 1 && !mixed && count >= PXF_VECTOR_BYTES) {
        PXF_EACH_VECTOR(i, count, PXF_VECTOR_BYTES, prefetch(pixels + i, ahead, 1);
                        pack_bytes(&f, pixels + i, in[0] + i))
        return;
    }
#endif
    PXF_EACH_VECTOR(i, count, PXF_LANES, prefetch(pixels + i * bytes, ahead, bytes);
                    pack_vector(&f, pixels + i * bytes, in, i, sample, step, mixed, sparse))
}

#define PACK(sample, step)                                                                                   \
    case LAYOUT(PXF_SAMPLE_##sample, step):                                                                  \
        if ((step) > 2 && codec->mixed && codec->matrix[0][2] == 0 && codec->matrix[2][1] == 0)              \
            pack_vectors(codec, pixels, rows, count, ahead, PXF_SAMPLE_##sample, step, true, true);          \
        else if (codec->mixed)                                                                               \
            pack_vectors(codec, pixels, rows, count, ahead, PXF_SAMPLE_##sample, step, true, false);         \
        else                                                                                                 \
            pack_vectors(codec, pixels, rows, count, ahead, PXF_SAMPLE_##sample, step, false, false);        \
        break;

static void pack_whole(const pxf_codec *codec, char *pixels, const float *const *rows, int count,
                       ptrdiff_t ahead)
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
__attribute__((noinline)) static void pack_by_copy(const pxf_codec *codec, char *pixels,
                                                   const float *const *rows, int count, ptrdiff_t ahead)
{
    enum { RUN = 512 };
    _Alignas(64) char packed[RUN * WIDEST_PIXEL];
    for (int first = 0; first < count; first += RUN) {
        int run = PXF_MIN(count - first, RUN);
        pxf_vf padded[PXF_CODEC_ROWS];
        const float *in[PXF_CODEC_ROWS] = {0};
        if (run < PXF_LANES)
            memset(padded, 0, sizeof padded);
        for (int c = 0; c < codec->rows; c++)
            in[c] = run < PXF_LANES ? memcpy(&padded[c], rows[c] + first, (size_t)run * sizeof(float))
                                    : rows[c] + first;
        char *to = pixels + (ptrdiff_t)first * codec->bytes;
        pack_whole(codec, packed, in, PXF_MAX(run, PXF_LANES),
                   (ptrdiff_t)((uintptr_t)to - (uintptr_t)packed) + ahead);
        copy_own_samples(codec, to, packed, run);
    }
}

void PXF_LOOP(pack)(const pxf_codec *codec, char *pixels, const float *const *rows, int count,
                    ptrdiff_t ahead)
{
    if (count >= PXF_LANES && codec->count == codec->step)
        pack_whole(codec, pixels, rows, count, ahead);
    else
        pack_by_copy(codec, pixels, rows, count, ahead);
}
