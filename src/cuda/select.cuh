// The schedule of small medians.
//
// A block stages a tile of keys in shared memory, and a thread then makes four samples in each of ROWS rows.
// Keys of up to 16 bits go two to a register, from two bands of rows, so that a neighbour is always a whole
// register.
//
// cuda/select.c defines RADIUS and ROWS, and a kernel for each instance of Selection that it
// needs.
#pragma once

#include "cuda/keys.cuh"
#include "cuda/network.cuh"

constexpr int SIDE = 2 * RADIUS + 1, THREADS = 32 * SELECT_WARPS;

// If DIRECT, the output is laid out and scaled as the input is, and every sample of a pixel is in the run.
template <int SAMPLE, int STEP, int SHIFT, bool DIRECT>
struct Selection {
    static constexpr int BYTES = sample_bytes(SAMPLE), BANDS = BYTES < 4 ? 2 : 1, CHUNK = 16 / BYTES;
    static constexpr int REACH = RADIUS * STEP, MARGIN = (REACH + CHUNK - 1) / CHUNK * CHUNK;
    static constexpr int WIDTH = SELECT_TILE_WIDTH, HEIGHT = BANDS * ROWS * SELECT_WARPS;
    static constexpr int CHUNKS = (WIDTH + 2 * MARGIN) / CHUNK, LINES = HEIGHT + 2 * RADIUS;
    using Key = Keys<BANDS == 2>;

    const pxf_select_run &run;
    uint4 *tile;
    int left, top;

    __device__ __forceinline__ const char *source(int line) const
    {
        return row_of(run.in[0], mirror_near(top - RADIUS + line, run.in[0].height));
    }

    // From any address, through the aligned words around it.
    PXF_FN uint4 load_loose(const char *from)
    {
        const unsigned past = (unsigned)(size_t)from & 3, pick = 0x3210 + 0x1111 * past;
        const unsigned *words = (const unsigned *)(from - past);
        const unsigned a = words[0], b = words[1], c = words[2], d = words[3], e = words[BYTES < 4 ? 4 : 3];
        return make_uint4(__byte_perm(a, b, pick), __byte_perm(b, c, pick), __byte_perm(c, d, pick),
                          __byte_perm(d, e, pick));
    }

    // Stages the whole chunks of the tile that lie between samples `start` and `end`.
    template <bool ALIGNED>
    __device__ __forceinline__ void stage_chunks(int start, int end) const
    {
        constexpr int TURNS = (CHUNKS * LINES + THREADS - 1) / THREADS;
        uint4 held[TURNS];
        PXF_UNROLL
        for (int turn = 0; turn < TURNS; turn++) {
            const unsigned i = min(turn * THREADS + threadIdx.x, CHUNKS * LINES - 1u);
            const int x = min(max(left - MARGIN + (int)(i % CHUNKS * CHUNK), start), end - CHUNK);
            const char *from = source(i / CHUNKS) + x * BYTES;
            held[turn] = ALIGNED ? *(const uint4 *)from : load_loose(from);
        }
        PXF_UNROLL
        for (int turn = 0; turn < TURNS; turn++) {
            const uint4 raw = held[turn];
            if (turn * THREADS + threadIdx.x < CHUNKS * LINES)
                tile[turn * THREADS + threadIdx.x] =
                    make_uint4(key_of(SAMPLE, raw.x, true), key_of(SAMPLE, raw.y, true),
                               key_of(SAMPLE, raw.z, true), key_of(SAMPLE, raw.w, true));
        }
    }

    // Stages samples [from, to) of each line one by one, mirrored as needed.
    __device__ __forceinline__ void stage_samples(int from, int to) const
    {
        constexpr int BATCH = (LINES + SELECT_WARPS - 1) / SELECT_WARPS;
#pragma unroll 1
        for (int x = from + (int)threadIdx.x % 32; x < to; x += 32) {
            const int pixel = (x + REACH) / STEP - RADIUS;
            const int index =
                min(pxf_mirror(pixel, run.in[0].width) * STEP + x - pixel * STEP, run.samples - 1);
            unsigned held[BATCH];
            PXF_UNROLL
            for (int k = 0; k < BATCH; k++)
                held[k] = load_raw(SAMPLE, source(k * SELECT_WARPS + threadIdx.x / 32), index);
            PXF_UNROLL
            for (int k = 0, line = threadIdx.x / 32; k < BATCH; k++, line += SELECT_WARPS)
                if (line < LINES)
                    store_raw(SAMPLE, (char *)(tile + line * CHUNKS), x - left + MARGIN,
                              key_of(SAMPLE, held[k]));
        }
    }

    __device__ __forceinline__ void stage() const
    {
        const bool aligned = ((size_t)run.in[0].data | (size_t)run.in[0].pitch) % 16 == 0;
        const int end = max(run.samples - (aligned ? 0 : 4), 0) / CHUNK * CHUNK,
                  start = aligned ? 0 : min(CHUNK, end);
        const int from = left - REACH, to = min(left + WIDTH, run.samples) + REACH;
        if (start < end)
            aligned ? stage_chunks<true>(start, end) : stage_chunks<false>(start, end);
        __syncthreads();
        if (from >= start && to <= end)
            return;
#pragma unroll 1
        for (int side = 0; side < 2; side++)
            stage_samples(side ? max(from, end) : from, side ? to : min(start, to));
        __syncthreads();
    }

