// The elementwise formulas, on four values at a time, and a step's program of them.
#ifndef PROGRAM_GLSL
#define PROGRAM_GLSL

#include "step.glsl"

#define vf vec4
#define LT_FUNCTION precise // or a compiler may regroup what the formulas compute in a chosen order
#define v_set(c) vec4(c)
#define v_less lessThan
#define v_equal equal
#define v_any any
#define v_select(condition, a, b) mix(b, a, condition)
#define v_abs abs
#define v_sqrt sqrt
#define v_floor floor
#define v_round roundEven
#define v_pow2(n) intBitsToFloat((ivec4(n) + 127) << 23)
#define v_exponent(a) vec4((floatBitsToInt(a) >> 23) - 127)

// `precise` keeps the compiler from regrouping the sums that formulas take in a chosen order.
vec4 v_fma(vec4 a, vec4 b, vec4 c) {
    precise vec4 result = fma(a, b, c);
    return result;
}

#include "math/formula_list.h"
#include "math/formulas.h"

// Each is (formula + 1) << 16 | the operand is constant along axis 0 << 9 | swapped << 8 | the operand's type, or 0
// past the last stage.
layout(constant_id = 30) const uint STAGE0 = 0;
layout(constant_id = 31) const uint STAGE1 = 0;
layout(constant_id = 32) const uint STAGE2 = 0;
layout(constant_id = 33) const uint STAGE3 = 0;
layout(constant_id = 34) const uint STAGE4 = 0;
layout(constant_id = 35) const uint STAGE5 = 0;
layout(constant_id = 36) const uint STAGE6 = 0;
layout(constant_id = 37) const uint STAGE7 = 0;

const uint FORMULA0 = STAGE0 >> 16, FORMULA1 = STAGE1 >> 16, FORMULA2 = STAGE2 >> 16, FORMULA3 = STAGE3 >> 16;
const uint FORMULA4 = STAGE4 >> 16, FORMULA5 = STAGE5 >> 16, FORMULA6 = STAGE6 >> 16, FORMULA7 = STAGE7 >> 16;
#define IN_PROGRAM(f)                                                     \
    (FORMULA0 == f || FORMULA1 == f || FORMULA2 == f || FORMULA3 == f || \
     FORMULA4 == f || FORMULA5 == f || FORMULA6 == f || FORMULA7 == f)

// `formula` counts from 1.
vec4 apply_formula(uint formula, vec4 x, vec4 y, vec4 p, vec4 q) {
    vec4 result = x;
#define TRY_FORMULA(NAME, name) NEXT_CODE if (IN_PROGRAM(code)) { if (formula == code) result = lt_##name(x, y, p, q); }
    FOR_CODES(LT_FORMULAS, TRY_FORMULA)
    return result;
}

vec4 run_stage(int i, uint stage, vec4 values, vec4 operand) {
    bool swapped = (stage & 256u) != 0;
    return apply_formula(stage >> 16, swapped ? operand : values, swapped ? values : operand, vec4(step.pq[i].x),
                         vec4(step.pq[i].y));
}

// All operands are loaded before any is used, and without a branch, so that their waits overlap.
#define LOAD_OPERAND(i)                                                                 \
    const uint type##i = STAGE##i & 255u;                                               \
    vec4 operand##i = vec4(0);                                                          \
    if (STAGE##i != 0 && type##i != TYPE_ABSENT) {                                      \
        if ((STAGE##i & 512u) != 0 && (WHOLE_QUADS || !HAS_OWN_PLACES)) {               \
            operand##i = vec4(load_at(type##i, step.operands[i], at));                  \
        } else if (!quad) {                                                             \
            operand##i = vec4(load_at(type##i, step.operands[i], at));                  \
        } else if (WHOLE_QUADS) {                                                       \
            operand##i = load_quad(type##i, address_of(step.operands[i], at));          \
        } else {                                                                        \
            operand##i = load4_at(type##i, step.operands[i], at);                       \
        }                                                                               \
    }
#define RUN_STAGE(i) if (STAGE##i != 0) { values = run_stage(i, STAGE##i, values, operand##i); }
#define FOR_STAGES(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)

// The program on the four results from `at` along axis 0 when `quad`, or else on the one result in each of `values`.
// `at` lies inside dst.
vec4 run_program(vec4 values, ivec4 at, bool quad) {
    FOR_STAGES(LOAD_OPERAND)
    FOR_STAGES(RUN_STAGE)
    return values;
}

// Each runs the program and stores to dst.
void finish_at(ivec4 at, float value) {
    store_at(DST, at, run_program(vec4(value), at, false).x);
}

void finish4_at(ivec4 at, vec4 values) {
    store4_at(DST, at, run_program(values, at, true));
}

#endif
