// What the tiled kernels share: where a tile's operands lie, the walk through their steps, and the epilogue.
// product.h explains the terms. dst is indexed [row, x, y, item] when ALONG_ROWS, and else [x, y, row, item].
#ifndef TILE_GLSL
#define TILE_GLSL

// tiled.c explains them.
#define OWN_PARAMS                                                                                                    \
    uint64_t filters, image, filter_roots, image_roots, partials;                                                     \
    Divisor outputs[2], taps[2], extent[2], filter_sharing[2], band_tiles, line_length, columns_per_item;             \
    ivec3 pitch, tap_offsets;                                                                                         \
    ivec2 turn_offsets;                                                                                               \
    int rows, columns, results, filter_rows, filter_sets, filter_bytes;                                               \
    int steps, steps_per_split, steps_per_chunk, splits, band_shift;                                                  \
    Divisor patch_tiles[2], patch_rows, patch_width, steps_per_slab;                                                  \
    ivec4 image_ne, image_nb;                                                                                         \
    ivec2 patch_pitch;                                                                                                \
    int plane, width_shift;
#include "divisor.glsl"
#include "program.glsl"

layout(constant_id = 1) const bool ALONG_ROWS = false;
layout(constant_id = 2) const bool PARTIAL = false; // leaves the sums to sum_splits.comp
layout(constant_id = 3) const bool HAS_TAPS = false;
// Whether results are finished four neighbours at a time, and not singly.
layout(constant_id = 4) const bool QUADS = false;
// Whether each block gets its own copy of the epilogue, which is faster unless the epilogue is long.
layout(constant_id = 5) const bool UNROLL_EPILOGUE = false;
// Whether sums are too long to be taken in one run: see tiling.c.
layout(constant_id = 14) const bool TOTALS = false;
// Whether the columns of all batches lie along x in dst.
layout(constant_id = 21) const bool ONE_LINE = false;

// The grid is [tile, split, batch]. Tiles run down bands of rows, so that those at work share operands in the cache.
ivec2 tile_position() {
    uint band = divide(GROUP_ID.x, step.band_tiles), index = GROUP_ID.x - band * step.band_tiles.value;
    return ivec2((band << step.band_shift) + (index & (1u << step.band_shift) - 1), index >> step.band_shift);
}

int split_start() {
    return int(GROUP_ID.y) * step.steps_per_split;
}

int split_end() {
    return min(split_start() + step.steps_per_split, step.steps);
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
    if (HAS_TAPS) {
        return 0;
    }
    uint item = divide(GROUP_ID.z, step.outputs[1]), y = GROUP_ID.z - item * step.outputs[1].value;
    return (divide(y, step.filter_sharing[0]) + divide(item, step.filter_sharing[1]) * step.filter_sets) *
           step.filter_rows;
}

// A place in the sum: the offsets of a step in the packed filters and in the image.
struct Walk {
    uint filters, image;
    ivec2 tap;
    int left; // steps after this one
};

Walk start_walk(int first, int count) {
    ivec3 tap = HAS_TAPS ? position_in(first, step.taps) : ivec3(0, 0, first);
    ivec3 offsets = tap * step.tap_offsets;
    return Walk(first * step.filter_bytes, offsets.x + offsets.y + offsets.z, tap.xy, count - 1);
}

// Stays at the last step, so that loads may run ahead of the sums.
void advance(inout Walk walk) {
    int offset = step.tap_offsets.z;
    if (HAS_TAPS) {
        bool across = walk.tap.x + 1 < step.taps[0].value, down = walk.tap.y + 1 < step.taps[1].value;
        offset = mix(mix(step.turn_offsets.y, step.turn_offsets.x, down), step.tap_offsets.x, across);
        walk.tap = ivec2(mix(0, walk.tap.x + 1, across), mix(mix(0, walk.tap.y + 1, down), walk.tap.y, across));
    }
    walk.filters += mix(0, step.filter_bytes, walk.left > 0);
    walk.image += mix(0, offset, walk.left > 0);
    walk.left--;
}

// Partial sums are [batch][split][line][result]. A line is a column when ALONG_ROWS, and else a row.
uint64_t partial_address(uint result, uint split) {
    return step.partials + ((GROUP_ID.z * step.splits + split) * step.results + result) * 4;
}

ivec4 dst_position(int row, int column) {
    int index = int(GROUP_ID.z) * step.columns + column;
    ivec3 at = ivec3(index, 0, 0);
    if (!ONE_LINE) {
        at = position_in(index, step.extent);
    }
    return ALONG_ROWS ? ivec4(row, at) : ivec4(at.xy, row, at.z);
}

// Finishes four quads, or else the first result of each. Those past the last row or column are dropped.
void finish_four(mat4 values, ivec4 rows, ivec4 columns) {
    ivec2 last = ivec2(step.rows - (QUADS && ALONG_ROWS ? 4 : 1), step.columns - (QUADS && !ALONG_ROWS ? 4 : 1));
    UNROLLED(i, 4) {
        if (!PARTIAL) {
            values[i] = run_program(values[i], dst_position(min(rows[i], last.x), min(columns[i], last.y)), QUADS);
        }
    }
    UNROLLED(i, 4) {
        uint result = ALONG_ROWS ? columns[i] * step.rows + rows[i] : rows[i] * step.columns + columns[i];
        uint64_t address = PARTIAL ? partial_address(result, GROUP_ID.y)
                                   : address_of(step.dst, dst_position(rows[i], min(columns[i], last.y)));
        if (rows[i] <= last.x && columns[i] <= last.y) {
            if (QUADS) {
                store_quad(PARTIAL ? TYPE_F32 : DST_TYPE, address, values[i]);
            } else {
                store(PARTIAL ? TYPE_F32 : DST_TYPE, address, values[i].x);
            }
        }
    }
}

void finish_singles(vec4 values, ivec4 rows, ivec4 columns) {
    finish_four(mat4(values.xxxx, values.yyyy, values.zzzz, values.wwww), rows, columns);
}

// With QUADS, finishes sums[i][j], of row + i and columns[j], which lie side by side from a multiple of 4.
void finish_block(mat4 sums, int row, ivec4 columns) {
    if (ALONG_ROWS) {
        finish_four(transpose(sums), ivec4(row), columns);
    } else {
        finish_four(sums, row + ivec4(0, 1, 2, 3), columns.xxxx);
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
