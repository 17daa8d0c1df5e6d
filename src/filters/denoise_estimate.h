/* denoise: estimating the noise, by frequency and by brightness.
 *
 * Survey: measure the spectrum of some blocks, the probes. Fit: near each of nine brightnesses, compare the
 * calmest probes with busier ones. Noise is the same in both, and texture is not; a small
 * learnt rule turns the comparison into a spectrum, and says how far to trust it. Settle: join the nine, and
 * blend with the frames before. tools/denoise/train_estimate.py fits the rule, and must change with this
 * file.
 */
#pragma once

#include "filters/denoise_block.h"
#include "filters/denoise_estimate_weights.h"
#include "filters/denoise_sample.h"

enum {
    DENOISE_GROUPS = 3, /* of probes, from the calmest up */
    DENOISE_CLUES = DENOISE_GROUPS * (DENOISE_BANDS + 1) + 9,
    DENOISE_HIDDEN = 48,
    DENOISE_VERDICTS = DENOISE_BANDS + 2,
    DENOISE_BIN_RUNS = 20, /* of 16 bins, each an eighth of an octave of energy */
    DENOISE_BINS = 16 * DENOISE_BIN_RUNS,
    DENOISE_LOG_SILENCE = -14,               /* below this energy a block is constant */
    DENOISE_COPIES = DENOISE_TEAMS ? 33 : 1, /* of each sum, so that threads seldom add to the same */
    DENOISE_ONE = 1 << 18,                   /* in sums over probes */
};

DENOISE_TABLE denoise_clue[] = {DENOISE_CLUE};
DENOISE_TABLE denoise_clue_bias[] = {DENOISE_CLUE_BIAS};
DENOISE_TABLE denoise_verdict[] = {DENOISE_VERDICT};
DENOISE_TABLE denoise_verdict_bias[] = {DENOISE_VERDICT_BIAS};
DENOISE_TABLE denoise_reach[] = {DENOISE_REACH};
DENOISE_TABLE denoise_log_sensitivity[] = {DENOISE_LOG_SENSITIVITY};
DENOISE_TABLE denoise_feature_bias[] = {DENOISE_FEATURE_BIAS};
DENOISE_TABLE denoise_feature_tilt[] = {DENOISE_FEATURE_TILT};

/* ---- Survey ---- */

PXF_FN int denoise_probe_count(const denoise_job *job, int color)
{
    return job->plane[color].probe_columns * job->plane[color].probe_rows;
}

/* A probe's corner: anywhere in its own part of a grid, so as not to fall in step with a codec's blocks. */
PXF_FN void denoise_probe_place(const denoise_plane *plane, int probe, int *x, int *y)
{
    unsigned hash = (unsigned)probe * 0x9e3779b9U;
    hash = (hash ^ hash >> 15) * 0x85ebca6bU;
    const unsigned columns = plane->probe_columns, rows = plane->probe_rows;
    const unsigned long long across = ((unsigned)probe % columns << 16 | hash >> 16) / columns;
    const unsigned long long down = ((unsigned)probe / columns << 16 | ((hash >> 4) & 0xffff)) / rows;
    *x = (int)(across * (plane->width - 7) >> 16);
    *y = (int)(down * (plane->height - 7) >> 16);
}

/* Along one axis, the corner of the block of luma in the middle of a probe of chroma. */
PXF_FN int denoise_probe_luma(int corner, int shift)
{
    return ((corner + 4) << shift) - 4;
}

PXF_FN float *denoise_probe_field(const denoise_job *job, int color, int field)
{
    return job->probes + (color * DENOISE_PROBE_FIELDS + field) * DENOISE_PROBES;
}

/* Stores a probe, given what denoise_measure() found, its mean brightness and the share of its samples that
 * are clipped. */
