#version 460
// A distance matrix. Between a matrix and itself, only the upper tiles are computed, and stored twice.
#include "distance_tile.glsl"

PARAMS {
    uint64_t a, b, result;
    uint a_rows, b_rows, columns, stride;
    float factor;
    uint root, symmetric, aligned;
} p;

void store_four(uint row, uint column, vec4 values) {
    uint64_t address = row_address(p.result, row, p.stride) + column * 4ul;
    if (row < p.a_rows && p.aligned != 0 && column + 4 <= p.b_rows) {
        Floats4(address).at[0] = values;
    } else if (row < p.a_rows) {
        [[unroll]] for (uint j = 0; j < 4; j++) {
            if (column + j < p.b_rows) {
                Floats(address).at[j] = values[j];
            }
        }
    }
}

void main() {
    uint first_a = GROUP_ID.y * TILE_A, first_b = GROUP_ID.x * TILE_B;
    if (p.symmetric != 0 && first_a >= first_b + TILE_B) {
        return;
    }
    if (LOCAL_ID < TILE_A) {
        tile_rows[LOCAL_ID] = min(first_a + LOCAL_ID, p.a_rows - 1);
    }
    tile_rows[TILE_A + LOCAL_ID] = min(first_b + LOCAL_ID, p.b_rows - 1);
    compute_tile(p.a, p.b, p.columns);
    FOR_SUMS {
        sums[i][h] = (p.root != 0 ? sqrt(sums[i][h]) : sums[i][h]) * p.factor;
        store_four(first_a + a_place(i), first_b + b_place(h), sums[i][h]);
    }
    if (p.symmetric != 0 && first_a < first_b) {
        FOR_SUMS {
            uint top = i / 4 * 4, j = i % 4;
            store_four(first_b + b_place(h) + j, first_a + a_place(top),
                       vec4(sums[top][h][j], sums[top + 1][h][j], sums[top + 2][h][j], sums[top + 3][h][j]));
        }
    }
}
