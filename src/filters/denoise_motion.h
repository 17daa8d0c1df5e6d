/* denoise: averaging a frame with its neighbours, before the blocks are filtered.
 *
 * Track: find where each patch of luma went. Merge: average each cell with those it went to, as far as they
 * differ by noise alone, and note how much of the noise is left. Windows are kept inside the planes, so a
 * frame must be at least 32 pixels each way.
 */
#pragma once

#include "filters/denoise_sample.h"

enum {
    DENOISE_FAR = 4,  /* cells searched each way */
    DENOISE_NEAR = 3, /* then samples */
    DENOISE_MOVES = (2 * DENOISE_FAR + 1) * (2 * DENOISE_FAR + 1),
    DENOISE_STAGED_PITCH = 40, /* keeps the rows of a search in different banks */
};

/* What a team shares while it tracks one patch. */
typedef struct denoise_tracking {
    float here[DENOISE_PATCH * DENOISE_STAGED_PITCH];
    float there[(DENOISE_PATCH + 2 * DENOISE_NEAR) * DENOISE_STAGED_PITCH];
    float cost[DENOISE_MOVES];
    int best;
} denoise_tracking;

/* A square of one plane of a frame, moved inside if it sticks out. */
typedef struct denoise_window {
    int plane, side, x, y;
} denoise_window;

PXF_FN denoise_window denoise_window_at(const denoise_job *job, int plane, int side, int x, int y)
{
    const denoise_window window = {plane, side, pxf_clamp_index(x, job->plane[plane].width - side + 1),
                                   pxf_clamp_index(y, job->plane[plane].height - side + 1)};
    return window;
}

/* Where the window starts in a frame once it has moved, or null if it has left the plane. */
PXF_FN const float *denoise_moved(const denoise_job *job, denoise_window window, int frame, int dx, int dy)
{
    const denoise_window moved =
        denoise_window_at(job, window.plane, window.side, window.x + dx, window.y + dy);
    const float *row = denoise_row(job, job->sets + frame * job->set_size, window.plane, moved.y);
    return moved.x == window.x + dx && moved.y == window.y + dy ? row + moved.x : 0;
}

/* A length in luma, in the samples of a colour. */
PXF_FN int denoise_in_plane(int length, int color, int chroma_shift)
{
    return color && chroma_shift ? length / 2 : length;
}

