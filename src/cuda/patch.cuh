// The schedule of nlmeans.
//
// A block marches down a tile, a row at each step. Each warp has one vertical offset and GROUP horizontal
// ones; each lane has COLUMNS adjacent columns, and keeps their sliding sums for all those offsets in
// registers. Within one frame, a weight serves both of its pixels, so only the offsets downwards are visited.
// Offsets that the block has no room for are left to further rounds down the same tile.
//
// From one horizontal offset to the next, the own pixels move left and the other pixels right, in turn. That
// halves the margin that a tile needs, and the weighted sums follow with one shuffle each.
//
// cuda/patch.c defines PLANES, PATCH, SEARCH, FRAMES (the most), EXACT (see filters/nlmeans.h) and these:
//   COLUMNS, GROUP  as above
//   DEPTH, LAYERS   the vertical offsets and the frames of a round; there is a warp for each pair
//   WARPS, BLOCKS   warps of a block, and blocks of a multiprocessor
//   FETCHERS, COLLECTORS
//                   the first warps also fetch rows, and the last hand in results. Both jobs wait on latency,
//                   so they come at different times in a step, when the other warps have arithmetic to do
//   ROW, SLACK      floats that a row takes in shared memory; see PATCH_RING_TAPS
#pragma once

#include "cuda/channel.cuh"
#include "cuda/patch.h"
#include "filters/nlmeans.h"

constexpr bool MUTUAL = FRAMES == 1; // whether a weight serves both pixels
constexpr int HALF_PATCH = PATCH / 2, REACH = SEARCH / 2, SPAN = 32 * COLUMNS, THREADS = 32 * WARPS;
constexpr int TASKS = DEPTH * LAYERS, GROUPS = (SEARCH + GROUP - 1) / GROUP, FIRST_DY = MUTUAL ? 0 : -REACH;
constexpr bool ONE_ROUND = GROUPS == 1 && FIRST_DY + DEPTH > REACH &&LAYERS == FRAMES;
constexpr int SUMS = PLANES + 1; // the weighted planes, then the weights

// How far each side has moved by the last offset, and where each is in its row of shared memory at offset i.
constexpr int OWN_MOVE = MUTUAL ? GROUP / 2 : 0, OTHER_MOVE = GROUP - 1 - OWN_MOVE;
constexpr int MOVE = OWN_MOVE > OTHER_MOVE ? OWN_MOVE : OTHER_MOVE;
PXF_FN constexpr int own_at(int i)
{
    return MUTUAL ? OWN_MOVE - (i + 1) / 2 : 0;
}
PXF_FN constexpr int other_at(int i)
{
    return MUTUAL ? i / 2 : i;
}

// ---- Rows in shared memory ----

// A lane's quads of floats lie in separate parts of a row, so that a warp's 16-byte accesses have no
// conflicts.
constexpr int PARTS = COLUMNS / 4, PART = ROW / COLUMNS;
PXF_FN unsigned place(unsigned column)
{
    return (column / 4 % PARTS * PART + column / COLUMNS) * 4 + column % 4;
}
PXF_FN float4 &lane_quad(float *row, int quad)
{
    return ((float4 *)row)[threadIdx.x % 32 + quad % PARTS * PART + quad / PARTS];
}

// What a lane reads of a row, from column FIRST of its own on.
template <int FIRST>
struct Window {
    static constexpr int SKIPPED = FIRST / 4, QUADS = (FIRST + COLUMNS + MOVE + 3) / 4 - SKIPPED;
    float v[4 * QUADS];

    __device__ __forceinline__ void load(float *row)
    {
        PXF_UNROLL
        for (int q = 0; q < QUADS; q++) {
            const float4 quad = lane_quad(row, SKIPPED + q);
            v[4 * q] = quad.x, v[4 * q + 1] = quad.y, v[4 * q + 2] = quad.z, v[4 * q + 3] = quad.w;
        }
    }
    __device__ __forceinline__ float operator[](int i) const
    {
        return v[FIRST % 4 + i];
    }
};

