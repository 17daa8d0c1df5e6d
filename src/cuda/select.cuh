// The schedule of small medians and extremes.
//
// A block stages a tile of keys in shared memory, and a thread then makes four samples in each of ROWS rows.
// Keys of up to 16 bits go two to a register, from two bands of rows, so that a neighbour is always a whole
// register.
//
// cuda/select.c defines OPERATION, RADIUS and ROWS, and a kernel for each instance of Selection that it
// needs.
#pragma once

#include "cuda/keys.cuh"

constexpr int SIDE = 2 * RADIUS + 1, THREADS = 32 * SELECT_WARPS;

template <bool PAIRED>
struct Keys {
    unsigned bits;
};
template <bool PAIRED>
PXF_FN Keys<PAIRED> select_min(Keys<PAIRED> a, Keys<PAIRED> b)
{
    return {PAIRED ? __vminu2(a.bits, b.bits) : min(a.bits, b.bits)};
}
template <bool PAIRED>
PXF_FN Keys<PAIRED> select_max(Keys<PAIRED> a, Keys<PAIRED> b)
{
    return {PAIRED ? __vmaxu2(a.bits, b.bits) : max(a.bits, b.bits)};
}
template <class Key>
PXF_FN Key extreme(Key a, Key b)
{
    return OPERATION == SELECT_LEAST ? select_min(a, b) : select_max(a, b);
}

// A column of results, from the extremes of their windows' rows.
template <class Key>
PXF_FN void extremes(const Key (&row)[ROWS + SIDE - 1], Key (&result)[ROWS])
{
    PXF_UNROLL
    for (int y = 0; y < ROWS; y += 2) {
        Key shared = row[y + 1];
        PXF_UNROLL
        for (int k = 2; k < SIDE; k++)
            shared = extreme(shared, row[y + k]);
        result[y] = extreme(shared, row[y]);
        result[y + 1] = extreme(shared, row[y + SIDE]);
    }
}

#define MEDIANS_OF_SIDE(side)                                                                                \
    if constexpr (sizeof window[0] == side * sizeof(select_key)) {                                           \
        PXF_UNROLL                                                                                           \
        for (int y = 0; y < ROWS + side - 1; y++)                                                            \
            MEDIAN_SORT(side, window[y]);                                                                    \
        PXF_UNROLL                                                                                           \
        for (int y = 0; y < ROWS; y += 2) {                                                                  \
            select_key rows[(side + 1) * side];                                                              \
            PXF_UNROLL                                                                                       \
            for (int i = 0; i < (side + 1) * side; i++)                                                      \
                rows[i] = window[y + i / side][i % side];                                                    \
            MEDIAN_PAIR(side, rows, result + y);                                                             \
        }                                                                                                    \
    }

// A column of results, from their windows' rows.
template <class select_key>
PXF_FN void medians(select_key (&window)[ROWS + SIDE - 1][SIDE], select_key (&result)[ROWS])
{
    MEDIANS_OF_SIDE(3)
    MEDIANS_OF_SIDE(5)
    MEDIANS_OF_SIDE(7)
}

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

    // Stages the whole chunks of the tile that lie before sample `end`.
    __device__ __forceinline__ void stage_chunks(int end) const
    {
        constexpr int TURNS = (CHUNKS * LINES + THREADS - 1) / THREADS;
        uint4 held[TURNS];
        PXF_UNROLL
        for (int turn = 0; turn < TURNS; turn++) {
            const unsigned i = min(turn * THREADS + threadIdx.x, CHUNKS * LINES - 1u);
            const int x = min(max(left - MARGIN + (int)(i % CHUNKS * CHUNK), 0), end - CHUNK);
            held[turn] = __ldg((const uint4 *)(source(i / CHUNKS) + x * BYTES));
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
        const int whole = aligned ? run.samples / CHUNK * CHUNK : 0;
        const int from = left - REACH, to = min(left + WIDTH, run.samples) + REACH;
        if (whole)
            stage_chunks(whole);
        __syncthreads();
        if (from >= 0 && to <= whole)
            return;
#pragma unroll 1
        for (int side = 0; side < 2; side++)
            stage_samples(side ? max(from, whole) : from, side ? to : 0);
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

    __device__ __forceinline__ void find_extremes(Key (&result)[4][ROWS]) const
    {
        Key rows[4][ROWS + SIDE - 1];
        PXF_UNROLL
        for (int k = 0; k < 4 * (ROWS + SIDE - 1); k++) {
            const int x = k % 4, y = k / 4;
            rows[x][y] = at(y, x - REACH);
            PXF_UNROLL
            for (int dx = 1; dx < SIDE; dx++)
                rows[x][y] = extreme(rows[x][y], at(y, x + dx * STEP - REACH));
        }
        PXF_UNROLL
        for (int x = 0; x < 4; x++)
            extremes(rows[x], result[x]);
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
        self.stage();
        Key result[4][ROWS];
        if constexpr (OPERATION == SELECT_MEDIAN)
            self.find_medians(result);
        else
            self.find_extremes(result);
        self.store(result);
    }
};
