#include "cpu/kernels/pairs.h"

#include "cpu/simd/loops.h"

static void transform_window(float *window, int64_t count, int64_t step, int n_copies) {
    for (int64_t i = 0; i < count; i += LT_LANES) {
        const vf a = v_load(window + i), b = v_load(window + i + step);
        v_store(window + LT_PAIR_RISE * count + i, b - a);
        if (n_copies == LT_PAIR_COPIES) {
            v_store(window + LT_PAIR_SUM * count + i, a + b);
            v_store(window + LT_PAIR_FALL * count + i, a - v_load(window + i + 2 * step));
        }
    }
}

LT_INLINE void weigh(const struct lt_pair_weights w, int n_taps) {
    vf factors[3];
    LT_UNROLL
    for (int t = 0; t < n_taps; t++) {
        factors[t] = v_set(w.factors[t]);
    }
    for (int64_t i = 0; i < w.count; i++) {
        vf sum = factors[0] * v_load(w.taps + i * w.tap_pitch);
        LT_UNROLL
        for (int t = 1; t < n_taps; t++) {
            sum = v_fma(factors[t], v_load(w.taps + i * w.tap_pitch + t * w.tap_step), sum);
        }
        v_store(w.out + i * w.out_pitch, sum);
    }
}

static void transform_weights(const struct lt_pair_weights *weights) {
    LT_UNROLL
    for (int n_taps = 1; n_taps <= 3; n_taps++) {
        if (weights->n_taps == n_taps) {
            weigh(*weights, n_taps);
        }
    }
}

// Returns the sum of the results.
LT_INLINE vf finish_lanes(const struct lt_pair_results *r, const float *products, const int64_t rows[2], int64_t i,
                          int64_t lanes) {
    const vf sum = v_load_lanes(products + r->product_stride + i, lanes);
    const vf rise = v_load_lanes(products + 2 * r->product_stride + i, lanes);
    vf total = v_set(0);
    LT_UNROLL
    for (int64_t side = 0; side < 2; side++) {
        if (rows[side] >= 0) {
            vf result =
                (side ? sum - rise : sum + rise) + v_load_lanes(products + 3 * side * r->product_stride + i, lanes);
            if (r->addend) {
                result += v_load_lanes(r->addend + rows[side] * r->addend_stride + i, lanes);
            }
            total += v_store_lanes(r->out + rows[side] * r->out_stride + i, result, lanes);
        }
    }
    return total;
}

static bool transform_results(const struct lt_pair_results *results) {
    const struct lt_pair_results r = *results;
    vf total = v_set(0);
    for (int64_t pair = 0; pair < r.count; pair++) {
        const int64_t rows[] = {r.rows[pair][0], r.rows[pair][1]};
        FOR_VECTORS(0, r.lanes, total += finish_lanes(&r, r.products + pair * r.pitch, rows, i, lanes))
    }
    return v_reduce_sum(total * 0.0F) == 0;
}

const struct lt_pair_kernels LT_FOR_ISA(lt_pair_kernels) = {transform_window, transform_weights, transform_results};
