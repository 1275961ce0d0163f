// What the tiled kernels share: where a tile's operands lie, the walk through their steps, and the epilogue.
// product.h explains the terms. dst is indexed [row, x, y, item] when ALONG_ROWS, and else [x, y, row, item].
#ifndef TILE_GLSL
#define TILE_GLSL

#define OWN_PARAMS                                                                                                    \
    uint64_t filters, image, filter_scales, image_scales, partials;                                                   \
    Divisor outputs[2], taps[2], extent[2], filter_sharing[2], band_tiles, quads_per_line, columns_per_scale;         \
    ivec3 pitch;     /* packed image rows from one x, y and item of the result to the next */                         \
    ivec3 tap_bytes; /* the same from one tap across, tap down and slab to the next, in bytes */                      \
    ivec2 turn_bytes; /* from the last tap across to the next down, and from the last of all to the next slab */      \
    int rows, columns, lines, filter_rows, filter_sets, filter_bytes;                                    \
    int steps, steps_per_split, splits, band_shift;
#include "divisor.glsl"
#include "program.glsl"

layout(constant_id = 1) const bool ALONG_ROWS = false;
layout(constant_id = 2) const bool PARTIAL = false; // leaves the sums to sum_splits.comp
layout(constant_id = 3) const bool HAS_TAPS = false;
// Whether each block gets its own copy of the epilogue, which is faster unless the epilogue is long.
layout(constant_id = 14) const bool UNROLL_EPILOGUE = false;

#define UNROLLED(i, count) [[unroll]] for (int i = 0; i < count; i++)

// The grid is [tile, split, batch]. Tiles run down bands of rows, so that those at work share operands in the cache.
ivec2 tile_position() {
    uint band = divide(GROUP_ID.x, step.band_tiles), index = GROUP_ID.x - band * step.band_tiles.value;
    return ivec2((band << step.band_shift) + (index & (1u << step.band_shift) - 1), index >> step.band_shift);
}

// Among those of all batches. Columns past a batch's last repeat it.
uint column_index(int column) {
    return GROUP_ID.z * step.columns + min(column, step.columns - 1);
}

// The packed image row under a column's first tap.
uint image_row(int column) {
    if (!HAS_TAPS) {
        return column_index(column);
    }
    ivec3 rows = position_in(column_index(column), step.outputs) * step.pitch;
    return rows.x + rows.y + rows.z;
}

// The packed row where this batch's filters start.
uint first_filter() {
    uint item = divide(GROUP_ID.z, step.outputs[1]), y = GROUP_ID.z - item * step.outputs[1].value;
    return (divide(y, step.filter_sharing[0]) + divide(item, step.filter_sharing[1]) * step.filter_sets) *
           step.filter_rows;
}

// A place in the sum: the offsets in bytes of a step in the packed filters and image.
struct Walk {
    uint filters, image;
    ivec2 tap;
    int left; // steps after this one
};

Walk start_walk() {
    int first = int(GROUP_ID.y) * step.steps_per_split;
    ivec3 tap = HAS_TAPS ? position_in(first, step.taps) : ivec3(0, 0, first);
    ivec3 bytes = tap * step.tap_bytes;
    return Walk(first * step.filter_bytes, bytes.x + bytes.y + bytes.z, tap.xy,
                min(step.steps_per_split, step.steps - first) - 1);
}

// Stays at the last step, so that loads may run ahead of the sums.
void advance(inout Walk walk) {
    int bytes = step.tap_bytes.z;
    if (HAS_TAPS) {
        bool across = walk.tap.x + 1 < step.taps[0].value, down = walk.tap.y + 1 < step.taps[1].value;
        bytes = mix(mix(step.turn_bytes.y, step.turn_bytes.x, down), step.tap_bytes.x, across);
        walk.tap = ivec2(mix(0, walk.tap.x + 1, across), mix(mix(0, walk.tap.y + 1, down), walk.tap.y, across));
    }
    walk.filters += mix(0, step.filter_bytes, walk.left > 0);
    walk.image += mix(0, bytes, walk.left > 0);
    walk.left--;
}

// Results are handled in quads, which lie in lines: a line is a column when ALONG_ROWS, and else a row.
Floats4 partial_quad(int row, int column, uint split) {
    uvec2 at = ALONG_ROWS ? uvec2(row, column) : uvec2(column, row);
    uint line = (GROUP_ID.z * step.splits + split) * step.lines + at.y;
    return Floats4(step.partials + (line * step.quads_per_line.value + at.x / 4) * 16);
}

ivec4 dst_position(int row, int column) {
    ivec3 at = position_in(GROUP_ID.z * step.columns + column, step.extent);
    return ALONG_ROWS ? ivec4(row, at) : ivec4(at.xy, row, at.z);
}

// Takes sums[i][j], of row + i and column + j, to dst. Both start at multiples of 4.
void finish_block(mat4 sums, ivec2 corner) {
    int row = corner.x, column = corner.y;
    if (row >= step.rows || column >= step.columns) {
        return;
    }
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

// Runs `statement` for each `block` with its sums in blocks[i]. Registers cannot be indexed, so to share one copy of
// the statement the blocks take turns in the first.
#define FOR_BLOCKS(blocks, count, statement)                                                                          \
    [[dont_unroll]] for (int first = 0; first < count; first += UNROLL_EPILOGUE ? count : 1) {                        \
        UNROLLED(i, (UNROLL_EPILOGUE ? count : 1)) {                                                                  \
            int block = first + i;                                                                                    \
            statement;                                                                                                \
        }                                                                                                             \
        UNROLLED(i, (UNROLL_EPILOGUE ? 0 : count - 1)) {                                                              \
            blocks[i] = blocks[i + 1];                                                                                \
        }                                                                                                             \
    }

#endif
