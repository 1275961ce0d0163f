#version 460
// A DECODE step, eight elements to an invocation.
#include "quant.glsl"
#include "step.glsl"

void main() {
    ivec4 at = global_position() * ivec4(8, 1, 1, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    int index = SRC1_TYPE == TYPE_ABSENT ? at.y : Ints(address_of(step.src[1], ivec4(0, at.yzw))).at[0];
    bool exists = uint(index) < uint(step.src[0].ne.y);
    QuantGroup group = quant_group(SRC0_TYPE, address_of(step.src[0], ivec4(0, exists ? index : 0, at.zw)), at.x);
    [[unroll]] for (int k = 0; k < 8; k += 4) {
        store4_at(DST, at + ivec4(k, 0, 0, 0), exists ? quant_quad(SRC0_TYPE, group, at.x + k) : vec4(NOT_A_NUMBER));
    }
}
