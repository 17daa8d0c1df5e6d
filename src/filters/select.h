/* median, erode and dilate, which only choose among samples. They compare keys: unsigned integers as wide as
 * the sample and in its order. That keeps integers integers, and gives NaN a place, beyond infinity. */
#pragma once

#include "filters/dialect.h"

#define SELECT_RADIUS(max) PXF_RADIUS(1, max, "Pixels that the square window reaches each way")
PXF_FILTER(median, PXF_PLANES, "The middle value of a window: removes specks and keeps edges",
           SELECT_RADIUS(127))
PXF_FILTER(erode, PXF_PLANES, "The least value of a window: shrinks what is bright", SELECT_RADIUS(4096))
PXF_FILTER(dilate, PXF_PLANES, "The greatest value of a window: grows what is bright", SELECT_RADIUS(4096))

/* constants[0] of a SELECT or RUNNING stage. SELECT has the median, and extremes within SELECT_MAX_EXTREME;
 * RUNNING has the extremes and the mean beyond that. */
enum { SELECT_MEDIAN, SELECT_LEAST, SELECT_GREATEST, SELECT_MEAN };
/* constants[1], for a device that does not fuse selections: the inputs are whole pixels in memory, with
 * straight alpha. The schedule premultiplies them, and undoes that in the outputs. */
enum { SELECT_STRAIGHT = 1 };
enum { SELECT_MAX_NETWORK = 3, SELECT_MAX_EXTREME = 7 };

/* The keys of the floats of `bits` bits in a word, whose sign bits are `signs`, and the reverse. The macro
 * takes vectors too. */
#define SELECT_RECODED(word, negative, signs, bits)                                                          \
    ((word) ^ (((negative) - ((negative) >> ((bits) - 1))) | (signs)))
PXF_FN unsigned select_float_key(unsigned raw, unsigned signs, int bits)
{
    unsigned negative = raw & signs;
    return SELECT_RECODED(raw, negative, signs, bits);
}
PXF_FN unsigned select_float_raw(unsigned key, unsigned signs, int bits)
{
    unsigned negative = ~key & signs;
    return SELECT_RECODED(key, negative, signs, bits);
}

/* ---- Medians of small windows ----
 *
 * Each row of `side` keys is sorted once. Two windows, one above the other, share all their rows but one:
 * those are merged, as far as it takes to find the side + 1 keys that can still be the median. These macros
 * use a type `select_key`, and select_min() and select_max() on it, which the schedule supplies. */

/* Sorts keys[0..side). */
#define MEDIAN_SORT(side, keys)                                                                              \
    do {                                                                                                     \
        select_key *v = keys;                                                                                \
        MEDIAN_SORT_##side(MEDIAN_ORDER)                                                                     \
    } while (0)

/* `rows` is side + 1 sorted rows, end to end, and is spoilt. Sets medians[0] and medians[1]. */
#define MEDIAN_PAIR(side, rows, medians)                                                                     \
    do {                                                                                                     \
        select_key *v = (rows) + (side);                                                                     \
        MEDIAN_MERGE_##side(MEDIAN_ORDER) const int middle[] = {MEDIAN_MIDDLE_##side};                       \
        (medians)[0] = (medians)[1] = v[middle[side]];                                                       \
        PXF_UNROLL                                                                                           \
        for (int k = 0; k < 2 * (side); k++) {                                                               \
            select_key own = (rows)[k % 2 * (side) * (side) + (side) - 1 - k / 2];                           \
            (medians)[k % 2] = select_min((medians)[k % 2], select_max(v[middle[k / 2]], own));              \
        }                                                                                                    \
    } while (0)

#define MEDIAN_ORDER(a, b)                                                                                   \
    {                                                                                                        \
        select_key low = select_min(v[a], v[b]);                                                             \
        v[b] = select_max(v[a], v[b]);                                                                       \
        v[a] = low;                                                                                          \
    }

// clang-format off
#define MEDIAN_SORT_3(X) X(0,1) X(1,2) X(0,1)
#define MEDIAN_SORT_5(X) X(0,3) X(1,4) X(0,2) X(1,3) X(0,1) X(2,4) X(1,2) X(3,4) X(2,3)
#define MEDIAN_SORT_7(X) \
    X(0,6) X(2,3) X(4,5) X(0,2) X(1,4) X(3,6) X(0,1) X(2,5) X(3,4) X(1,2) X(4,6) X(2,3) X(4,5) X(1,2) \
    X(3,4) X(5,6)

