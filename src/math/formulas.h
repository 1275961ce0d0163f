// The elementwise formulas: one text for C, on vectors of any width, and for GLSL.
//
// The file that includes this one defines:
//   vf                  the type of a value, with + - * / among values and with float constants
//   LT_FUNCTION         what precedes a function
//   v_set(c)            a float constant as a value
//   v_fma(a, b, c)      a * b + c, fused where the hardware can
//   v_less(a, b)        a condition, false for NaN; v_equal(a, b) alike
//   v_select(c, a, b)   a where the condition holds, else b
//   v_abs(a), v_sqrt(a), v_floor(a), v_round(a)   the last to nearest, ties to even
//   v_pow2(n)           2 to a whole power from -126 to 127
//   v_exponent(a), v_mantissa(a)                  e and m in [1, 2) with a = m * 2^e, for a normal a > 0
//
// Every formula is lt_<name>(x, y, p, q): two arguments and two constants, of which it uses what it needs. NaN in
// gives NaN out.
#ifndef LT_FORMULAS_H
#define LT_FORMULAS_H

#define LT_FORMULA(name) \
    LT_FUNCTION vf name(LT_MAYBE_UNUSED vf x, LT_MAYBE_UNUSED vf y, LT_MAYBE_UNUSED vf p, LT_MAYBE_UNUSED vf q)

#ifdef GL_core_profile
#define LT_MAYBE_UNUSED
#else
#define LT_MAYBE_UNUSED __attribute__((unused))
#endif

// Unlike the hardware's maximum and minimum, these keep a NaN in x.
LT_FUNCTION vf v_at_least(vf x, vf low) {
    return v_select(v_less(x, low), low, x);
}

LT_FUNCTION vf v_at_most(vf x, vf high) {
    return v_select(v_less(high, x), high, x);
}

// Within 2 units in the last place. The power of two is applied in halves, to reach infinity and the subnormals.
LT_FUNCTION vf v_exp(vf x) {
    x = v_at_most(v_at_least(x, v_set(-104.0f)), v_set(89.0f));
    vf n = v_round(x * 1.44269504f);
    vf r = v_fma(n, v_set(-1.42860677e-6f), v_fma(n, v_set(-0.693145752f), x));
    vf series = v_fma(r, v_set(1.0f / 5040.0f), v_set(1.0f / 720.0f));
    series = v_fma(r, series, v_set(1.0f / 120.0f));
    series = v_fma(r, series, v_set(1.0f / 24.0f));
    series = v_fma(r, series, v_set(1.0f / 6.0f));
    series = v_fma(r, series, v_set(0.5f));
    series = v_fma(r, series, v_set(1.0f));
    series = v_fma(r, series, v_set(1.0f));
    vf half_n = v_floor(n * 0.5f);
    return series * v_pow2(half_n) * v_pow2(n - half_n);
}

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

LT_FORMULA(lt_relu) {
    return v_at_least(x, v_set(0.0f));
}

LT_FORMULA(lt_exp) {
    return v_exp(x);
}

LT_FORMULA(lt_sigmoid) {
    return 1.0f / (1.0f + v_exp(-x));
}

#endif
