#version 460
// A tile of a product in plain f32 multiply-adds. Each slab is transposed into shared memory, and each invocation
// keeps blocks of 4 x 4 sums in registers.
#include "tile.glsl"

// Blocks of an invocation, and invocations of a workgroup, along each side.
layout(constant_id = 6) const int ROW_BLOCKS = 2;
layout(constant_id = 7) const int COLUMN_BLOCKS = 2;
layout(constant_id = 8) const int ROW_LANES = 16;
layout(constant_id = 9) const int COLUMN_LANES = 16;

const int ROW_QUADS = ROW_BLOCKS * ROW_LANES, COLUMN_QUADS = COLUMN_BLOCKS * COLUMN_LANES;
const int LINE = ROW_QUADS + COLUMN_QUADS;
const int BLOCKS = ROW_BLOCKS * COLUMN_BLOCKS, STEPS_PER_TOTAL = 8;
const int LOADERS = int(GROUP_SIZE) / 4; // rows that the workgroup loads at once
const int ROW_LOADS = ROW_QUADS * 4 / LOADERS, LOADS = LINE * 4 / LOADERS;

// [channel][rows, then columns]. Each quarter of a slab has its quads in another order, to spread the banks.
shared vec4 slabs[16 * LINE];

layout(buffer_reference, scalar, buffer_reference_align = 16) readonly buffer Quarter {
    vec4 values;
};

uint sources[LOADS];
vec4 loaded[LOADS];
mat4 sums[BLOCKS], totals[BLOCKS];

void load_slab(Walk walk) {
    UNROLLED(i, LOADS) {
        uint64_t slab = i < ROW_LOADS ? step.filters + walk.filters : step.image + walk.image;
        loaded[i] = Quarter(slab + sources[i]).values;
    }
}

void share_slab() {
    uint quarter = LOCAL_ID & 3;
    UNROLLED(i, LOADS) {
        uint line = LOCAL_ID / 4 + i * LOADERS;
        UNROLLED(k, 4) {
            slabs[(quarter * 4 + k) * LINE + (line / 4 ^ quarter * 2)][line & 3] = loaded[i][k];
        }
    }
}

void multiply_slab(ivec2 lane) {
    UNROLLED(k, 16) {
        vec4 columns[COLUMN_BLOCKS];
        UNROLLED(j, COLUMN_BLOCKS) {
            columns[j] = slabs[k * LINE + ROW_QUADS + j * COLUMN_LANES + (lane.y ^ k / 4 * 2)];
        }
        UNROLLED(i, ROW_BLOCKS) {
            vec4 rows = slabs[k * LINE + i * ROW_LANES + (lane.x ^ k / 4 * 2)];
            UNROLLED(j, COLUMN_BLOCKS) UNROLLED(r, 4) {
                sums[i * COLUMN_BLOCKS + j][r] = fma(vec4(rows[r]), columns[j], sums[i * COLUMN_BLOCKS + j][r]);
            }
        }
    }
}

// Neighbouring invocations take 8 blocks along the direction in which dst is stored.
ivec2 lane_position() {
    const int ACROSS = ALONG_ROWS ? COLUMN_LANES : ROW_LANES;
    int id = int(LOCAL_ID);
    ivec2 lane = ivec2(id % 8 + id / (8 * ACROSS) * 8, id / 8 % ACROSS);
    return ALONG_ROWS ? lane : lane.yx;
}

ivec2 block_position(ivec2 lane, int block) {
    return (lane + ivec2(block / COLUMN_BLOCKS * ROW_LANES, block % COLUMN_BLOCKS * COLUMN_LANES)) * 4;
}

void finish_sums(mat4 block, ivec2 corner) {
    ivec4 columns = corner.y + ivec4(0, 1, 2, 3);
    if (QUADS) {
        finish_block(block, corner.x, columns);
    } else {
        [[dont_unroll]] for (int i = 0; i < 4; i++) {
            finish_singles(block[0], ivec4(corner.x + i), columns);
            block = mat4(block[1], block[2], block[3], block[3]);
        }
    }
}

void main() {
    ivec2 corner = tile_position() * ivec2(ROW_QUADS, COLUMN_QUADS) * 4, lane = lane_position();
    if (corner.x >= step.rows) {
        return;
    }
    UNROLLED(i, LOADS) {
        int line = int(LOCAL_ID) / 4 + i * LOADERS;
        uint row = i < ROW_LOADS ? first_filter() + min(corner.x + line, step.rows - 1)
                                 : image_row(corner.y + line - ROW_QUADS * 4);
        sources[i] = row * 64 + (LOCAL_ID & 3) * 16;
    }
    UNROLLED(i, BLOCKS) {
        sums[i] = totals[i] = mat4(0);
    }
    Walk walk = start_walk(split_start(), split_end() - split_start());
    load_slab(walk);
    share_slab();
    barrier();
    [[dont_unroll]] while (walk.left >= 0) {
        advance(walk);
        load_slab(walk);
        multiply_slab(lane);
        barrier();
        share_slab();
        barrier();
        [[dont_flatten]] if (TOTALS && (walk.left + 1 & STEPS_PER_TOTAL - 1) == 0) {
            UNROLLED(i, BLOCKS) {
                totals[i] += sums[i];
                sums[i] = mat4(0);
            }
        }
    }
    UNROLLED(i, (TOTALS ? BLOCKS : 0)) {
        sums[i] = totals[i];
    }
    FOR_BLOCKS(sums, BLOCKS, finish_sums(sums[i], corner + block_position(lane, block)))
}
