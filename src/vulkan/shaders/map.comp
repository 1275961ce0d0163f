#version 460
// A MAP or JOIN step. An invocation takes four elements at a time: neighbours where all views have whole quads, and otherwise
// elements a workgroup apart, so that neighbouring invocations still reach neighbouring addresses.
#include "common.glsl"

ivec4 places[4];
#define PLACE(at, i) places[i]
#include "program.glsl"

layout(constant_id = 1) const uint RANK = 4;
// Copies the elements' bits.
layout(constant_id = 2) const bool RAW = false;
// The quads or elements that an invocation takes; of a tile, always elements.
layout(constant_id = 3) const uint EACH = 1;
// Not 0 for a source whose axes 0 and 1 are dst's 1 and 0. A workgroup then turns a tile: whole quads in blocks of
// 4 x 4 in registers, and others in shared memory.
layout(constant_id = 4) const uint TILE_WIDTH = 0;
layout(constant_id = 5) const uint TILE_HEIGHT = 0;
const uint NO_JOIN = 0, WRAPPED = 2, MIRRORED = 3; // an lt_join_rule plus 1
layout(constant_id = 6) const uint JOIN = NO_JOIN;
layout(constant_id = 7) const bool FITS = false; // whether dst is at least as large as a tile

shared uint tile[WHOLE_QUADS ? 1 : TILE_WIDTH * TILE_HEIGHT * 33 / 32 + 1];
#define TILE_AT(index) tile[(index) + (index) / clamp(TILE_WIDTH, 32, 64)]

// Where dst has a zero, `present` is false and the address is that of some element, so that no load waits for a branch.
uint64_t source_address(ivec4 at, out bool present) {
    present = true;
    if (JOIN == NO_JOIN) {
        return address_of(step.src[0], at);
    }
    ivec4 ne = step.src[0].ne, first = at - ivec4(step.ints[0], step.ints[1], step.ints[2], step.ints[3]);
    if (JOIN == MIRRORED) {
        return address_of(step.src[0], ne - 1 - abs(ne - 1 - abs(first)));
    }
    if (JOIN == WRAPPED) {
        first += mix(ivec4(0), ne, lessThan(first, ivec4(0)));
        return address_of(step.src[0], mix(first - ne, first, lessThan(first, ne)));
    }
    bool inside = all(lessThan(uvec4(first), uvec4(ne)));
    if (SRC1_TYPE == TYPE_ABSENT) {
        present = inside;
        return inside ? address_of(step.src[0], first) : step.src[0].data;
    }
    return inside ? address_of(step.src[0], at) : address_of(step.src[1], at - step.dst.ne + step.src[1].ne);
}

uint read_element(uint64_t address) {
    return !RAW                   ? floatBitsToUint(load(SRC0_TYPE, address))
           : DST_TYPE == TYPE_F32 ? Words(address).at[0]
           : DST_TYPE == TYPE_F16 ? uint(Shorts(address).at[0])
                                  : uint(Bytes(address).at[0]);
}

// Callers move a position outside dst to its edge, for the same reason.
uint read(ivec4 at) {
    if (SRC0_TYPE == TYPE_ABSENT) {
        return 0;
    }
    bool present;
    uint bits = read_element(source_address(at, present));
    return present ? bits : 0;
}

// To `places`.
void write(uvec4 bits) {
    if (!RAW) {
        finish4_at(ivec4(0), uintBitsToFloat(bits));
        return;
    }
    [[unroll]] for (int i = 0; i < 4; i++) {
        if (places[i].x < step.dst.ne.x) {
            uint64_t address = address_of(step.dst, places[i]);
            if (DST_TYPE == TYPE_F32) {
                Words(address).at[0] = bits[i];
            } else if (DST_TYPE == TYPE_F16) {
                Shorts(address).at[0] = uint16_t(bits[i]);
            } else {
                Bytes(address).at[0] = uint8_t(bits[i]);
            }
        }
    }
}

// Of RAW halves, one in the low bits of each word.
uvec4 read_quad(ivec4 at) {
    if (SRC0_TYPE == TYPE_ABSENT) {
        return uvec4(0);
    }
    bool present;
    uint64_t address = source_address(at, present);
    uvec4 bits = !RAW                   ? floatBitsToUint(load_quad(SRC0_TYPE, address))
                 : DST_TYPE == TYPE_F32 ? Words4(address).at[0]
                                        : Words2(address).at[0].xxyy >> uvec4(0, 16, 0, 16) & 0xffffu;
    return present ? bits : uvec4(0);
}

uvec4 mapped_quad(ivec4 at, uvec4 bits) {
    return RAW ? bits : floatBitsToUint(run_program(uintBitsToFloat(bits), at, true));
}