PXF_FN void denoise_record(const denoise_job *job, int color, int probe, const float bands[DENOISE_BANDS + 1],
                           float clipped, float level)
{
    /* The lowest band counts for less, since gentle slopes are good places to measure. */
    float energy = 0.25f * bands[0] + 1e-9f;
    DENOISE_UNROLLED (band, DENOISE_BANDS - 1)
        energy += bands[band + 1];
    const float scale = pxf_reciprocal(energy);
    DENOISE_UNROLLED (band, DENOISE_BANDS)
        denoise_probe_field(job, color, band)[probe] = bands[band] * scale;

    /* The share of Gaussian noise's variance that survives so much clipping. */
    const float kept = pxf_max(1 - 1.6f * clipped + 0.56f * clipped * clipped, 0.3f);
    denoise_probe_field(job, color, DENOISE_ENERGY)[probe] = pxf_log2(energy / kept);
    denoise_probe_field(job, color, DENOISE_EVENNESS)[probe] = bands[DENOISE_EVENNESS];
    denoise_probe_field(job, color, DENOISE_CLIPPED)[probe] = clipped;
    denoise_probe_field(job, color, DENOISE_LEVEL)[probe] = pxf_clamp(level, 0, 255) / 32;
}

/* ---- Fit ---- */

enum { DENOISE_GROUP_WEIGHT = DENOISE_LEVEL }; /* takes that field's place in the sums */

/* What a team shares while it fits one knot. */
typedef struct denoise_fitting {
    int bins[DENOISE_BINS], runs[DENOISE_BIN_RUNS], near, count;
    int sums[DENOISE_GROUPS][DENOISE_PROBE_FIELDS][DENOISE_COPIES]; /* in the end, all is in the first copy */
    float rank[DENOISE_BINS], measured[DENOISE_BANDS], clues[DENOISE_CLUES], hidden[DENOISE_HIDDEN];
} denoise_fitting;

typedef struct denoise_vote {
    float near, weight; /* before and after leaving out blocks that are constant or mostly clipped */
    int bin;
    float next; /* the share of the following bin */
} denoise_vote;

PXF_FN int denoise_fixed(float x)
{
    return (int)(x * DENOISE_ONE + 0.5f);
}

PXF_FN denoise_vote denoise_vote_of(const denoise_job *job, int color, int knot, int probe)
{
    const float energy = denoise_probe_field(job, color, DENOISE_ENERGY)[probe] - DENOISE_LOG_SILENCE;
    const float level = denoise_probe_field(job, color, DENOISE_LEVEL)[probe];
    const float clipped = denoise_probe_field(job, color, DENOISE_CLIPPED)[probe];
    const float near = pxf_max(1 - pxf_abs(level - (float)knot), 0);
    const float place = pxf_clamp(8 * energy, 0, DENOISE_BINS - 1.01f);
    const denoise_vote vote = {near, near * denoise_ramp(clipped, 0.7f, 0.5f) * denoise_ramp(energy, 0, 2),
                               (int)place, place - (float)(int)place};
    return vote;
}

/* For each bin of energy, the share of the knot's probes that are calmer. */
PXF_FN void denoise_rank(const denoise_job *job, int color, int knot, denoise_fitting *team)
{
    int near = 0, count = 0;
    DENOISE_SHARE_OUT (probe, denoise_probe_count(job, color)) {
        const denoise_vote vote = denoise_vote_of(job, color, knot, probe);
        near += denoise_fixed(vote.near);
        count += denoise_fixed(vote.weight);
        if (vote.weight > 0) {
            DENOISE_ADD(team->bins[vote.bin], denoise_fixed(vote.weight * (1 - vote.next)));
            DENOISE_ADD(team->bins[vote.bin + 1], denoise_fixed(vote.weight * vote.next));
        }
    }
    DENOISE_ADD(team->near, near);
    DENOISE_ADD(team->count, count);
    DENOISE_MEET();
    DENOISE_SHARE_OUT (run, DENOISE_BIN_RUNS) {
        team->runs[run] = 0;
        DENOISE_UNROLLED (i, 16)
            team->runs[run] += team->bins[16 * run + i];
    }
    DENOISE_MEET();
    DENOISE_SHARE_OUT (bin, DENOISE_BINS) {
        int below = team->bins[bin] / 2;
        for (int i = 0; i < bin / 16; i++)
            below += team->runs[i];
        for (int i = bin & ~15; i < bin; i++)
            below += team->bins[i];
        team->rank[bin] = (float)below / (float)(team->count + 40 * DENOISE_ONE);
    }
}

