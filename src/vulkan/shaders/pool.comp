#version 460
// A POOL step. An invocation takes a few windows, one below the other, and loads the taps that they share once.
#include "common.glsl"
#include "grid.glsl"

#define OWN_PARAMS Grid grid;
#include "pooling.glsl"

layout(constant_id = 6) const int WINDOWS = 1;

float pooled(ivec4 at) {
    ivec2 tap;
    if (POOLING == POOL_MAX) {
        return maximum(step.src[0], at, tap);
    }
    float sum = 0;
    FOR_TAPS sum += load_tap(step.src[0], at, ivec2(u, v), 0, tap);
    return sum / divisor(at.xy, step.src[0].ne.xy);
}

void main() {
    ivec4 ne = step.dst.ne;
    ivec4 at = WIDE ? global_position(ivec4(ne.x, (ne.y + WINDOWS - 1) / WINDOWS, ne.zw))
                    : grid_position(GLOBAL_ID, step.grid, 4);
    if (at.w >= ne.w) {
        return;
    }
    at.y *= WINDOWS;
    float results[WINDOWS];
    [[unroll]] for (int i = 0; i < WINDOWS; i++) {
        results[i] = pooled(at + ivec4(0, i, 0, 0));
    }
    [[unroll]] for (int i = 0; i < WINDOWS; i++) {
        if (at.y + i < ne.y) {
            store_at(DST, at + ivec4(0, i, 0, 0), results[i]);
        }
    }
}