/* Batcher's odd-even merges of the rows in pairs, less the comparisons that cannot reach the middle; and where
 * the middle keys end up, in rising order. */
#define MEDIAN_MERGE_3(X) \
    X(0,3) X(2,5) X(2,3) X(1,4) X(1,2) X(4,3)
#define MEDIAN_MIDDLE_3 1, 2, 4, 3
#define MEDIAN_MERGE_5(X) \
    X(0,5) X(4,9) X(4,5) X(2,7) X(2,4) X(7,5) X(1,6) X(3,8) X(3,6) X(1,2) X(3,4) X(6,7) X(8,5) X(10,15) \
    X(14,19) X(14,15) X(12,17) X(12,14) X(17,15) X(11,16) X(13,18) X(13,16) X(11,12) X(13,14) X(16,17) \
    X(18,15) X(0,10) X(5,15) X(5,10) X(4,14) X(4,5) X(14,10) X(2,12) X(7,17) X(7,12) X(7,5) X(12,14) \
    X(1,11) X(9,19) X(9,11) X(6,16) X(6,9) X(16,11) X(3,13) X(8,18) X(8,13) X(8,9) X(13,16) X(8,5) X(9,12) \
    X(13,14)
#define MEDIAN_MIDDLE_5 8, 5, 9, 12, 13, 14
#define MEDIAN_MERGE_7(X) \
    X(0,7) X(4,11) X(4,7) X(2,9) X(6,13) X(6,9) X(2,4) X(6,7) X(9,11) X(1,8) X(5,12) X(5,8) X(3,10) X(3,5) \
    X(10,8) X(1,2) X(3,4) X(5,6) X(10,7) X(8,9) X(12,11) X(14,21) X(18,25) X(18,21) X(16,23) X(20,27) \
    X(20,23) X(16,18) X(20,21) X(23,25) X(15,22) X(19,26) X(19,22) X(17,24) X(17,19) X(24,22) X(15,16) \
    X(17,18) X(19,20) X(24,21) X(22,23) X(26,25) X(28,35) X(32,39) X(32,35) X(30,37) X(34,41) X(34,37) \
    X(30,32) X(34,35) X(37,39) X(29,36) X(33,40) X(33,36) X(31,38) X(31,33) X(38,36) X(29,30) X(31,32) \
    X(33,34) X(38,35) X(36,37) X(40,39) X(14,28) X(21,35) X(21,28) X(18,32) X(25,39) X(25,32) X(18,21) \
    X(25,28) X(32,35) X(16,30) X(23,37) X(23,30) X(20,34) X(20,23) X(34,30) X(16,18) X(20,21) X(23,25) \
    X(34,28) X(30,32) X(37,35) X(15,29) X(22,36) X(22,29) X(19,33) X(27,41) X(27,33) X(19,22) X(27,29) \
    X(33,36) X(17,31) X(26,40) X(26,31) X(24,38) X(24,26) X(38,31) X(17,19) X(24,22) X(26,27) X(38,29) \
    X(31,33) X(40,36) X(17,18) X(19,20) X(24,21) X(22,23) X(26,25) X(27,34) X(38,28) X(29,30) X(31,32) \
    X(33,37) X(40,35) X(0,17) X(31,17) X(7,26) X(7,31) X(26,17) X(4,24) X(40,24) X(11,38) X(11,40) \
    X(11,31) X(40,26) X(2,19) X(33,19) X(9,27) X(9,33) X(27,19) X(6,22) X(29,22) X(29,33) X(22,27) \
    X(29,31) X(33,40) X(22,26) X(1,18) X(32,18) X(8,25) X(8,32) X(25,18) X(5,21) X(35,21) X(13,28) \
    X(13,35) X(13,32) X(35,25) X(3,20) X(37,20) X(12,34) X(12,37) X(10,23) X(30,23) X(10,12) X(30,37) \
    X(12,13) X(30,32) X(37,35) X(13,29) X(30,31) X(32,33) X(37,40) X(35,22)
#define MEDIAN_MIDDLE_7 29, 30, 31, 32, 33, 37, 40, 35
// clang-format on
