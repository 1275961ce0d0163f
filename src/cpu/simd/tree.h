// Sums or maxima across the lanes of several vectors at once, which costs far less than one after another.
#pragma once

#include "cpu/simd/simd.h"
#include "math/functions.h"

LT_INLINE vf v_combine(bool maximum, vf a, vf b) {
    return maximum ? v_at_least(a, b) : a + b;
}

// Lane r of the result combines the lanes of rows[r], in an order that does not depend on `leaves`: a power of
// two up to LT_LANES.
LT_INLINE vf v_combine_tree(bool maximum, const vf *rows, int64_t leaves) {
    vf level[LT_LANES] = {0};
    LT_UNROLL
    for (int64_t i = 0; i < leaves; i++) {
        level[i] = rows[i];
    }
    LT_UNROLL
    for (int64_t width = 2; width <= LT_LANES; width *= 2) {
        LT_UNROLL
        for (int64_t i = 0; i < lt_max(1, leaves / width); i++) {
            const vf left = level[2 * i], right = level[2 * i + (width <= leaves)];
            level[i] = v_combine(maximum, v_evens(left, right), v_odds(left, right));
        }
    }
    return level[0];
}