// The rows of a patch that a step reads, and how far each is behind the first.
enum { ENTERING, MIDDLE, LEAVING };
PXF_FN constexpr int lag(int tap)
{
    return tap == ENTERING ? 0 : tap == MIDDLE ? HALF_PATCH : PATCH;
}

// The recent rows of CHANNELS channels, for HEIGHT neighbouring patches. Tall patches have a short ring for
// each tap. Rows count from the first to enter.
template <int HEIGHT, int CHANNELS>
struct Ring {
    static constexpr int TAPS = PATCH_RING_TAPS(PATCH, HEIGHT, SLACK),
                         SLOTS = PATCH_RING_SLOTS(PATCH, HEIGHT, TAPS);
    static constexpr int FLOATS = TAPS * SLOTS * CHANNELS * ROW;
    static constexpr int LOADS = (SPAN + MOVE + 32 * FETCHERS - 1) / (32 * FETCHERS);

    float *memory;
    int first_channel, top, column[LOADS];
    unsigned held[TAPS][CHANNELS][LOADS];

    __device__ __forceinline__ Ring(const pxf_patch_launch &a, float *memory_, int frame, int x, int y)
        : memory(memory_), first_channel(frame * PLANES), top(y)
    {
        PXF_UNROLL
        for (int l = 0; l < LOADS; l++)
            column[l] =
                mirror_near(x + min(l * 32 * FETCHERS + (int)threadIdx.x, SPAN + MOVE), a.in[0].width);
    }
    __device__ __forceinline__ float *row(int tap, unsigned index, int channel = 0) const
    {
        const unsigned slot = TAPS == 1 ? (index + PATCH - lag(tap)) % SLOTS : tap * SLOTS + index % SLOTS;
        return memory + (slot * CHANNELS + channel) * ROW;
    }
    // Starts loading a row, which put() finishes.
    __device__ __forceinline__ void fetch(const pxf_patch_launch &a, int index)
    {
        PXF_UNROLL
        for (int tap = 0; tap < TAPS; tap++) {
            const int y = mirror_near(top + index - lag(tap), a.in[0].height);
            PXF_UNROLL
            for (int c = 0; c < CHANNELS; c++) {
                const Layout layout = in_layout(first_channel + c);
                const char *from = row_of(a.in[first_channel + c], y);
                PXF_UNROLL
                for (int l = 0; l < LOADS; l++)
                    held[tap][c][l] = load_raw(layout.sample, from, column[l] * layout.step);
            }
        }
    }
    __device__ __forceinline__ void put(const pxf_patch_launch &a, int index) const
    {
        PXF_UNROLL
        for (int k = 0; k < TAPS * CHANNELS * LOADS; k++) {
            const int tap = k / LOADS / CHANNELS, c = k / LOADS % CHANNELS, l = k % LOADS;
            const unsigned at = l * 32 * FETCHERS + threadIdx.x % (32 * FETCHERS), raw = held[tap][c][l];
            const Layout layout = in_layout(first_channel + c);
            const float value = EXACT ? code_of(layout, raw) : value_of(layout, a.in[first_channel + c], raw);
            if (l < LOADS - 1 || at < SPAN + MOVE)
                row(tap, index, c)[place(at)] = value;
        }
    }
    // Puts the rows of the first step, and fetches one more.
    __device__ __forceinline__ void prime(const pxf_patch_launch &a)
    {
#pragma unroll 4
        for (int index = 0; index < HEIGHT; index++) {
            fetch(a, index);
            put(a, index);
        }
        fetch(a, HEIGHT);
    }
};

using OwnRing = Ring<1, PLANES>;
using OtherRing = Ring<DEPTH, LAYERS * PLANES>;

// After the rings come each task's sums for the own pixels, for this step and the last, and a ring of the
// sums that all tasks add up for the other pixels.
constexpr int LINE = SUMS * ROW, OWN_SUMS = OwnRing::FLOATS + OtherRing::FLOATS;
constexpr int OTHER_SUMS = OWN_SUMS + 2 * TASKS * LINE, FLOATS = OTHER_SUMS + (MUTUAL ? DEPTH + 1 : 0) * LINE;

