#version 460
// A MATMUL with a narrow side and short sums. A workgroup takes a tile of several items, whose operands and results
// pass through shared memory, so that it reads and writes them in the order in which they lie.
#define OWN_PARAMS Divisor sharing[2], lines[2], blocks[2], quads; int items;
#include "program.glsl"

// Of an invocation's block. Its lines lie `blocks` apart, which spreads the banks.
layout(constant_id = 1) const int ROWS = 4;
layout(constant_id = 2) const int COLUMNS = 4;
// For each source, whether it has quads, and no partial one.
layout(constant_id = 3) const bool WHOLE0 = false;
layout(constant_id = 4) const bool WHOLE1 = false;
// The same for dst and the program's operands.
layout(constant_id = 5) const bool QUADS = false;
layout(constant_id = 6) const int WORKSPACE_QUADS = 1;
// The quads of each source that an invocation stages at a time, and whether the sums take several turns.
layout(constant_id = 7) const int LOADS0 = 4;
layout(constant_id = 8) const int LOADS1 = 4;
layout(constant_id = 9) const bool CHUNKS = false;

const int LOADS = LOADS0 + LOADS1;

// Each source as [item][line][quad], and at the end the results as [item][column][row].
shared vec4 workspace[WORKSPACE_QUADS];

ivec4 corner;
int items;

uint pitch() {
    return step.quads.value | 1u;
}

uint start_of(int side) {
    return side * step.items * step.lines[0].value * pitch();
}

uint count_quads(int side) {
    return items * step.lines[side].value * step.quads.value;
}

// A quad of a source's part of the tile, and its place. Reads without branching, from the nearest place that exists.
vec4 read_quad(const int side, uint type, View view, bool whole, int first_k, uint index, out uint place) {
    index = min(index, count_quads(side) - 1);
    uint line = divide(index, step.quads), quad = index - line * step.quads.value, item = divide(line, step.lines[side]);
    int k = first_k + 4 * int(quad);
    ivec4 at = ivec4(0, corner[side] + line - item * step.lines[side].value, corner.z + item, corner.w);
    at.y = min(at.y, view.ne.y - 1);
    at.zw = side == 0 ? ivec2(divide(at.z, step.sharing[0]), divide(at.w, step.sharing[1])) : at.zw;
    place = start_of(side) + line * pitch() + quad;
    uint64_t row = address_of(view, at);
    uint unit = type == TYPE_F32 ? 4 : 2;
    vec4 values;
    if (whole) {
        values = load_quad(type, row + uint(min(k, view.ne.x - 4)) * unit);
    }
    UNROLLED(j, (whole ? 0 : 4)) {
        values[j] = load(type, row + uint(min(k + j, view.ne.x - 1)) * unit);
    }
    return whole && !CHUNKS ? values : mix(vec4(0), values, lessThan(k + ivec4(0, 1, 2, 3), view.ne.xxxx));
}

// All loads are in flight at once.
void stage(int first_k) {
    vec4 values[LOADS];
    uint places[LOADS];
    UNROLLED(i, LOADS0) {
        values[i] = read_quad(0, SRC(0), WHOLE0, first_k, LOCAL_ID + i * GROUP_SIZE, places[i]);
    }
    UNROLLED(i, LOADS1) {
        values[LOADS0 + i] = read_quad(1, SRC(1), WHOLE1, first_k, LOCAL_ID + i * GROUP_SIZE, places[LOADS0 + i]);
    }
    UNROLLED(i, LOADS) {
        if (LOCAL_ID + (i < LOADS0 ? i : i - LOADS0) * GROUP_SIZE < count_quads(i < LOADS0 ? 0 : 1)) {
            workspace[places[i]] = values[i];
        }
    }
}

float totals[ROWS][COLUMNS];

void add_products(ivec3 own) {
    uint rows = (own.z * step.lines[0].value + own.x) * pitch();
    uint columns = start_of(1) + (own.z * step.lines[1].value + own.y) * pitch();
    float sums[ROWS][COLUMNS];
    UNROLLED(r, ROWS) UNROLLED(c, COLUMNS) {
        sums[r][c] = 0;
    }
    [[dont_unroll]] for (uint quad = 0; quad < step.quads.value; quad++) {
        vec4 weights[ROWS];
        UNROLLED(r, ROWS) {
            weights[r] = workspace[rows + r * step.blocks[0].value * pitch() + quad];
        }
        UNROLLED(c, COLUMNS) {
            vec4 inputs = workspace[columns + c * step.blocks[1].value * pitch() + quad];
            UNROLLED(i, 4) UNROLLED(r, ROWS) {
                sums[r][c] = fma(weights[r][i], inputs[i], sums[r][c]);
            }
        }
    }
    UNROLLED(r, ROWS) UNROLLED(c, COLUMNS) {
        totals[r][c] += sums[r][c];
    }
}

void deposit(ivec3 own) {
    UNROLLED(c, COLUMNS) UNROLLED(r, ROWS) {
        uint row = own.x + r * step.blocks[0].value, column = own.y + c * step.blocks[1].value;
        uint index = (own.z * step.lines[1].value + column) * step.lines[0].value + row;
        if (row < step.lines[0].value && column < step.lines[1].value) {
            workspace[index / 4][index % 4] = totals[r][c];
        }
    }
}

void finish() {
    const uint WIDTH = QUADS ? 4 : 1;
    uint count = items * step.lines[0].value * step.lines[1].value;
    [[dont_unroll]] for (uint index = LOCAL_ID * WIDTH; index < count; index += GROUP_SIZE * WIDTH) {
        ivec4 at = corner + ivec4(position_in(index, step.lines), 0);
        if (all(lessThan(at.xy, step.dst.ne.xy))) {
            if (QUADS) {
                store_quad(DST_TYPE, address_of(step.dst, at), run_program(workspace[index / 4], at, true));
            } else {
                finish_at(at, workspace[index / 4][index % 4]);
            }
        }
    }
}

void main() {
    corner = position_of(GROUP_ID.x) * ivec4(step.lines[0].value, step.lines[1].value, step.items, 1);
    items = min(step.items, step.dst.ne.z - corner.z);
    ivec3 own = position_in(LOCAL_ID, step.blocks);
    UNROLLED(r, ROWS) UNROLLED(c, COLUMNS) {
        totals[r][c] = 0;
    }
    int k = 0;
    [[dont_unroll]] do {
        stage(k);
        barrier();
        if (own.z < items) {
            add_products(own);
        }
        barrier();
        k += 4 * int(step.quads.value);
    } while (CHUNKS && k < step.src[0].ne.x);
    if (own.z < items) {
        deposit(own);
    }
    barrier();
    finish();
}
