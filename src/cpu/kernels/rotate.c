#include "cpu/kernels/rotate.h"

#include "cpu/simd/loops.h"

LT_INLINE void rotate_lanes(const struct lt_rotation *r, float *to, const float *from, int64_t ahead, int64_t pair,
                            int64_t lanes) {
    // The two vectors that hold these pairs.
    const int64_t first = r->neighbours ? 2 * pair : pair, second = first + (r->neighbours ? LT_LANES : r->pairs);
    const int64_t counts[2] = {r->neighbours ? 2 * lanes : lanes,
                               r->neighbours ? lt_max(2 * lanes - LT_LANES, 0) : lanes};
    vf both[2] = {v_load_lanes(from + first, counts[0]), v_load_lanes(from + second, counts[1])};
    const vf a = r->neighbours ? v_evens(both[0], both[1]) : both[0];
    const vf b = r->neighbours ? v_odds(both[0], both[1]) : both[1];
    const vf cosine = v_load_lanes(r->cosines + pair, lanes), sine = v_load_lanes(r->sines + pair, lanes);
    both[0] = a * cosine - b * sine;
    both[1] = a * sine + b * cosine;
    if (r->neighbours) {
        v_zip(both[0], both[1], both);
    }
    LT_UNROLL
    for (int i = 0; i < 2; i++) {
        lt_fetch(from + (i ? second : first), ahead);
        lanes == LT_LANES ? v_store_or_stream(r->streams, to + (i ? second : first), both[i])
                          : (void)v_store_lanes(to + (i ? second : first), both[i], counts[i]);
    }
}

LT_INLINE void rotate_rows(struct lt_rotation r, bool neighbours) {
    r.neighbours = neighbours;
    // The next token's, where that lies nearer than the next head's.
    const int64_t row_bytes = 2 * r.pairs * (int64_t)sizeof(float),
                  ahead = r.from.stride == row_bytes ? LT_FETCH_DISTANCE : row_bytes;
    for (int64_t row = 0; row < r.rows; row++) {
        float *to = (float *)lt_block_at(r.to, row, 0).data;
        const float *from = (const float *)lt_block_at(r.from, row, 0).data;
        FOR_VECTORS(0, r.pairs, rotate_lanes(&r, to, from, ahead, i, lanes))
    }
}

static void rotate(const struct lt_rotation *rotation) {
    rotation->neighbours ? rotate_rows(*rotation, true) : rotate_rows(*rotation, false);
}

const struct lt_rotate_kernels LT_FOR_ISA(lt_rotate_kernels) = {rotate};