PXF_FN float *own_sums(float *shared, unsigned step, int task)
{
    return shared + OWN_SUMS + (step % 2 * TASKS + task) * LINE;
}
PXF_FN float *other_sums(float *shared, unsigned row)
{
    return shared + OTHER_SUMS + row % (DEPTH + 1) * LINE;
}

// ---- A step of a warp ----

using ColumnSums = float[GROUP][COLUMNS];

// `leave` is 1, or 0 while the sums have yet to span a patch.
PXF_FN void slide_exact(ColumnSums &sum, float *const (&own)[2], float *const (&other)[2], float leave)
{
    PXF_UNROLL
    for (int p = 0; p < PLANES; p++) {
        Window<0> a, b, c, d;
        a.load(own[0] + p * ROW), b.load(own[1] + p * ROW);
        c.load(other[0] + p * ROW), d.load(other[1] + p * ROW);
        PXF_UNROLL
        for (int k = 0; k < GROUP * COLUMNS; k++) {
            const int i = k / COLUMNS, j = k % COLUMNS, m = own_at(i) + j, n = other_at(i) + j;
            sum[i][j] = nlmeans_slide(sum[i][j], pxf_fma(b[m], -leave, a[m]), pxf_fma(b[m], leave, a[m]),
                                      pxf_fma(d[n], -leave, c[n]), pxf_fma(d[n], leave, c[n]));
        }
    }
}

PXF_FN void add_shares(ColumnSums &sum, float *own, float *other, float times)
{
    Window<0> a[PLANES], b[PLANES];
    PXF_UNROLL
    for (int p = 0; p < PLANES; p++)
        a[p].load(own + p * ROW), b[p].load(other + p * ROW);
    PXF_UNROLL
    for (int k = 0; k < GROUP * COLUMNS; k++) {
        const int i = k / COLUMNS, j = k % COLUMNS;
        float difference[PLANES];
        PXF_UNROLL
        for (int p = 0; p < PLANES; p++)
            difference[p] = a[p][own_at(i) + j] - b[p][other_at(i) + j];
        sum[i][j] = pxf_fma(nlmeans_share(difference, PLANES), times, sum[i][j]);
    }
}

PXF_FN float from_right(float x, int lanes)
{
    return __shfl_down_sync(~0u, x, lanes);
}

// `rate` times the sum of PATCH columns, from each of the lane's on: the tail of this lane, any whole lanes,
// and the head of a last one.
PXF_FN void add_columns(const float (&sum)[COLUMNS], float rate, float (&patch)[COLUMNS])
{
    constexpr int LAST = COLUMNS - 1, FARTHEST = (LAST + PATCH - 1) / COLUMNS;
    float head[COLUMNS] = {sum[0] * rate}, tail[COLUMNS], whole[FARTHEST + 2] = {};
    tail[LAST] = sum[LAST] * rate;
    PXF_UNROLL
    for (int j = 1; j < COLUMNS; j++) {
        head[j] = pxf_fma(sum[j], rate, head[j - 1]);
        tail[LAST - j] = pxf_fma(sum[LAST - j], rate, tail[COLUMNS - j]);
    }
    tail[0] = head[LAST];
    PXF_UNROLL
    for (int lanes = 1; lanes < FARTHEST; lanes++)
        whole[lanes] = lanes > 1 ? whole[lanes - 1] + from_right(tail[0], lanes) : from_right(tail[0], 1);

    PXF_UNROLL
    for (int j = 0; j < COLUMNS; j++) {
        const int lanes = (j + PATCH - 1) / COLUMNS, end = (j + PATCH - 1) % COLUMNS;
        if (lanes == 0 && (j == 0 || end == LAST)) {
            patch[j] = j == 0 ? head[end] : tail[j];
        } else if (lanes == 0) {
            patch[j] = sum[j] * rate;
            PXF_UNROLL
            for (int k = 1; k < COLUMNS; k++)
                patch[j] = k > j && k <= end ? pxf_fma(sum[k], rate, patch[j]) : patch[j];
        } else if (end == LAST && lanes < FARTHEST) {
            patch[j] = tail[j] + whole[lanes];
        } else {
            patch[j] = (lanes > 1 ? tail[j] + whole[lanes - 1] : tail[j]) + from_right(head[end], lanes);
        }
    }
}

