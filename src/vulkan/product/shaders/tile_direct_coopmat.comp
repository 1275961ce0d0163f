#version 460
// A tile on matrix units whose operands go from memory straight to registers.
//
// The 32 lanes are 8 groups of 4 quarters. Of each two fragments' 32 rows a group holds 4 neighbours, and of a
// fragment's 16 columns a quarter does, so a lane ends with blocks of 4 x 4.
#include "matrices.glsl"

#include "fragments.glsl"

const bool IN_STEP = false, HAS_BLOCKS = true;
const int COLUMN_LOADS = COLUMN_FRAGMENTS * 2, BLOCKS = ROW_FRAGMENTS / 2 * COLUMN_FRAGMENTS;

uvec4 rows[DEPTH][ROW_FRAGMENTS][2];
Columns column_halves[COLUMN_FRAGMENTS][2];
Sums sums[ROW_FRAGMENTS][COLUMN_FRAGMENTS];

int loaded_column(int i) {
    uint group = gl_SubgroupInvocationID / 4;
    return i / 2 * 16 + i % 2 * 2 + int(group / 2 * 4 + group % 2);
}

void load_rows(int slot, int fragment, uint at) {
    Quarters filters = Quarters(step.filters + (at + gl_SubgroupInvocationID * 16));
    UNROLLED(h, 2) {
        rows[slot][fragment][h] = filters.at[fragment * 64 + h * 32];
    }
}

void take_columns(uvec4 loaded[COLUMN_LOADS]) {
    UNROLLED(j, COLUMN_FRAGMENTS) {
        column_halves[j][0] = columns_from(loaded[2 * j].xy, loaded[2 * j + 1].xy);
        column_halves[j][1] = columns_from(loaded[2 * j].zw, loaded[2 * j + 1].zw);
    }
}

void multiply(int slot, int i) {
    Rows first = rows_from(rows[slot][i][0]), second = rows_from(rows[slot][i][1]);
    UNROLLED(j, COLUMN_FRAGMENTS) {
        MULTIPLY_HALVES(sums[i][j], first, second, column_halves[j][0], column_halves[j][1])
    }
}

void clear_sums() {
    UNROLLED(i, ROW_FRAGMENTS) UNROLLED(j, COLUMN_FRAGMENTS) {
        sums[i][j] = Sums(0);
    }
}

// Blocks count by fragment of columns, then by pair of fragments of rows.
ivec2 block_place(int block) {
    uint lane = gl_SubgroupInvocationID;
    return subgroup_corner() +
           ivec2(block / COLUMN_FRAGMENTS * 32 + lane / 4 * 4, block % COLUMN_FRAGMENTS * 16 + lane % 4 * 4);
}

mat4 block_sums(int block) {
    mat4 values;
    UNROLLED(r, 4) {
        int i = block / COLUMN_FRAGMENTS * 2 + r / 2, j = block % COLUMN_FRAGMENTS;
        values[r] = row_of(sums[i][j], r % 2);
    }
    return values;
}

void deposit_sums(bool add) {
    UNROLLED(block, BLOCKS) {
        mat4 quads = ALONG_ROWS ? transpose(block_sums(block)) : block_sums(block);
        UNROLLED(i, 4) {
            uint at = workspace_quad(block_place(block)) + i * LINE_QUADS;
            workspace[at] = floatBitsToUint(PARTS > 1 && add ? uintBitsToFloat(workspace[at]) + quads[i] : quads[i]);
        }
    }
}

void finish_at_place(mat4 block, ivec2 place) {
    finish_block(block, row_at(place.x),
                 ivec4(column_at(place.y), column_at(place.y + 1), column_at(place.y + 2), column_at(place.y + 3)));
}

void finish_from_registers() {
    mat4 blocks[BLOCKS];
    UNROLLED(block, BLOCKS) {
        ivec2 place = block_place(block);
        blocks[block] = block_sums(block);
        UNROLLED(r, 4) {
            blocks[block][r] = unscaled(blocks[block][r], vec4(row_roots(place.x)[r]), column_roots(place.y));
        }
    }
    FOR_BLOCKS(blocks, BLOCKS, finish_at_place(blocks[i], block_place(block)))
}

#include "matrix_loop.glsl"
