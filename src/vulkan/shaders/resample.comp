#version 460
// A RESAMPLE step, four neighbouring results to an invocation.
#include "step.glsl"

layout(constant_id = 1) const int AXIS = 0;
layout(constant_id = 2) const int FEW_TAPS = 0; // or 0 for many

#define TAPS (FEW_TAPS > 0 ? FEW_TAPS : step.src[1].ne.x - 1)

// Along axis 0 that is one result, and along any other all four.
vec4 weighted_sum(ivec4 at) {
    uint64_t taps = address_of(step.src[1], ivec4(0, at[AXIS], 0, 0));
    at[AXIS] = Ints(taps).at[0];
    vec4 sum = vec4(0);
    for (int tap = 1; tap <= TAPS; tap++, at[AXIS]++) {
        float weight = Floats(taps).at[tap];
        vec4 values = AXIS == 0 ? vec4(load_at(SRC(0), at)) : load4_at(SRC(0), at);
        sum = mix(sum, fma(vec4(weight), values, sum), bvec4(weight != 0));
    }
    return sum;
}

void main() {
    ivec4 at = global_position() * ivec4(4, 1, 1, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    vec4 sums;
    if (AXIS == 0) {
        [[unroll]] for (int i = 0; i < 4; i++) {
            sums[i] = weighted_sum(ivec4(min(at.x + i, step.dst.ne.x - 1), at.yzw)).x;
        }
    } else {
        sums = weighted_sum(at);
    }
    store4_at(DST, at, sums);
}