// The weighted sums of a lane's pixels on one side.
struct Sums {
    float v[SUMS][COLUMNS];

    // Each pixel goes to the next column, or to the one before.
    __device__ __forceinline__ void move(bool to_next)
    {
        PXF_UNROLL
        for (int p = 0; p < SUMS; p++) {
            const float entering =
                to_next ? __shfl_up_sync(~0u, v[p][COLUMNS - 1], 1) : from_right(v[p][0], 1);
            PXF_UNROLL
            for (int k = 0; k < COLUMNS - 1; k++)
                v[p][to_next ? COLUMNS - 1 - k : k] = v[p][to_next ? COLUMNS - 2 - k : k + 1];
            v[p][to_next ? 0 : COLUMNS - 1] = entering;
        }
    }
    __device__ __forceinline__ void add(int j, float weight, const Window<HALF_PATCH> *from, int at,
                                        bool first)
    {
        PXF_UNROLL
        for (int p = 0; p < PLANES; p++)
            v[p][j] = first ? weight * from[p][at] : pxf_fma(weight, from[p][at], v[p][j]);
        v[PLANES][j] = first ? weight : v[PLANES][j] + weight;
    }
    __device__ __forceinline__ void store(float *line) const
    {
        PXF_UNROLL
        for (int k = 0; k < SUMS * PARTS; k++) {
            const float *quad = v[k / PARTS] + k % PARTS * 4;
            lane_quad(line + k / PARTS * ROW, k % PARTS) = make_float4(quad[0], quad[1], quad[2], quad[3]);
        }
    }
    __device__ __forceinline__ void add_line(float *line)
    {
        PXF_UNROLL
        for (int k = 0; k < SUMS * PARTS; k++) {
            const float4 more = lane_quad(line + k / PARTS * ROW, k % PARTS);
            float *quad = v[k / PARTS] + k % PARTS * 4;
            quad[0] += more.x, quad[1] += more.y, quad[2] += more.z, quad[3] += more.w;
        }
    }
};

PXF_FN void weigh(const ColumnSums &sum, float rate, float *own_row, float *other_row, Sums &own, Sums &other)
{
    Window<HALF_PATCH> own_pixels[PLANES], other_pixels[PLANES];
    PXF_UNROLL
    for (int p = 0; p < PLANES; p++)
        own_pixels[p].load(own_row + p * ROW), other_pixels[p].load(other_row + p * ROW);
    PXF_UNROLL
    for (int i = 0; i < GROUP; i++) {
        if (MUTUAL && i % 2)
            own.move(true);
        else if (MUTUAL && i)
            other.move(false);
        float halvings[COLUMNS];
        add_columns(sum[i], rate, halvings);
        PXF_UNROLL
        for (int j = 0; j < COLUMNS; j++) {
            const float weight = nlmeans_weight(halvings[j]);
            own.add(j, weight, other_pixels, other_at(i) + j, i == 0);
            other.add(j, weight, own_pixels, own_at(i) + j, i == 0);
        }
    }
}

// ---- A block ----

struct Tile {
    int x, width, top, bottom;
};

// The least offset of each kind in one march down the tile.
struct Round {
    int frame, dy, dx;
    int repeated; // horizontal offsets, at the start of the group, that an earlier round had
    bool first;

    // The column, from the tile's left, of the first lane's own pixel at the first offset.
    __device__ __forceinline__ int origin() const
    {
        return MUTUAL ? min(0, -dx - OTHER_MOVE) : 0;
    }
};