PXF_FN void denoise_add_probe(int (*sums)[DENOISE_COPIES], int probe, const float *fields, float weight)
{
    for (int field = 0; field < DENOISE_PROBE_FIELDS; field++)
        DENOISE_ADD(sums[field][probe % DENOISE_COPIES], denoise_fixed(weight * fields[field]));
}

/* Adds up the calmest tenth of the probes, the next quarter, and the third after that. Energies are summed as
 * a share of the bins' range. */
PXF_FN void denoise_sum_groups(const denoise_job *job, int color, int knot, denoise_fitting *team)
{
    DENOISE_SHARE_OUT (probe, denoise_probe_count(job, color)) {
        const denoise_vote vote = denoise_vote_of(job, color, knot, probe);
        const float rank = pxf_mix(team->rank[vote.bin], team->rank[vote.bin + 1], vote.next);
        if (vote.weight * (0.75f - rank) <= 0)
            continue;
        float fields[DENOISE_PROBE_FIELDS];
        for (int field = 0; field < DENOISE_PROBE_FIELDS; field++)
            fields[field] = denoise_probe_field(job, color, field)[probe];
        fields[DENOISE_ENERGY] = ((float)vote.bin + vote.next) / DENOISE_BINS;
        fields[DENOISE_GROUP_WEIGHT] = 1;

        /* A probe near the end of a group belongs in part to the next. */
        const int group = rank < 0.15f ? 0 : rank < 0.4f ? 1 : 2;
        const float share = denoise_ramp(rank - (group == 0   ? 0.1f
                                                 : group == 1 ? 0.35f
                                                              : 0.7f),
                                         0.05f, -0.05f);
        denoise_add_probe(team->sums[group], probe, fields, vote.weight * share);
        if (share < 1 && group + 1 < DENOISE_GROUPS)
            denoise_add_probe(team->sums[group + 1], probe, fields, vote.weight * (1 - share));
    }
    DENOISE_MEET();
    DENOISE_SHARE_OUT (i, DENOISE_GROUPS * DENOISE_PROBE_FIELDS) {
        int *copies = team->sums[i / DENOISE_PROBE_FIELDS][i % DENOISE_PROBE_FIELDS];
        for (int copy = 1; copy < DENOISE_COPIES; copy++)
            copies[0] += copies[copy];
    }
}

PXF_FN float denoise_group_mean(const denoise_fitting *team, int group, int field)
{
    return (float)team->sums[group][field][0] /
           ((float)team->sums[group][DENOISE_GROUP_WEIGHT][0] + 1e-3f * DENOISE_ONE);
}

PXF_FN float denoise_group_energy(const denoise_fitting *team, int group)
{
    return denoise_group_mean(team, group, DENOISE_ENERGY) * (DENOISE_BINS / 8.0f) + DENOISE_LOG_SILENCE;
}

PXF_FN float denoise_group_shape(const denoise_fitting *team, int group, int band)
{
    return pxf_log2(denoise_group_mean(team, group, band) + 1e-5f);
}

/* None of the clues changes when the picture is scaled. */
PXF_FN void denoise_find_clues(const denoise_job *job, int color, denoise_fitting *team)
{
    float *others = team->clues + DENOISE_GROUPS * DENOISE_BANDS;
    DENOISE_SHARE_OUT (i, DENOISE_GROUPS * DENOISE_BANDS) {
        const int group = i / DENOISE_BANDS, band = i % DENOISE_BANDS;
        const float shape = denoise_group_shape(team, group, band);
        if (group > 0) {
            team->clues[i] = pxf_clamp(shape - denoise_group_shape(team, group - 1, band), -4, 4);
            continue;
        }
        float excess = shape; /* over the four highest bands */
        DENOISE_UNROLLED (k, 4)
            excess -= denoise_group_shape(team, 0, 10 + k / 2 * 4 + k % 2) / 4;
        team->clues[i] = excess / (2 + pxf_abs(excess) / 3);
        team->measured[band] = shape + denoise_group_energy(team, 0);
    }
    DENOISE_SHARE_OUT (group, DENOISE_GROUPS)
        others[9 + group] = 8 * denoise_group_mean(team, group, DENOISE_EVENNESS) - 5;
    DENOISE_SHARE_OUT (i, 2) {
        others[i] = pxf_clamp(denoise_group_energy(team, i + 1) - denoise_group_energy(team, i), 0, 8);
        others[2 + i] = pxf_sqrt(others[i]);
    }
    DENOISE_SHARE_OUT (once, 1) {
        const float count = (float)team->count / DENOISE_ONE, near = (float)team->near / DENOISE_ONE;
        others[4] = 4 / pxf_sqrt(count + 4);
        others[5] = 1 - (count + 1) / (near + 1);
        others[6] = denoise_group_mean(team, 0, DENOISE_CLIPPED);
        others[7] = color > 0;
        others[8] = job->colors > 1 && !job->rgb; /* YUV has probably been through a video codec */
    }
}

