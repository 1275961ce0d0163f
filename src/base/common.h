// Small helpers that every layer uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
// For code whose constant arguments must specialise it. Builds that only check it keep one copy: with a sanitizer's
// tests in each of the copies, a kernel takes minutes to compile.
#if defined(__OPTIMIZE__) && !defined(LT_UNSPECIALISED)
#define LT_INLINE static inline __attribute__((always_inline))
#define LT_UNROLL _Pragma("GCC unroll 36")
#else
#define LT_INLINE static inline
#define LT_UNROLL
#endif
#define LT_CACHE_LINE 64

static inline int64_t lt_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t lt_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t lt_clamp(int64_t value, int64_t low, int64_t high) {
    return lt_max(low, lt_min(value, high));
}

// For a >= 0 and b > 0.
static inline int64_t lt_div_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t lt_round_up(int64_t a, int64_t multiple) {
    return lt_div_up(a, multiple) * multiple;
}

// The length, a multiple of `unit`, that cuts `total` into the fewest near-equal blocks of at most about `limit`.
static inline int64_t lt_even_block(int64_t total, int64_t limit, int64_t unit) {
    const int64_t units = lt_max(1, lt_div_up(total, unit));
    return lt_div_up(units, lt_div_up(units, lt_max(1, limit / unit))) * unit;
}

// At least that many floats, in an odd number of cache lines: rows so far apart spread over all of a cache's sets.
static inline int64_t lt_odd_lines(int64_t floats) {
    const int64_t line = LT_CACHE_LINE / sizeof(float);
    return (lt_div_up(floats, line) | 1) * line;
}

static inline int32_t lt_float_bits(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float lt_bits_float(int32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
