#include "cpu/kernels/stencil.h"

#include "cpu/simd/loops.h"

// What the three taps of a row of the filter meet. With a stride, the pixel that two windows share is taken from the
// neighbouring lane, so that loads start where the row does.
LT_INLINE void load_taps(int stride, int pad, const float *from, vf taps[3]) {
    if (stride == 1) {
        taps[0] = v_load(from);
        taps[1] = v_load(from + 1);
        taps[2] = v_load(from + 2);
        return;
    }
    const vf low = v_in_register(v_load(from + pad)), high = v_in_register(v_load(from + pad + LT_LANES));
    const vbits lanes = v_bits(v_iota() + 0x1p23F);
    taps[pad] = v_evens(low, high);
    taps[pad + 1] = v_odds(low, high);
    if (pad) {
        taps[0] = v_select(v_equal(v_iota(), v_set(0)), v_set(from[0]), v_pick(taps[2], lanes - 1U));
    } else {
        taps[2] =
            v_select(v_equal(v_iota(), v_set(LT_LANES - 1)), v_set(from[2 * LT_LANES]), v_pick(taps[0], lanes + 1U));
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
        load_taps(stride, stencil->pad, rows[row] + first, taps);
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
            v_store_lanes(out + y * stencil->pitch + x, sums[y], at_edge ? stencil->count - x : LT_LANES);
        }
    }
}

LT_INLINE void apply_rows(struct lt_stencil stencil, int stride, int pad, const float *const *restrict rows,
                          float *restrict out, int64_t n_rows) {
    stencil.pad = pad;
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
        apply_rows(*stencil, 1, stencil->pad, rows, out, n_rows);
    } else if (stencil->pad) {
        apply_rows(*stencil, 2, 1, rows, out, n_rows);
    } else {
        apply_rows(*stencil, 2, 0, rows, out, n_rows);
    }
}

const struct lt_stencil_kernels LT_FOR_ISA(lt_stencil_kernels) = {LT_LANES, apply};
