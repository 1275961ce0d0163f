#version 460
// A MAP step. Each invocation takes four neighbours along axis 0.
#include "program.glsl"

// When the source runs along another axis than dst, 32 invocations take 16 elements of axis 0 by 8 of that axis, so
// that both sides move whole memory sectors.
layout(constant_id = 1) const int CROSS_AXIS = 0;
// Copies the elements' bits. Their type is then I8, I16 or I32.
layout(constant_id = 2) const bool RAW = false;

ivec4 position() {
    ivec4 ne = step.dst.ne;
    if (CROSS_AXIS == 0) {
        return global_position(ivec4((ne.x + 3) / 4, ne.yzw)) * ivec4(4, 1, 1, 1);
    }
    ne[CROSS_AXIS] = (ne[CROSS_AXIS] + 7) / 8;
    ivec4 at = global_position(ivec4((ne.x + 15) / 16 * 32, ne.yzw));
    at[CROSS_AXIS] = at[CROSS_AXIS] * 8 + (at.x >> 2 & 7);
    at.x = (at.x >> 5) * 16 + (at.x & 3) * 4;
    return at;
}

void copy_bits(ivec4 at) {
    uint64_t to = address_of(step.dst, at), from = address_of(step.src[0], at);
    if (DST_TYPE == TYPE_I32 && (step.dst.has_quads & step.src[0].has_quads) != 0 && at.x + 4 <= step.dst.ne.x) {
        Words4(to).at[0] = Words4(from).at[0];
        return;
    }
    uvec4 bits;
    [[unroll]] for (int i = 0; i < 4; i++) {
        uint64_t address = from + uint64_t(min(i, step.dst.ne.x - 1 - at.x) * step.src[0].nb.x);
        bits[i] = DST_TYPE == TYPE_I32   ? Words(address).at[0]
                  : DST_TYPE == TYPE_I16 ? uint(Shorts(address).at[0])
                                         : uint(Bytes(address).at[0]);
    }
    if (DST_TYPE == TYPE_I32 && step.dst.has_quads != 0 && at.x + 4 <= step.dst.ne.x) {
        Words4(to).at[0] = bits;
        return;
    }
    [[unroll]] for (int i = 0; i < 4; i++, to += uint64_t(step.dst.nb.x)) {
        if (at.x + i < step.dst.ne.x) {
            if (DST_TYPE == TYPE_I32) {
                Words(to).at[0] = bits[i];
            } else if (DST_TYPE == TYPE_I16) {
                Shorts(to).at[0] = uint16_t(bits[i]);
            } else {
                Bytes(to).at[0] = uint8_t(bits[i]);
            }
        }
    }
}

void main() {
    ivec4 at = position();
    if (any(greaterThanEqual(at, step.dst.ne))) {
        return;
    }
    if (RAW) {
        copy_bits(at);
    } else {
        finish4_at(at, SRC0_TYPE == TYPE_ABSENT ? vec4(0) : load4_at(SRC(0), at));
    }
}
