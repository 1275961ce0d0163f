#include "cpu/kernels/rotate.h"

#include "cpu/simd/simd.h"

LT_INLINE vf load(const float *from, int64_t lanes) {
    return v_load_as(GGML_TYPE_F32, from, lanes);
}

LT_INLINE void rotate_lanes(const struct lt_rotation *r, float *to, const float *from, int64_t pair, int64_t lanes) {
    // The two vectors that hold these pairs.
    const int64_t first = r->neighbours ? 2 * pair : pair, second = first + (r->neighbours ? LT_LANES : r->pairs);
    const int64_t counts[2] = {r->neighbours ? 2 * lanes : lanes,
                               r->neighbours ? lt_max(2 * lanes - LT_LANES, 0) : lanes};
    vf both[2] = {load(from + first, counts[0]), load(from + second, counts[1])};
    const vf a = r->neighbours ? v_evens(both[0], both[1]) : both[0];
    const vf b = r->neighbours ? v_odds(both[0], both[1]) : both[1];
    const vf cosine = load(r->cosines + pair, lanes), sine = load(r->sines + pair, lanes);
    both[0] = a * cosine - b * sine;
    both[1] = a * sine + b * cosine;
    if (r->neighbours) {
        v_zip(both[0], both[1], both);
    }
    v_store_as(GGML_TYPE_F32, to + first, both[0], counts[0]);
    v_store_as(GGML_TYPE_F32, to + second, both[1], counts[1]);
}

static void rotate(const struct lt_rotation *rotation) {
    const struct lt_rotation r = *rotation;
    for (int64_t row = 0; row < r.rows; row++) {
        float *to = (float *)lt_block_at(r.to, row, 0).data;
        const float *from = (const float *)lt_block_at(r.from, row, 0).data;
        int64_t pair = 0;
        for (; pair + LT_LANES <= r.pairs; pair += LT_LANES) {
            rotate_lanes(&r, to, from, pair, LT_LANES);
        }
        if (pair < r.pairs) {
            rotate_lanes(&r, to, from, pair, r.pairs - pair);
        }
    }
}

const struct lt_rotate_kernels LT_FOR_ISA(lt_rotate_kernels) = {rotate};
