// Loads of floats that lie a few apart, from whole vectors and shuffles.
#pragma once

#include "cpu/simd/loops.h"

// With a longer step, single elements are faster.
#define LT_MAX_VECTOR_STEP (LT_LANES / 2)

// from[0], from[step] ... as far as they lie within `span` floats, past which it reads nothing.
LT_INLINE vf v_load_strided(const float *from, int64_t step, int64_t span) {
    const vf first = v_load_lanes(from, span);
    if (step == 1) {
        return first;
    }
    if (step == 2) {
        return v_evens(first, span > LT_LANES ? v_load_lanes(from + LT_LANES, span - LT_LANES) : v_set(0));
    }
    const vf places = v_iota() * (float)step;
    const vbits picks = v_bits(places + 0x1p23F);
    vf values = v_pick(first, picks);
    LT_UNROLL
    for (int64_t at = LT_LANES; at < LT_MAX_VECTOR_STEP * LT_LANES; at += LT_LANES) {
        if (at >= span) {
            break;
        }
        values = v_select(v_less(places, v_set((float)at)), values, v_pick(v_load_lanes(from + at, span - at), picks));
    }
    return values;
}

// Packs rows of `columns` such floats. Pitches count floats. Unless `ahead` is 0, it asks for what lies that many bytes
// beyond them.
LT_INLINE void lt_load_strided_rows(float *to, int64_t to_pitch, const float *from, int64_t from_pitch, int64_t step,
                                    int64_t rows, int64_t columns, int64_t ahead) {
    const int64_t whole = (columns - 1) / LT_LANES * LT_LANES;
    const int64_t left = columns - whole, span = (left - 1) * step + 1;
    for (int64_t row = 0; row < rows; row++, to += to_pitch, from += from_pitch) {
        for (int64_t i = 0; i < whole; i += LT_LANES) {
            for (int64_t line = 0; ahead != 0 && line < step; line++) {
                lt_fetch_far(from + i * step + line * LT_LANES, ahead);
            }
            v_store(to + i, v_load_strided(from + i * step, step, step * LT_LANES));
        }
        for (int64_t at = 0; ahead != 0 && at < span; at += LT_LANES) {
            lt_fetch_far(from + whole * step + at, ahead);
        }
        v_store_n(to + whole, v_load_strided(from + whole * step, step, span), left);
    }
}
