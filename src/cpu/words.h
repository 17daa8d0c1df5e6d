/* Moving a vector of pixels between memory and vectors of 32-bit words: word k of each pixel is in words[k].
 * `bytes`, the size of a pixel, is a constant: 1, 2, 3, 4, 6, 8, 12 or 16. No byte outside the pixels is
 * touched. Bits past a pixel's end mean nothing, but are zero for pixels of 1 and 2. */
#pragma once

#include "cpu/vector.h"

#include <stdbool.h>
#include <stdint.h>

#define PXF_VECTOR_BYTES (4 * PXF_LANES)

#define PXF_EACH_PIXEL_SIZE(X) X(1) X(2) X(3) X(4) X(6) X(8) X(12) X(16)

/* Runs `step` for each `size` of a row that has at least that many. The last may overlap the one before it.
 */
#define PXF_EACH_VECTOR(i, count, size, step)                                                                \
    for (long i = 0;; i = (count) - (size)) {                                                                \
        do {                                                                                                 \
            step;                                                                                            \
        } while ((i += (size)) <= (count) - (size));                                                         \
        if (i == (count))                                                                                    \
            break;                                                                                           \
    }

PXF_FN pxf_vu pxf_words_at(const char *from)
{
    return (pxf_vu)pxf_vload(from);
}

PXF_FN pxf_vu pxf_words_pick(pxf_vu a, pxf_vu b, pxf_vi index)
{
    return (pxf_vu)pxf_vpick2((pxf_vf)a, (pxf_vf)b, index);
}

PXF_FN pxf_vi pxf_words_where(pxf_vi mask, pxf_vi a, pxf_vi b)
{
    return (mask & a) | (~mask & b);
}

/* ---- Pixels smaller than a word ---- */

#define PXF_SPREAD_3 0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11
#define PXF_SQUEEZE_3 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 14, 14, 14, 14

#if PXF_LANES == 16

PXF_FN pxf_vu pxf_widen(const char *from, int bytes)
{
    if (bytes == 1)
        return (pxf_vu)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
    if (bytes == 2)
        return (pxf_vu)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from));
    pxf_vf quarters = pxf_vpick(_mm512_maskz_loadu_ps(0xfff, from), PXF_IOTA - (PXF_IOTA >> 2));
    return (pxf_vu)_mm512_shuffle_epi8((__m512i)quarters,
                                       _mm512_broadcast_i32x4(_mm_setr_epi8(PXF_SPREAD_3)));
}

/* The first three words of each four. */
PXF_FN void pxf_store_squeezed(char *to, pxf_vu words)
{
    _mm512_mask_storeu_ps(to, 0xfff, pxf_vpick((pxf_vf)words, PXF_IOTA + PXF_IOTA / 3));
}

PXF_FN void pxf_narrow(char *to, int bytes, pxf_vu words)
{
    if (bytes == 1) {
        _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)words));
    } else if (bytes == 2) {
        _mm256_storeu_si256((void *)to, _mm512_cvtepi32_epi16((__m512i)words));
    } else {
        __m512i quarters =
            _mm512_shuffle_epi8((__m512i)words, _mm512_broadcast_i32x4(_mm_setr_epi8(PXF_SQUEEZE_3)));
        pxf_store_squeezed(to, (pxf_vu)quarters);
    }
}

#elif PXF_LANES == 8

PXF_FN pxf_vu pxf_widen(const char *from, int bytes)
{
    if (bytes == 1)
        return (pxf_vu)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
    if (bytes == 2)
        return (pxf_vu)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
    __m128i spread = _mm_setr_epi8(PXF_SPREAD_3);
    return (pxf_vu)_mm256_shuffle_epi8(_mm256_loadu2_m128i((const void *)(from + 8), (const void *)from),
                                       _mm256_setr_m128i(spread, _mm_add_epi8(spread, _mm_set1_epi8(4))));
}

PXF_FN void pxf_store_squeezed(char *to, pxf_vu words)
{
    __m256i packed = (__m256i)pxf_vpick((pxf_vf)words, PXF_IOTA + PXF_IOTA / 3);
    _mm_storeu_si128((void *)to, _mm256_castsi256_si128(packed));
    _mm_storeu_si64(to + 16, _mm256_extracti128_si256(packed, 1));
}

PXF_FN void pxf_narrow(char *to, int bytes, pxf_vu words)
{
    if (bytes == 3) {
        pxf_store_squeezed(
            to, (pxf_vu)_mm256_shuffle_epi8((__m256i)words, _mm256_setr_epi8(PXF_SQUEEZE_3, PXF_SQUEEZE_3)));
        return;
    }
    __m128i shorts =
        _mm_packus_epi32(_mm256_castsi256_si128((__m256i)words), _mm256_extracti128_si256((__m256i)words, 1));
    if (bytes == 2)
        _mm_storeu_si128((void *)to, shorts);
    else
        _mm_storeu_si64(to, _mm_packus_epi16(shorts, shorts));
}

#elif defined(PXF_X86)

