// Matrices of 16 x 16 built straight from the words that 32 lanes hold. Vulkan leaves the places of a matrix's
// elements to the device, so probe_coopmat.comp checks them before anything relies on this file.
#ifndef FRAGMENTS_GLSL
#define FRAGMENTS_GLSL

#define Rows coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>
#define Columns coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>

// x and z belong to the lane's group's row, y and w to the row 8 below.
Rows rows_from(uvec4 words) {
    Rows rows;
    [[unroll]] for (int i = 0; i < 8; i++) {
        rows[i] = unpackFloat2x16(words[i / 4 + i / 2 % 2 * 2])[i % 2];
    }
    return rows;
}

// From the words of the group's column, and of the column 8 further.
Columns columns_from(uvec2 first, uvec2 second) {
    Columns columns;
    [[unroll]] for (int i = 0; i < 8; i++) {
        columns[i] = unpackFloat2x16(uvec4(first, second)[i / 2])[i % 2];
    }
    return columns;
}

// Of the group's row (0) or the one 8 below (1): the columns 2q, 2q + 1, 2q + 8 and 2q + 9 of quarter q.
vec4 row_of(Sums sums, int row) {
    return row == 0 ? vec4(sums[0], sums[1], sums[2], sums[3]) : vec4(sums[4], sums[5], sums[6], sums[7]);
}

#endif
