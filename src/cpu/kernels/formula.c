#include "cpu/kernels/formula.h"

#include "cpu/kernels/chain.h"
#include "cpu/simd/loops.h"
#include "math/formulas.h"

// A row that is one value is read from `spread` with a step of 0, so that one loop serves both kinds.
LT_INLINE const float *row_of(struct lt_argument argument, int64_t row, float spread[LT_LANES]) {
    const float *data = (const float *)argument.data + row * argument.pitch;
    if (argument.varies) {
        return data;
    }
    v_store(spread, v_set(*data));
    return spread;
}

LT_INLINE void apply(const struct lt_formula_call *arguments, vf (*formula)(vf, vf, vf, vf), bool is_cheap) {
    const struct lt_formula_call call = *arguments;
    const vf p = v_set(call.p);
    const vf q = v_set(call.q);
    const int64_t x_step = call.x.varies ? LT_LANES : 0;
    const int64_t y_step = call.y.varies ? LT_LANES : 0;
    const int64_t whole = call.columns & -LT_LANES;
    for (int64_t row = 0; row < call.rows; row++) {
        _Alignas(vf) float spread[2][LT_LANES];
        const float *x = row_of(call.x, row, spread[0]);
        const float *y = row_of(call.y, row, spread[1]);
        float *out = (float *)call.out + row * call.out_pitch;
        // A last vector overlaps the one before, which beats a mask. It is read before `out` may overwrite it.
        const int64_t lanes = lt_min(call.columns, LT_LANES), start = call.columns - lanes;
        vf end = p;
        if (whole < call.columns) {
            end = formula(v_load_lanes(x + (x_step ? start : 0), lanes), v_load_lanes(y + (y_step ? start : 0), lanes),
                          p, q);
        }
        for (int64_t i = 0; i < whole; i += LT_LANES, x += x_step, y += y_step) {
            if (call.upcoming) {
                lt_fetch(call.upcoming, row * call.upcoming_stride + i * (int64_t)sizeof(float));
                lt_fetch(call.streams || is_cheap ? y : out + i, call.ahead);
            }
            v_store_or_stream(call.streams, out + i, formula(v_load(x), v_load(y), p, q));
        }
        if (whole < call.columns) {
            v_store_lanes(out + start, end, lanes);
        }
    }
}

#define DEFINE_LOOP(NAME, name)                                    \
    static void apply_##name(const struct lt_formula_call *call) { \
        apply(call, lt_##name, lt_is_cheap(LT_FORMULA_##NAME));    \
    }
LT_FORMULAS(DEFINE_LOOP)

#define LIST_LOOP(NAME, name) apply_##name,
const struct lt_formula_kernels LT_FOR_ISA(lt_formula_kernels) = {{LT_FORMULAS(LIST_LOOP)}};
