#version 460
// A tile of a product on matrix units of any layout, subgroup size and shape that divides 16. A subgroup passes each
// step through its own part of shared memory, its invocations playing the 32 lanes in turn.
#include "matrices.glsl"

layout(constant_id = 10) const int SUBGROUP_SIZE = 32;
layout(constant_id = 11) const int M = 16;
layout(constant_id = 12) const int N = 16;
layout(constant_id = 13) const int K = 16;

#define Rows coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define Columns coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

const int ROWS = ROW_FRAGMENTS * 16, COLUMNS = COLUMN_FRAGMENTS * 16;
const int TURNS = (32 + SUBGROUP_SIZE - 1) / SUBGROUP_SIZE;
// In pairs of words: a line has the two halves of a slab, and padding that spreads the banks.
const int PITCH = 10, STAGE = (ROWS + COLUMNS) * PITCH;

shared uvec2 stages[ROW_SUBGROUPS * COLUMN_SUBGROUPS * STAGE];

uvec4 rows[TURNS][ROW_FRAGMENTS][2], columns[TURNS][COLUMN_FRAGMENTS * 2];
uint column_sources[TURNS][COLUMN_FRAGMENTS * 2];
Sums sums[ROWS / M][COLUMNS / N], totals[ROWS / M][COLUMNS / N];

#define STAGED(index) (gl_SubgroupID * STAGE + (index))
#define FOR_LANES UNROLLED(turn, TURNS) if (SUBGROUP_SIZE <= 32 || gl_SubgroupInvocationID < 32)
#define LANE (gl_SubgroupInvocationID + turn * SUBGROUP_SIZE)

void synchronize() {
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
}

void load_step(ivec2 corner, Walk walk) {
    FOR_LANES {
        Quarters filters = Quarters(step.filters + walk.filters + filter_source(corner, LANE));
        UNROLLED(i, ROW_FRAGMENTS * 2) {
            rows[turn][i / 2][i % 2] = filters.at[i * 32];
        }
        UNROLLED(j, COLUMN_FRAGMENTS * 2) {
            columns[turn][j] = Quarters(step.image + walk.image + column_sources[turn][j]).at[0];
        }
    }
}

void stage_step() {
    synchronize();
    FOR_LANES {
        uint own = STAGED(LANE / 4 * PITCH + LANE % 4);
        UNROLLED(i, ROW_FRAGMENTS) UNROLLED(h, 2) {
            stages[own + i * 16 * PITCH + h * 4] = rows[turn][i][h].xz;
            stages[own + (i * 16 + 8) * PITCH + h * 4] = rows[turn][i][h].yw;
        }
        UNROLLED(j, COLUMN_FRAGMENTS * 2) {
            stages[own + (ROWS + j * 8) * PITCH] = columns[turn][j].xy;
            stages[own + (ROWS + j * 8) * PITCH + 4] = columns[turn][j].zw;
        }
    }
    synchronize();
}

void multiply_staged() {
    [[dont_unroll]] for (int k = 0; k < 16 / K; k++) {
        Columns b[COLUMNS / N][2];
        UNROLLED(j, COLUMNS / N) UNROLLED(h, 2) {
            coopMatLoad(b[j][h], stages, STAGED((ROWS + j * N) * PITCH + h * 4 + k * K / 4), PITCH,
                        gl_CooperativeMatrixLayoutColumnMajor);
        }
        UNROLLED(i, ROWS / M) UNROLLED(h, 2) {
            Rows a;
            coopMatLoad(a, stages, STAGED(i * M * PITCH + h * 4 + k * K / 4), PITCH, gl_CooperativeMatrixLayoutRowMajor);
            UNROLLED(j, COLUMNS / N) {
                sums[i][j] = coopMatMulAdd(a, b[j][SPLIT ? 0 : h], sums[i][j]);
                if (SPLIT && h == 0) {
                    sums[i][j] = coopMatMulAdd(a, b[j][1], sums[i][j]);
                }
            }
        }
    }
}

// Leaves the 32 x 16 sums of two fragments in the stage, in lines of 8 pairs.
void stage_sums(int pair, int fragment) {
    synchronize();
    UNROLLED(i, ROWS / M) UNROLLED(j, COLUMNS / N) {
        if (i * M / 32 == pair && j * N / 16 == fragment) {
            coopMatStore(STEPS_PER_TOTAL > 0 ? totals[i][j] : sums[i][j], stages, STAGED(i * M % 32 * 8 + j * N % 16 / 2),
                         8, gl_CooperativeMatrixLayoutRowMajor);
        }
    }
    synchronize();
}

void finish_tile(ivec2 corner) {
    [[dont_unroll]] for (int block = 0; block < ROW_FRAGMENTS / 2 * COLUMN_FRAGMENTS; block++) {
        int pair = block / COLUMN_FRAGMENTS, fragment = block % COLUMN_FRAGMENTS;
        stage_sums(pair, fragment);
        [[dont_unroll]] for (uint lane = gl_SubgroupInvocationID; lane < 32; lane += SUBGROUP_SIZE) {
            vec4 of_rows = row_scales(corner, lane, pair), of_columns = column_scales(corner, lane, fragment);
            mat4 values;
            UNROLLED(r, 4) {
                uint at = STAGED((r * 8 + lane / 4) * 8 + lane % 4);
                values[r] = unscaled(uintBitsToFloat(uvec4(stages[at], stages[at + 4])), of_rows[r], of_columns);
            }
            finish_block(values, corner + block_position(lane, block));
        }
    }
}

void main() {
    ivec2 corner = subgroup_corner();
    if (corner.x >= step.rows) {
        // It idles past the last column: lavapipe stops a whole workgroup at a subgroup barrier once any part returns.
        corner = ivec2(0, step.columns);
    }
    FOR_LANES UNROLLED(j, COLUMN_FRAGMENTS * 2) {
        column_sources[turn][j] = image_source(corner, LANE, j);
    }
    UNROLLED(i, ROWS / M) UNROLLED(j, COLUMNS / N) {
        sums[i][j] = totals[i][j] = Sums(0);
    }
    Walk walk = start_walk();
    load_step(corner, walk);
    [[dont_unroll]] while (walk.left >= 0) {
        stage_step();
        advance(walk);
        load_step(corner, walk);
        multiply_staged();
        if (STEPS_PER_TOTAL > 0 && (walk.left + 1) % STEPS_PER_TOTAL == 0) {
            UNROLLED(i, ROWS / M) UNROLLED(j, COLUMNS / N) {
                totals[i][j] += sums[i][j];
                sums[i][j] = Sums(0);
            }
        }
    }
    finish_tile(corner);
}
