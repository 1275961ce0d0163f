// The elementary functions, accurate to a few units in the last place for every argument: one text for C, on vectors
// of any width, and for GLSL, whose built-in versions are not.
//
// The file that includes this one defines:
//   vf                  the type of a value, with + - * / among values and with float constants
//   LT_FUNCTION         what precedes a function
//   v_set(c)            a float constant as a value
//   v_fma(a, b, c)      a * b + c, fused where the hardware can
//   v_less(a, b)        a condition, false for NaN; v_equal(a, b) alike
//   v_any(c)            whether the condition holds in any lane
//   v_select(c, a, b)   a where the condition holds, else b
//   v_abs(a), v_sqrt(a), v_floor(a), v_round(a)   the last to nearest, ties to even
//   v_pow2(n)           2 to a whole power from -126 to 127, and infinity for 128
//   v_exponent(a), v_mantissa(a)                  e and m in [1, 2) with a = m * 2^e, for a normal a > 0
#ifndef LT_FUNCTIONS_H
#define LT_FUNCTIONS_H

// LT_EXACT marks a variable whose expression a shader compiler must not rearrange.
#ifdef GL_core_profile
#define LT_EXACT precise
#define LT_STRUCT
#define LT_MAYBE_UNUSED
#define LT_INFINITY uintBitsToFloat(0x7f800000u)
#define LT_NAN uintBitsToFloat(0x7fc00000u)
#else
#define LT_EXACT
#define LT_STRUCT struct
#define LT_MAYBE_UNUSED __attribute__((unused))
#define LT_INFINITY __builtin_inff()
#define LT_NAN __builtin_nanf("")
#endif

// These keep a NaN in x. So do x86's maximum and minimum, for their second operand.
LT_FUNCTION vf v_at_least(vf x, vf low) {
#ifdef __AVX2__
    return v_max(low, x);
#else
    return v_select(v_less(x, low), low, x);
#endif
}

LT_FUNCTION vf v_at_most(vf x, vf high) {
#ifdef __AVX2__
    return v_min(high, x);
#else
    return v_select(v_less(high, x), high, x);
#endif
}

// NaN if either is.
LT_FUNCTION vf v_larger(vf a, vf b) {
    return v_select(v_equal(b, b), v_at_least(a, b), b);
}

LT_FUNCTION vf v_clamp(vf x, float low, float high) {
    return v_at_most(v_at_least(x, v_set(low)), v_set(high));
}

// a - b, rounded on its own: never merged with what made a or what uses the result.
LT_FUNCTION vf v_difference(vf a, vf b) {
    LT_EXACT vf difference = a - b;
    return difference;
}

// `value` where x is not negative, else its negation.
LT_FUNCTION vf v_signed_like(vf value, vf x) {
    return v_select(v_less(x, v_set(0.0f)), -value, value);
}

// exp(x) is 2^n * exp(r), where n is whole and |r| <= log(2) / 2.
#define LT_SPLIT_EXPONENT(x, n, r)   \
    vf n = v_round((x)*1.44269504f); \
    LT_EXACT vf r = v_fma(n, v_set(-1.42860677e-6f), v_fma(n, v_set(-0.693145752f), x))

// exp(r), by a minimax fit with a relative error of 9e-8.
LT_FUNCTION vf v_exp_near(vf r) {
    vf fit = v_fma(r, v_set(0.00829025917f), v_set(0.041898232f));
    fit = v_fma(r, fit, v_set(0.166676387f));
    fit = v_fma(r, fit, v_set(0.499991477f));
    fit = v_fma(r, fit, v_set(0.999999702f));
    return v_fma(r, fit, v_set(1.0f));
}

// exp(r) - 1, by its series.
LT_FUNCTION vf v_expm1_near(vf r) {
    vf series = v_fma(r, v_set(1.0f / 5040.0f), v_set(1.0f / 720.0f));
    series = v_fma(r, series, v_set(1.0f / 120.0f));
    series = v_fma(r, series, v_set(1.0f / 24.0f));
    series = v_fma(r, series, v_set(1.0f / 6.0f));
    series = v_fma(r, series, v_set(0.5f));
    return v_fma(r * r, series, r);
}

// The power of two is applied in halves, to reach infinity and the subnormals.
LT_FUNCTION vf v_exp(vf x) {
    x = v_clamp(x, -104.0f, 89.0f);
    LT_SPLIT_EXPONENT(x, n, r);
    vf half_n = v_floor(n * 0.5f);
    LT_EXACT vf result = v_exp_near(r) * v_pow2(half_n) * v_pow2(n - half_n);
    return result;
}

