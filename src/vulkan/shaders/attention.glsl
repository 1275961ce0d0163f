// What the shaders of an ATTENTION step share. Scores are in units of ln 2.
//
// The grid is (tiles of rows, spans of keys, groups of heads). A group's heads share their keys and values, and its rows
// are the queries of all of them. With several spans, each leaves its sums, peak and total for attention_merge.
#ifndef ATTENTION_GLSL
#define ATTENTION_GLSL

#define OWN_PARAMS uint64_t partials; int sharers, span, n_spans, slices;
#include "program.glsl"

#define QUERIES 0
#define KEYS 1
#define VALUES 2
#define MASK 3
#define SINKS 4
#define LOG2_E 1.44269504
#define LOWEST (-3.0e38)
#define SOFTCAP step.floats[2]

int n_rows() {
    return step.dst.ne.y * step.sharers;
}

// The query, head and batch item of a row. Rows past the last repeat it.
ivec3 place_of(int row) {
    int groups = step.dst.ne.z / step.sharers;
    row = min(row, n_rows() - 1);
    return ivec3(row / step.sharers, int(GROUP_ID.z) % groups * step.sharers + row % step.sharers, int(GROUP_ID.z) / groups);
}

// The start of the group's keys or values.
uint64_t head_address(View view) {
    return address_of(view, ivec4(0, 0, place_of(0).yz / (step.dst.ne.zw / view.ne.zw)));
}

uint64_t mask_address(ivec3 place) {
    return address_of(step.src[MASK], ivec4(0, place.x, place.yz % step.src[MASK].ne.zw));
}

float mask_at(uint64_t row, int key) {
    return load(SRC3_TYPE, row + uint(key) * (SRC3_TYPE == TYPE_F32 ? 4u : 2u));
}

// What multiplies a head's mask.
float mask_factor(int head) {
    int whole = 1 << findMSB(step.dst.ne.z);
    float position = head < whole ? float(head + 1) : float(head - whole) + 0.5;
    return step.floats[1] > 0 ? LOG2_E * exp2(-step.floats[1] * position / float(whole)) : LOG2_E;
}

vec4 capped(vec4 scores) {
    return v_tanh(scores / (SOFTCAP * LOG2_E)) * (SOFTCAP * LOG2_E);
}

// The score that a row starts from: its sink, in the first span.
float first_score(int row) {
    return SRC4_TYPE != TYPE_ABSENT && GROUP_ID.y == 0 ? load_at(SRC(4), ivec4(place_of(row).y, 0, 0, 0)) * LOG2_E : -INFINITY;
}

// A row's quads of sums over one span, and after them its peak and total.
Floats4 partial_of(int row, uint span) {
    uint64_t index = (uint64_t(GROUP_ID.z) * uint(n_rows()) + uint(row)) * uint(step.n_spans) + span;
    return Floats4(step.partials + index * uint((step.dst.ne.x + 3) / 4 + 1) * 16);
}

void store_result(int row, int quad, vec4 sums, float total) {
    store4_at(DST, ivec4(quad * 4, place_of(row)), total == 0 ? vec4(0) : sums / total);
}

void finish_quad(int row, int quad, vec4 sums, float peak, float total) {
    if (row >= n_rows() || quad * 4 >= step.dst.ne.x) {
        return;
    }
    if (step.n_spans == 1) {
        store_result(row, quad, sums, total);
        return;
    }
    Floats4 partial = partial_of(row, GROUP_ID.y);
    partial.at[quad] = sums;
    if (quad == 0) {
        partial.at[(step.dst.ne.x + 3) / 4] = vec4(peak, total, 0, 0);
    }
}

#endif
