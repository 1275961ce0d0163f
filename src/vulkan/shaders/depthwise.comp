#version 460
// A DEPTHWISE step. Neighbouring invocations follow the channels when those are contiguous.
#include "program.glsl"

layout(constant_id = 1) const bool CHANNELS_LAST = false;
layout(constant_id = 2) const int FILTER_WIDTH = 1;
layout(constant_id = 3) const int FILTER_HEIGHT = 1;
// An invocation takes this many results along x: 1, or 4 that share their pixels, without dilation along x.
layout(constant_id = 4) const int RUN = 1;
layout(constant_id = 5) const int STRIDE = 1; // along x, for a run of 4

const int REACH = 3 * STRIDE + FILTER_WIDTH;

float pixel_at(ivec4 at) {
    return all(lessThan(uvec2(at.xy), uvec2(step.src[1].ne.xy))) ? load_at(SRC(1), at) : 0;
}

vec4 add_row(vec4 sums, ivec4 corner, int v) {
    float pixels[REACH];
    [[unroll]] for (int i = 0; i < REACH; i++) {
        pixels[i] = pixel_at(corner + ivec4(i, v * step.dilation.y, 0, 0));
    }
    [[unroll]] for (int u = 0; u < FILTER_WIDTH; u++) {
        vec4 met = vec4(pixels[u], pixels[u + STRIDE], pixels[u + 2 * STRIDE], pixels[u + 3 * STRIDE]);
        sums = fma(vec4(load_at(SRC(0), ivec4(u, v, 0, corner.z))), met, sums);
    }
    return sums;
}

float add_taps(float sum, ivec4 corner, int v) {
    for (int u = 0; u < FILTER_WIDTH; u++) {
        sum = fma(load_at(SRC(0), ivec4(u, v, 0, corner.z)), pixel_at(corner + ivec4(ivec2(u, v) * step.dilation, 0, 0)), sum);
    }
    return sum;
}

void main() {
    ivec4 runs = ivec4((step.dst.ne.x + RUN - 1) / RUN, step.dst.ne.yzw);
    ivec4 at = (CHANNELS_LAST ? global_position(runs.zxyw).yzxw : global_position(runs)) * ivec4(RUN, 1, 1, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    ivec4 corner = ivec4(at.xy * step.stride - step.pad, at.zw);
    vec4 sums = vec4(0);
    for (int v = 0; v < FILTER_HEIGHT; v++) {
        if (RUN == 4) {
            sums = add_row(sums, corner, v);
        } else {
            sums.x = add_taps(sums.x, corner, v);
        }
    }
    if (RUN == 4) {
        finish4_at(at, sums);
    } else {
        finish_at(at, sums.x);
    }
}
