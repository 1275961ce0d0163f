// The windows of POOL and POOL_BACK steps.
#ifndef POOLING_GLSL
#define POOLING_GLSL

#include "step.glsl"

const uint POOL_MAX = 0, POOL_MEAN = 1;
layout(constant_id = 1) const uint POOLING = POOL_MAX;
// 0 for one that is read from the step.
layout(constant_id = 2) const int SIZE_X = 0;
layout(constant_id = 3) const int SIZE_Y = 0;
layout(constant_id = 4) const int STRIDE_X = 0;
layout(constant_id = 5) const int STRIDE_Y = 0;

#define SIZE ivec2(SIZE_X != 0 ? SIZE_X : step.size.x, SIZE_Y != 0 ? SIZE_Y : step.size.y)
#define STRIDE ivec2(STRIDE_X != 0 ? STRIDE_X : step.stride.x, STRIDE_Y != 0 ? STRIDE_Y : step.stride.y)

// Loops over the offsets (u, v) of a window, row by row.
#define FOR_TAPS for (int v = 0; v < SIZE.y; v++) for (int u = 0; u < SIZE.x; u++)

// A tap in the padding loads the nearest element all the same, so that no load waits for a branch.
float load_tap(View plane, ivec4 window, ivec2 offset, float padding, out ivec2 tap) {
    tap = window.xy * STRIDE - step.pad + offset;
    ivec2 nearest = clamp(tap, ivec2(0), plane.ne.xy - 1);
    float value = load_at(TYPE_F32, plane, ivec4(nearest, window.zw));
    return nearest == tap ? value : padding;
}

float divisor(ivec2 window, ivec2 extent) {
    ivec2 corner = window * STRIDE - step.pad;
    vec2 counted = vec2(POOLING == POOL_MEAN ? SIZE : max(min(corner + SIZE, extent) - max(corner, 0), 1));
    return counted.x * counted.y;
}

// The maximum of a window, or NaN if it has one, and the first place that has it.
float maximum(View plane, ivec4 window, out ivec2 place) {
    float most = -INFINITY;
    place = max(window.xy * STRIDE - step.pad, 0);
    FOR_TAPS {
        ivec2 tap;
        float value = load_tap(plane, window, ivec2(u, v), -INFINITY, tap);
        bool wins = value > most || isnan(value);
        most = wins ? value : most;
        place = wins ? tap : place;
    }
    return most;
}

#endif
