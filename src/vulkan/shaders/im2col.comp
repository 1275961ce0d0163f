#version 460
// An IM2COL step. An invocation takes one tap of a few neighbouring windows.
#define OWN_PARAMS Grid taps;
#include "step.glsl"

layout(constant_id = 1) const int WINDOWS = 1;

void main() {
    if (GLOBAL_ID >= step.grid.count) {
        return;
    }
    ivec4 at = grid_position(GLOBAL_ID, step.grid, 4) * ivec4(1, WINDOWS, 1, 1);
    ivec4 tap = grid_position(at.x, step.taps, 3);
    ivec2 first = at.yz * step.stride + tap.xy * step.dilation - step.pad;
    float values[WINDOWS];
    [[unroll]] for (int i = 0; i < WINDOWS; i++) {
        ivec2 pixel = first + ivec2(i * step.stride.x, 0);
        bool inside = all(lessThan(uvec2(pixel), uvec2(step.src[0].ne.xy)));
        values[i] = inside ? load_at(SRC(0), ivec4(pixel, tap.z, at.w)) : 0.0;
    }
    [[unroll]] for (int i = 0; i < WINDOWS; i++) {
        if (at.y + i < step.dst.ne.y) {
            store_at(DST, at + ivec4(0, i, 0, 0), values[i]);
        }
    }
}
