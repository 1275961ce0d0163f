// What every shader starts with: its place in the grid, its parameters, and access to memory by address.
#ifndef COMMON_GLSL
#define COMMON_GLSL

#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require

// SignedZeroInfNanPreserve for 32 bits: without it a compiler may assume that NaN and infinity do not occur.
spirv_execution_mode(capabilities = [4466], 4461, 32);

layout(local_size_x_id = 0) in;
#define GROUP_SIZE gl_WorkGroupSize.x
#define LOCAL_ID gl_LocalInvocationID.x

// A large grid runs in pieces, so use these and never gl_WorkGroupID, gl_GlobalInvocationID or gl_NumWorkGroups.
layout(push_constant) uniform Piece {
    uvec3 first_group;
};
#define GROUP_ID (gl_WorkGroupID + first_group)
#define GLOBAL_ID (GROUP_ID.x * GROUP_SIZE + LOCAL_ID)

#define UNROLLED(i, count) [[unroll]] for (int i = 0; i < count; i++)

// PARAMS { uint64_t points; uint count; } p;
#define PARAMS layout(binding = 0, scalar) uniform Params

// Floats(address).at[i]. The address must be aligned for the type.
#define ARRAY(Name, type, alignment) \
    layout(buffer_reference, scalar, buffer_reference_align = alignment) buffer Name { type at[]; }
ARRAY(Bytes, uint8_t, 1);
ARRAY(Shorts, uint16_t, 2);
ARRAY(Words, uint, 4);
ARRAY(Words2, uvec2, 8);
ARRAY(Words4, uvec4, 16);
ARRAY(Ints, int, 4);
ARRAY(Floats, float, 4);
ARRAY(Floats2, vec2, 8);
ARRAY(Floats4, vec4, 16);

// A call under an `if` on constants alone, with ==, !=, &&, ||, !, & and >>, costs nothing to compile where it is ruled
// out. For that these number a list's entries from 1: FOR_CODES(LIST, X), with an X that starts with NEXT_CODE.
#define NEXT_CODE { const uint code = code + 1;
#define END_CODE(NAME, name) }
#define FOR_CODES(LIST, X) { const uint code = 0; LIST(X) LIST(END_CODE) }

// The codes of ggml_type.
const uint TYPE_F32 = 0, TYPE_F16 = 1, TYPE_I8 = 24, TYPE_I16 = 25, TYPE_I32 = 26, TYPE_BF16 = 30, TYPE_ABSENT = 255;

#define INFINITY uintBitsToFloat(0x7f800000u)
#define NOT_A_NUMBER uintBitsToFloat(0x7fc00000u)

// These two round to nearest even, which the built-in conversions need not do.
uint f16_bits(float value) {
    uint bits = floatBitsToUint(value), size = bits & 0x7fffffffu;
    uint rounded = size > 0x7f800000u    ? 0x7e00u
                   : size >= 0x477ff000u ? 0x7c00u
                   : size < 0x38800000u  ? uint(roundEven(abs(value) * 16777216.0))
                                         : (size - 0x38000000u + 0xfffu + (size >> 13 & 1u)) >> 13;
    return (bits >> 16 & 0x8000u) | rounded;
}

uint bf16_bits(float value) {
    uint bits = floatBitsToUint(value);
    return (bits & 0x7fffffffu) > 0x7f800000u ? bits >> 16 | 64u : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
}

// The two values of a word of F16 or BF16.
vec2 unpack_pair(uint type, uint word) {
    return type == TYPE_F16 ? unpackHalf2x16(word) : uintBitsToFloat(uvec2(word << 16, word & 0xffff0000u));
}

uint narrow_bits(uint type, float value) {
    return type == TYPE_F16 ? f16_bits(value) : bf16_bits(value);
}

// For a float type or I32, given as a constant.
float load(uint type, uint64_t address) {
    if (type == TYPE_F32) {
        return Floats(address).at[0];
    }
    if (type == TYPE_I32) {
        return float(Ints(address).at[0]);
    }
    return unpack_pair(type, uint(Shorts(address).at[0])).x;
}

void store(uint type, uint64_t address, float value) {
    if (type == TYPE_F32) {
        Floats(address).at[0] = value;
    } else if (type == TYPE_I32) {
        Ints(address).at[0] = isnan(value) ? 0 : value >= 2147483648.0 ? 0x7fffffff : int(max(value, -2147483648.0));
    } else {
        Shorts(address).at[0] = uint16_t(narrow_bits(type, value));
    }
}

// Four neighbours of a float type, at an address aligned for all four.
vec4 load_quad(uint type, uint64_t address) {
    if (type == TYPE_F32) {
        return Floats4(address).at[0];
    }
    uvec2 words = Words2(address).at[0];
    return vec4(unpack_pair(type, words.x), unpack_pair(type, words.y));
}

void store_quad(uint type, uint64_t address, vec4 v) {
    if (type == TYPE_F32) {
        Floats4(address).at[0] = v;
    } else {
        Words2(address).at[0] = uvec2(narrow_bits(type, v.x) | narrow_bits(type, v.y) << 16,
                                      narrow_bits(type, v.z) | narrow_bits(type, v.w) << 16);
    }
}

#endif
