#version 460
// A GATHER step, four elements to an invocation.
#include "step.glsl"

void main() {
    ivec4 at = global_position();
    if (at.w >= step.dst.ne.w) {
        return;
    }
    at.x *= 4;
    ivec4 from = ivec4(at.x, Ints(address_of(step.src[1], ivec4(0, at.yzw))).at[0], at.zw);
    bool exists = from.y >= 0 && from.y < step.src[0].ne.y;
    if (DST_TYPE != TYPE_I32) {
        store4_at(DST, at, exists ? load4_at(SRC(0), from) : vec4(NOT_A_NUMBER));
        return;
    }
    for (ivec4 i = ivec4(0); i.x < min(4, step.dst.ne.x - at.x); i.x++) {
        Words(address_of(step.dst, at + i)).at[0] =
            exists ? Words(address_of(step.src[0], from + i)).at[0] : floatBitsToUint(NOT_A_NUMBER);
    }
}
