// The elementwise formulas: one text for C and GLSL. functions.h says what the including file defines.
//
// Every formula is lt_<name>(x, y, p, q): two arguments and two constants, of which it uses what it needs. NaN in x
// gives NaN. A formula lt_<name>_back is the gradient x times the slope of lt_<name> at y.
#ifndef LT_FORMULAS_H
#define LT_FORMULAS_H

#include "math/functions.h"

#define LT_FORMULA(name) \
    LT_FUNCTION vf name(LT_MAYBE_UNUSED vf x, LT_MAYBE_UNUSED vf y, LT_MAYBE_UNUSED vf p, LT_MAYBE_UNUSED vf q)

#include "math/activations.h"

LT_FORMULA(lt_add) {
    return x + y;
}

LT_FORMULA(lt_sub) {
    return x - y;
}

LT_FORMULA(lt_mul) {
    return x * y;
}

LT_FORMULA(lt_div) {
    return x / y;
}

LT_FORMULA(lt_scale) {
    return v_fma(x, p, q);
}

LT_FORMULA(lt_fill) {
    return p;
}

LT_FORMULA(lt_neg) {
    return -x;
}

LT_FORMULA(lt_abs) {
    return v_abs(x);
}

LT_FORMULA(lt_sgn) {
    return v_select(v_less(v_set(0.0f), v_abs(x)), v_signed_like(v_set(1.0f), x), v_abs(x));
}

LT_FORMULA(lt_abs_back) {
    return x * lt_sgn(y, y, p, q);
}

LT_FORMULA(lt_heaviside) {
    return v_at_least(lt_sgn(x, y, p, q), v_set(0.0f));
}

LT_FORMULA(lt_floor) {
    return v_floor(x);
}

LT_FORMULA(lt_ceil) {
    return -v_floor(-x);
}

LT_FORMULA(lt_trunc) {
    return v_signed_like(v_floor(v_abs(x)), x);
}

// Ties go away from zero.
LT_FORMULA(lt_round) {
    vf whole = v_floor(v_abs(x));
    return v_signed_like(v_select(v_less(v_abs(x) - whole, v_set(0.5f)), whole, whole + 1.0f), x);
}

LT_FORMULA(lt_clamp_between) {
    return v_at_most(v_at_least(x, p), q);
}

// The bounds themselves let the gradient through.
LT_FORMULA(lt_clamp_back) {
    return v_select(v_less(y, p), v_set(0.0f), v_select(v_less(q, y), v_set(0.0f), x));
}

LT_FORMULA(lt_sqr) {
    return x * x;
}

LT_FORMULA(lt_sqr_back) {
    return x * (y + y);
}

LT_FORMULA(lt_sqrt) {
    return v_sqrt(x);
}

// y is the result.
LT_FORMULA(lt_sqrt_back) {
    return x / (y + y);
}

LT_FORMULA(lt_exp) {
    return v_exp(x);
}

LT_FORMULA(lt_expm1) {
    return v_expm1(x);
}

LT_FORMULA(lt_expm1_back) {
    return x * v_exp(y);
}

LT_FORMULA(lt_log) {
    return v_log(x);
}

LT_FORMULA(lt_sin) {
    return v_sin(x);
}

LT_FORMULA(lt_sin_back) {
    return x * v_cos(y);
}

LT_FORMULA(lt_cos) {
    return v_cos(x);
}

LT_FORMULA(lt_cos_back) {
    return -x * v_sin(y);
}

#endif
