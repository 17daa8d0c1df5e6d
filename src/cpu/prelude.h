/* Comes before the formulas and their dialect. GCC's jump threading would turn each minimum and maximum into
 * branches, and those into masks or a scalar loop. Its early scheduler interleaves the long chains that a
 * processor cannot see past. Other compilers do not know the options. */
#pragma once

#if !defined(__clang__) && __GNUC__ >= 12
#pragma GCC optimize("no-thread-jumps", "schedule-insns", "sched-pressure")
#endif

/* Checked loops are not vectorised anyway, and unrolled they take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__)
#define PXF_UNROLL
#elif defined(__clang__) /* takes a count as leave to unroll only after vectorising */
#define PXF_UNROLL _Pragma("clang loop unroll(full)")
#endif
