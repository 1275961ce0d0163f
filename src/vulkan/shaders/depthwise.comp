#version 460
// A DEPTHWISE step, a result to an invocation. Neighbouring invocations follow the channels when those are contiguous.
#include "program.glsl"

layout(constant_id = 1) const bool CHANNELS_LAST = false;
layout(constant_id = 2) const int FILTER_WIDTH = 1;
layout(constant_id = 3) const int FILTER_HEIGHT = 1;

void main() {
    ivec4 at = CHANNELS_LAST ? global_position(step.dst.ne.zxyw).yzxw : global_position(step.dst.ne);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    float sum = 0;
    for (int v = 0; v < FILTER_HEIGHT; v++) {
        for (int u = 0; u < FILTER_WIDTH; u++) {
            ivec2 pixel = at.xy * step.stride + ivec2(u, v) * step.dilation - step.pad;
            bool inside = all(lessThan(uvec2(pixel), uvec2(step.src[1].ne.xy)));
            sum = fma(load_at(SRC(0), ivec4(u, v, 0, at.z)), inside ? load_at(SRC(1), ivec4(pixel, at.zw)) : 0, sum);
        }
    }
    finish_at(at, sum);
}
