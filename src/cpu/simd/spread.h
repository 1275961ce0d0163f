// Runs in which each lane of a vector appears under 256 times in turn. Places in the vector are fixed-point numbers.
#pragma once

#include "cpu/simd/simd.h"

#define LT_SPREAD_BITS 20

// How far a place moves with each element of the run.
LT_INLINE uint32_t lt_spread_reciprocal(uint32_t repeats) {
    return (1U << LT_SPREAD_BITS) / repeats + 1;
}

// Of the run's elements from `first` on.
LT_INLINE vbits v_spread_places(uint32_t first, uint32_t reciprocal) {
    return ((v_bits(v_iota() + 0x1p23F) & (LT_LANES - 1U)) + first) * reciprocal;
}

LT_INLINE vf v_spread(vf values, vbits places) {
    return v_pick(values, places >> LT_SPREAD_BITS);
}
