#version 460
// Packs an operand as f32.
#include "pack.glsl"

uvec4 packed_quarter(vec4 first, vec4 second) {
    return floatBitsToUint(first);
}
