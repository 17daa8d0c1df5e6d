/* The CPU's ways to a median. */
#pragma once

#include "cpu/keys.h"
#include "cpu/merges.h"
#include "cpu/words.h"

/* There is one of each for every instruction set. */
#define pxf_keys_medians PXF_ISA(pxf_keys_medians)
#define pxf_keys_merged_medians PXF_ISA(pxf_keys_merged_medians)
#define pxf_keys_wide_medians PXF_ISA(pxf_keys_wide_medians)
#define pxf_keys_rank_channel PXF_ISA(pxf_keys_rank_channel)
#define pxf_keys_rank_bytes PXF_ISA(pxf_keys_rank_bytes)

/* These run a job: up to SELECT_MAX_NETWORK, with a network for its radius, and at any radius beyond the
 * first. */
pxf_status pxf_keys_medians(pxf_cpu *cpu, pxf_key_job *job);
pxf_status pxf_keys_merged_medians(pxf_cpu *cpu, pxf_key_job *job, const pxf_merges *merges);
pxf_status pxf_keys_wide_medians(pxf_cpu *cpu, pxf_key_job *job);

/* Replaces one channel of a tile's keys, of two bytes or four, from their top left corner on, by its medians.
 */
enum { PXF_RANKED_LENGTH = 128 }; /* the most, each way */
void pxf_keys_rank_channel(const pxf_key_job *job, pxf_box tile, char *keys, void *scratch);
size_t pxf_keys_rank_bytes(const pxf_key_job *job); /* of scratch */

/* The lesser or the greater of each pair of keys. */
PXF_FN pxf_vq pxf_keys_extreme(pxf_vq a, pxf_vq b, int key_bytes, bool greatest)
{
#if defined(PXF_X86)
    if (key_bytes == 1)
        return greatest ? PXF_X86(max_epu8)(a, b) : PXF_X86(min_epu8)(a, b);
    if (key_bytes == 2)
        return greatest ? PXF_X86(max_epu16)(a, b) : PXF_X86(min_epu16)(a, b);
    return greatest ? PXF_X86(max_epu32)(a, b) : PXF_X86(min_epu32)(a, b);
#else
    typedef uint8_t bytes __attribute__((vector_size(PXF_VECTOR_BYTES)));
    const pxf_vq less = key_bytes == 1   ? (pxf_vq)((bytes)a < (bytes)b)
                        : key_bytes == 2 ? (pxf_vq)((pxf_vh)a < (pxf_vh)b)
                                         : (pxf_vq)((pxf_vu)a < (pxf_vu)b);
    return (greatest ? a : b) ^ ((a ^ b) & less);
#endif
}
