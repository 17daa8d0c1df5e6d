/* Looking bytes up in a table, with shuffles where the processor has them. */
#include "cpu/loops.h"
#include "cpu/words.h"

static void look_up_singly(uint8_t *to, const uint8_t *from, const pxf_byte_table *table, long count)
{
    const uint32_t looked_up = table->looked_up, kept = table->kept, set = table->set;
    for (long i = 0; i < count; i++) {
        const int shift = (int)(i & 3) * 8;
        to[i] =
            (uint8_t)((table->of[from[i]] & looked_up >> shift) | (from[i] & kept >> shift) | set >> shift);
    }
}

#if PXF_LANES == 16

enum { PIECES = 4 };

PXF_FN void arrange(pxf_vu *pieces, const uint8_t *table)
{
    PXF_EACH_BELOW (k, PIECES)
        pieces[k] = pxf_words_at((const char *)table + k * PXF_VECTOR_BYTES);
}

/* Shuffles pick pairs of entries. This is the pair that holds the entry for bits 0 to 7 of each index. */
PXF_FN pxf_vh pair_of(const pxf_vu *pieces, pxf_vh indices)
{
    const __m512i pairs = (__m512i)(indices >> 1);
    return (pxf_vh)_mm512_mask_blend_epi16(
        _mm512_test_epi16_mask((__m512i)indices, _mm512_set1_epi16(128)),
        _mm512_permutex2var_epi16((__m512i)pieces[0], pairs, (__m512i)pieces[1]),
        _mm512_permutex2var_epi16((__m512i)pieces[2], pairs, (__m512i)pieces[3]));
}

PXF_FN pxf_vu look_up_vector(const pxf_vu *pieces, pxf_vu bytes)
{
    const pxf_vh low = (pxf_vh)bytes, high = low >> 8;
    const pxf_vh first = (pxf_vh)_mm512_srlv_epi16((__m512i)pair_of(pieces, low), (__m512i)(low << 3 & 8));
    const pxf_vh second = (pxf_vh)_mm512_sllv_epi16((__m512i)pair_of(pieces, high), (__m512i)(~low >> 5 & 8));
    return (pxf_vu)((first & 0xff) | (second & 0xff00));
}

#elif defined(PXF_X86)

/* A shuffle picks from 16 entries, and gives 0 for a negative index. So each half of the table is kept as the
 * differences between its runs of 16, and an index adds up those that it reaches. */
enum { PIECES = 16 };

PXF_FN void arrange(pxf_vu *pieces, const uint8_t *table)
{
    PXF_EACH_BELOW (k, PIECES) {
        __m128i run = _mm_loadu_si128((const void *)(table + 16 * k));
        if (k % 8)
            run ^= _mm_loadu_si128((const void *)(table + 16 * k - 16));
        PXF_EACH_BELOW (copy, PXF_LANES / 4)
            _mm_storeu_si128((__m128i *)&pieces[k] + copy, run);
    }
}

PXF_FN pxf_vu look_up_vector(const pxf_vu *pieces, pxf_vu bytes)
{
    pxf_vq found = {0}, indices[2] = {(pxf_vq)bytes, (pxf_vq)(bytes ^ 0x80808080)};
    PXF_EACH_BELOW (k, PIECES) {
        found ^= PXF_X86(shuffle_epi8)((pxf_vq)pieces[k], indices[k / 8]);
        indices[k / 8] = PXF_X86(subs_epi8)(indices[k / 8], PXF_X86(set1_epi8)(16));
    }
    return (pxf_vu)found;
}

#endif

void PXF_LOOP(look_up)(char *to, const char *from, const pxf_byte_table *table, long count)
{
#if defined(PXF_X86)
    if (count >= PXF_VECTOR_BYTES) {
        const uint32_t looked_up = table->looked_up, kept = table->kept, set = table->set;
        pxf_vu pieces[PIECES];
        arrange(pieces, table->of);
        PXF_EACH_VECTOR(
            i, count, PXF_VECTOR_BYTES, const pxf_vu bytes = pxf_words_at(from + i);
            pxf_vstore(to + i, (pxf_vf)((look_up_vector(pieces, bytes) & looked_up) | (bytes & kept) | set)))
        return;
    }
#endif
    look_up_singly((uint8_t *)to, (const uint8_t *)from, table, count);
}