/* `bias` plus the sum of x[i] times weights[i * step]. */
PXF_FN float denoise_weigh(float bias, const float *x, const float *weights, int count, int step)
{
    PXF_UNROLL
    for (int i = 0; i < count; i++)
        bias = pxf_fma(x[i], weights[i * step], bias);
    return bias;
}

/* Fills in one knot, from the probes. */
PXF_FN void denoise_fit(const denoise_job *job, int color, int knot, denoise_fitting *team)
{
    DENOISE_SHARE_OUT (bin, DENOISE_BINS)
        team->bins[bin] = 0;
    DENOISE_SHARE_OUT (i, (int)(sizeof team->sums / sizeof(int)))
        ((int *)team->sums)[i] = 0;
    DENOISE_SHARE_OUT (once, 1)
        team->near = team->count = 0;
    DENOISE_MEET();
    denoise_rank(job, color, knot, team);
    DENOISE_MEET();
    denoise_sum_groups(job, color, knot, team);
    DENOISE_MEET();
    denoise_find_clues(job, color, team);
    DENOISE_MEET();
    DENOISE_SHARE_OUT (i, DENOISE_HIDDEN)
        team->hidden[i] = pxf_max(
            denoise_weigh(denoise_clue_bias[i], team->clues, denoise_clue + i, DENOISE_CLUES, DENOISE_HIDDEN),
            0);
    DENOISE_MEET();

    denoise_knot *result = &job->knots[color * DENOISE_KNOTS + knot];
    const float count = (float)team->count / DENOISE_ONE;
    DENOISE_SHARE_OUT (i, DENOISE_VERDICTS) {
        const float verdict = denoise_weigh(denoise_verdict_bias[i], team->hidden, denoise_verdict + i,
                                            DENOISE_HIDDEN, DENOISE_VERDICTS);
        const float trust = pxf_exp2(pxf_clamp(verdict, -20, 20)) * count * count / (count + 20) + 1e-12f;
        if (i < DENOISE_BANDS)
            result->log_variance[i] = team->measured[i] + verdict;
        else if (i == DENOISE_BANDS)
            result->shape_trust = trust;
        else
            result->level_trust = trust;
    }
    DENOISE_SHARE_OUT (once, 1)
        result->count = count;
}

/* ---- Settle ---- */

/* What a team shares while it settles. */
typedef struct denoise_settling {
    denoise_noise now[3];
    float level[3][DENOISE_KNOTS], shape[3][64], pace[3];
} denoise_settling;

