// Half precision, complex numbers and cooperative groups.
#include "common.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

static __device__ unsigned bits(__half x)
{
    return __half_as_ushort(x);
}

static __device__ unsigned bits(__half2 pair)
{
    return bits(__low2half(pair)) | bits(__high2half(pair)) << 16;
}

KERNEL(half_conversions, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    const float x = ldexpf(unit(word) - 0.5f, (int)(word % 50) - 28);
    const __half any = __ushort_as_half(word % 0x7c01 | (word >> 16 & 0x8000));
    results put(out, 12);
    put(bits(__float2half(x)), bits(__float2half_rz(x)), bits(__float2half_ru(x)), bits(__float2half_rd(x)));
    put(__float_as_uint(any), __half2int_rn(any), __half2ushort_rz(any), __half2short_rd(any));
    put(bits(__int2half_rn(word % 70000)), bits(__floats2half2_rn(x, -x)), __hisinf(any));
}

KERNEL(half_arithmetic, unsigned)
{
    const half a = unit(in[rank_in_grid()]) * 8 - 4, b = unit(in[500 + rank_in_grid()]) + 0.5f;
    const half2 p = __halves2half2(a, b), q = __lowhigh2highlow(p);
    results put(out, 14);
    put(bits(a + b), bits(__hmul_rn(a, b)), bits(__hfma(a, b, a)), bits(__hsub_sat(a, b)), bits(__habs(-a)));
    put(bits(__hadd2(p, q)), bits(__hfma2(p, q, p)), bits(__hmin2(p, q)), bits(__hgt2(p, q)),
        bits(hfloor(a)));
    put(a < b, __hge(a, b), __hble2(p, q), bits(__shfl_xor_sync(~0u, a, 1)));
    atomicAdd((half *)(out + 4000) + threadIdx.x % 4, __float2half(1));
}

KERNEL(bfloat_arithmetic, unsigned)
{
    const __nv_bfloat16 a = __float2bfloat16(unit(in[rank_in_grid()]) * 800 - 400),
                        b = __float2bfloat16_rz(unit(in[9]));
    results(out, 3)(__bfloat16_as_ushort(a), __bfloat16_as_ushort(__hfma(a, b, b)),
                    __float_as_uint(__bfloat162float(a + b)));
}

KERNEL(complex_numbers, float)
{
    const float x = unit(in[rank_in_grid()]), parts[3] = {x, 2, -1};
    const cuComplex a = make_cuComplex(x, 0.5f), b = cuConjf(make_cuFloatComplex(2, x));
    const cuComplex c = cuCdivf(cuCfmaf(a, b, a), cuCsubf(b, a));
    const cuDoubleComplex d = cuCmul(cuComplexFloatToDouble(c), make_cuDoubleComplex(x, 1));
    results put(out, 8);
    put(cuCrealf(c), cuCimagf(c), cuCabs(d), normf(3, parts), erfcxf(x * 50), jnf(2, x));
    put(__hmax_nan(__float2half(x), __float2half(0.5f)), __half2uchar_rz(__float2half(x * 400)));
}

static __device__ unsigned sum_over(cg::thread_group group, unsigned *scratch, unsigned value)
{
    for (unsigned half = group.size() / 2; half > 0; half /= 2) {
        scratch[group.thread_rank()] = value;
        group.sync();
        value += scratch[group.thread_rank() ^ half];
        group.sync();
    }
    return value;
}

KERNEL(group_blocks, unsigned)
{
    __shared__ unsigned scratch[64];
    const cg::thread_block block = cg::this_thread_block();
    results put(out, 7);
    put(block.thread_rank(), block.size(), block.group_index().x, block.thread_index().y,
        cg::this_grid().thread_rank());
    put(sum_over(block, scratch, in[rank_in_grid()]));
    cg::sync(block);
    put(sum_over(cg::tiled_partition(block, 8), scratch + block.thread_rank() / 8 * 8, in[rank_in_grid()]));
}

KERNEL(group_tiles, unsigned)
{
    const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
    const auto tile = cg::tiled_partition<8>(warp);
    const unsigned word = in[rank_in_grid()];
    results put(out, 16);
    put(tile.thread_rank(), tile.meta_group_rank(), tile.meta_group_size(), warp.meta_group_rank());
    put(tile.shfl(word, 3), tile.shfl_up(word, 2), tile.shfl_down(word, 3), tile.shfl_xor(word, 4));
    put(tile.ballot(word & 1), tile.any(word % 9 == 0) != 0, tile.all(word % 9) != 0,
        tile.match_any(word % 3));
    put(cg::reduce(tile, word, cg::greater<unsigned>()), cg::reduce(warp, word, cg::plus<unsigned>()));
    put(cg::inclusive_scan(tile, word), cg::exclusive_scan(warp, word));
}

KERNEL(group_coalesced, unsigned)
{
    const unsigned word = in[rank_in_grid()];
    const auto same =
        cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), (int)(word % 3));
    results put(out, 7);
    put(same.size(), same.thread_rank(), same.shfl(word, 0), same.ballot(word & 8));
    if (word & 16) {
        const cg::coalesced_group active = cg::coalesced_threads();
        put(active.size(), active.thread_rank(), active.shfl(word, active.size() - 1));
    }
}
