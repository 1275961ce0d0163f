// Loops over runs of floats of any length.
#pragma once

#include "cpu/simd/simd.h"

LT_INLINE vf v_load_lanes(const float *from, int64_t lanes) {
    return v_load_as(GGML_TYPE_F32, from, lanes);
}

LT_INLINE vf v_store_lanes(float *to, vf value, int64_t lanes) {
    v_store_as(GGML_TYPE_F32, to, value, lanes);
    return value;
}

LT_INLINE void v_store_or_stream(bool streams, float *to, vf value) {
    streams ? v_stream(to, value) : v_store(to, value);
}

// The first lanes of `value`, and the rest of `others`.
LT_INLINE vf v_first_or(vf value, int64_t lanes, vf others) {
    return lanes == LT_LANES ? value : v_select(v_less(v_iota(), v_set((float)lanes)), value, others);
}

// The address that many floats away, which may lie outside the array.
LT_INLINE const float *lt_beside(const float *address, int64_t floats) {
    return (const float *)((uintptr_t)address + (uintptr_t)floats * sizeof(float));
}

// Asks for the line that many bytes further on, which may lie outside the array.
LT_INLINE void lt_fetch(const void *address, int64_t bytes) {
    if (LT_LANES > 4) {
        __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)bytes));
    }
}

// The same, into the second-level cache only.
LT_INLINE void lt_fetch_far(const void *address, int64_t bytes) {
    if (LT_LANES > 4) {
        __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)bytes), 0, 2);
    }
}

// Keeps the compiler from making each address of an unrolled loop a variable of its own, which it would then spill.
LT_INLINE void *lt_advanced(const void *address, int64_t bytes) {
    char *next = (char *)address + bytes;
    __asm__("" : "+r"(next));
    return next;
}

// Runs a statement for the `lanes` elements from each `i`. It is compiled twice, so that whole vectors need no mask.
// `begin` is a multiple of LT_LANES.
#define FOR_VECTORS(begin, end, ...)                      \
    {                                                     \
        int64_t i = (begin);                              \
        for (; i + LT_LANES <= (end); i += LT_LANES) {    \
            const int64_t lanes = LT_LANES;               \
            __VA_ARGS__;                                  \
        }                                                 \
        if (i < (end)) {                                  \
            const int64_t lanes = (end) & (LT_LANES - 1); \
            __VA_ARGS__;                                  \
        }                                                 \
    }