// exp(x) for x <= 0, and 0 where that is subnormal: cheaper, and it feeds no slow subnormals to later arithmetic.
LT_FUNCTION vf v_decay(vf x) {
    LT_SPLIT_EXPONENT(x, n, r);
    return v_select(v_less(x, v_set(-87.0f)), v_set(0.0f), v_exp_near(r) * v_pow2(n));
}

// exp(x) - 1 for x <= 0.
LT_FUNCTION vf v_decay_m1(vf x) {
    x = v_at_least(x, v_set(-20.0f));
    LT_SPLIT_EXPONENT(x, n, r);
    LT_EXACT vf whole = v_pow2(n) - 1.0f;
    return v_fma(v_expm1_near(r), v_pow2(n), whole);
}

// Halved on its way, as 2^n may overflow where the result does not.
LT_FUNCTION vf v_expm1(vf x) {
    x = v_clamp(x, -20.0f, 89.0f);
    LT_SPLIT_EXPONENT(x, n, r);
    LT_EXACT vf whole = v_pow2(n - 1.0f) - 0.5f;
    LT_EXACT vf result = v_fma(v_expm1_near(r), v_pow2(n - 1.0f), whole) * 2.0f;
    return result;
}

// log(1 + u) for u from -0.5 to 1, as twice the inverse hyperbolic tangent of s.
LT_FUNCTION vf v_log1p_near(vf u) {
    vf s = u / (u + 2.0f);
    vf square = s * s;
    vf series = v_fma(square, v_set(2.0f / 13.0f), v_set(2.0f / 11.0f));
    series = v_fma(square, series, v_set(2.0f / 9.0f));
    series = v_fma(square, series, v_set(2.0f / 7.0f));
    series = v_fma(square, series, v_set(2.0f / 5.0f));
    series = v_fma(square, series, v_set(2.0f / 3.0f));
    return s * v_fma(square, series, v_set(2.0f));
}

LT_FUNCTION vf v_log(vf x) {
    vf shift = v_select(v_less(x, v_set(1.17549435e-38f)), v_set(24.0f), v_set(0.0f));
    vf normal = x * v_pow2(shift);
    vf m = v_mantissa(normal);
    vf halved = v_select(v_less(m, v_set(1.41421356f)), v_set(0.0f), v_set(1.0f));
    LT_EXACT vf u = v_fma(m * halved, v_set(-0.5f), m) - 1.0f;
    vf result = v_fma(v_exponent(normal) + halved - shift, v_set(0.693147181f), v_log1p_near(u));
    result = v_select(v_less(x, v_set(LT_INFINITY)), result, x);
    result = v_select(v_equal(x, v_set(0.0f)), v_set(-LT_INFINITY), result);
    return v_select(v_less(x, v_set(0.0f)), v_set(LT_NAN), result);
}

LT_FUNCTION vf v_tanh(vf x) {
    vf e = v_decay_m1(v_abs(x) * -2.0f);
    return v_signed_like(v_abs(e) / (e + 2.0f), x);
}

// 1 + exp(-x), the reciprocal of the sigmoid. It is infinite where that would be subnormal.
LT_FUNCTION vf v_sigmoid_divisor(vf x) {
    x = v_clamp(-x, -20.0f, 89.0f);
    LT_SPLIT_EXPONENT(x, n, r);
    return v_fma(v_exp_near(r), v_pow2(n), v_set(1.0f));
}

LT_FUNCTION vf v_sigmoid(vf x) {
    return 1.0f / v_sigmoid_divisor(x);
}

// The slope of the sigmoid, without the cancellation of s * (1 - s).
LT_FUNCTION vf v_sigmoid_slope(vf x) {
    vf e = v_decay(-v_abs(x));
    return e / ((e + 1.0f) * (e + 1.0f));
}

// The standard normal distribution function. The polynomial is a minimax fit to the tail over its density.
LT_FUNCTION vf v_normal_cdf(vf x) {
    vf t = 1.0f / v_fma(v_abs(x), v_set(0.34375f), v_set(1.0f));
    vf fit = v_fma(t, v_set(0.0442533791f), v_set(-0.192660064f));
    fit = v_fma(t, fit, v_set(0.241050273f));
    fit = v_fma(t, fit, v_set(-0.0130857825f));
    fit = v_fma(t, fit, v_set(0.150359467f));
    fit = v_fma(t, fit, v_set(0.132672071f));
    fit = v_fma(t, fit, v_set(0.137410551f));
    vf tail = v_decay(x * x * -0.5f) * (t * fit);
    return v_select(v_less(x, v_set(0.0f)), tail, 1.0f - tail);
}

