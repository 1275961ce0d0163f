#include "cpu/kernels/stencil.h"

#include "cpu/simd/simd.h"

// What the three taps of a row of the filter meet.
LT_INLINE void load_taps(int stride, const float *from, vf taps[3]) {
    if (stride == 1) {
        taps[0] = v_load(from);
        taps[1] = v_load(from + 1);
        taps[2] = v_load(from + 2);
    } else {
        taps[0] = v_evens(v_load(from), v_load(from + LT_LANES));
        taps[1] = v_odds(v_load(from), v_load(from + LT_LANES));
        taps[2] = v_odds(v_load(from + 1), v_load(from + 1 + LT_LANES));
    }
}

LT_INLINE void apply_vector(const struct lt_stencil *stencil, int stride, bool at_edge, const float *const *rows,
                            int64_t x, float *out, int64_t n_rows) {
    const int64_t first = x * stride - stencil->pad;
    // Padding is at most one pixel wide, so only the outer taps can meet it.
    const vf places = v_iota() * (float)stride + (float)first;
    const vmask has_left = v_less(v_set(-1), places);
    const vmask has_right = v_less(places, v_set((float)(stencil->length - 2)));
    vf sums[LT_STENCIL_ROWS] = {0};
    LT_UNROLL
    for (int row = 0; row < (LT_STENCIL_ROWS - 1) * stride + 3; row++) {
        vf taps[3];
        load_taps(stride, rows[row] + first, taps);
        if (at_edge) {
            taps[0] = v_select(has_left, taps[0], v_set(0));
            taps[2] = v_select(has_right, taps[2], v_set(0));
        }
        LT_UNROLL
        for (int tap = 0; tap < 9; tap++) {
            const int top = row - tap / 3;
            if (top >= 0 && top % stride == 0 && top / stride < LT_STENCIL_ROWS) {
                sums[top / stride] = v_fma(v_set(stencil->weights[tap]), taps[tap % 3], sums[top / stride]);
            }
        }
    }
    LT_UNROLL
    for (int y = 0; y < LT_STENCIL_ROWS; y++) {
        if (y < n_rows) {
            v_store_as(GGML_TYPE_F32, out + y * stencil->pitch + x, sums[y], at_edge ? stencil->count - x : LT_LANES);
        }
    }
}

LT_INLINE void apply_rows(const struct lt_stencil stencil, int stride, const float *const *restrict rows,
                          float *restrict out, int64_t n_rows) {
    for (int64_t x = 0; x < stencil.count; x += LT_LANES) {
        if (x == 0 || x + LT_LANES >= stencil.count) {
            apply_vector(&stencil, stride, true, rows, x, out, n_rows);
        } else {
            apply_vector(&stencil, stride, false, rows, x, out, n_rows);
        }
    }
}

static void apply(const struct lt_stencil *stencil, const float *const *rows, float *out, int64_t n_rows) {
    if (stencil->stride == 1) {
        apply_rows(*stencil, 1, rows, out, n_rows);
    } else {
        apply_rows(*stencil, 2, rows, out, n_rows);
    }
}

const struct lt_stencil_kernels LT_FOR_ISA(lt_stencil_kernels) = {LT_LANES, apply};
