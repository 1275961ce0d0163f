#include "cpu/kernels/chain.h"

#include "cpu/simd/loops.h"
#include "cpu/simd/spread.h"
#include "math/formulas.h"

// The most vectors that share the cost of choosing a formula.
#define GROUP (LT_REGISTERS / 4)
// Of a mixed chain, whose repeated values come from one vector.
#define MIXED_GROUP (LT_LANES > 4 ? GROUP : LT_LANES)

struct group {
    int64_t row, column;
    int vectors;
    int64_t last_lanes;
    bool is_mixed;
};

#define FOR_GROUP LT_UNROLL for (int64_t k = 0; k < group.vectors; k++)

LT_INLINE int64_t lanes_of(struct group group, int64_t k) {
    return k == group.vectors - 1 ? group.last_lanes : LT_LANES;
}

LT_INLINE void load(vf values[GROUP], const struct lt_argument *from, struct group group) {
    if (group.is_mixed && from->is_f16) {
        const uint16_t *halves = (const uint16_t *)from->data + group.row * from->pitch + group.column;
        FOR_GROUP values[k] = v_load_as(GGML_TYPE_F16, halves + k * LT_LANES, lanes_of(group, k));
        return;
    }
    if (group.is_mixed && from->repeats) {
        const uint32_t first = (uint32_t)group.column / from->repeats, skipped = (uint32_t)group.column % from->repeats;
        const uint32_t reciprocal = lt_spread_reciprocal(from->repeats);
        const uint32_t last = skipped + (uint32_t)((group.vectors - 1) * LT_LANES + group.last_lanes - 1);
        const vf few = v_load_n((const float *)from->data + first, (last * reciprocal >> LT_SPREAD_BITS) + 1);
        const vbits places = v_spread_places(skipped, reciprocal);
        FOR_GROUP values[k] = v_spread(few, places + (uint32_t)k * LT_LANES * reciprocal);
        return;
    }
    const float *row = (const float *)from->data + group.row * from->pitch;
    if (from->varies) {
        FOR_GROUP values[k] = v_load_lanes(row + group.column + k * LT_LANES, lanes_of(group, k));
    } else {
        FOR_GROUP values[k] = v_set(*row);
    }
}

LT_INLINE void combine(vf values[GROUP], const struct lt_stage *stage, const struct lt_argument *operand,
                       struct group group, vf (*formula)(vf, vf, vf, vf)) {
    vf others[GROUP];
    load(others, operand, group);
    if (stage->swapped) {
        FOR_GROUP values[k] = formula(others[k], values[k], v_set(stage->p), v_set(stage->q));
    } else {
        FOR_GROUP values[k] = formula(values[k], others[k], v_set(stage->p), v_set(stage->q));
    }
}

LT_INLINE void run_group(const struct lt_formula_call *call, const struct lt_stage *stages,
                         const struct lt_argument *operands, int64_t n_stages, struct group group) {
    vf values[GROUP];
    load(values, &call->x, group);
    if (group.vectors > 1 && call->upcoming) {
        FOR_GROUP lt_fetch(call->upcoming,
                           group.row * call->upcoming_stride + (group.column + k * LT_LANES) * (int64_t)sizeof(float));
    }
    for (int64_t i = 0; i < n_stages; i++) {
#define TRY_FORMULA(NAME, name)                                      \
    if (stages[i].formula == LT_FORMULA_##NAME) {                    \
        combine(values, &stages[i], &operands[i], group, lt_##name); \
        continue;                                                    \
    }
        LT_CHEAP_FORMULAS(TRY_FORMULA)
    }
    const int64_t offset = group.row * call->out_pitch + group.column;
    if (group.is_mixed && call->out_is_f16) {
        FOR_GROUP v_store_as(GGML_TYPE_F16, (uint16_t *)call->out + offset + k * LT_LANES, values[k],
                             lanes_of(group, k));
    } else if (group.last_lanes == LT_LANES && call->streams) {
        FOR_GROUP v_stream((float *)call->out + offset + k * LT_LANES, values[k]);
    } else {
        FOR_GROUP v_store_lanes((float *)call->out + offset + k * LT_LANES, values[k], lanes_of(group, k));
    }
}

static void apply_mixed(const struct lt_formula_call *arguments, const struct lt_stage *stages,
                        const struct lt_argument *operands, int64_t n_stages) {
    const struct lt_formula_call call = *arguments;
    const int64_t width = (int64_t)MIXED_GROUP * LT_LANES;
    for (int64_t row = 0; row < call.rows; row++) {
        int64_t column = 0;
        for (; column + width <= call.columns; column += width) {
            run_group(&call, stages, operands, n_stages, (struct group){row, column, MIXED_GROUP, LT_LANES, true});
        }
        for (; column < call.columns; column += LT_LANES) {
            run_group(&call, stages, operands, n_stages,
                      (struct group){row, column, 1, lt_min(LT_LANES, call.columns - column), true});
        }
    }
}

static void apply(const struct lt_formula_call *arguments, const struct lt_stage *stages,
                  const struct lt_argument *operands, int64_t n_stages) {
    const struct lt_formula_call call = *arguments;
    const int64_t width = (int64_t)GROUP * LT_LANES;
    const int64_t whole = call.columns / width * width, left = call.columns - whole;
    for (int64_t row = 0; whole > 0 && row < call.rows; row++) {
        for (int64_t column = 0; column < whole; column += width) {
            run_group(&call, stages, operands, n_stages, (struct group){row, column, GROUP, LT_LANES, false});
        }
    }
#define FINISH_ROWS(vectors)                                                                                      \
    if ((vectors) <= GROUP && lt_div_up(left, LT_LANES) == (vectors)) {                                           \
        for (int64_t row = 0; row < call.rows; row++) {                                                           \
            run_group(&call, stages, operands, n_stages,                                                          \
                      (struct group){row, whole, (int)lt_min(vectors, GROUP), (left - 1) % LT_LANES + 1, false}); \
        }                                                                                                         \
    }
    FINISH_ROWS(1)
    FINISH_ROWS(2) FINISH_ROWS(3) FINISH_ROWS(4) FINISH_ROWS(5) FINISH_ROWS(6) FINISH_ROWS(7) FINISH_ROWS(8)
}

const struct lt_chain_kernels LT_FOR_ISA(lt_chain_kernels) = {LT_LANES, apply, apply_mixed};
