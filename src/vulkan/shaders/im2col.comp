#version 460
// An IM2COL step, an element to an invocation.
#include "step.glsl"

void main() {
    ivec4 at = global_position(step.dst.ne);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    ivec4 tap = unravel(at.x, ivec4(step.size, step.src[0].ne.z, 1));
    ivec2 pixel = at.yz * step.stride + tap.xy * step.dilation - step.pad;
    bool inside = all(lessThan(uvec2(pixel), uvec2(step.src[0].ne.xy)));
    store_at(DST, at, inside ? load_at(SRC(0), ivec4(pixel, tap.z, at.w)) : 0.0);
}