PXF_FN float *partial_at(const pxf_patch_launch &a, int x, int y, int p)
{
    return a.partial + ((long long)y * SUMS + p) * a.out[0].width + x;
}

PXF_FN void finish(const pxf_patch_launch &a, int x, int y, const float (&total)[SUMS])
{
    const float share = pxf_reciprocal(total[PLANES]);
    PXF_UNROLL
    for (int p = 0; p < PLANES; p++)
        write_value(out_layout(p), a.out[p], x, y, total[p] * share);
}

// An address has one thread, whose additions keep their order: atomicAdd() only spares it the wait for a
// load.
PXF_FN void add_partial(const pxf_patch_launch &a, int x, int y, const float (&sums)[SUMS], bool first)
{
    PXF_UNROLL
    for (int p = 0; p < SUMS; p++) {
        if (first)
            *partial_at(a, x, y, p) = sums[p];
        else
            atomicAdd(partial_at(a, x, y, p), sums[p]);
    }
}

// Hands in the sums that a step completed: the own pixels of row y, and the other pixels of row y + round.dy.
PXF_FN void collect(const pxf_patch_launch &a, const Tile &tile, const Round &round, float *shared, int step,
                    int y)
{
    constexpr int TURNS = (SPAN - PATCH + 32 * COLLECTORS) / (32 * COLLECTORS);
    const int thread = threadIdx.x - 32 * (WARPS - COLLECTORS);
    float own[TURNS][SUMS], other[TURNS][SUMS];
    PXF_UNROLL
    for (int k = 0; k < TURNS * SUMS; k++) {
        const int turn = k / SUMS, p = k % SUMS, x = min(turn * 32 * COLLECTORS + thread, tile.width - 1);
        const float *from = own_sums(shared, step, 0) + p * ROW + place(x - round.origin() + OWN_MOVE);
        own[turn][p] = from[0];
        PXF_UNROLL
        for (int task = 1; task < TASKS; task++)
            own[turn][p] += from[task * LINE];
        if (MUTUAL && turn * 32 * COLLECTORS + thread < tile.width) {
            float &sum =
                other_sums(shared, step)[p * ROW + place(x - round.origin() - round.dx - OTHER_MOVE)];
            other[turn][p] = sum;
            own[turn][p] += round.dy == 0 ? sum : 0;
            sum = 0;
        }
    }
    PXF_UNROLL
    for (int turn = 0; turn < TURNS; turn++) {
        const int x = turn * 32 * COLLECTORS + thread, other_y = y + round.dy;
        if (x >= tile.width)
            continue;
        if (y >= tile.top && ONE_ROUND)
            finish(a, tile.x + x, y, own[turn]);
        else if (y >= tile.top)
            add_partial(a, tile.x + x, y, own[turn], round.first);
        if (MUTUAL && DEPTH <= REACH && round.dy > 0 && other_y >= tile.top && other_y < tile.bottom)
            add_partial(a, tile.x + x, other_y, other[turn], false);
    }
}

PXF_FN void march(const pxf_patch_launch &a, const Tile &tile, const Round &round, float *shared)
{
    const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0); // tells the compiler that the lanes agree
    const unsigned task = warp, layer = LAYERS > 1 ? task / DEPTH : 0, depth = task - layer * DEPTH;
    const int dy = round.dy + depth;
    const bool has_task = task < TASKS && dy <= REACH && (MUTUAL || round.frame + layer < a.frames);
    const int first_y = tile.top - (MUTUAL ? min(round.dy + DEPTH - 1, REACH) : 0),
              start = first_y - (PATCH - 1);
    const int left = tile.x + round.origin() - HALF_PATCH;

    OwnRing own(a, shared, 0, left - OWN_MOVE, start + HALF_PATCH);
    OtherRing other(a, shared + OwnRing::FLOATS, round.frame, left + round.dx, start + HALF_PATCH + round.dy);
    __syncthreads();
