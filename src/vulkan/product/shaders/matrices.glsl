// What the two kernels for matrix units share. Each subgroup computes a tile by itself, without barriers; a workgroup
// only puts subgroups that read the same operands on one cache.
//
// A tile is made of fragments of 16 x 16. Its 32 lanes are 8 groups of 4 quarters. Of each two fragments' 32 rows a
// group holds 4 neighbours, and of a fragment's 16 columns a quarter does, so a lane ends with blocks of 4 x 4.
#ifndef MATRICES_GLSL
#define MATRICES_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "tile.glsl"

// Fragments of a subgroup, and subgroups of a workgroup, along each side.
layout(constant_id = 4) const int ROW_FRAGMENTS = 4;
layout(constant_id = 5) const int COLUMN_FRAGMENTS = 2;
layout(constant_id = 6) const int ROW_SUBGROUPS = 2;
layout(constant_id = 7) const int COLUMN_SUBGROUPS = 2;
// Whether the two halves of a slab are the high and low parts of 16 channels, and not 32 channels.
layout(constant_id = 8) const bool SPLIT = false;
// Matrix units truncate as they add. Unless this is 0, sums move to a rounded total after so many steps.
layout(constant_id = 9) const int STEPS_PER_TOTAL = 0;

layout(buffer_reference, scalar, buffer_reference_align = 16) readonly buffer Quarters {
    uvec4 at[];
};

layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer Scales {
    float at[];
};

// The first row and column of this subgroup's tile.
ivec2 subgroup_corner() {
    ivec2 subgroup = ivec2(gl_SubgroupID % ROW_SUBGROUPS, gl_SubgroupID / ROW_SUBGROUPS);
    return (tile_position() * ivec2(ROW_SUBGROUPS, COLUMN_SUBGROUPS) + subgroup) *
           ivec2(ROW_FRAGMENTS, COLUMN_FRAGMENTS) * 16;
}

// Offsets in bytes, within a step, of what a lane loads. The filters' fragments follow one another, in two halves.
uint filter_source(ivec2 corner, uint lane) {
    return (first_filter() + corner.x) * 64 + lane * 16;
}

// `eighth` counts the tile's columns in eights.
uint image_source(ivec2 corner, uint lane, int eighth) {
    uint group = lane / 4;
    return image_row(corner.y + eighth / 2 * 16 + eighth % 2 * 2 + int(group / 2 * 4 + group % 2)) * 64 + lane % 4 * 16;
}

// The scales of the four columns that a lane holds of a fragment.
vec4 column_scales(ivec2 corner, uint lane, int fragment) {
    vec4 scales;
    UNROLLED(j, 4) {
        uint column = column_index(corner.y + fragment * 16 + int(lane % 4) * 4 + j);
        scales[j] = Scales(step.image_scales).at[HAS_TAPS ? divide(column, step.columns_per_scale) * step.pitch.z : column];
    }
    return scales;
}

// The same for the rows of two fragments.
vec4 row_scales(ivec2 corner, uint lane, int pair) {
    return uintBitsToFloat(Quarters(step.filter_scales).at[(first_filter() + corner.x) / 4 + pair * 8 + lane / 4]);
}

// The smaller scale goes first, so that nothing overflows on the way to a finite result.
vec4 unscaled(vec4 sums, float row_scale, vec4 column_scales) {
    precise vec4 result = sums * min(column_scales, row_scale) * max(column_scales, row_scale);
    return result;
}

// Blocks count by fragment of columns, then by pair of fragments of rows.
ivec2 block_position(uint lane, int block) {
    return ivec2(block / COLUMN_FRAGMENTS * 32 + lane / 4 * 4, block % COLUMN_FRAGMENTS * 16 + lane % 4 * 4);
}

#endif