PXF_FN float denoise_total(const float *values, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* The mean squared difference between two squares. */
PXF_FN float denoise_distance(const float *a, const float *b, long long pitch, int side)
{
    float columns[DENOISE_PATCH] = {0};
    for (int y = 0; y < side; y++, a += pitch, b += pitch)
        for (int x = 0; x < side; x++)
            columns[x] += (a[x] - b[x]) * (a[x] - b[x]);
    return denoise_total(columns, side) / (float)(side * side);
}

/* Copies a window and `reach` around it to a team's own memory, which many threads read faster. */
PXF_FN void denoise_stage(const denoise_job *job, denoise_window window, int frame, int reach, float *copy)
{
    const denoise_plane *plane = &job->plane[window.plane];
    const int side = window.side + 2 * reach;
    DENOISE_SHARE_OUT (i, side * side) {
        const int y = pxf_clamp_index(window.y - reach + i / side, plane->height);
        const float *row = denoise_row(job, job->sets + frame * job->set_size, window.plane, y);
        copy[i / side * DENOISE_STAGED_PITCH + i % side] =
            row[pxf_clamp_index(window.x - reach + i % side, plane->width)];
    }
}

/* The best move within `reach` of `from`, with its distance in place of the trust. Any move but `from` costs
 * `toll` more, or it would be the noise that is matched. */
PXF_FN denoise_motion denoise_search(const denoise_job *job, denoise_window window, int frame,
                                     denoise_motion from, int reach, float toll, denoise_tracking *team)
{
    const int side = 2 * reach + 1, middle = side * side / 2;
    if (DENOISE_TEAMS) {
        const denoise_window moved = {window.plane, window.side, window.x + from.x, window.y + from.y};
        denoise_stage(job, window, 0, 0, team->here);
        denoise_stage(job, moved, frame, reach, team->there);
        DENOISE_MEET();
    }
    const float *here = denoise_moved(job, window, 0, 0, 0);
    DENOISE_SHARE_OUT (i, side * side) {
        const float *there =
            denoise_moved(job, window, frame, from.x + i % side - reach, from.y + i / side - reach);

        team->cost[i] =
            !there ? 1e30f
            : DENOISE_TEAMS
                ? denoise_distance(team->here, team->there + i / side * DENOISE_STAGED_PITCH + i % side,
                                   DENOISE_STAGED_PITCH, window.side)
                : denoise_distance(here, there, job->plane[window.plane].pitch, window.side);
    }
    DENOISE_MEET();
    DENOISE_SHARE_OUT (once, 1) {
        int best = middle;
        float least = team->cost[middle] - toll;
        for (int i = 0; i < side * side; i++) {
            best = team->cost[i] < least ? i : best;
            least = pxf_min(team->cost[i], least);
        }
        team->best = best;
    }
    DENOISE_MEET();
    const int best = team->best;
    const denoise_motion found = {from.x + best % side - reach, from.y + best / side - reach,
                                  team->cost[best]};
    DENOISE_MEET();
    return found;
}

PXF_FN denoise_motion *denoise_motion_of(const denoise_job *job, int frame, int column, int row)
{
    return job->motions + ((long long)(frame - 1) * job->patch_rows + row) * job->patch_columns + column;
}

/* Leaves 16 costs for each colour, which add up to the difference between the means of the patch and of where
 * it went, in sigmas. That shows a change of colour that is far too slight to see sample by sample. */
PXF_FN void denoise_compare_means(const denoise_job *job, int frame, int column, int row,
                                  denoise_motion motion, denoise_tracking *team)
{
    DENOISE_SHARE_OUT (i, job->colors * DENOISE_PATCH) {
        const int color = i / DENOISE_PATCH;
        const int x = denoise_in_plane(DENOISE_PATCH * column + 8, color, job->chroma_x);
        const int y = denoise_in_plane(DENOISE_PATCH * row + 8, color, job->chroma_y);
        const denoise_window window = denoise_window_at(job, color, DENOISE_PATCH, x - 8, y - 8);
        const float *here = denoise_moved(job, window, 0, 0, 0);
        const float *there =
            denoise_moved(job, window, frame, denoise_in_plane(motion.x, color, job->chroma_x),
                          denoise_in_plane(motion.y, color, job->chroma_y));
        float sum = 0;
        for (long long k = 0, at = i % DENOISE_PATCH; there && k < DENOISE_PATCH;
             k++, at += job->plane[color].pitch)
            sum += here[at] - there[at];
        const float variance =
            denoise_curve_at(job, color, x / 4, y / 4, 0) * job->state->noise[color].low_shape;
        team->cost[i] = sum / (DENOISE_PATCH * pxf_sqrt(2 * variance));
    }
    DENOISE_MEET();
}

/* Finds the motion of one patch into one neighbour. */
PXF_FN void denoise_track(const denoise_job *job, int frame, int column, int row, denoise_tracking *team)
{
    const denoise_noise *noise = &job->state->noise[0];
    const float twice_curve = 2 * denoise_curve_at(job, 0, 4 * column + 1, 4 * row + 1, 1);
    const float expected = twice_curve * noise->mean_shape;

    const denoise_window cells = denoise_window_at(job, DENOISE_COARSE, 8, 4 * column - 2, 4 * row - 2);
    denoise_motion motion = {0, 0, 0};
    motion = denoise_search(job, cells, frame, motion, DENOISE_FAR,
                            0.6f * twice_curve * noise->low_shape / 16, team);
    motion.x *= 4;
    motion.y *= 4;
    const denoise_window patch =
        denoise_window_at(job, 0, DENOISE_PATCH, DENOISE_PATCH * column, DENOISE_PATCH * row);
    motion = denoise_search(job, patch, frame, motion, DENOISE_NEAR, 0.15f * expected, team);

    denoise_compare_means(job, frame, column, row, motion, team);

    /* A patch that differs too much shows something else. One that differs too little has the same noise, as
     * where a codec or a change of rate repeats a frame, and averaging would remove none. */
    DENOISE_SHARE_OUT (once, 1) {
        const float ratio = motion.trust / expected, fresh = denoise_ramp(ratio, 0.25f, 0.65f);
        float offset = 0;
        for (int color = 0; color < job->colors; color++) {
            const float sum = denoise_total(team->cost + color * DENOISE_PATCH, DENOISE_PATCH);
            offset = pxf_max(offset, sum * sum);
        }
        motion.trust = fresh * denoise_ramp(ratio, 3, 1.5f) * denoise_ramp(offset, 16, 6);
        *denoise_motion_of(job, frame, column, row) = motion;
        DENOISE_ADD(job->state->fresh[frame], (int)(16 * fresh + 0.5f));
        DENOISE_ADD(job->state->trusted[frame], (int)(16 * motion.trust + 0.5f));
    }
    DENOISE_MEET();
}

/* Beyond a cut, the few patches that match do so by chance. */
PXF_FN float denoise_same_scene(const denoise_state *state, int frame)
{
    return denoise_ramp((float)state->trusted[frame] / (float)(state->fresh[frame] + 1), 0.12f, 0.25f);
}

/* How far two 8x8 squares differ by noise alone: sample by sample, and in the means of their quarters. */
PXF_FN float denoise_likeness(const float *a, const float *b, long long pitch, const denoise_noise *noise,
                              float curve)
{
    float upper[8] = {0}, lower[8] = {0}, broad = 0;
    for (int y = 0; y < 4; y++)
        for (int x = 0; x < 8; x++) {
            upper[x] += a[y * pitch + x] - b[y * pitch + x];
            lower[x] += a[(y + 4) * pitch + x] - b[(y + 4) * pitch + x];
        }
    DENOISE_UNROLLED (i, 4) {
        const float *sums = (i < 2 ? upper : lower) + i % 2 * 4,
                    sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        broad += sum * sum / 64;
    }
    const float fine = denoise_distance(a, b, pitch, 8);
    return denoise_ramp(fine / (2 * curve * noise->mean_shape), 2, 1.2f) *
           denoise_ramp(broad / (2 * curve * noise->low_shape), 5, 2);
}

/* Writes one cell of the merged set, its mean, and the share of its noise that is left. */
PXF_FN void denoise_merge(const denoise_job *job, int color, int column, int row)
{
    const int shift_x = color ? job->chroma_x : 0, shift_y = color ? job->chroma_y : 0;
    const long long pitch = job->plane[color].pitch;
    const float curve = denoise_curve_at(job, color, column, row, 0);
    const denoise_window window = denoise_window_at(job, color, 8, 4 * column - 2, 4 * row - 2);
    const float *here = denoise_moved(job, window, 0, 0, 0);
    const long long cell = (4 * row - window.y) * pitch + 4 * column - window.x;

    float sums[16], total = 1, squares = 1;
    DENOISE_UNROLLED (i, 16)
        sums[i] = here[cell + i / 4 * pitch + i % 4];
    for (int frame = 1; frame < job->frames; frame++) {
        const denoise_motion motion =
            *denoise_motion_of(job, frame, (column << shift_x) / 4, (row << shift_y) / 4);
        const float *there = denoise_moved(job, window, frame, denoise_in_plane(motion.x, color, shift_x),
                                           denoise_in_plane(motion.y, color, shift_y));
        if (!there || motion.trust == 0)
            continue;
        const float weight = motion.trust * denoise_same_scene(job->state, frame) *
                             denoise_likeness(here, there, pitch, &job->state->noise[color], curve);
        DENOISE_UNROLLED (i, 16)
            sums[i] += weight * there[cell + i / 4 * pitch + i % 4];
        total += weight;
        squares += weight * weight;
    }

    float *merged = denoise_row(job, job->merged, color, 4 * row) + 4 * column, mean = 0;
    const float scale = 1 / total;
    DENOISE_UNROLLED (i, 16)
        mean += merged[i / 4 * pitch + i % 4] = sums[i] * scale;
    denoise_row(job, job->merged, color + DENOISE_COARSE, row)[column] = mean / 16;
    denoise_row(job, job->left, color + DENOISE_COARSE, row)[column] = squares * scale * scale;
}
