// The optimizers' updates: one text for C and GLSL. functions.h says what the including file defines.
#ifndef LT_OPTIMIZERS_H
#define LT_OPTIMIZERS_H

#include "math/functions.h"
#include "math/hyperparameters.h"

// A moment that decays into the subnormals becomes 0, as arithmetic on those is many times slower on some CPUs.
LT_FUNCTION vf lt_moving_average(vf average, vf value, vf beta) {
    vf next = v_fma(average, beta, value * (1.0f - beta));
    return v_select(v_less(v_abs(next), v_set(1e-36f)), v_set(0.0f), next);
}

// The moments are corrected for their bias already.
LT_FUNCTION vf lt_adam_direction(vf first, vf second, vf eps) {
    return first / (v_sqrt(second) + eps);
}

LT_FUNCTION vf lt_descend(vf weight, vf direction, vf rate, vf decay) {
    return weight - rate * v_fma(decay, weight, direction);
}

#endif