/* Joins each colour's knots into this frame's curve and shape. */
PXF_FN void denoise_join_knots(const denoise_job *job, denoise_settling *team)
{
    DENOISE_SHARE_OUT (i, job->colors * DENOISE_KNOTS) {
        float sum = 0;
        DENOISE_UNROLLED (band, DENOISE_BANDS)
            sum += job->knots[i].log_variance[band];
        team->level[i / DENOISE_KNOTS][i % DENOISE_KNOTS] = sum / DENOISE_BANDS;
    }
    DENOISE_MEET();
    DENOISE_SHARE_OUT (i, job->colors * DENOISE_BANDS) {
        const int color = i / DENOISE_BANDS, band = i % DENOISE_BANDS;
        const denoise_knot *knots = job->knots + color * DENOISE_KNOTS;
        float sum = 0, trust = 0;
        DENOISE_UNROLLED (k, DENOISE_KNOTS) {
            sum += knots[k].shape_trust * (knots[k].log_variance[band] - team->level[color][k]);
            trust += knots[k].shape_trust;
        }
        team->now[color].log_shape[band] = pxf_clamp(sum / trust, -16, 16);
    }
    DENOISE_SHARE_OUT (i, job->colors * DENOISE_KNOTS) {
        const int color = i / DENOISE_KNOTS, knot = i % DENOISE_KNOTS;
        const denoise_knot *knots = job->knots + color * DENOISE_KNOTS;
        float sum = 0, trust = 0, count = 1e-6f;
        DENOISE_UNROLLED (k, DENOISE_KNOTS) {
            const float pull = denoise_reach[k < knot ? knot - k : k - knot] * knots[k].level_trust;
            sum += pull * team->level[color][k];
            trust += pull;
            count += knots[k].count;
        }
        /* A handful of blocks is no evidence of noise. */
        const float evidence = pxf_log2(denoise_ramp(count, 4, 24) + 1e-9f);
        team->now[color].log_curve[knot] = pxf_clamp(sum / trust + evidence, -24, 24);
        team->now[color].presence[knot] = (knots[knot].count + 1e-6f / DENOISE_KNOTS) / count;
    }
}

/* The share of this frame in the estimate: small, unless the scene has changed, or the noise has by more than
 * it does from frame to frame. In compressed video that is a lot. Updates `before->unrest`. */
PXF_FN float denoise_pace(denoise_noise *before, const denoise_noise *now, int started)
{
    float change = 0, scene_change = 0;
    DENOISE_UNROLLED (k, DENOISE_KNOTS) {
        change += now->presence[k] * pxf_abs(now->log_curve[k] - before->log_curve[k]);
        scene_change += pxf_abs(now->presence[k] - before->presence[k]) / 2;
    }
    const float cut = started ? denoise_ramp(scene_change, 0.08f, 0.2f) : 1;
    const float jump = denoise_ramp(change - 3 * before->unrest, 0.4f, 0.7f);
    before->unrest = pxf_mix(pxf_mix(before->unrest, pxf_min(change, 1), 0.2f), 0.25f, cut);
    return pxf_min(0.125f + jump + cut, 1);
}

/* A frequency lies between band `*first` and the next, or just outside them; this is the share of the next.
 */
PXF_FN float denoise_between_bands(int frequency, int *first)
{
    *first = pxf_clamp_index((frequency - 1) / 2, 3);
    return 0.5f * (float)frequency - 0.25f - (float)*first;
}

PXF_FN float denoise_shape_at(const denoise_noise *noise, int coefficient)
{
    int row, column;
    const float down = denoise_between_bands(coefficient / 8, &row);
    const float across = denoise_between_bands(coefficient % 8, &column);
    const float *bands = noise->log_shape + 4 * row + column;
    return pxf_exp2(pxf_mix(pxf_mix(bands[0], bands[1], across), pxf_mix(bands[4], bands[5], across), down));
}

/* Leaves the estimate for this frame in the state and in `team->now`: the one given, or the blend. */
PXF_FN void denoise_blend(const denoise_job *job, denoise_settling *team)
{
    denoise_state *state = job->state;
    const int given = job->sigma >= 0;
    if (!given)
        denoise_join_knots(job, team);
    DENOISE_MEET();
    DENOISE_SHARE_OUT (color, job->colors)
        team->pace[color] = given ? 1 : denoise_pace(&state->noise[color], &team->now[color], state->started);
    DENOISE_MEET();
    DENOISE_SHARE_OUT (i, job->colors * DENOISE_BANDS) {
        const int color = i / DENOISE_BANDS, k = i % DENOISE_BANDS;
        denoise_noise *now = &team->now[color], *kept = &state->noise[color];
        const float past = 1 - team->pace[color];
        now->log_shape[k] = kept->log_shape[k] =
            given ? 0 : pxf_mix(now->log_shape[k], kept->log_shape[k], past);
        if (k >= DENOISE_KNOTS)
            continue;
        now->log_curve[k] = kept->log_curve[k] = given ? 2 * pxf_log2(pxf_max(job->sigma, 1e-6f))
                                                       : pxf_mix(now->log_curve[k], kept->log_curve[k], past);
        now->presence[k] = kept->presence[k] = given ? 1.0f / DENOISE_KNOTS : now->presence[k];
        now->curve[k] = kept->curve[k] = pxf_exp2(now->log_curve[k]) * job->strength * job->strength + 1e-8f;
    }
}

