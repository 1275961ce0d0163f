#version 460
// A MAP step. An invocation takes four elements at a time: neighbours where all views have whole quads, and otherwise
// elements a workgroup apart, so that neighbouring invocations still reach neighbouring addresses.
#include "common.glsl"
#include "grid.glsl"

ivec4 places[4];
#define PLACE(at, i) places[i]
#define OWN_PARAMS Grid grid;
#include "program.glsl"

layout(constant_id = 1) const uint RANK = 4;
// Copies the elements' bits.
layout(constant_id = 2) const bool RAW = false;
// For a source that runs along axis 1: a workgroup turns a tile of this width in shared memory. Otherwise 0.
layout(constant_id = 3) const uint TILE_WIDTH = 0;
layout(constant_id = 4) const uint TILE_HEIGHT = 0;
const uint EACH = 16; // of a tile's elements to an invocation

shared uint tile[TILE_WIDTH * TILE_HEIGHT * 33 / 32 + 1];
#define TILE_AT(index) tile[(index) + (index) / clamp(TILE_WIDTH, 32, 64)]

// Callers move a position outside the source to its edge, so that no load waits for a branch.
uint read(ivec4 at) {
    if (SRC0_TYPE == TYPE_ABSENT) {
        return 0;
    }
    uint64_t address = address_of(step.src[0], at);
    if (!RAW) {
        return floatBitsToUint(load(SRC0_TYPE, address));
    }
    return DST_TYPE == TYPE_F32   ? Words(address).at[0]
           : DST_TYPE == TYPE_F16 ? uint(Shorts(address).at[0])
                                  : uint(Bytes(address).at[0]);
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

void map_quad() {
    if (GLOBAL_ID >= step.grid.count) {
        return;
    }
    ivec4 at = grid_position(GLOBAL_ID, step.grid, RANK) * ivec4(4, 1, 1, 1);
    if (!RAW) {
        finish4_at(at, SRC0_TYPE == TYPE_ABSENT ? vec4(0) : load_quad(SRC0_TYPE, address_of(step.src[0], at)));
    } else if (DST_TYPE == TYPE_F32) {
        Words4(address_of(step.dst, at)).at[0] = Words4(address_of(step.src[0], at)).at[0];
    } else {
        Words2(address_of(step.dst, at)).at[0] = Words2(address_of(step.src[0], at)).at[0];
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
    ivec4 corner = grid_position(GROUP_ID.x, step.grid, 4) * ivec4(width, height, 1, 1);
    uint values[EACH];
    [[unroll]] for (uint i = 0; i < EACH; i++) {
        uint index = i * GROUP_SIZE + LOCAL_ID;
        values[i] = read(ivec4(min(corner.xy + ivec2(index / height, index % height), step.dst.ne.xy - 1), corner.zw));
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
            places[i] = corner + ivec4(index % width, index / width, 0, 0);
            places[i].x = places[i].y < step.dst.ne.y ? places[i].x : step.dst.ne.x;
            bits[i] = TILE_AT(index);
        }
        write(bits);
    }
}

void main() {
    if (WHOLE_QUADS) {
        map_quad();
    } else if (TILE_WIDTH == 0) {
        map_elements();
    } else {
        map_tile();
    }
}
