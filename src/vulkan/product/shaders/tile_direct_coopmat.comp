#version 460
// A tile of a product on matrix units whose operands go from memory straight to registers. The first-level cache
// does the work of shared memory, and serves the taps of a convolution too.
#include "matrices.glsl"

#include "fragments.glsl"

// Whether registers hold the next step beside this one. Otherwise each is loaded again as soon as it has been used.
layout(constant_id = 10) const int DOUBLE_BUFFERED = 1;

const int BLOCKS = ROW_FRAGMENTS / 2 * COLUMN_FRAGMENTS;

uvec4 rows[2][ROW_FRAGMENTS][2], columns[2][COLUMN_FRAGMENTS][2];
Sums sums[ROW_FRAGMENTS][COLUMN_FRAGMENTS], totals[ROW_FRAGMENTS][COLUMN_FRAGMENTS];
uint row_source, column_sources[COLUMN_FRAGMENTS][2];
Walk walk;

void load_rows(int set, int i) {
    Quarters quarters = Quarters(step.filters + walk.filters + row_source);
    rows[set][i][0] = quarters.at[i * 64];
    rows[set][i][1] = quarters.at[i * 64 + 32];
}

void load_columns(int set) {
    UNROLLED(j, COLUMN_FRAGMENTS) UNROLLED(h, 2) {
        columns[set][j][h] = Quarters(step.image + walk.image + column_sources[j][h]).at[0];
    }
}

void load_step(int set) {
    load_columns(set);
    UNROLLED(i, ROW_FRAGMENTS) {
        load_rows(set, i);
    }
    advance(walk);
}

void multiply_halves(int set, int i, int row_half, int column_half) {
    Rows a = rows_from(rows[set][i][row_half]);
    UNROLLED(j, COLUMN_FRAGMENTS) {
        uvec4 first = columns[set][j][0], second = columns[set][j][1];
        Columns b = column_half == 0 ? columns_from(first.xy, second.xy) : columns_from(first.zw, second.zw);
        sums[i][j] = coopMatMulAdd(a, b, sums[i][j]);
    }
}

void multiply_rows(int set, int i) {
    if (SPLIT) {
        multiply_halves(set, i, 1, 0);
        multiply_halves(set, i, 0, 1);
    } else {
        multiply_halves(set, i, 1, 1);
    }
    multiply_halves(set, i, 0, 0);
}

void multiply_step(int set) {
    UNROLLED(i, ROW_FRAGMENTS) {
        multiply_rows(set, i);
    }
}

// The first of them is in set 0, and so is the one after the last if their number is even.
void run_steps(int count) {
    if (DOUBLE_BUFFERED == 1) {
        [[dont_unroll]] for (; count >= 2; count -= 2) {
            load_step(1);
            multiply_step(0);
            load_step(0);
            multiply_step(1);
        }
        if (count == 1) {
            multiply_step(0);
        }
        return;
    }
    [[dont_unroll]] for (; count > 0; count--) {
        if (DOUBLE_BUFFERED == 2) {
            load_step(0);
            multiply_step(0);
            continue;
        }
        UNROLLED(i, ROW_FRAGMENTS) {
            multiply_rows(0, i);
            load_rows(0, i);
        }
        load_columns(0);
        advance(walk);
    }
}

void finish_tile(ivec2 corner, uint lane) {
    mat4 blocks[BLOCKS];
    UNROLLED(pair, ROW_FRAGMENTS / 2) UNROLLED(j, COLUMN_FRAGMENTS) UNROLLED(r, 4) {
        Sums all = STEPS_PER_TOTAL > 0 ? totals[pair * 2 + r / 2][j] : sums[pair * 2 + r / 2][j];
        blocks[pair * COLUMN_FRAGMENTS + j][r] =
            unscaled(row_of(all, r % 2), row_scales(corner, lane, pair)[r], column_scales(corner, lane, j));
    }
    // One copy of the epilogue serves all blocks: registers cannot be indexed, so they take turns in the first.
    [[dont_unroll]] for (int block = 0; block < BLOCKS; block++) {
        finish_lane_block(blocks[0], corner, lane, block / COLUMN_FRAGMENTS, block % COLUMN_FRAGMENTS);
        UNROLLED(i, BLOCKS - 1) {
            blocks[i] = blocks[i + 1];
        }
    }
}

void main() {
    ivec2 corner = subgroup_corner();
    if (corner.x >= step.rows || corner.y >= step.columns) {
        return;
    }
    uint lane = gl_SubgroupInvocationID;
    row_source = filter_source(corner, lane);
    UNROLLED(j, COLUMN_FRAGMENTS) UNROLLED(h, 2) {
        column_sources[j][h] = image_source(corner, lane, j * 2 + h);
    }
    UNROLLED(i, ROW_FRAGMENTS) UNROLLED(j, COLUMN_FRAGMENTS) {
        sums[i][j] = totals[i][j] = Sums(0);
    }
    walk = start_walk();
    int steps = walk.left + 1;
    if (DOUBLE_BUFFERED != 2) {
        load_step(0);
    }
    if (STEPS_PER_TOTAL == 0) {
        run_steps(steps);
    }
    [[dont_unroll]] for (; STEPS_PER_TOTAL > 0 && steps > 0; steps -= STEPS_PER_TOTAL) {
        run_steps(min(steps, STEPS_PER_TOTAL));
        UNROLLED(i, ROW_FRAGMENTS) UNROLLED(j, COLUMN_FRAGMENTS) {
            totals[i][j] += sums[i][j];
            sums[i][j] = Sums(0);
        }
    }
    finish_tile(corner, lane);
}
