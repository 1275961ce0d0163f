#version 460
// A ROWS step: a workgroup to a row, or to a piece of one. Each pass reads the row again, from the cache.
#define OWN_PARAMS int row_length, piece, n_pieces;
#include "group.glsl"
#include "math/row_list.h"
#include "program.glsl"

layout(constant_id = 1) const uint FUNCTION = 0;
// Whether the sources' rows are whole, aligned quads.
layout(constant_id = 2) const bool QUADS = false;

ivec4 row; // x counts pieces
int begin, end;

vec4 load_row(View view, int i) {
    ivec4 at = ivec4(i, row.yzw);
    return QUADS ? load_quad(TYPE_F32, address_of(view, at)) : load4_at(TYPE_F32, view, at);
}

vec4 within_row(vec4 values, int i, float others) {
    return QUADS ? values : mix(vec4(others), values, lessThan(ivec4(0, 1, 2, 3), ivec4(end - i)));
}

vec4 sum_of(vec4 parts) {
    return vec4(group_sum((parts.x + parts.y) + (parts.z + parts.w)));
}

vec4 maximum_of(vec4 parts) {
    return vec4(group_max(max(max(parts.x, parts.y), max(parts.z, parts.w))));
}

void put(int k, float value) {
    if (LOCAL_ID == 0) {
        finish_at(ivec4(k * step.n_pieces + row.x, row.yzw), value);
    }
}

#define FOR_QUADS for (int i = begin + 4 * int(LOCAL_ID); i < end; i += 4 * int(GROUP_SIZE))
#define ROW_FUNCTION(name) void name()
#define ROW_SUM(name, e) \
    vec4 name = vec4(0); \
    FOR_QUADS name += within_row(e, i, 0); \
    name = sum_of(name)
#define ROW_MAX(name, e) \
    vec4 name = vec4(-INFINITY); \
    FOR_QUADS name = v_at_least(name, within_row(e, i, -INFINITY)); \
    name = maximum_of(name)
#define ROW_STORE(e) FOR_QUADS finish4_at(ivec4(i, row.yzw), e)
#define ROW_PUT(k, value) put(k, (value).x)
#define ROW_PUT_INDEX(value) ROW_PUT(0, value)
#define ROW_AT(k) load_row(step.src[k], i)
#define ROW_INDEX vec4(i + ivec4(0, 1, 2, 3))
#define ROW_KEEP(e) (e)
#define ROW_KEPT(e) (e)
#define ROW_HAS(k) (SRC##k##_TYPE != TYPE_ABSENT)
#define ROW_FIRST(k) vec4(load_at(TYPE_F32, step.src[k], ivec4(0, row.yzw)))
#define ROW_LENGTH vec4(end - begin)
#define ROW_POSITION(axis) vec4(row[axis])
#define ROW_CONSTANT(k) vec4(step.floats[k])

#include "math/rows.h"

void main() {
    row = ivec4(GROUP_ID.x % step.n_pieces, GROUP_ID.x / step.n_pieces, GROUP_ID.yz);
    begin = row.x * step.piece;
    end = begin + min(step.piece, step.row_length - begin);
#define TRY_FUNCTION(NAME, name) NEXT_CODE if (FUNCTION == code - 1) { lt_row_##name(); }
    FOR_CODES(LT_ROW_FUNCTIONS, TRY_FUNCTION)
}
