#version 460
// A tile on matrix units of any layout, subgroup size and shape that divides 16. Filters are loaded as matrices, and
// a subgroup gathers the columns of each step in its own part of shared memory.
#include "matrices.glsl"

layout(constant_id = 17) const int SUBGROUP_SIZE = 32;
layout(constant_id = 18) const int M = 16;
layout(constant_id = 19) const int N = 16;
layout(constant_id = 20) const int K = 16;

#define Rows coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define Columns coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define FOR_SUMS UNROLLED(i, ROWS / M) UNROLLED(j, COLUMNS / N)

// lavapipe holds a whole workgroup at a subgroup's barrier.
const bool IN_STEP = true, HAS_BLOCKS = false;
const int COLUMN_LOADS = (COLUMNS * 4 + SUBGROUP_SIZE - 1) / SUBGROUP_SIZE;
const int PIECES = 32 / K; // of a slab: those of its first half, and then of its second
// In pairs of words: a column has a slab, and padding that spreads the banks.
const int PITCH = 10;

shared uvec2 stages[ROW_SUBGROUPS * COLUMN_SUBGROUPS * PARTS * COLUMNS * PITCH];

Rows rows[DEPTH][ROWS / M][PIECES];
Columns column_pieces[COLUMNS / N][PIECES];
Sums sums[ROWS / M][COLUMNS / N];

int loaded_column(int i) {
    return int(gl_SubgroupInvocationID + i * SUBGROUP_SIZE) / 4;
}

void load_rows(int slot, int fragment, uint at) {
    UNROLLED(m, 16 / M) UNROLLED(piece, PIECES) {
        uint first = fragment * 64 + piece * K / 16 * 32 + m * M * 2 + piece * K % 16 / 8;
        coopMatLoad(rows[slot][fragment * (16 / M) + m][piece], Words4(step.filters + at).at, first, 2,
                    gl_CooperativeMatrixLayoutRowMajor);
    }
}

void synchronize() {
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
}

void take_columns(uvec4 loaded[COLUMN_LOADS]) {
    uint stage = gl_SubgroupID * COLUMNS * PITCH;
    synchronize();
    UNROLLED(i, COLUMN_LOADS) {
        uint at = stage + loaded_column(i) * PITCH + gl_SubgroupInvocationID % 4;
        if (COLUMNS * 4 >= SUBGROUP_SIZE || loaded_column(i) < COLUMNS) {
            stages[at] = loaded[i].xy;
            stages[at + 4] = loaded[i].zw;
        }
    }
    synchronize();
    UNROLLED(j, COLUMNS / N) UNROLLED(piece, PIECES) {
        coopMatLoad(column_pieces[j][piece], stages, stage + j * N * PITCH + piece * K / 4, PITCH,
                    gl_CooperativeMatrixLayoutColumnMajor);
    }
}

void multiply(int slot, int fragment) {
    const int HALF = PIECES / 2;
    UNROLLED(m, 16 / M) UNROLLED(first, HALF) UNROLLED(j, COLUMNS / N) {
        int i = fragment * (16 / M) + m, second = HALF + first;
        MULTIPLY_HALVES(sums[i][j], rows[slot][i][first], rows[slot][i][second], column_pieces[j][first],
                        column_pieces[j][second])
    }
}

void clear_sums() {
    FOR_SUMS {
        sums[i][j] = Sums(0);
    }
}

void deposit_sums(bool add) {
    const int LAYOUT = ALONG_ROWS ? gl_CooperativeMatrixLayoutColumnMajor : gl_CooperativeMatrixLayoutRowMajor;
    FOR_SUMS {
        uint at = workspace_quad(subgroup_corner() + ivec2(i * M, j * N));
        Sums all = sums[i][j], earlier;
        if (PARTS > 1 && add) {
            coopMatLoad(earlier, workspace, at, LINE_QUADS, LAYOUT);
            all += earlier;
        }
        coopMatStore(all, workspace, at, LINE_QUADS, LAYOUT);
    }
}

void finish_from_registers() {}

#include "matrix_loop.glsl"
