#include "cpu/kernels/column_sum.h"

#include "cpu/simd/loops.h"

LT_INLINE vf sum_of_four(const float *from, int64_t pitch, int64_t lanes, int64_t ahead) {
    LT_UNROLL
    for (int64_t row = 0; row < 4; row++) {
        lt_fetch(from + row * pitch, ahead);
    }
    return v_load_lanes(from, lanes) + v_load_lanes(from + pitch, lanes) +
           (v_load_lanes(from + 2 * pitch, lanes) + v_load_lanes(from + 3 * pitch, lanes));
}

LT_INLINE void sum_band(vf *sums, float *dst, const float *src, int64_t pitch, int64_t rows, int64_t width,
                        float scale) {
    FOR_VECTORS(0, width, sums[i / LT_LANES] = v_load_lanes(src + i, lanes))
    const int64_t ahead =
        lt_max(4, LT_FETCH_DISTANCE / (int64_t)sizeof(float) / width) * pitch * (int64_t)sizeof(float);
    int64_t row = 1;
    for (; row + 4 <= rows; row += 4) {
        FOR_VECTORS(0, width, sums[i / LT_LANES] += sum_of_four(src + row * pitch + i, pitch, lanes, ahead))
    }
    for (; row < rows; row++) {
        FOR_VECTORS(0, width, sums[i / LT_LANES] += v_load_lanes(src + row * pitch + i, lanes))
    }
    FOR_VECTORS(0, width, v_store_lanes(dst + i, sums[i / LT_LANES] * scale, lanes))
}

static void sum_columns(float *dst, const float *src, int64_t pitch, int64_t rows, int64_t width, float scale) {
    if (width < LT_LANES) {
        vf sum = v_set(0); // stays in a register
        sum_band(&sum, dst, src, pitch, rows, width, scale);
    } else {
        vf sums[LT_MAX_SUMMED_COLUMNS / LT_LANES];
        sum_band(sums, dst, src, pitch, rows, width, scale);
    }
}

const struct lt_column_sum_kernels LT_FOR_ISA(lt_column_sum_kernels) = {sum_columns};
