#version 460
// Packs an operand as f16 for the matrix units: eight values, or four high parts and then what they left over.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "pack.glsl"

// RoundingModeRTE for 16 bits.
spirv_execution_mode(capabilities = [4467], 4462, 16);

uvec4 packed_quarter(vec4 first, vec4 second) {
    if (FORMAT == FORMAT_SPLIT) {
        // Rounded in its bits: some compilers take a conversion to f16 and back for no change.
        vec4 rounded = uintBitsToFloat(floatBitsToUint(first) + 0x1000u & 0xffffe000u);
        second = first - rounded;
        first = rounded;
    }
    f16vec4 high = f16vec4(first), low = f16vec4(second);
    return uvec4(packFloat2x16(high.xy), packFloat2x16(high.zw), packFloat2x16(low.xy), packFloat2x16(low.zw));
}
