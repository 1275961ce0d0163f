// Reading an operand of a product, given as src[0], before it is packed.
#ifndef OPERAND_GLSL
#define OPERAND_GLSL

#include "quant.glsl"
#include "step.glsl"

// Four neighbours along axis 0 from a multiple of 4, and 0 past the row's end. Every packed value is read here.
// `within` says that none is past it.
vec4 operand_quad(ivec4 at, bool within) {
    int length = step.src[0].ne.x;
    if (layout_of(SRC0_TYPE).bytes > 0) {
        if (!within && at.x >= length) {
            return vec4(0);
        }
        uint64_t row = address_of(step.src[0], ivec4(0, at.yzw));
        return quant_quad(SRC0_TYPE, quant_group(SRC0_TYPE, row, at.x), at.x);
    }
    if (WHOLE_QUADS) {
        return within || at.x < length ? load_quad(SRC0_TYPE, address_of(step.src[0], at)) : vec4(0);
    }
    vec4 values;
    [[unroll]] for (int i = 0; i < 4; i++) {
        values[i] = within || at.x + i < length ? load_at(SRC(0), at + ivec4(i, 0, 0, 0)) : 0.0;
    }
    return values;
}

#endif