PXF_FN pxf_vu pxf_widen(const char *from, int bytes)
{
    int last;
    memcpy(&last, from + 4 * (bytes - 1), sizeof last);
    if (bytes == 1)
        return (pxf_vu)_mm_cvtepu8_epi32(_mm_cvtsi32_si128(last));
    if (bytes == 2)
        return (pxf_vu)_mm_cvtepu16_epi32(_mm_loadu_si64(from));
    return (pxf_vu)_mm_shuffle_epi8(_mm_insert_epi32(_mm_loadu_si64(from), last, 2),
                                    _mm_setr_epi8(PXF_SPREAD_3));
}

PXF_FN void pxf_store_squeezed(char *to, pxf_vu words)
{
    memcpy(to, &words, 12);
}

PXF_FN void pxf_narrow(char *to, int bytes, pxf_vu words)
{
    __m128i shorts = _mm_packus_epi32((__m128i)words, (__m128i)words);
    __m128i packed = bytes == 1   ? _mm_packus_epi16(shorts, shorts)
                     : bytes == 2 ? shorts
                                  : _mm_shuffle_epi8((__m128i)words, _mm_setr_epi8(PXF_SQUEEZE_3));
    memcpy(to, &packed, 4 * (size_t)bytes);
}

#else

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a pixel's first sample is a word's lowest bits");

PXF_FN pxf_vu pxf_widen(const char *from, int bytes)
{
    pxf_vu words;
    PXF_EACH_LANE (lane) {
        unsigned word = 0;
        memcpy(&word, from + lane * bytes, (size_t)bytes);
        words[lane] = word;
    }
    return words;
}

PXF_FN void pxf_narrow(char *to, int bytes, pxf_vu words)
{
    PXF_EACH_LANE (lane)
        memcpy(to + lane * bytes, &(unsigned){words[lane]}, (size_t)bytes);
}

#endif

/* Byte `s` of each word. */
PXF_FN pxf_vu pxf_byte_of(pxf_vu words, int s)
{
#if defined(PXF_X86)
    if (s == 1 || s == 2)
        return (pxf_vu)PXF_X86(shuffle_epi8)((pxf_vq)words, (pxf_vq)((PXF_IOTA & 3) * 4 + s - 256));
#endif
    return words >> 8 * s & 0xff;
}

/* ---- Pixels of three or four bytes, from a vector of codes for each ---- */

/* What pxf_store_bytes() needs to give byte s of a pixel the code source[s]. */
PXF_FN pxf_vi pxf_byte_order(const int *source, int bytes)
{
    pxf_vi order = {0};
    PXF_UNROLL
    for (int k = 0; k < 4; k++) {
        const pxf_vi byte = (PXF_IOTA & 3) * 4 + k, pixel = bytes == 3 ? byte / 3 : byte / 4;
        const pxf_vi slot = byte - pixel * bytes;
        const pxf_vi code = ((slot == 0) & source[0]) | ((slot == 1) & source[1]) |
                            ((slot == 2) & source[2]) | ((slot == 3) & source[3]);
        order |= (code * 4 + pixel) << 8 * k;
    }
    return order;
}

#if defined(PXF_X86)
/* Rounds and saturates four vectors of codes that are below 2^22. In each 16 bytes, four of each follow four
 * of the one before. */
PXF_FN pxf_vq pxf_squash(const pxf_vf *codes, int count)
{
    pxf_vq whole[4];
    PXF_UNROLL
    for (int s = 0; s < 4; s++)
        whole[s] = (pxf_vq)pxf_vround(codes[s < count ? s : count - 1]);
    return PXF_X86(packus_epi16)(PXF_X86(packs_epi32)(whole[0], whole[1]),
                                 PXF_X86(packs_epi32)(whole[2], whole[3]));
}
#endif

/* Rounds and saturates codes that are below 2^22. */
PXF_FN void pxf_store_bytes(char *to, const pxf_vf *codes, int bytes, pxf_vi order)
{
#if defined(PXF_X86)
    const pxf_vu words = (pxf_vu)PXF_X86(shuffle_epi8)(pxf_squash(codes, bytes), (pxf_vq)order);
    if (bytes == 3)
        pxf_store_squeezed(to, words);
    else
        pxf_vstore(to, (pxf_vf)words);
#else
    pxf_vu words = {0};
    for (int s = 0; s < bytes; s++)
        words |= (pxf_vu)pxf_vround(
                     pxf_vmin(pxf_vmax(codes[(order[0] >> 8 * s & 255) / 4], (pxf_vf){0}), pxf_vsplat(255)))
                 << 8 * s;
    pxf_narrow(to, bytes, words);
#endif
}

/* ---- Pixels of a word and a half: two make three words, which two overlapping vectors cover ---- */