/* The lowest frequencies stand for the noise of the cells, and the middle ones tell how coloured it is. */
PXF_FN float denoise_low_shape(const float shape[64])
{
    return (shape[1] + shape[8] + shape[9]) / 3;
}

PXF_FN void denoise_make_rules(const denoise_job *job, const denoise_settling *team)
{
    DENOISE_SHARE_OUT (i, job->colors * 2 * 64) {
        const int color = i / 128, coarse = i / 64 % 2, k = i % 64, kind = 2 * coarse + (color > 0);
        const float *shape = team->shape[color];
        const float low = denoise_low_shape(shape), variance = coarse ? low / 16 : shape[k];
        const float tilt =
            coarse ? 0 : pxf_clamp(pxf_log2(3 * low / (shape[4] + shape[32] + shape[27])), -1, 8);
        denoise_rule *rule = &job->state->rule[color + coarse * DENOISE_COARSE];
        rule->sensitivity[k] = pxf_exp2(denoise_log_sensitivity[64 * kind + k]) *
                               denoise_energy_scale(k / 8) * denoise_energy_scale(k % 8) / variance;
        if (k < DENOISE_FEATURES)
            rule->feature_bias[k] =
                denoise_feature_bias[DENOISE_FEATURES * kind + k] + denoise_feature_tilt[k] * tilt;
    }
}

/* What the noise of the colours comes to in one of the picture's own channels. */
PXF_FN void denoise_describe_channel(const denoise_job *job, const denoise_settling *team, int channel)
{
    float variance = 0, at_black = 0, at_white = 0;
    for (int color = 0; color < job->colors; color++) {
        const denoise_noise *noise = &team->now[color];
        const float part = job->rgb ? denoise_opponent(color, channel) : (float)(color == channel);
        const float share = part * part * noise->mean_shape;
        DENOISE_UNROLLED (k, DENOISE_KNOTS)
            variance += share * noise->presence[k] * pxf_exp2(noise->log_curve[k]);
        at_black += share * noise->curve[0];
        at_white += share * noise->curve[DENOISE_KNOTS - 1];
    }
    const float overshoot =
        0.7f; /* in sigmas: 0.8 where half of the samples are clipped, and less elsewhere */
    job->state->sigma[channel] = job->sigma >= 0 ? job->sigma : pxf_sqrt(variance);
    job->state->overshoot[2 * channel] = overshoot * pxf_sqrt(at_black);
    job->state->overshoot[2 * channel + 1] = overshoot * pxf_sqrt(at_white);
}

/* Brings the whole state up to date, from the knots or from the job's sigma. */
PXF_FN void denoise_settle(const denoise_job *job, denoise_settling *team)
{
    denoise_blend(job, team);
    DENOISE_MEET();
    DENOISE_SHARE_OUT (i, job->colors * 64)
        team->shape[i / 64][i % 64] = denoise_shape_at(&team->now[i / 64], i % 64);
    DENOISE_MEET();
    denoise_make_rules(job, team);
    DENOISE_SHARE_OUT (color, job->colors) {
        denoise_noise *kept = &job->state->noise[color];
        float sum = kept->low_shape = denoise_low_shape(team->shape[color]);
        PXF_UNROLL
        for (int k = 1; k < 64; k++)
            sum += team->shape[color][k];
        team->now[color].mean_shape = kept->mean_shape = sum / 64;
    }
    DENOISE_MEET();
    DENOISE_SHARE_OUT (channel, job->colors)
        denoise_describe_channel(job, team, channel);
    DENOISE_SHARE_OUT (once, 1)
        job->state->started = job->sigma < 0;
}