void write_quad(ivec4 at, uvec4 bits) {
    uint64_t address = address_of(step.dst, at);
    if (!RAW) {
        store_quad(DST_TYPE, address, uintBitsToFloat(bits));
    } else if (DST_TYPE == TYPE_F32) {
        Words4(address).at[0] = bits;
    } else {
        Words2(address).at[0] = bits.xz | bits.yw << 16;
    }
}

void map_quads() {
    ivec4 at[EACH];
    uvec4 bits[EACH];
    uint first = EACH * GROUP_ID.x * GROUP_SIZE + LOCAL_ID;
    [[unroll]] for (int i = 0; i < EACH; i++) {
        at[i] = grid_position(min(first + i * GROUP_SIZE, step.grid.count - 1), step.grid, RANK) * ivec4(4, 1, 1, 1);
        bits[i] = read_quad(at[i]);
    }
    [[unroll]] for (int i = 0; i < EACH; i++) {
        bits[i] = mapped_quad(at[i], bits[i]);
    }
    [[unroll]] for (int i = 0; i < EACH; i++) {
        if (first + i * GROUP_SIZE < step.grid.count) {
            write_quad(at[i], bits[i]);
        }
    }
}

ivec4 tile_corner() {
    return grid_position(GROUP_ID.x, step.grid, 4) * ivec4(TILE_WIDTH, TILE_HEIGHT, 1, 1);
}

void map_block() {
    const uint across = max(TILE_WIDTH / 4, 1);
    ivec4 at = tile_corner() + 4 * ivec4(LOCAL_ID % across, LOCAL_ID / across, 0, 0);
    if (any(greaterThanEqual(at.xy, step.dst.ne.xy))) {
        return;
    }
    uvec4 columns[4], rows[4];
    [[unroll]] for (int i = 0; i < 4; i++) {
        columns[i] = read_quad(at.yxzw + ivec4(0, i, 0, 0));
    }
    [[unroll]] for (int i = 0; i < 4; i++) {
        rows[i] = mapped_quad(at + ivec4(0, i, 0, 0), uvec4(columns[0][i], columns[1][i], columns[2][i], columns[3][i]));
    }
    [[unroll]] for (int i = 0; i < 4; i++) {
        write_quad(at + ivec4(0, i, 0, 0), rows[i]);
    }
}

void map_elements() {
    uvec4 bits;
    [[unroll]] for (int i = 0; i < 4; i++) {
        uint index = (4 * GROUP_ID.x + i) * GROUP_SIZE + LOCAL_ID;
        places[i] = grid_position(min(index, step.grid.count - 1), step.grid, RANK);
        bits[i] = read(places[i]);
        places[i].x = index < step.grid.count ? places[i].x : step.dst.ne.x;
    }
    write(bits);
}

void map_tile() {
    const uint width = max(TILE_WIDTH, 1), height = max(TILE_HEIGHT, 1);
    // The last tiles move back to lie within the source, where it is large enough, and write only what is theirs. An
    // invocation's addresses are then one of its own plus offsets that all share, which takes few registers.
    ivec4 corner = tile_corner();
    ivec2 ne = step.dst.ne.xy, start = FITS ? min(corner.xy, ne - ivec2(width, height)) : corner.xy;
    ivec2 own = start + ivec2(LOCAL_ID / height, LOCAL_ID % height);
    uint64_t address = address_of(step.src[0], ivec4(own.yx, corner.zw));
    uint values[EACH];
    [[unroll]] for (uint i = 0; i < EACH; i++) {
        ivec2 offset = ivec2(i * GROUP_SIZE / height, i * GROUP_SIZE % height);
        values[i] = FITS ? read_element(address + offset.y * step.src[0].nb.x + offset.x * step.src[0].nb.y)
                         : read(ivec4(min(own + offset, ne - 1).yx, corner.zw));
    }
    [[unroll]] for (uint i = 0; i < EACH; i++) {
        uint index = i * GROUP_SIZE + LOCAL_ID;
        TILE_AT(index % height * width + index / height) = values[i];
    }
    barrier();
    [[unroll]] for (uint first = 0; first < EACH; first += 4) {
        uvec4 bits;
        [[unroll]] for (int i = 0; i < 4; i++) {
            uint index = (first + i) * GROUP_SIZE + LOCAL_ID;
            ivec2 at = start + ivec2(index % width, index / width);
            places[i] = ivec4(at.y < ne.y && all(greaterThanEqual(at, corner.xy)) ? at.x : ne.x, at.y, corner.zw);
            bits[i] = TILE_AT(index);
        }
        write(bits);
    }
}

void main() {
    if (WHOLE_QUADS) {
        if (TILE_WIDTH == 0) {
            map_quads();
        } else {
            map_block();
        }
    } else if (TILE_WIDTH == 0) {
        map_elements();
    } else {
        map_tile();
    }
}
