#version 460
// The largest finite magnitude in each item (axis 3) of src[0], as the bits of a float. A run with CLEAR, on
// ints[0] items, comes first.
#define OWN_PARAMS uint64_t peaks; uint quads_per_group;
#include "group.glsl"
#include "operand.glsl"

layout(constant_id = 1) const bool CLEAR = false;
layout(constant_id = 2) const bool QUADS = false;

void main() {
    ivec4 ne = step.src[0].ne;
    if (CLEAR) {
        if (GLOBAL_ID < step.ints[0]) {
            Words(step.peaks).at[GLOBAL_ID] = 0;
        }
        return;
    }
    ne.x = (ne.x + 3) / 4;
    uint first = GROUP_ID.x * step.quads_per_group;
    uint last = min(first + step.quads_per_group, uint(ne.x * ne.y * ne.z)) - 1;
    float peak = 0;
    for (uint index = first + LOCAL_ID; index <= last; index += 4 * GROUP_SIZE) {
        vec4 quads[4];
        [[unroll]] for (uint i = 0; i < 4; i++) {
            uint quad = min(index + i * GROUP_SIZE, last);
            ivec3 at = ne.y == 1 ? ivec3(quad, 0, 0) : unravel(quad, ne).xyz;
            quads[i] = operand_quad(ivec4(at.x * 4, at.yz, GROUP_ID.y), QUADS);
        }
        [[unroll]] for (uint i = 0; i < 4; i++) {
            peak = max(peak, finite_peak(quads[i]));
        }
    }
    peak = group_max(peak);
    if (LOCAL_ID == 0) {
        atomicMax(Words(step.peaks).at[GROUP_ID.y], floatBitsToUint(peak));
    }
}
