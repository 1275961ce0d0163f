#include "cpu/kernels/taps.h"

#include "cpu/simd/simd.h"

// Enough independent sums to keep the multipliers busy.
#define VECTORS 8

// The last vector has `n` lanes.
LT_INLINE void sum_vectors(const struct lt_taps *taps, bool own_weights, int vectors, int64_t n, int64_t row,
                           int64_t first) {
    vf sums[VECTORS];
    LT_UNROLL
    for (int v = 0; v < vectors; v++) {
        sums[v] = v_set(0);
    }
    for (int64_t t = 0; t < taps->n_taps; t++) {
        const float *in = taps->in + row * taps->in_pitch + taps->offsets[t] + first;
        LT_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            const int64_t lanes = v == vectors - 1 ? n : LT_LANES;
            const vf weight =
                own_weights
                    ? v_load_as(GGML_TYPE_F32, taps->weights + t * taps->weight_pitch + first + v * LT_LANES, lanes)
                    : v_set(taps->weights[t]);
            sums[v] = v_fma(weight, v_load_as(GGML_TYPE_F32, in + v * LT_LANES, lanes), sums[v]);
        }
    }
    LT_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        v_store_as(GGML_TYPE_F32, taps->out + row * taps->out_pitch + first + v * LT_LANES, sums[v],
                   v == vectors - 1 ? n : LT_LANES);
    }
}

LT_INLINE void sum_rows(const struct lt_taps taps, bool own_weights) {
    for (int64_t row = 0; row < taps.rows; row++) {
        int64_t first = 0;
        LT_UNROLL
        for (int vectors = VECTORS; vectors > 0; vectors /= 2) {
            for (; first + (int64_t)vectors * LT_LANES <= taps.count; first += (int64_t)vectors * LT_LANES) {
                sum_vectors(&taps, own_weights, vectors, LT_LANES, row, first);
            }
        }
        if (first < taps.count) {
            sum_vectors(&taps, own_weights, 1, taps.count - first, row, first);
        }
    }
}

static void sum(const struct lt_taps *taps) {
    if (taps->weight_pitch) {
        sum_rows(*taps, true);
    } else {
        sum_rows(*taps, false);
    }
}

const struct lt_tap_kernels LT_FOR_ISA(lt_tap_kernels) = {sum};
