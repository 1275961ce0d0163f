// The formulas of activation functions and their gradients. Include formulas.h.
#ifndef LT_ACTIVATIONS_H
#define LT_ACTIVATIONS_H

LT_FORMULA(lt_relu) {
    return v_at_least(x, v_set(0.0f));
}

// y is the argument or the result.
LT_FORMULA(lt_relu_back) {
    return v_select(v_less(v_set(0.0f), y), x, v_set(0.0f));
}

LT_FORMULA(lt_leaky_relu) {
    return v_select(v_less(v_set(0.0f), x), x, x * p);
}

LT_FORMULA(lt_leaky_relu_back) {
    return v_select(v_less(v_set(0.0f), y), x, x * p);
}

LT_FORMULA(lt_elu) {
    return v_select(v_less(v_set(0.0f), x), x, v_decay_m1(x));
}

LT_FORMULA(lt_elu_back) {
    return x * v_decay(v_at_most(y, v_set(0.0f)));
}

LT_FORMULA(lt_tanh) {
    return v_tanh(x);
}

LT_FORMULA(lt_tanh_back) {
    return x * (4.0f * v_sigmoid_slope(y + y));
}

LT_FORMULA(lt_sigmoid) {
    return v_sigmoid(x);
}

LT_FORMULA(lt_sigmoid_back) {
    return x * v_sigmoid_slope(y);
}

LT_FORMULA(lt_softplus) {
    vf excess = v_decay(-v_abs(x));
    return v_add_log_ratio(v_at_least(x, v_set(0.0f)), excess / (excess + 2.0f));
}

LT_FORMULA(lt_softplus_back) {
    return x * v_sigmoid(y);
}

LT_FORMULA(lt_hardsigmoid) {
    LT_EXACT vf shifted = x + 3.0f;
    return v_clamp(shifted * (1.0f / 6.0f), 0.0f, 1.0f);
}

LT_FORMULA(lt_hardsigmoid_back) {
    return v_select(v_less(v_abs(y), v_set(3.0f)), x * (1.0f / 6.0f), v_set(0.0f));
}

LT_FORMULA(lt_hardswish) {
    return x * lt_hardsigmoid(x, y, p, q);
}

LT_FORMULA(lt_hardswish_back) {
    LT_EXACT vf inside = (y + 1.5f) * (1.0f / 3.0f);
    return x * v_select(v_less(v_abs(y), v_set(3.0f)), inside, lt_hardsigmoid(y, y, p, q));
}

// The slope of a * sigmoid(z), given z and a * dz/da, which is bounded so that infinity never meets a slope of 0.
LT_FUNCTION vf v_gate_slope(vf z, vf stretch) {
    return v_fma(v_clamp(stretch, -1e30f, 1e30f), v_sigmoid_slope(z), v_sigmoid(z));
}

LT_FORMULA(lt_silu) {
    return x / v_sigmoid_divisor(x);
}

LT_FORMULA(lt_silu_back) {
    return x * v_gate_slope(y, y);
}

LT_FORMULA(lt_gelu_quick) {
    return x / (1.0f + v_exp2(x * (1.702f * -1.44269504f)));
}

LT_FORMULA(lt_gelu_quick_back) {
    return x * v_gate_slope(y * 1.702f, y * 1.702f);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
LT_FUNCTION vf v_gelu_gate(vf x, float factor) {
    return x * v_fma(x * x, v_set(factor * 0.0713548163f), v_set(factor * 1.59576912f));
}

LT_FORMULA(lt_gelu) {
    return x / (1.0f + v_exp2(v_gelu_gate(x, -1.44269504f)));
}

LT_FORMULA(lt_gelu_back) {
    return x * v_gate_slope(v_gelu_gate(y, 1.0f), y * v_fma(y * y, v_set(0.214064449f), v_set(1.59576912f)));
}

LT_FORMULA(lt_gelu_erf) {
    return x * v_normal_cdf(x);
}

LT_FORMULA(lt_gelu_erf_back) {
    return x * v_fma(v_clamp(y, -1e30f, 1e30f) * 0.398942280f, v_decay(y * y * -0.5f), v_normal_cdf(y));
}

// Gated units, in one formula so that the value streams in while the gate is worked out.

LT_FORMULA(lt_reglu) {
    return lt_relu(x, y, p, q) * y;
}

LT_FORMULA(lt_swiglu) {
    return lt_silu(x, y, p, q) * y;
}

LT_FORMULA(lt_geglu) {
    return lt_gelu(x, y, p, q) * y;
}

LT_FORMULA(lt_geglu_erf) {
    return lt_gelu_erf(x, y, p, q) * y;
}

LT_FORMULA(lt_geglu_quick) {
    return lt_gelu_quick(x, y, p, q) * y;
}

#endif
