#include "cpu/kernels/winograd_back.h"

#include "cpu/simd/loops.h"

enum { TILE = LT_WINOGRAD_TILE, SIDE = LT_WINOGRAD_SIDE };
#define GROUP ((int64_t)LT_WINOGRAD_GROUP)

LT_INLINE vf plus_times(vf a, float factor, vf b) {
    return v_fma(v_set(factor), b, a);
}

// The adjoint of result_line, but for a factor on each point, which tap_line applies.
LT_INLINE void gradient_line(vf y0, vf y1, vf y2, vf y3, vf out[SIDE]) {
    out[0] = y0;
    out[1] = (y1 + y3) + (y0 + y2);
    out[2] = (y1 + y3) - (y0 + y2);
    out[3] = plus_times(y0, 0.5F, plus_times(y1, 0.5F, plus_times(y2, 0.5F, y3)));
    out[4] = plus_times(y0, -2, plus_times(y1, -2, plus_times(y2, -2, y3)));
    out[5] = y3;
}

LT_INLINE void gradient_tile(const float *corner, int64_t pitch, float *to, int64_t position_stride) {
    vf columns[TILE][SIDE];
    LT_UNROLL
    for (int x = 0; x < TILE; x++, corner += GROUP) {
        gradient_line(v_load(corner), v_load(corner + pitch), v_load(corner + 2 * pitch), v_load(corner + 3 * pitch),
                      columns[x]);
    }
    LT_UNROLL
    for (int y = 0; y < SIDE; y++) {
        vf row[SIDE];
        gradient_line(columns[0][y], columns[1][y], columns[2][y], columns[3][y], row);
        LT_UNROLL
        for (int x = 0; x < SIDE; x++, to += position_stride) {
            v_store(to, row[x]);
        }
    }
}

static void transform_gradient(const float *window, int64_t tiles_x, int64_t tiles_y, struct lt_winograd_tiles out) {
    const int64_t pitch = (tiles_x * TILE + 2) * GROUP;
    for (int64_t y = 0; y < tiles_y; y++) {
        for (int64_t x = 0; x < tiles_x; x++, out.data += out.tile_stride) {
            for (int64_t lane = 0; lane < GROUP; lane += LT_LANES) {
                gradient_tile(window + (y * pitch + x * GROUP) * TILE + lane, pitch, out.data + lane,
                              out.position_stride);
            }
        }
    }
}

// 15 times the adjoint of filter_at.
LT_INLINE void tap_line(const vf m[SIDE], vf out[3]) {
    const vf even = (m[1] + m[2]) * 5.0F;
    out[0] = plus_times(plus_times(even + m[4], -16, m[3]), 15, m[0]);
    out[1] = plus_times(plus_times((m[1] - m[2]) * 5.0F, -8, m[3]), -2, m[4]);
    out[2] = plus_times(plus_times(even, 4, m[4] - m[3]), 15, m[5]);
}

static bool add_taps(const float *sums, int64_t position_stride, int64_t filters, bool first, float *taps,
                     int64_t tap_stride) {
    vf check = v_set(0);
    for (int64_t lane = 0; lane < filters; lane += LT_LANES) {
        vf rows[SIDE][3];
        for (int64_t y = 0; y < SIDE; y++) {
            vf row[SIDE];
            LT_UNROLL
            for (int64_t x = 0; x < SIDE; x++) {
                row[x] = v_load_lanes(sums + (y * SIDE + x) * position_stride + lane, filters - lane);
            }
            tap_line(row, rows[y]);
        }
        for (int64_t x = 0; x < 3; x++) {
            vf column[3];
            tap_line((const vf[]){rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x], rows[5][x]}, column);
            LT_UNROLL
            for (int64_t y = 0; y < 3; y++) {
                float *tap = taps + (y * 3 + x) * tap_stride + lane;
                const vf total = column[y] / 225.0F + (first ? v_set(0) : v_load(tap));
                v_store(tap, total);
                check += total * 0.0F;
            }
        }
    }
    return v_reduce_sum(check) == 0;
}

const struct lt_winograd_back_kernels LT_FOR_ISA(lt_winograd_back_kernels) = {transform_gradient, add_taps};
