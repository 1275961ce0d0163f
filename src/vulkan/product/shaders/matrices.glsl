// The shape of a tile on matrix units. A kernel includes this, says how it multiplies, and includes matrix_loop.glsl.
//
// Subgroups divide a workgroup's tile along its rows, its columns and the parts of its sum. Each runs through its
// steps without barriers, and reads the packed filters through the first-level cache.
#ifndef MATRICES_GLSL
#define MATRICES_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#define MAKES_HALVES
#include "tile.glsl"

#include "halves.glsl"

// Fragments of 16 x 16 in a subgroup, and subgroups in a workgroup.
layout(constant_id = 6) const int ROW_FRAGMENTS = 4;
layout(constant_id = 7) const int COLUMN_FRAGMENTS = 2;
layout(constant_id = 8) const int ROW_SUBGROUPS = 2;
layout(constant_id = 9) const int COLUMN_SUBGROUPS = 2;
layout(constant_id = 10) const int PARTS = 1;
// The steps that are loaded at once. NVIDIA's compiler waits for all loads that cross a turn of a loop, so a longer
// queue of single steps would gain nothing.
layout(constant_id = 11) const int DEPTH = 1;
// Whether they are loaded a turn ahead: 1 for the filters, and 2 for the image.
layout(constant_id = 12) const uint AHEAD = 0;
// Whether the two halves of a slab are the high and low parts of 16 channels, and not 32 channels.
layout(constant_id = 13) const bool SPLIT = false;
// With SPLIT, whether the filters have low parts. Those of 16 bits have none.
layout(constant_id = 22) const bool SPLIT_ROWS = false;
// Not 0 when the image is not packed beforehand: see patch.glsl.
layout(constant_id = 15) const uint PATCH = 0;
layout(constant_id = 16) const int WORKSPACE_QUADS = 1;

// Adds the products of a slab to `sum`, the small ones first. Matrix units truncate every term to the last place of
// their sum, so with TOTALS they start from zero, and their result is added with rounding.
#define MULTIPLY_HALVES(sum, first_rows, second_rows, first_columns, second_columns)                                  \
    Sums own = sum;                                                                                                   \
    if (TOTALS) {                                                                                                     \
        own = Sums(0);                                                                                                \
    }                                                                                                                 \
    if (SPLIT && SPLIT_ROWS) {                                                                                        \
        own = coopMatMulAdd(second_rows, first_columns, own);                                                         \
    }                                                                                                                 \
    own = coopMatMulAdd(SPLIT ? first_rows : second_rows, second_columns, own);                                       \
    own = coopMatMulAdd(first_rows, first_columns, own);                                                              \
    sum = TOTALS ? sum + own : own;

const int ROWS = ROW_FRAGMENTS * 16, COLUMNS = COLUMN_FRAGMENTS * 16; // of a subgroup
const int TILE_ROWS = ROWS * ROW_SUBGROUPS, TILE_COLUMNS = COLUMNS * COLUMN_SUBGROUPS;

// Holds the patch, and at the end the tile's sums, unless those are finished from registers.
shared uvec4 workspace[WORKSPACE_QUADS];

// The sums lie there in lines, as they do in dst, each padded to spread the banks.
const int LINE = ALONG_ROWS ? TILE_ROWS : TILE_COLUMNS, LINE_QUADS = LINE / 4 + 1;

uint workspace_quad(ivec2 at) {
    return ALONG_ROWS ? at.y * LINE_QUADS + (at.x >> 2) : at.x * LINE_QUADS + (at.y >> 2);
}

layout(buffer_reference, scalar, buffer_reference_align = 16) readonly buffer Quarters {
    uvec4 at[];
};

layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer Inputs {
    float at[];
};

#include "patch.glsl"

// Within the tile.
ivec2 subgroup_corner() {
    return ivec2(gl_SubgroupID % ROW_SUBGROUPS * ROWS, gl_SubgroupID / ROW_SUBGROUPS % COLUMN_SUBGROUPS * COLUMNS);
}

// The row and column of the product at a place in the tile. Each may lie past the last.
int row_at(int place) {
    return tile_position().x * TILE_ROWS + place;
}

int column_at(int place) {
    return PATCH != 0 && HAS_TAPS ? rectangle_column(place) : tile_position().y * TILE_COLUMNS + place;
}

// The roots of the scales of four rows, from a place that is a multiple of 4.
vec4 row_roots(int place) {
    return uintBitsToFloat(Quarters(step.filter_roots).at[(first_filter() + min(row_at(place), step.rows - 1)) / 4]);
}

float row_root(int place) {
    return Inputs(step.filter_roots).at[first_filter() + min(row_at(place), step.rows - 1)];
}

float column_root(int place) {
    if (PATCH != 0) {
        return power_of_two(exponents[HAS_TAPS ? 0 : place] >> 1);
    }
    uint column = column_index(column_at(place));
    return Inputs(step.image_roots).at[HAS_TAPS ? divide(column, step.columns_per_item) * step.pitch.z : column];
}

// With QUADS.
vec4 column_roots(int place) {
    if (HAS_TAPS && !ALONG_ROWS) {
        return vec4(column_root(place));
    }
    return vec4(column_root(place), column_root(place + 1), column_root(place + 2), column_root(place + 3));
}

#endif
