// A step as lt_vk_dispatch_step passes it: step.dst, step.src[i], their types as constants, step.ints and the rest.
// Define OWN_PARAMS first to read the dispatch's own parameters too: #define OWN_PARAMS uint64_t totals; int rows;
#ifndef STEP_GLSL
#define STEP_GLSL

#include "common.glsl"
#include "grid.glsl"

struct View {
    uint64_t data;
    i64vec4 nb;
    ivec4 ne;
    uint has_quads, unused;
};

#ifndef OWN_PARAMS
#define OWN_PARAMS
#endif

PARAMS {
    View dst, src[5], operands[8];
    vec2 pq[8];
    ivec2 size, stride, pad, dilation;
    int ints[8];
    float floats[8];
    Grid grid;
    OWN_PARAMS
} step;

layout(constant_id = 24) const uint DST_TYPE = 0;
layout(constant_id = 25) const uint SRC0_TYPE = 0;
layout(constant_id = 26) const uint SRC1_TYPE = 0;
layout(constant_id = 27) const uint SRC2_TYPE = 0;
layout(constant_id = 28) const uint SRC3_TYPE = 0;
layout(constant_id = 29) const uint SRC4_TYPE = 0;
// Whether an offset or a count of elements needs more than 31 bits.
layout(constant_id = 38) const bool WIDE = false;
// Whether every view has quads and no partial one, but for operands that are constant along axis 0.
layout(constant_id = 39) const bool WHOLE_QUADS = false;

// The first two arguments of the functions below: load_at(SRC(0), at).
#define DST DST_TYPE, step.dst
#define SRC(i) SRC##i##_TYPE, step.src[i]

uint64_t address_of(View view, ivec4 at) {
    if (WIDE) {
        i64vec4 offsets = i64vec4(at) * view.nb;
        return view.data + uint64_t(offsets.x + offsets.y + offsets.z + offsets.w);
    }
    ivec4 offsets = at * ivec4(view.nb);
    return view.data + uint64_t(int64_t(offsets.x + offsets.y + offsets.z + offsets.w));
}

float load_at(uint type, View view, ivec4 at) {
    return load(type, address_of(view, at));
}

void store_at(uint type, View view, ivec4 at, float value) {
    store(type, address_of(view, at), value);
}

// Four neighbours along axis 0, from a multiple of 4. Those past the row's end read as 0 and are not written.
// A shader that defines PLACE(at, i) first chooses the four positions itself, except under WHOLE_QUADS.
#ifdef PLACE
#define HAS_OWN_PLACES true
#define IS_QUAD(type, view, at) false
#define ADDRESS_OF_PLACE(i) address_of(view, PLACE(at, i))
#else
#define HAS_OWN_PLACES false
#define PLACE(at, i) (at + ivec4(i, 0, 0, 0))
#define IS_QUAD(type, view, at) (type != TYPE_I32 && view.has_quads != 0 && at.x + 4 <= view.ne.x)
#define ADDRESS_OF_PLACE(i) (address + uint64_t(i * view.nb.x))
#endif

vec4 load4_at(uint type, View view, ivec4 at) {
    uint64_t address = address_of(view, at);
    if (WHOLE_QUADS) {
        return at.x < view.ne.x ? load_quad(type, address) : vec4(0);
    }
    if (IS_QUAD(type, view, at)) {
        return load_quad(type, address);
    }
    vec4 values = vec4(0);
    [[unroll]] for (int i = 0; i < 4; i++) {
        if (PLACE(at, i).x < view.ne.x) {
            values[i] = load(type, ADDRESS_OF_PLACE(i));
        }
    }
    return values;
}

void store4_at(uint type, View view, ivec4 at, vec4 values) {
    uint64_t address = address_of(view, at);
    if (WHOLE_QUADS ? at.x < view.ne.x : IS_QUAD(type, view, at)) {
        store_quad(type, address, values);
    } else if (!WHOLE_QUADS) {
        [[unroll]] for (int i = 0; i < 4; i++) {
            if (PLACE(at, i).x < view.ne.x) {
                store(type, ADDRESS_OF_PLACE(i), values[i]);
            }
        }
    }
}

// The position of an index in the dispatch's grid. The last axis is not wrapped, so an index past the end gives a w
// past it too.
ivec4 position_of(uint64_t index) {
    if (!WIDE) {
        return grid_position(uint(index), step.grid, 4);
    }
    uvec3 ne = uvec3(step.grid.lengths[0].value, step.grid.lengths[1].value, step.grid.lengths[2].value);
    uint64_t row = index / ne.x, plane = row / ne.y, item = plane / ne.z;
    return ivec4(index - row * ne.x, row - plane * ne.y, plane - item * ne.z, item);
}

// Where each position has an invocation.
ivec4 global_position() {
    return position_of(uint64_t(GROUP_ID.x) * GROUP_SIZE + LOCAL_ID);
}

#endif
