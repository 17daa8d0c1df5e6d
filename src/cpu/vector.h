/* Vectors as wide as the instruction set's, for the files that are compiled once for each. C's operators work
 * on them; a comparison gives -1 or 0 in each lane. */
#pragma once

#include "filters/dialect.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* Makes an external name unique to the instruction set. */
#define PXF_ISA(name) PXF_ISA_JOIN(name, PXF_ISA_NAME)
#define PXF_ISA_JOIN(name, isa) PXF_ISA_PASTE(name, isa)
#define PXF_ISA_PASTE(name, isa) name##_##isa

#if defined(__AVX512F__)
#define PXF_LANES 16
#define PXF_IOTA ((pxf_vi){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#define PXF_X86(name) _mm512_##name
#elif defined(__AVX2__)
#define PXF_LANES 8
#define PXF_IOTA ((pxf_vi){0, 1, 2, 3, 4, 5, 6, 7})
#define PXF_X86(name) _mm256_##name
#else
#define PXF_LANES 4
#define PXF_IOTA ((pxf_vi){0, 1, 2, 3})
#if defined(__SSE4_1__)
#define PXF_X86(name) _mm_##name
#endif
#endif

typedef float pxf_vf __attribute__((vector_size(4 * PXF_LANES)));
typedef int pxf_vi __attribute__((vector_size(4 * PXF_LANES)));
typedef unsigned pxf_vu __attribute__((vector_size(4 * PXF_LANES)));
/* The same bits as halves of words, and as x86's integer instructions take them. */
typedef unsigned short pxf_vh __attribute__((vector_size(4 * PXF_LANES)));
typedef long long pxf_vq __attribute__((vector_size(4 * PXF_LANES)));

#define PXF_EACH_LANE(lane) for (int lane = 0; lane < PXF_LANES; lane++)

/* Loads and stores need no alignment. */
PXF_FN pxf_vf pxf_vload(const void *from)
{
    pxf_vf v;
    memcpy(&v, from, sizeof v);
    return v;
}

PXF_FN void pxf_vstore(void *to, pxf_vf v)
{
    memcpy(to, &v, sizeof v);
}

/* Asks for the memory that is `ahead` bytes on, which need not exist, in the second cache. */
PXF_FN void pxf_prefetch(const void *near, ptrdiff_t ahead)
{
    __builtin_prefetch((const void *)((uintptr_t)near + ahead), 0, 2);
}

PXF_FN pxf_vf pxf_vsplat(float x)
{
    return x - (pxf_vf){0};
}

PXF_FN pxf_vf pxf_vfloat(pxf_vi v)
{
    return __builtin_convertvector(v, pxf_vf);
}

/* `a` where the mask is -1, else `b`. */
PXF_FN pxf_vf pxf_vselect(pxf_vi mask, pxf_vf a, pxf_vf b)
{
    return (pxf_vf)((mask & (pxf_vi)a) | (~mask & (pxf_vi)b));
}

/* These three are the dialect's pxf_fma(), pxf_min() and pxf_max(). */
PXF_FN pxf_vf pxf_vfma(pxf_vf a, pxf_vf b, pxf_vf c)
{
#if defined(__AVX2__)
    return PXF_X86(fmadd_ps)(a, b, c);
#elif defined(__ARM_FEATURE_FMA)
    PXF_EACH_LANE (lane)
        c[lane] = pxf_fma(a[lane], b[lane], c[lane]);
    return c;
#else
    return a * b + c;
#endif
}

PXF_FN pxf_vf pxf_vmin(pxf_vf a, pxf_vf b)
{
#if defined(PXF_X86)
    return PXF_X86(min_ps)(a, b);
#else
    return pxf_vselect(a < b, a, b);
#endif
}

PXF_FN pxf_vf pxf_vmax(pxf_vf a, pxf_vf b)
{
#if defined(PXF_X86)
    return PXF_X86(max_ps)(a, b);
#else
    return pxf_vselect(a > b, a, b);
#endif
}

/* To the nearest integer, ties to even; for |v| < 2^22. */
PXF_FN pxf_vi pxf_vround(pxf_vf v)
{
#if defined(PXF_X86)
    return (pxf_vi)PXF_X86(cvtps_epi32)(v);
#else
    return (pxf_vi)(v + 12582912.0f) - 0x4b400000;
#endif
}

/* Lane i becomes lane `index[i]` of `a` and `b` laid end to end; indices wrap around. Fast if the indices are
 * constants, and with AVX-512. */
PXF_FN pxf_vf pxf_vpick2(pxf_vf a, pxf_vf b, pxf_vi index)
{
#if defined(__clang__)
    pxf_vf picked;
    PXF_EACH_LANE (lane)
        picked[lane] = (index[lane] & PXF_LANES ? b : a)[index[lane] & (PXF_LANES - 1)];
    return picked;
#else
    return __builtin_shuffle(a, b, index);
#endif
}

/* The same from one vector; fast with any indices. */
PXF_FN pxf_vf pxf_vpick(pxf_vf a, pxf_vi index)
{
#if defined(__clang__)
    return pxf_vpick2(a, a, index);
#else
    return __builtin_shuffle(a, index);
#endif
}
