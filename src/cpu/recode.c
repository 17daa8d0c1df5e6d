/* Between a row of samples in memory and its keys. Pixels with straight alpha, which is last, are
 * premultiplied on the way in and divided on the way out, and stay interleaved. */
#include "cpu/keys.h"
#include "cpu/words.h"
#include "filters/alpha.h"

/* ---- Floats ---- */

PXF_FN pxf_vu recode_floats(pxf_vu words, int bits, bool to_keys)
{
    const unsigned signs = bits == 16 ? 0x80008000 : 0x80000000;
    const pxf_vu negative = (to_keys ? words : ~words) & signs;
    return SELECT_RECODED(words, negative, signs, bits);
}

/* The numbers of each lane's channel, and where its alpha is. */
typedef struct lanes {
    pxf_vf scale, white, max;
    pxf_vi alpha;
} lanes;

/* `size` is the bytes in a sample. */
PXF_FN pxf_vu premultiply_floats(const char *from, int size, const lanes *l)
{
    const pxf_vf values = size == 4 ? pxf_vload(from) : pxf_vfloat((pxf_vi)pxf_widen(from, size)) * l->scale;
    return (pxf_vu)pxf_vselect(l->alpha == PXF_IOTA, values, values * pxf_vpick(values, l->alpha));
}

PXF_FN void divide_floats(char *to, int size, pxf_vf stored, const lanes *l)
{
    const pxf_vf alpha = pxf_vpick(stored, l->alpha);
    const pxf_vf scale = (pxf_vf)((alpha > PXF_LEAST_ALPHA) & (pxf_vi)(1 / alpha));
    const pxf_vf values = pxf_vselect(l->alpha == PXF_IOTA, stored, stored * scale);
    if (size == 4)
        pxf_vstore(to, values);
    else
        pxf_narrow(to, size, (pxf_vu)pxf_vround(pxf_vmin(values * l->white, l->max)));
}

/* ---- Four bytes to a pixel: a colour's key is the exact product, and alpha's is alpha ---- */

PXF_FN void multiply_bytes(char *keys, pxf_vu pixels)
{
    const pxf_vu alpha = pixels >> 24;
    const pxf_vu even = (pxf_vu)((pxf_vh)(pixels & 0xff00ff) * (pxf_vh)(alpha | alpha << 16));
    const pxf_vu odd = (pxf_vu)(((pxf_vh)pixels >> 8) * (pxf_vh)(alpha | 1 << 16));
    pxf_store_words(keys, 8, (pxf_vu[]){even, odd});
}

PXF_FN pxf_vu quotient(pxf_vu key, pxf_vf scale)
{
    return (pxf_vu)pxf_vround(pxf_vfloat((pxf_vi)key) * scale);
}

/* No product exceeds 255 times its alpha, so nor does one that is chosen. */
PXF_FN pxf_vu divide_bytes(const char *from)
{
    pxf_vu keys[2];
    pxf_load_words(from, 8, keys);
    const pxf_vu alpha = keys[1] >> 16;
    const pxf_vf scale = 1 / pxf_vmax(pxf_vfloat((pxf_vi)alpha), pxf_vsplat(1));
    return quotient(keys[0] & 0xffff, scale) | quotient(keys[1] & 0xffff, scale) << 8 |
           quotient(keys[0] >> 16, scale) << 16 | alpha << 24;
}

/* ---- Rows ---- */

/* Bytes of keys to a byte of memory. */
PXF_FN int growth(pxf_key_coding coding)
{
    return coding == PXF_KEYS_STRAIGHT_U8                                   ? 4
           : coding == PXF_KEYS_STRAIGHT_U16 || coding == PXF_KEYS_PRODUCTS ? 2
                                                                            : 1;
}

PXF_FN void read_vector(pxf_key_coding coding, char *keys, const char *from, const lanes *l)
{
    if (coding == PXF_KEYS_PRODUCTS) {
        multiply_bytes(keys, pxf_words_at(from));
        return;
    }
    pxf_vu words =
        coding >= PXF_KEYS_STRAIGHT_U8 ? premultiply_floats(from, 4 / growth(coding), l) : pxf_words_at(from);
    if (coding != PXF_KEYS_PLAIN)
        words = recode_floats(words, coding == PXF_KEYS_HALVES ? 16 : 32, true);
    pxf_vstore(keys, (pxf_vf)words);
}

PXF_FN void write_vector(pxf_key_coding coding, const char *keys, char *to, const lanes *l)
{
    pxf_vu words = coding == PXF_KEYS_PRODUCTS ? divide_bytes(keys) : pxf_words_at(keys);
    if (coding != PXF_KEYS_PLAIN && coding != PXF_KEYS_PRODUCTS)
        words = recode_floats(words, coding == PXF_KEYS_HALVES ? 16 : 32, false);
    if (coding >= PXF_KEYS_STRAIGHT_U8)
        divide_floats(to, 4 / growth(coding), (pxf_vf)words, l);
    else
        pxf_vstore(to, (pxf_vf)words);
}

PXF_FN void recode_row(const pxf_key_job *job, char *keys, pxf_binding memory, long bytes, bool to_keys,
                       pxf_key_coding coding)
{
    const int grown = growth(coding), size = PXF_VECTOR_BYTES / (coding == PXF_KEYS_PRODUCTS ? 1 : grown);
    const uintptr_t later = (uintptr_t)memory.data + job->rows_ahead * memory.pitch;
    const lanes l = {pxf_vload(job->scale), pxf_vload(job->white), pxf_vload(job->max),
                     PXF_IOTA | (job->run.in->step - 1)};
    if (bytes >= size && to_keys) {
        PXF_EACH_VECTOR(i, bytes, size, __builtin_prefetch((const void *)(later + i), 0, 2);
                        read_vector(coding, keys + i * grown, memory.data + i, &l))
    } else if (bytes >= size) {
        PXF_EACH_VECTOR(i, bytes, size, __builtin_prefetch((const void *)(later + i), 0, 2);
                        write_vector(coding, keys + i * grown, memory.data + i, &l))
    } else {
        char copy[PXF_VECTOR_BYTES] = {0};
        if (to_keys) {
            read_vector(coding, keys, memcpy(copy, memory.data, (size_t)bytes), &l);
        } else {
            write_vector(coding, keys, copy, &l);
            memcpy(memory.data, copy, (size_t)bytes);
        }
    }
}

void pxf_keys_recode(const pxf_key_job *job, pxf_key_coding coding, char *keys, pxf_binding memory,
                     long bytes, bool to_keys)
{
    PXF_EACH_BELOW (each, PXF_KEYS_STRAIGHT_F32 + 1)
        if ((int)coding == each)
            recode_row(job, keys, memory, bytes, to_keys, (pxf_key_coding)each);
}
