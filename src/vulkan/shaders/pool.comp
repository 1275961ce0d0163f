#version 460
// A POOL step, a window to an invocation.
#include "pooling.glsl"

void main() {
    ivec4 at = global_position(step.dst.ne);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    ivec2 tap;
    if (POOLING == POOL_MAX) {
        store_at(DST, at, maximum(step.src[0], at, tap));
        return;
    }
    float sum = 0;
    FOR_TAPS sum += find_tap(at.xy, ivec2(u, v), step.src[0].ne.xy, tap) ? load_at(SRC(0), ivec4(tap, at.zw)) : 0;
    store_at(DST, at, sum / divisor(at.xy, step.src[0].ne.xy));
}
