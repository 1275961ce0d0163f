// What the tiled kernels share: where a tile's operands lie, the walk through their steps, and the epilogue.
// product.h explains the terms. dst is indexed [row, x, y, item] when ALONG_ROWS, and else [x, y, row, item].
#ifndef TILE_GLSL
#define TILE_GLSL

#define OWN_PARAMS                                                                                                    \
    uint64_t filters, image, filter_scales, image_scales, partials;                                                   \
    ivec3 pitch;     /* packed image rows from one x, y and item of the result to the next */                         \
    ivec3 tap_bytes; /* the same from one tap across, tap down and slab to the next, in bytes */                      \
    ivec2 outputs, taps, filter_sharing;                                                                              \
    int rows, columns, filter_rows, filter_sets, filter_bytes;                                                        \
    int steps, steps_per_split, splits, row_tiles, column_tiles, band;
#include "program.glsl"

layout(constant_id = 1) const bool ALONG_ROWS = false;
layout(constant_id = 2) const bool PARTIAL = false; // leaves the sums to sum_splits.comp
layout(constant_id = 3) const bool HAS_TAPS = false;

#define UNROLLED(i, count) [[unroll]] for (int i = 0; i < count; i++)

// The grid is [tile, split, batch]. Tiles run down bands of rows, so that those at work share operands in the cache.
ivec2 tile_position() {
    uint per_band = step.band * step.column_tiles, first = GROUP_ID.x / per_band * step.band;
    uint height = min(step.band, step.row_tiles - first), index = GROUP_ID.x % per_band;
    return ivec2(first + index % height, index / height);
}

// The packed image row under a column's first tap. Columns past the last repeat it.
uint image_row(int column) {
    uint index = GROUP_ID.z * step.columns + min(column, step.columns - 1);
    ivec3 rows = unravel(index, ivec4(step.outputs, 0x7fffffff, 1)).xyz * step.pitch;
    return rows.x + rows.y + rows.z;
}

// The packed row where this batch's filters start.
uint first_filter() {
    uvec2 set = uvec2(GROUP_ID.z % step.outputs.y, GROUP_ID.z / step.outputs.y) / step.filter_sharing;
    return (set.x + set.y * step.filter_sets) * step.filter_rows;
}

// A place in the sum: the offsets in bytes of a step in the packed filters and image.
struct Walk {
    uint filters, image;
    ivec2 tap;
    int left; // steps after this one
};

Walk start_walk() {
    int first = int(GROUP_ID.y) * step.steps_per_split;
    ivec3 tap = HAS_TAPS ? unravel(first, ivec4(step.taps, 0x7fffffff, 1)).xyz : ivec3(0, 0, first);
    ivec3 bytes = tap * step.tap_bytes;
    return Walk(first * step.filter_bytes, bytes.x + bytes.y + bytes.z, tap.xy,
                min(step.steps_per_split, step.steps - first) - 1);
}

// Stays at the last step, so that loads may run ahead of the sums.
void advance(inout Walk walk) {
    int bytes = step.tap_bytes.z;
    if (HAS_TAPS) {
        bool across = walk.tap.x + 1 < step.taps.x, down = walk.tap.y + 1 < step.taps.y;
        ivec2 back = (step.taps - 1) * step.tap_bytes.xy;
        bytes = across ? step.tap_bytes.x : (down ? step.tap_bytes.y : bytes - back.y) - back.x;
        walk.tap = across ? ivec2(walk.tap.x + 1, walk.tap.y) : ivec2(0, down ? walk.tap.y + 1 : 0);
    }
    walk.filters += walk.left > 0 ? step.filter_bytes : 0;
    walk.image += walk.left > 0 ? bytes : 0;
    walk.left--;
}

// Results are handled in quads along rows or columns. These are how many quads a line has, and how many lines.
ivec2 quad_grid() {
    return ALONG_ROWS ? ivec2((step.rows + 3) / 4, step.columns) : ivec2(step.columns / 4, step.rows);
}

Floats4 partial_quad(int row, int column, uint split) {
    ivec2 grid = quad_grid(), at = ALONG_ROWS ? ivec2(row / 4, column) : ivec2(column / 4, row);
    return Floats4(step.partials + uint64_t(((GROUP_ID.z * step.splits + split) * grid.y + at.y) * grid.x + at.x) * 16);
}

ivec4 dst_position(int row, int column) {
    ivec2 extent = ALONG_ROWS ? step.dst.ne.yz : step.dst.ne.xy;
    ivec3 at = unravel(GROUP_ID.z * step.columns + column, ivec4(extent, 0x7fffffff, 1)).xyz;
    return ALONG_ROWS ? ivec4(row, at) : ivec4(at.xy, row, at.z);
}

// Takes sums[i][j], of row + i and column + j, to dst. Both start at multiples of 4, and are in range.
void finish_block(mat4 sums, int row, int column) {
    mat4 quads = ALONG_ROWS ? transpose(sums) : sums;
    int count = ALONG_ROWS ? step.columns - column : step.rows - row;
    ivec4 at[4];
    UNROLLED(i, 4) {
        int line = min(i, count - 1);
        if (PARTIAL && i < count) {
            partial_quad(row + (ALONG_ROWS ? 0 : i), column + (ALONG_ROWS ? i : 0), GROUP_ID.y).at[0] = quads[i];
        }
        if (!PARTIAL) {
            at[i] = ALONG_ROWS ? dst_position(row, column + line) : dst_position(row + line, column);
            quads[i] = run_program(quads[i], at[i], true);
        }
    }
    UNROLLED(i, 4) {
        if (!PARTIAL && i < count) {
            store4_at(DST, at[i], quads[i]);
        }
    }
}

#endif
