#version 460
// An UPDATE step, four weights to an invocation.
#include "program.glsl"

#include "math/optimizers.h"

vec4 hyperparameter(int index) {
    return vec4(Floats(step.src[0].data).at[index]);
}

void main() {
    ivec4 at = ivec4(4 * GLOBAL_ID, 0, 0, 0);
    if (at.x >= step.dst.ne.x) {
        return;
    }
    bool is_adamw = SRC2_TYPE != TYPE_ABSENT;
    vec4 direction = load4_at(SRC(1), at);
    if (is_adamw) {
        vec4 mean = lt_moving_average(load4_at(SRC(2), at), direction, hyperparameter(LT_ADAMW_BETA1));
        vec4 square = lt_moving_average(load4_at(SRC(3), at), direction * direction, hyperparameter(LT_ADAMW_BETA2));
        store4_at(SRC(2), at, mean);
        store4_at(SRC(3), at, square);
        direction = lt_adam_direction(mean * hyperparameter(LT_ADAMW_GAIN1), square * hyperparameter(LT_ADAMW_GAIN2),
                                      hyperparameter(LT_ADAMW_EPS));
    }
    vec4 decay = hyperparameter(is_adamw ? LT_ADAMW_DECAY : LT_SGD_DECAY);
    store4_at(DST, at, lt_descend(load4_at(DST, at), direction, hyperparameter(LT_RATE), decay));
}