PXF_FN void pxf_load_6(const char *from, pxf_vu *words)
{
    pxf_vu low = pxf_words_at(from), high = pxf_words_at(from + PXF_VECTOR_BYTES / 2);
    pxf_vi first = PXF_IOTA * 3 / 2, second = first + 1, odd = -(PXF_IOTA & 1);
    pxf_vu a = pxf_words_pick(low, high, first + ((first >= PXF_LANES) & PXF_LANES / 2));
    pxf_vu b = pxf_words_pick(low, high, second + ((second >= PXF_LANES) & PXF_LANES / 2));
    words[0] = (pxf_vu)pxf_words_where(odd, (pxf_vi)(a >> 16 | b << 16), (pxf_vi)a);
    words[1] = (pxf_vu)pxf_words_where(odd, (pxf_vi)(b >> 16), (pxf_vi)b);
}

PXF_FN void pxf_store_6(char *to, const pxf_vu *words)
{
    pxf_vu outer =
        (pxf_vu)pxf_words_where(-(PXF_IOTA & 1), (pxf_vi)(words[0] >> 16 | words[1] << 16), (pxf_vi)words[0]);
    pxf_vu middle = (words[1] & 0xffff) | pxf_words_pick(words[0], words[0], PXF_IOTA | 1) << 16;
    PXF_UNROLL
    for (int half = 0; half < 2; half++) {
        pxf_vi word = PXF_IOTA + half * PXF_LANES / 2;
        pxf_vi index = word / 3 * 2 + pxf_words_where(word % 3 == 1, (pxf_vi){0} + PXF_LANES, word % 3 / 2);
        pxf_vstore(to + half * PXF_VECTOR_BYTES / 2, (pxf_vf)pxf_words_pick(outer, middle, index));
    }
}

/* ---- Pixels of whole words ---- */

/* Lane i becomes word `index[i]` of `count` vectors laid end to end. */
PXF_FN pxf_vu pxf_words_pick_of(const pxf_vu *vectors, int count, pxf_vi index)
{
    pxf_vu front = pxf_words_pick(vectors[0], vectors[count > 1], index);
    if (count <= 2)
        return front;
    pxf_vi behind = index >= 2 * PXF_LANES;
    if (count == 3)
        return pxf_words_pick(front, vectors[2], pxf_words_where(behind, index - PXF_LANES, PXF_IOTA));
    return pxf_words_pick(front, pxf_words_pick(vectors[2], vectors[3], index),
                          PXF_IOTA + (behind & PXF_LANES));
}

PXF_FN void pxf_load_words(const char *from, int bytes, pxf_vu *words)
{
    if (bytes < 4) {
        words[0] = pxf_widen(from, bytes);
    } else if (bytes == 6) {
        pxf_load_6(from, words);
    } else {
        pxf_vu vectors[4];
        PXF_UNROLL
        for (int k = 0; k < bytes / 4; k++)
            vectors[k] = pxf_words_at(from + k * PXF_VECTOR_BYTES);
        PXF_UNROLL
        for (int k = 0; k < bytes / 4; k++)
            words[k] = pxf_words_pick_of(vectors, bytes / 4, PXF_IOTA * (bytes / 4) + k);
    }
}

PXF_FN void pxf_store_words(char *to, int bytes, const pxf_vu *words)
{
    if (bytes < 4) {
        pxf_narrow(to, bytes, words[0]);
    } else if (bytes == 6) {
        pxf_store_6(to, words);
    } else {
        PXF_UNROLL
        for (int k = 0; k < bytes / 4; k++) {
            pxf_vi word = PXF_IOTA + k * PXF_LANES;
            pxf_vi index = word % (bytes / 4) * PXF_LANES + word / (bytes / 4);
            pxf_vstore(to + k * PXF_VECTOR_BYTES, (pxf_vf)pxf_words_pick_of(words, bytes / 4, index));
        }
    }
}

/* ---- Half floats ---- */

PXF_FN pxf_vf pxf_load_halves(const char *from)
{
#if PXF_LANES == 16
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
#elif PXF_LANES == 8
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
#else
    pxf_vi half = (pxf_vi)pxf_widen(from, 2), size = half & 0x7fff;
    pxf_vi normal = (size << 13) + (112 << 23) + ((size >= 0x7c00) & 112 << 23);
    pxf_vi bits = pxf_words_where(size < 0x400, (pxf_vi)(pxf_vfloat(size) * 0x1p-24f), normal);
    return (pxf_vf)((pxf_vu)bits | (pxf_vu)(half & 0x8000) << 16);
#endif
}

PXF_FN void pxf_store_halves(char *to, pxf_vf values)
{
#if PXF_LANES == 16
    _mm256_storeu_si256((void *)to, _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
#elif PXF_LANES == 8
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
#else
    pxf_vi size = (pxf_vi)values & 0x7fffffff;
    pxf_vi small = (pxf_vi)((pxf_vf)size + 0.5f) - 0x3f000000; /* the addition rounds to units of 2^-24 */
    pxf_vi normal = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    pxf_vi special = 0x7c00 | ((size > 0x7f800000) & 0x200);
    pxf_vi half =
        pxf_words_where(size >= 143 << 23, special, pxf_words_where(size < 113 << 23, small, normal));
    pxf_narrow(to, 2, (pxf_vu)half | ((pxf_vu)values >> 16 & 0x8000));
#endif
}
