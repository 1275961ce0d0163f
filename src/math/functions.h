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
//   v_pow2(n)           2 to a whole power from -126 to 127; 0 for -127, and infinity for 128
//   v_exponent(a)       the whole part of log2(a), for a normal a > 0
// and where it has them:
//   V_FMA_IS_FUSED      with v_bits(a) and v_from_bits(bits)
//   V_NAN_GIVES_SECOND  where v_min and v_max give their second operand if either is NaN
//   V_HAS_SCALE         with v_scale(a, t), which is a * 2^floor(t) for any t, and v_fraction(t), 0 for infinity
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
#ifdef V_NAN_GIVES_SECOND
    return v_max(low, x);
#else
    return v_select(v_less(x, low), low, x);
#endif
}

LT_FUNCTION vf v_at_most(vf x, vf high) {
#ifdef V_NAN_GIVES_SECOND
    return v_min(high, x);
#else
    return v_select(v_less(high, x), high, x);
#endif
}

// Infinity for NaN.
LT_FUNCTION vf v_nan_first(vf x) {
#ifdef V_NAN_GIVES_SECOND
    return v_min(x, v_set(LT_INFINITY));
#else
    return v_select(v_equal(x, x), x, v_set(LT_INFINITY));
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
#define LT_SPLIT_EXPONENT_FINELY(x, n, r) \
    vf n = v_round((x)*1.44269504f);      \
    LT_EXACT vf r = v_fma(n, v_set(-1.42860677e-6f), v_fma(n, v_set(-0.693145752f), x))

// The same for exp(sign * x), which is `power` * exp(sign * r). The sign is 1 or -1, and costs nothing.
#ifdef V_FMA_IS_FUSED
// Adding 2^23 rounds to a whole number in the low bits. A float is within 2e-9 of log(2), so r is off by 2e-9 * n.
#define LT_SPLIT_EXPONENT(x, sign, power, r)                                  \
    vf biased = v_fma(x, v_set((sign)*1.44269504f), v_set(0x1p23f + 127.0f)); \
    vf power = v_from_bits(v_bits(biased) << 23);                             \
    vf r = v_fma(biased - (0x1p23f + 127.0f), v_set((sign) * -0.693147181f), x)
#else
#define LT_SPLIT_EXPONENT(x, sign, power, r) \
    LT_SPLIT_EXPONENT_FINELY(x, n, r);       \
    vf power = v_pow2(n * (sign))
#endif

// exp(sign * r), by a minimax fit with a relative error of 9e-8.
LT_FUNCTION vf v_exp_near(vf r, float sign) {
    vf fit = v_fma(r, v_set(sign * 0.00829025917f), v_set(0.041898232f));
    fit = v_fma(r, fit, v_set(sign * 0.166676387f));
    fit = v_fma(r, fit, v_set(0.499991477f));
    fit = v_fma(r, fit, v_set(sign * 0.999999702f));
    return v_fma(r, fit, v_set(1.0f));
}

// 2^f for f from 0 to 1, as accurately.
LT_FUNCTION vf v_exp2_near(vf f) {
    vf fit = v_fma(f, v_set(0.00186713052f), v_set(0.00901702885f));
    fit = v_fma(f, fit, v_set(0.0557999127f));
    fit = v_fma(f, fit, v_set(0.240164444f));
    fit = v_fma(f, fit, v_set(0.693151295f));
    return v_fma(f, fit, v_set(1.0f));
}

// exp(r) - 1, by a minimax fit with a relative error of 1e-8.
LT_FUNCTION vf v_expm1_near(vf r) {
    vf fit = v_fma(r, v_set(0.00138825248f), v_set(0.00836651865f));
    fit = v_fma(r, fit, v_set(0.0416672006f));
    fit = v_fma(r, fit, v_set(0.166665435f));
    fit = v_fma(r, fit, v_set(0.49999997f));
    return v_fma(r * r, fit, r);
}

LT_FUNCTION vf v_exp(vf x) {
    x = v_clamp(x, -104.0f, 89.0f);
    LT_SPLIT_EXPONENT_FINELY(x, n, r);
#ifdef V_HAS_SCALE
    return v_scale(v_exp_near(r, 1.0f), n);
#else
    // In halves, to reach infinity and the subnormals.
    vf half_n = v_floor(n * 0.5f);
    LT_EXACT vf result = v_exp_near(r, 1.0f) * v_pow2(half_n) * v_pow2(n - half_n);
    return result;
#endif
}

// 2^t, which may be 0 where it is subnormal. The cheapest, for an exponent that is rounded anyway.
LT_FUNCTION vf v_exp2(vf t) {
#ifdef V_HAS_SCALE
    return v_scale(v_exp2_near(v_fraction(t)), t);
#else
    t = v_clamp(t, -127.0f, 128.0f);
    return v_exp2_near(v_difference(t, v_floor(t))) * v_pow2(v_floor(t));
#endif
}

// exp(x) for x <= 0, and 0 from about where that is subnormal: cheaper, and subnormals would slow later arithmetic.
LT_FUNCTION vf v_decay(vf x) {
    x = v_at_least(x, v_set(-88.0f));
    LT_SPLIT_EXPONENT(x, 1.0f, power, r);
    return v_exp_near(r, 1.0f) * power;
}

// exp(x) - 1 for x <= 0.
LT_FUNCTION vf v_decay_m1(vf x) {
    x = v_at_least(x, v_set(-20.0f));
    LT_SPLIT_EXPONENT(x, 1.0f, power, r);
    return v_fma(v_expm1_near(r), power, v_difference(power, v_set(1.0f)));
}

// Halved on its way, as 2^n may overflow where the result does not.
LT_FUNCTION vf v_expm1(vf x) {
    x = v_clamp(x, -20.0f, 89.0f);
    LT_SPLIT_EXPONENT_FINELY(x, n, r);
    LT_EXACT vf whole = v_pow2(n - 1.0f) - 0.5f;
    LT_EXACT vf result = v_fma(v_expm1_near(r), v_pow2(n - 1.0f), whole) * 2.0f;
    return result;
}

// offset + log((1 + s) / (1 - s)) for |s| <= 1/3, by a minimax fit with a relative error of 5e-9.
LT_FUNCTION vf v_add_log_ratio(vf offset, vf s) {
    vf square = s * s;
    vf fit = v_fma(square, v_set(0.28024444f), v_set(0.279991448f));
    fit = v_fma(square, fit, v_set(0.400216997f));
    fit = v_fma(square, fit, v_set(0.666664124f));
    return v_fma(s, v_fma(square, fit, v_set(2.0f)), offset);
}

// log(x * 2^shift) for x from 1e-30 to 1e30.
LT_FUNCTION vf v_log_shifted(vf x, vf shift) {
    vf n = v_exponent(x * 1.41421356f);
    vf nearest = v_pow2(n);
    return v_add_log_ratio((n + shift) * 0.693147181f, v_difference(x, nearest) / (x + nearest));
}

LT_FUNCTION vf v_log(vf x) {
    if (!v_any(v_less(x, v_set(1e-30f))) && !v_any(v_less(v_set(1e30f), x))) {
        return v_log_shifted(x, v_set(-0.0f));
    }
    vf shift = v_select(v_less(v_set(1e30f), x), v_set(64.0f), v_set(0.0f));
    shift = v_select(v_less(x, v_set(1e-30f)), v_set(-64.0f), shift);
    vf result = v_log_shifted(x * v_pow2(-shift), shift);
    result = v_select(v_less(x, v_set(LT_INFINITY)), result, x);
    result = v_select(v_equal(x, v_set(0.0f)), v_set(-LT_INFINITY), result);
    return v_select(v_less(x, v_set(0.0f)), v_set(LT_NAN), result);
}

// (exp(2x) - 1) / (exp(2x) + 1), where exp(r) = (c + r) / (c - r) shares the division. c is r * coth(r / 2).
LT_FUNCTION vf v_tanh(vf x) {
    vf twice = v_at_most(v_abs(x + x), v_set(20.0f));
    LT_SPLIT_EXPONENT(twice, 1.0f, power, r);
    vf square = r * r;
    vf c = v_fma(square, v_fma(square, v_set(-0.00276675401f), v_set(0.166666254f)), v_set(2.0f));
    return v_signed_like(v_fma(v_difference(power, v_set(1.0f)), c + r, r + r) / v_fma(power, c + r, c - r), x);
}

// 1 + exp(-x), the reciprocal of the sigmoid. It is infinite where that would be subnormal.
LT_FUNCTION vf v_sigmoid_divisor(vf x) {
    x = v_clamp(x, -89.0f, 20.0f);
    LT_SPLIT_EXPONENT(x, -1.0f, power, r);
    return v_fma(v_exp_near(r, -1.0f), power, v_set(1.0f));
}

LT_FUNCTION vf v_sigmoid(vf x) {
    return 1.0f / v_sigmoid_divisor(x);
}

// The slope of the sigmoid, without the cancellation of s * (1 - s).
LT_FUNCTION vf v_sigmoid_slope(vf x) {
    vf e = v_decay(-v_abs(x));
    return e / ((e + 1.0f) * (e + 1.0f));
}

// The standard normal distribution function. The ratio is a minimax fit to its tail over exp(-x^2 / 2).
LT_FUNCTION vf v_normal_cdf(vf x) {
    vf a = v_at_most(v_abs(x), v_set(15.0f));
    vf above =
        v_fma(a, v_fma(a, v_fma(a, v_set(0.398825437f), v_set(2.9752171f)), v_set(9.36070633f)), v_set(13.5935793f));
    vf below =
        v_fma(a, v_fma(a, v_fma(a, a + 7.44785833f, v_set(24.6032505f)), v_set(40.4135399f)), v_set(27.1871586f));
    vf tail = v_exp2(a * a * -0.72134752f) * (above / below);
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