    // The keys that lie `x` samples from the thread's first, in line `y` of each of its bands.
    __device__ __forceinline__ Key at(int y, int x) const
    {
        const unsigned *line = (const unsigned *)(tile + (threadIdx.x / 32 * BANDS * ROWS + y) * CHUNKS);
        const int byte = (MARGIN + x) * BYTES, k = byte % 4;
        const unsigned *word = line + threadIdx.x % 32 * BYTES + byte / 4;
        if (BANDS == 1)
            return {word[0]};
        return {__byte_perm(word[0], word[ROWS * CHUNKS * 4], 0x4400 + k * 0x1111 + (BYTES - 1) * 0x1010)};
    }

    __device__ __forceinline__ void find_medians(Key (&result)[4][ROWS]) const
    {
        PXF_UNROLL
        for (int x = 0; x < 4; x++) {
            Key window[ROWS + SIDE - 1][SIDE];
            PXF_UNROLL
            for (int k = 0; k < (ROWS + SIDE - 1) * SIDE; k++)
                window[k / SIDE][k % SIDE] = at(k / SIDE, x + k % SIDE * STEP - REACH);
            medians(window, result[x]);
        }
    }

    __device__ __forceinline__ void store_words(char *to, const Key (&keys)[4], int band) const
    {
        const unsigned a = keys[0].bits, b = keys[1].bits, c = keys[2].bits, d = keys[3].bits;
        const unsigned halves = band ? 0x7632 : 0x5410;
        if (BYTES == 1)
            *(unsigned *)to = __byte_perm(__byte_perm(a, b, 0x6240), __byte_perm(c, d, 0x6240), halves);
        else if (BYTES == 2)
            *(uint2 *)to = make_uint2(raw_of_key(SAMPLE, __byte_perm(a, b, halves), true),
                                      raw_of_key(SAMPLE, __byte_perm(c, d, halves), true));
        else
            *(uint4 *)to = make_uint4(raw_of_key(SAMPLE, a), raw_of_key(SAMPLE, b), raw_of_key(SAMPLE, c),
                                      raw_of_key(SAMPLE, d));
    }

    // Stores the results that wait in the tile, one by one.
    __device__ __forceinline__ void store_samples() const
    {
        const int x = left + threadIdx.x, place = DIRECT ? 0 : x % STEP;
        if (x >= run.samples || !run.out[place].data)
            return;
        const pxf_cuda_channel in = run.in[place], out = run.out[place];
        const Layout layout = {run.out_layout[place][0], run.out_layout[place][1], run.out_layout[place][2]};
#pragma unroll 4
        for (int y = 0; y < min(HEIGHT, out.height - top); y++) {
            const unsigned word = ((const unsigned *)tile)[(y * WIDTH + threadIdx.x) * BYTES / 4];
            const unsigned raw = word >> threadIdx.x * BYTES % 4 * 8 & ~0u >> (32 - 8 * BYTES);
            if (DIRECT)
                store_raw(SAMPLE, row_of(out, top + y), x, raw);
            else
                write_value(layout, out, x / STEP, top + y, value_of(Layout{SAMPLE, STEP, SHIFT}, in, raw));
        }
    }

    __device__ __forceinline__ void store_rows(char *to, long long pitch, int rows,
                                               const Key (&result)[4][ROWS]) const
    {
        PXF_UNROLL
        for (int y = 0; y < BANDS * ROWS; y++, to += pitch) {
            const Key keys[] = {result[0][y % ROWS], result[1][y % ROWS], result[2][y % ROWS],
                                result[3][y % ROWS]};
            if (y < rows)
                store_words(to, keys, y / ROWS);
        }
    }

    __device__ __forceinline__ void store(const Key (&result)[4][ROWS]) const
    {
        const pxf_cuda_channel &out = run.out[0];
        const int x = threadIdx.x % 32 * 4, y = threadIdx.x / 32 * BANDS * ROWS;
        if (DIRECT && ((size_t)out.data | (size_t)out.pitch) % (4 * BYTES) == 0 &&
            (run.samples % 4 == 0 || left + WIDTH <= run.samples)) {
            char *corner = row_of(out, top + y) + (left + x) * BYTES;
            if (left + x < run.samples && top + HEIGHT <= out.height)
                store_rows(corner, out.pitch, HEIGHT, result);
            else if (left + x < run.samples)
                store_rows(corner, out.pitch, out.height - top - y, result);
            return;
        }
        __syncthreads();
        store_rows((char *)tile + (y * WIDTH + x) * BYTES, WIDTH * BYTES, HEIGHT, result);
        __syncthreads();
        store_samples();
    }

    static __device__ __forceinline__ void kernel(const pxf_select_launch &a)
    {
        __shared__ uint4 tile[CHUNKS * LINES];
        const Selection self = {a.run[blockIdx.y], tile, (int)(blockIdx.x % a.across * WIDTH),
                                (int)(blockIdx.x / a.across * HEIGHT)};
        wait_for_earlier_kernels();
        self.stage();
        Key result[4][ROWS];
        self.find_medians(result);
        self.store(result);
    }
};
