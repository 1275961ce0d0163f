#version 460
// Writes 1 when a product built and read through fragments.glsl is right, and 0 otherwise.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "common.glsl"
#include "fragments.glsl"

PARAMS {
    uint64_t verdict;
} p;

// Small whole numbers without a pattern. Lines 0 to 15 are rows, and 16 to 31 columns.
float sample_at(uint line, uint k) {
    return float((line * 16 + k + 1) * (line + k * 7 + 3) * 2654435761u >> 26);
}

uint word_at(uint line, uint index) {
    uint k = gl_SubgroupInvocationID % 4 * 4 + index * 2;
    return packHalf2x16(vec2(sample_at(line, k), sample_at(line, k + 1)));
}

void main() {
    uint group = gl_SubgroupInvocationID / 4, quarter = gl_SubgroupInvocationID % 4;
    Rows rows = rows_from(uvec4(word_at(group, 0), word_at(group + 8, 0), word_at(group, 1), word_at(group + 8, 1)));
    Columns columns = columns_from(uvec2(word_at(group + 16, 0), word_at(group + 16, 1)),
                                   uvec2(word_at(group + 24, 0), word_at(group + 24, 1)));
    Sums sums = coopMatMulAdd(rows, columns, Sums(0));
    bool right = rows.length() == 8 && columns.length() == 8 && sums.length() == 8;
    [[unroll]] for (int i = 0; i < 8; i++) {
        float expected = 0;
        [[dont_unroll]] for (uint k = 0; k < 16; k++) {
            expected += sample_at(group + i / 4 * 8, k) * sample_at(16 + quarter * 2 + i % 2 + i / 2 % 2 * 8, k);
        }
        right = right && row_of(sums, i / 4)[i % 4] == expected;
    }
    Words(p.verdict).at[0] = subgroupAll(right) ? 1 : 0;
}