// Sine and cosine. No step relies on a fused multiply-add: factors have 12 bits each, so their products are exact.

struct lt_angle {
    vf quarters; // whole quarter turns
    vf rest;     // radians, from -pi/4 to pi/4
};

// The multiple of `unit`, a power of two, that is nearest to x.
LT_FUNCTION vf v_round_to(vf x, float unit) {
    LT_EXACT vf rounded = v_round(x * (1.0f / unit)) * unit;
    return rounded;
}

// Multiplies x by 192 bits of 2 / pi, drops whole turns from each partial product, and sums the rest in three
// fixed-point words.
LT_FUNCTION LT_STRUCT lt_angle v_reduce_far(vf x) {
    const float digits[16] = {2607.0f, 2435.0f, 1764.0f, 3652.0f, 338.0f,  2556.0f, 629.0f,  2001.0f,
                              3923.0f, 1245.0f, 3085.0f, 2914.0f, 2393.0f, 2364.0f, 1081.0f, 65.0f};
    LT_EXACT vf scaled = x * (1.0f / 4096.0f);
    LT_EXACT vf unit = v_pow2(v_exponent(v_at_least(v_abs(scaled), v_set(1.0f))) - 11.0f);
    LT_EXACT vf upper = v_round(scaled * v_pow2(-v_exponent(unit))) * unit;
    LT_EXACT vf lower = scaled - upper;
    LT_EXACT vf high = v_set(0.0f);
    LT_EXACT vf middle = v_set(0.0f);
    LT_EXACT vf low = v_set(0.0f);
    for (int i = 0; i < 32; i++) {
        LT_EXACT vf term = (i % 2 == 0 ? upper : lower) * digits[i / 2];
        term = term - v_round_to(term, 4.0f);
        vf part = v_round_to(term, 1.0f / 131072.0f);
        high = high + part;
        term = term - part;
        part = v_round_to(term, 1.0f / 68719476736.0f);
        middle = middle + part;
        low = low + (term - part);
        if (i % 2 == 1) {
            upper = upper * (1.0f / 4096.0f);
            lower = lower * (1.0f / 4096.0f);
        }
    }
    vf quarters = v_round(high);
    LT_EXACT vf rest = (high - quarters + middle + low) * 1.57079633f;
    LT_STRUCT lt_angle angle = {quarters, rest};
    return angle;
}

// The sine of x plus a whole number of quarter turns.
LT_FUNCTION vf v_sin_shifted(vf x, float shift) {
    vf n = v_round(x * 0.636619772f);
    LT_EXACT vf r = v_fma(n, v_set(4.453584551811218e-06f), v_fma(n, v_set(-1.57080078125f), x));
    r = v_fma(n, v_set(-6.223372171896613e-14f), v_fma(n, v_set(8.706138032721356e-10f), r));
    if (v_any(v_less(v_set(6000.0f), v_abs(x)))) {
        LT_STRUCT lt_angle far = v_reduce_far(x);
        n = v_select(v_less(v_set(6000.0f), v_abs(x)), far.quarters, n);
        r = v_select(v_less(v_set(6000.0f), v_abs(x)), far.rest, r);
    }
    vf square = r * r;
    vf sine = v_fma(square, v_set(1.0f / 362880.0f), v_set(-1.0f / 5040.0f));
    sine = v_fma(square, sine, v_set(1.0f / 120.0f));
    sine = v_fma(square, sine, v_set(-1.0f / 6.0f));
    sine = v_fma(square * r, sine, r);
    vf cosine = v_fma(square, v_set(1.0f / 40320.0f), v_set(-1.0f / 720.0f));
    cosine = v_fma(square, cosine, v_set(1.0f / 24.0f));
    cosine = v_fma(square, cosine, v_set(-0.5f));
    cosine = v_fma(square, cosine, v_set(1.0f));

    vf halves = (n + shift) * 0.5f;
    vf turns = v_floor(halves) * 0.5f;
    vf value = v_select(v_equal(v_floor(halves), halves), sine, cosine);
    return v_select(v_equal(v_floor(turns), turns), value, -value);
}

LT_FUNCTION vf v_sin(vf x) {
    return v_sin_shifted(x, 0.0f);
}

LT_FUNCTION vf v_cos(vf x) {
    return v_sin_shifted(x, 1.0f);
}

#endif
