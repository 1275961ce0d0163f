// Reading an operand of a product, given as src[0], before it is packed.
#ifndef OPERAND_GLSL
#define OPERAND_GLSL

#include "step.glsl"

// Four neighbours along axis 0 from a multiple of 4, and 0 past the row's end. Every packed value is read here.
// `whole` says that the view has quads and no partial one.
vec4 operand_quad(ivec4 at, bool whole) {
    uint64_t address = address_of(step.src[0], at);
    if (whole) {
        return load_quad(SRC0_TYPE, address);
    }
    vec4 values = vec4(0);
    [[unroll]] for (int i = 0; i < 4; i++) {
        if (at.x + i < step.src[0].ne.x) {
            values[i] = load(SRC0_TYPE, address + uint64_t(i * step.src[0].nb.x));
        }
    }
    return values;
}

// NaN and infinity pass through any scale, so they must not set it.
float finite_peak(vec4 values) {
    vec4 sizes = mix(vec4(0), abs(values), lessThan(abs(values), vec4(INFINITY)));
    return max(max(sizes.x, sizes.y), max(sizes.z, sizes.w));
}

#endif
