#version 460
// A MATMUL with few columns, which streams the weights as they lie. A team of LANES invocations takes ROWS rows.
#include "program.glsl"

layout(constant_id = 1) const int COLUMNS = 1;
layout(constant_id = 2) const int ROWS = 1;
layout(constant_id = 3) const int LANES = 32;
// The quads that an invocation reads of a row at a time: 1, or 2 for aligned 16-bit weights.
layout(constant_id = 4) const int QUADS = 1;
// Whether both sources have quads, and no partial one.
layout(constant_id = 5) const bool WHOLE = false;
// Reads in flight for each row.
layout(constant_id = 6) const int DEPTH = 2;
// Whether axis 3 of dst counts pieces of the sums, of length ints[2].
layout(constant_id = 7) const bool PIECES = false;

const int TEAMS = int(GROUP_SIZE) / LANES, SUMS = ROWS * COLUMNS;
// Subgroups add up at least 4 lanes; shared memory takes what is left.
const int PARTS = LANES / 4;

shared float parts[TEAMS * SUMS * PARTS];

layout(buffer_reference, scalar, buffer_reference_align = 16) readonly buffer Streamed {
    uvec4 words;
};

float sums[ROWS][COLUMNS];

// Every weight is read here.
void read_weights(ivec4 at, out vec4 weights[QUADS]) {
    if (WHOLE && (QUADS == 2 || SRC0_TYPE == TYPE_F32)) {
        uvec4 words = Streamed(address_of(step.src[0], at)).words;
        UNROLLED(q, QUADS) {
            weights[q] = SRC0_TYPE == TYPE_F32
                             ? uintBitsToFloat(words)
                             : vec4(unpack_pair(SRC0_TYPE, words[2 * q]), unpack_pair(SRC0_TYPE, words[2 * q + 1]));
        }
    } else {
        weights[0] = WHOLE ? load_quad(SRC0_TYPE, address_of(step.src[0], at)) : load4_at(SRC(0), at);
    }
}

void add_products(int first_k, int first_row, int depth) {
    ivec2 batch = ivec2(GROUP_ID.y, PIECES ? 0 : GROUP_ID.z), own_batch = batch / ivec2(step.ints[0], step.ints[1]);
    vec4 weights[DEPTH][ROWS][QUADS];
    UNROLLED(d, depth) UNROLLED(r, ROWS) {
        int row = min(first_row + r, step.dst.ne.x - 1);
        read_weights(ivec4(first_k + d * LANES * QUADS * 4, row, own_batch), weights[d][r]);
    }
    UNROLLED(d, depth) UNROLLED(c, COLUMNS) UNROLLED(q, QUADS) {
        ivec4 at = ivec4(first_k + (d * LANES * QUADS + q) * 4, c, batch);
        vec4 inputs = WHOLE ? load_quad(SRC1_TYPE, address_of(step.src[1], at)) : load4_at(SRC(1), at);
        UNROLLED(r, ROWS) UNROLLED(i, 4) {
            sums[r][c] = fma(weights[d][r][q][i], inputs[i], sums[r][c]);
        }
    }
}

void main() {
    int team = int(LOCAL_ID) / LANES, lane = int(LOCAL_ID) % LANES;
    int first_row = (int(GROUP_ID.x) * TEAMS + team) * ROWS;
    UNROLLED(i, SUMS) {
        sums[i / COLUMNS][i % COLUMNS] = 0;
    }
    const int SPAN = LANES * QUADS * 4;
    int first = PIECES ? int(GROUP_ID.z) * step.ints[2] : 0, k = first + lane * QUADS * 4;
    int length = PIECES ? min(first + step.ints[2], step.src[0].ne.x) : step.src[0].ne.x;
    [[dont_unroll]] for (; k + (DEPTH - 1) * SPAN < length; k += DEPTH * SPAN) {
        add_products(k, first_row, DEPTH);
    }
    [[dont_unroll]] for (; DEPTH > 1 && k < length; k += SPAN) {
        add_products(k, first_row, 1);
    }
    int width = min(LANES, int(gl_SubgroupSize));
    UNROLLED(i, SUMS) {
        float sum = sums[i / COLUMNS][i % COLUMNS];
        [[unroll]] for (int distance = 1; distance < LANES; distance *= 2) {
            sum += distance < width ? subgroupShuffleXor(sum, distance) : 0.0;
        }
        if (lane % width == 0) {
            parts[(team * SUMS + i) * PARTS + lane / width] = sum;
        }
    }
    barrier();
    for (int i = int(LOCAL_ID); i < TEAMS * SUMS; i += int(GROUP_SIZE)) {
        float sum = 0;
        for (int part = 0; part < LANES / width; part++) {
            sum += parts[i * PARTS + part];
        }
        int row = int(GROUP_ID.x) * TEAMS * ROWS + i / COLUMNS;
        if (row < step.dst.ne.x) {
            finish_at(ivec4(row, i % COLUMNS, GROUP_ID.yz), sum);
        }
    }
}
