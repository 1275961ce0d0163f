#version 460
// A RESAMPLE step, a result to an invocation.
#include "step.glsl"

layout(constant_id = 1) const int AXIS = 0;

void main() {
    ivec4 at = global_position(step.dst.ne);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    uint64_t taps = address_of(step.src[1], ivec4(0, at[AXIS], 0, 0));
    ivec4 from = at;
    from[AXIS] = Ints(taps).at[0];
    float sum = 0;
    for (int tap = 1; tap < step.src[1].ne.x; tap++, from[AXIS]++) {
        float weight = Floats(taps).at[tap];
        sum = weight != 0 ? fma(weight, load_at(SRC(0), from), sum) : sum;
    }
    store_at(DST, at, sum);
}
