// What pooling planes and pooling tiles do alike to a vector.
#pragma once

#include "cpu/simd/loops.h"
#include "math/functions.h"

// Two vectors' worth of a row, of which `count` elements exist, as its even and its odd elements.
LT_INLINE void load_pairs(const float *from, int64_t count, vf *evens, vf *odds) {
    const vf low = v_load_lanes(from, count);
    const vf high = count > LT_LANES ? v_load_lanes(from + LT_LANES, count - LT_LANES) : low;
    *evens = v_evens(low, high);
    *odds = v_odds(low, high);
}

// Runs past the end of a row, into what the next one overwrites.
LT_INLINE void store_pairs(float *to, int64_t count, vf evens, vf odds) {
    vf pair[2];
    v_zip(evens, odds, pair);
    v_store(to, pair[0]);
    if (count > LT_LANES) {
        v_store(to + LT_LANES, pair[1]);
    }
}

// The first of equal maxima takes all of the gradient.
LT_INLINE vf claim(vf value, vf most, vf *unclaimed) {
    const vmask loses = v_less(value, most);
    const vf share = v_select(loses, v_set(0), *unclaimed);
    *unclaimed = v_select(loses, *unclaimed, v_set(0));
    return share;
}

LT_INLINE vf pooled_with(bool mean, vf result, vf tap) {
    return mean ? result + tap : v_larger(result, tap);
}
