#include "cpu/kernels/channel_taps.h"

#include "cpu/simd/loops.h"
#include "plan/view.h"

// Results above one another meet the same taps along x, so none of those is spent on padding.
LT_INLINE void sum_column(const struct lt_channel_taps *t, int rows, int64_t x, int64_t y, struct lt_inside across,
                          struct lt_inside down) {
    const int64_t line = t->in_width * LT_LANES, apart = t->stride[1] * line;
    const float *in = t->in + (y * t->stride[1] + down.first * t->dilation[1]) * line +
                      (x * t->stride[0] - t->pad + across.first * t->dilation[0]) * LT_LANES;
    const float *weights = t->weights + (down.first * t->taps[0] + across.first) * LT_LANES;
    vf sums[LT_CHANNEL_TAP_ROWS] = {0};
    for (int64_t u = 0; u < across.count; u++, in += t->dilation[0] * LT_LANES, weights += LT_LANES) {
        for (int64_t v = 0; v < down.count; v++) {
            const vf weight = v_load(weights + v * t->taps[0] * LT_LANES);
            LT_UNROLL
            for (int row = 0; row < rows; row++) {
                sums[row] = v_fma(weight, v_load(in + v * t->dilation[1] * line + row * apart), sums[row]);
            }
        }
    }
    LT_UNROLL
    for (int row = 0; row < rows; row++) {
        if (y + row < t->results[1]) {
            v_store(t->out + ((y + row) * t->results[0] + x) * LT_LANES, sums[row]);
        }
    }
}

LT_INLINE void sum_band(const struct lt_channel_taps *t, int rows, int64_t y) {
    // The taps that reach the image from any of these rows.
    const int64_t spread = (lt_min(rows, t->results[1] - y) - 1) * t->stride[1];
    const struct lt_inside down = lt_positions_inside(y * t->stride[1] + spread - t->first_row, t->dilation[1],
                                                      t->taps[1], t->end_row - t->first_row + spread);
    const int64_t reach = (t->taps[0] - 1) * t->dilation[0];
    for (int64_t x = 0; x < t->results[0]; x++) {
        const int64_t start = x * t->stride[0] - t->pad;
        const struct lt_inside across = start >= 0 && start + reach < t->in_width
                                            ? (struct lt_inside){0, t->taps[0]}
                                            : lt_positions_inside(start, t->dilation[0], t->taps[0], t->in_width);
        sum_column(t, rows, x, y, across, down);
    }
}

static void sum(const struct lt_channel_taps *arguments) {
    const struct lt_channel_taps taps = *arguments;
    for (int64_t y = 0; y < taps.results[1]; y += LT_CHANNEL_TAP_ROWS) {
        if (taps.results[1] - y > LT_CHANNEL_TAP_ROWS / 2) {
            sum_band(&taps, LT_CHANNEL_TAP_ROWS, y);
        } else {
            sum_band(&taps, LT_CHANNEL_TAP_ROWS / 2, y);
        }
    }
}

const struct lt_channel_tap_kernels LT_FOR_ISA(lt_channel_tap_kernels) = {sum};
