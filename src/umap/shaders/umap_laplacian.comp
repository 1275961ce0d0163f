#version 460
// One step of a Chebyshev filter (struct lt_filter_args). Eight invocations share eight columns of a row: four pairs
// take turns at its edges.
#include "rows.glsl"

PARAMS {
    uint64_t offsets, columns, values, current, previous;
    uint rows, width;
    float scale, shift, carry;
} p;

const uint TURNS = 4;

void main() {
    uint row = min(GLOBAL_ID / (2 * TURNS), p.rows - 1), quad = GROUP_ID.y * 2 + LOCAL_ID % 2, turn = LOCAL_ID / 2 % TURNS;
    vec4 sum = vec4(0);
    for (uint at = Words(p.offsets).at[row] + turn, end = Words(p.offsets).at[row + 1]; at < end; at += TURNS) {
        sum += Floats(p.values).at[at] * Floats4(row_address(p.current, Words(p.columns).at[at], p.width)).at[quad];
    }
    sum += subgroupShuffleXor(sum, 2);
    sum += subgroupShuffleXor(sum, 4);
    if (turn == 0 && GLOBAL_ID / (2 * TURNS) < p.rows) {
        Floats4 previous = Floats4(row_address(p.previous, row, p.width));
        sum = p.scale * sum + p.shift * Floats4(row_address(p.current, row, p.width)).at[quad];
        previous.at[quad] = p.carry != 0 ? sum - p.carry * previous.at[quad] : sum;
    }
}
