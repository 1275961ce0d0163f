#version 460
// A tile of a product on matrix units whose operands go from memory straight to registers. The first-level cache
// does the work of shared memory, and serves the taps of a convolution too.
#include "matrices.glsl"

#include "fragments.glsl"

// Whether a step is loaded while the one before is multiplied. Without it more subgroups fit on a core.
layout(constant_id = 10) const bool PREFETCH = true;

const int BLOCKS = ROW_FRAGMENTS / 2 * COLUMN_FRAGMENTS;

uvec4 rows[ROW_FRAGMENTS][2], columns[COLUMN_FRAGMENTS][2];
Sums sums[ROW_FRAGMENTS][COLUMN_FRAGMENTS], totals[ROW_FRAGMENTS][COLUMN_FRAGMENTS];
uint row_source, column_sources[COLUMN_FRAGMENTS][2];
Walk walk;

void load_step() {
    UNROLLED(j, COLUMN_FRAGMENTS) UNROLLED(h, 2) {
        columns[j][h] = Quarters(step.image + (walk.image + column_sources[j][h])).at[0];
    }
    Quarters filters = Quarters(step.filters + (walk.filters + row_source));
    UNROLLED(i, ROW_FRAGMENTS) UNROLLED(h, 2) {
        rows[i][h] = filters.at[i * 64 + h * 32];
    }
    advance(walk);
}

void multiply_halves(int row_half, int column_half) {
    UNROLLED(i, ROW_FRAGMENTS) {
        Rows a = rows_from(rows[i][row_half]);
        UNROLLED(j, COLUMN_FRAGMENTS) {
            uvec4 first = columns[j][0], second = columns[j][1];
            Columns b = column_half == 0 ? columns_from(first.xy, second.xy) : columns_from(first.zw, second.zw);
            sums[i][j] = coopMatMulAdd(a, b, sums[i][j]);
        }
    }
}

void run_steps(int count) {
    [[dont_unroll]] do {
        if (!PREFETCH) {
            load_step();
        }
        if (SPLIT) {
            multiply_halves(1, 0);
            multiply_halves(0, 1);
        } else {
            multiply_halves(1, 1);
        }
        multiply_halves(0, 0);
        if (PREFETCH) {
            load_step();
        }
    } while (--count > 0);
}

void finish_tile(ivec2 corner, uint lane) {
    mat4 blocks[BLOCKS];
    UNROLLED(pair, ROW_FRAGMENTS / 2) UNROLLED(j, COLUMN_FRAGMENTS) UNROLLED(r, 4) {
        Sums all = STEPS_PER_TOTAL > 0 ? totals[pair * 2 + r / 2][j] : sums[pair * 2 + r / 2][j];
        blocks[pair * COLUMN_FRAGMENTS + j][r] =
            unscaled(row_of(all, r % 2), row_scales(corner, lane, pair)[r], column_scales(corner, lane, j));
    }
    FOR_BLOCKS(blocks, BLOCKS, finish_block(blocks[i], corner + block_position(lane, block)))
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
    if (PREFETCH) {
        load_step();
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
