#version 460
// A POOL step. An invocation takes a few windows in a line, and loads the taps that they share once.
#include "pooling.glsl"

layout(constant_id = 6) const int WINDOWS = 1;
// Then neighbouring invocations follow the channels, and their windows lie side by side, to fill sectors of dst.
// Otherwise they follow x, and their windows lie one below the other.
layout(constant_id = 7) const bool CHANNELS_LAST = false;

float pooled(ivec4 at) {
    ivec2 tap;
    if (POOLING == POOL_MAX) {
        return maximum(step.src[0], at, tap);
    }
    float sum = 0;
    for (int v = 0; v < SIZE.y; v++) {
        float row_sum = 0; // which the windows below share
        for (int u = 0; u < SIZE.x; u++) {
            row_sum += load_tap(step.src[0], at, ivec2(u, v), 0, tap);
        }
        sum += row_sum;
    }
    return sum / divisor(at.xy, step.src[0].ne.xy);
}

void main() {
    ivec4 next = ivec4(CHANNELS_LAST ? 1 : 0, CHANNELS_LAST ? 0 : 1, 0, 0), span = 1 + next * (WINDOWS - 1);
    ivec4 ne = step.dst.ne, at = global_position();
    at = (CHANNELS_LAST ? at.yzxw : at) * span;
    if (at.w >= ne.w) {
        return;
    }
    float results[WINDOWS + 3];
    [[unroll]] for (int i = 0; i < WINDOWS; i++) {
        results[i] = pooled(at + i * next);
    }
    [[unroll]] for (int i = 0; i < WINDOWS; i++) {
        if (CHANNELS_LAST && WINDOWS % 4 == 0) {
            if (i % 4 == 0) {
                store4_at(DST, at + i * next, vec4(results[i], results[i + 1], results[i + 2], results[i + 3]));
            }
        } else if (all(lessThan((at + i * next).xy, ne.xy))) {
            store_at(DST, at + i * next, results[i]);
        }
    }
}
