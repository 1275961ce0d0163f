#include "cpu/kernels/resample.h"

#include "cpu/simd/loops.h"

#define VECTORS 4
#define WIDTH ((int64_t)VECTORS * LT_LANES)

LT_INLINE void sum_vectors(const struct lt_resampling *r, int64_t row, int64_t column, int vectors, int64_t lanes) {
    const int32_t *entry = r->table + row * r->table_pitch;
    const float *in = r->in + (entry[0] - r->first_source) * r->in_pitch + column;
    vf sums[VECTORS] = {0};
    for (int64_t t = 1; t <= r->n_taps; t++, in += r->in_pitch) {
        if (entry[t] & INT32_MAX) {
            LT_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                sums[v] = v_fma(v_set(lt_bits_float(entry[t])), v_load_lanes(in + v * LT_LANES, lanes), sums[v]);
            }
        }
    }
    LT_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        v_store_lanes(r->out + row * r->out_pitch + column + v * LT_LANES, sums[v], lanes);
    }
}

static void sum_rows(const struct lt_resampling *resampling) {
    const struct lt_resampling r = *resampling;
    const int64_t whole = r.columns / WIDTH * WIDTH;
    for (int64_t row = 0; row < r.rows; row++) {
        for (int64_t column = 0; column < whole; column += WIDTH) {
            sum_vectors(&r, row, column, VECTORS, LT_LANES);
        }
        FOR_VECTORS(whole, r.columns, sum_vectors(&r, row, i, 1, lanes))
    }
}

const struct lt_resample_kernels LT_FOR_ISA(lt_resample_kernels) = {sum_rows};