#pragma unroll 1
    for (int i = threadIdx.x; i < FLOATS / 4; i += THREADS)
        ((float4 *)shared)[i] = make_float4(0, 0, 0, 0);
    __syncthreads();
    if (warp < FETCHERS)
        own.prime(a), other.prime(a);

    ColumnSums sum; // an infinite one gives no weight
    PXF_UNROLL
    for (int k = 0; k < GROUP * COLUMNS; k++)
        sum[k / COLUMNS][k % COLUMNS] = k / COLUMNS < round.repeated ? pxf_from_bits(0x7f800000) : 0;

#pragma unroll 1
    for (int step = 0, y = start; y <= tile.bottom; step++, y++) {
        const bool works = has_task && y < tile.bottom;
        __syncthreads();
        if (warp < FETCHERS) {
            own.put(a, step + 1), other.put(a, step + DEPTH);
            own.fetch(a, step + 2), other.fetch(a, step + DEPTH + 1);
        }
        if (works) {
            float *const own_rows[] = {own.row(ENTERING, step), own.row(LEAVING, step)};
            float *const other_rows[] = {other.row(ENTERING, step + depth, layer * PLANES),
                                         other.row(LEAVING, step + depth, layer * PLANES)};
            const float leave = step >= PATCH;
            if (EXACT) {
                slide_exact(sum, own_rows, other_rows, leave);
            } else {
                add_shares(sum, own_rows[0], other_rows[0], 1);
                add_shares(sum, own_rows[1], other_rows[1], -leave);
            }
        }
        if (warp >= WARPS - COLLECTORS && y > first_y)
            collect(a, tile, round, shared, step - 1, y - 1);
        if (works && y + (MUTUAL ? dy : 0) >= tile.top) {
            Sums own_side, other_side;
            weigh(sum, a.rate, own.row(MIDDLE, step), other.row(MIDDLE, step + depth, layer * PLANES),
                  own_side, other_side);
            if (MUTUAL)
                other_side.add_line(other_sums(shared, step + depth));
            own_side.store(own_sums(shared, step, task));
            if (MUTUAL && dy > 0) // within a row, each side has the other among its own offsets
                other_side.store(other_sums(shared, step + depth));
        }
    }
}

PXF_FN void finish_tile(const pxf_patch_launch &a, const Tile &tile)
{
    constexpr int BATCH = 16 / SUMS;
    __syncthreads();
    for (int x = tile.x + threadIdx.x; x < tile.x + tile.width; x += THREADS)
        for (int y = tile.top; y < tile.bottom; y += BATCH) {
            float total[BATCH][SUMS];
            PXF_UNROLL
            for (int k = 0; k < BATCH * SUMS; k++)
                total[k / SUMS][k % SUMS] =
                    __ldcg(partial_at(a, x, min(y + k / SUMS, tile.bottom - 1), k % SUMS));
            PXF_UNROLL
            for (int k = 0; k < BATCH; k++)
                if (y + k < tile.bottom)
                    finish(a, x, y + k, total[k]);
        }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) patch_search(const pxf_patch_launch a)
{
    extern __shared__ float4 shared_quads[];
    const int x = blockIdx.x % a.across * a.tile_width, y = blockIdx.x / a.across * a.tile_height;
    const Tile tile = {x, min(a.tile_width, a.out[0].width - x), y, min(y + a.tile_height, a.out[0].height)};
    bool first = true;
#pragma unroll 1
    for (int frame = 0; frame < (LAYERS == FRAMES ? 1 : a.frames); frame += LAYERS)
#pragma unroll 1
        for (int dy = FIRST_DY; dy <= REACH; dy += DEPTH)
#pragma unroll 1
            for (int done = 0; done < SEARCH; done += GROUP, first = false) {
                const int from = min(done, SEARCH - GROUP);
                march(a, tile, Round{frame, dy, from - REACH, done - from, first}, (float *)shared_quads);
            }
    if (!ONE_ROUND)
        finish_tile(a, tile);
}
