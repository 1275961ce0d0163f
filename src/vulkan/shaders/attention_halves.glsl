// How the two ATTENTION shaders for matrix units fit queries and weights into halves.
//
// Weights are taken against a reference that moves only when one of them would leave the range of a half.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "attention.glsl"

// A row's greatest weight is set to 2^HEADROOM, and may grow to 2^CEILING.
const float HEADROOM = 7, CEILING = 15;

#define EACH(i, count) [[unroll]] for (int i = 0; i < (count); i++)

float largest(vec4 v) {
    return max(max(v.x, v.y), max(v.z, v.w));
}

uvec2 packed_quad(vec4 v) {
    return uvec2(packFloat2x16(f16vec2(v.xy)), packFloat2x16(f16vec2(v.zw)));
}

vec4 query_quad(int row, int quad) {
    Floats4 query = Floats4(address_of(step.src[QUERIES], ivec4(0, place_of(row))));
    return quad * 4 < step.src[QUERIES].ne.x ? query.at[quad] * (step.floats[0] * LOG2_E) : vec4(0);
}

// Each query is divided by the power of two that brings it to the top of the range of halves.
float query_scale(float peak) {
    return intBitsToFloat(max((floatBitsToInt(peak) >> 23) - 14, 80) << 23);
}

float inverse_of_scale(float scale) {
    return intBitsToFloat(0x7f000000 - floatBitsToInt(scale));
}

// Scores so large that the headroom is lost in rounding get none.
float raised_reference(float reference, float peak) {
    return max(reference, abs(peak) < 4194304 ? peak - HEADROOM : peak);
}
