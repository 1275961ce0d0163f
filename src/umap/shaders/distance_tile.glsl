// Squared distances, by subtraction, between TILE_A and TILE_B rows, in a workgroup of 128.
#include "rows.glsl"

layout(constant_id = 1) const bool LONG_ROWS = false; // summed in blocks, to keep f32's accuracy

const uint TILE_A = 64, TILE_B = 128, DEPTH = 16, BLOCK = 256;
const uint QUADS = (TILE_A + TILE_B) / 4;

shared uint tile_rows[TILE_A + TILE_B]; // the caller's: the row of a, then of b, at each place
shared vec4 staged[DEPTH][QUADS + 1];

// sums[i][half][j] is between the places a_place(i) and b_place(half) + j.
vec4 sums[8][2];

uint a_place(uint i) {
    return ((LOCAL_ID >> 3 & 3u) | LOCAL_ID >> 6 << 2) * 4 + i / 4 * (TILE_A / 2) + i % 4;
}

uint b_place(uint half_index) {
    return ((LOCAL_ID & 7u) | (LOCAL_ID >> 5 & 1u) << 3) * 4 + half_index * (TILE_B / 2);
}

void stage_columns(uint64_t a, uint64_t b, uint columns, uint first) {
    uint k = LOCAL_ID % DEPTH;
    if (first + k < columns) {
        [[unroll]] for (uint i = 0; i < QUADS / 8; i++) {
            uint quad = LOCAL_ID / DEPTH + 8 * i;
            uint64_t column = (i < TILE_A / 32 ? a : b) + (first + k) * 4ul;
            vec4 values;
            [[unroll]] for (uint j = 0; j < 4; j++) {
                values[j] = Floats(row_address(column, tile_rows[quad * 4 + j], columns)).at[0];
            }
            staged[k][quad] = values;
        }
    }
}

void add_column(uint k) {
    vec4 a[2] = {staged[k][a_place(0) / 4], staged[k][a_place(4) / 4]};
    [[unroll]] for (uint h = 0; h < 2; h++) {
        vec4 b = staged[k][(TILE_A + b_place(h)) / 4];
        [[unroll]] for (uint i = 0; i < 8; i++) {
            vec4 difference = b - a[i / 4][i % 4];
            sums[i][h] = fma(difference, difference, sums[i][h]);
        }
    }
}

#define FOR_SUMS [[unroll]] for (uint i = 0; i < 8; i++) [[unroll]] for (uint h = 0; h < 2; h++)

void compute_tile(uint64_t a, uint64_t b, uint columns) {
    vec4 totals[8][2];
    FOR_SUMS totals[i][h] = sums[i][h] = vec4(0);
    for (uint first = 0; first < columns; first += DEPTH) {
        barrier();
        stage_columns(a, b, columns, first);
        barrier();
        uint depth = min(DEPTH, columns - first), k = 0;
        for (; k + 2 <= depth; k += 2) {
            add_column(k);
            add_column(k + 1);
        }
        if (k < depth) {
            add_column(k);
        }
        if (LONG_ROWS && (first + DEPTH) % BLOCK == 0) {
            FOR_SUMS {
                totals[i][h] += sums[i][h];
                sums[i][h] = vec4(0);
            }
        }
    }
    if (LONG_ROWS) {
        FOR_SUMS sums[i][h] += totals[i][h];
    }
}
