#version 460
// Packs an operand as f16 for the matrix units.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define MAKES_HALVES
#include "pack.glsl"

uvec4 packed_quarter(vec4 first, vec4 second) {
    return FORMAT == FORMAT_SPLIT ? split_halves_of(first) : halves_of(first, second);
}
