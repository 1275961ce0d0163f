#version 460
// An IM2COL step. An invocation takes four elements a workgroup apart.
#include "common.glsl"
#include "grid.glsl"

#define OWN_PARAMS Grid elements, taps;
#include "step.glsl"

float element(ivec4 at) {
    ivec4 tap = grid_position(at.x, step.taps, 3);
    ivec2 pixel = at.yz * step.stride + tap.xy * step.dilation - step.pad;
    bool inside = all(lessThan(uvec2(pixel), uvec2(step.src[0].ne.xy)));
    return inside ? load_at(SRC(0), ivec4(pixel, tap.z, at.w)) : 0.0;
}

void main() {
    ivec4 places[4];
    vec4 values;
    [[unroll]] for (int i = 0; i < 4; i++) {
        uint index = (4 * GROUP_ID.x + i) * GROUP_SIZE + LOCAL_ID;
        places[i] = grid_position(min(index, step.elements.count - 1), step.elements, 4);
        values[i] = element(places[i]);
    }
    [[unroll]] for (int i = 0; i < 4; i++) {
        if ((4 * GROUP_ID.x + i) * GROUP_SIZE + LOCAL_ID < step.elements.count) {
            store_at(DST, places[i], values[i]);
        }
    }
}
