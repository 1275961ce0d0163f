#version 460
// A ROWS step. A team of invocations, a power of two within a workgroup, takes a row or a piece of one.
#include "common.glsl"
#include "grid.glsl"

layout(constant_id = 1) const uint FUNCTION = 0;
// Whether the sources' rows are whole, aligned quads. Otherwise an invocation's four elements lie a team apart.
layout(constant_id = 2) const bool QUADS = false;
// Whether a team's registers hold its row. Otherwise each pass reads the row again, from the cache.
layout(constant_id = 3) const bool HELD = false;
// No subgroup is narrower.
layout(constant_id = 4) const int SHUFFLE_WIDTH = 4;
// A bit for each source that has whole rows.
layout(constant_id = 5) const uint FULL_SOURCES = 0;
// The quads that an invocation takes at a time.
layout(constant_id = 6) const int EACH = 4;
layout(constant_id = 7) const int FIXED_TEAM = 0;

#define TEAM (FIXED_TEAM != 0 ? FIXED_TEAM : 1 << step.team_shift)
#define APART (QUADS ? 1 : TEAM)
#define PLACE(at, i) ivec4(at.x + i * APART, at.yzw)
#define OWN_PARAMS Grid rows; int row_length, piece, team_shift;
#include "math/row_list.h"
#include "program.glsl"

ivec4 row; // x counts pieces
int lane, begin, end;
vec4 held0[EACH], held1[EACH], held2[EACH], kept[EACH];

// In two halves that are used in turn, which saves a barrier.
shared float partials[2 * GROUP_SIZE / SHUFFLE_WIDTH];
uint turn = 0;

float combine(bool maximum, float a, float b) {
    return maximum ? max(a, b) : a + b;
}

// Every invocation of a team gets the same bits.
vec4 reduce(bool maximum, vec4 parts) {
    float value = combine(maximum, combine(maximum, parts.x, parts.y), combine(maximum, parts.z, parts.w));
    [[unroll]] for (int distance = 1; distance < SHUFFLE_WIDTH; distance *= 2) {
        if (distance < TEAM) {
            value = combine(maximum, value, subgroupShuffleXor(value, distance));
        }
    }
    if (TEAM > SHUFFLE_WIDTH) {
        turn = GROUP_SIZE / SHUFFLE_WIDTH - turn;
        if (LOCAL_ID % SHUFFLE_WIDTH == 0) {
            partials[turn + LOCAL_ID / SHUFFLE_WIDTH] = value;
        }
        barrier();
        uint first = turn + (LOCAL_ID - lane) / SHUFFLE_WIDTH;
        value = partials[first];
        for (int i = 1; i < TEAM / SHUFFLE_WIDTH; i++) {
            value = combine(maximum, value, partials[first + i]);
        }
    }
    return vec4(value);
}

#define ROW_OFFSETS (ivec4(0, 1, 2, 3) * APART)

// Past the end of the row it reads the row's last elements again, so that no load waits for a branch.
vec4 load_row(View view, int i) {
    Floats source = Floats(address_of(view, ivec4(0, row.yzw)));
    if (QUADS) {
        return Floats4(source).at[min(i, view.ne.x - 4) / 4];
    }
    ivec4 x = min(i + ROW_OFFSETS, view.ne.x - 1);
    return vec4(source.at[x.x], source.at[x.y], source.at[x.z], source.at[x.w]);
}

vec4 within_row(vec4 values, int i, float others) {
    return QUADS ? values : mix(vec4(others), values, lessThan(ROW_OFFSETS, ivec4(end - i)));
}

void put(int k, float value) {
    if (lane == 0 && begin < end) {
        finish_at(ivec4(k * step.rows.lengths[0].value + row.x, row.yzw), value);
    }
}

#define QUAD_START(first, q) (first + 4 * q * TEAM + (QUADS ? 4 : 1) * lane)
#define ROW_HAS(k) (SRC##k##_TYPE != TYPE_ABSENT)

void hold(int first) {
    [[unroll]] for (int q = 0; q < EACH; q++) {
        int i = QUAD_START(first, q);
        if ((FULL_SOURCES & 1u) != 0) {
            held0[q] = load_row(step.src[0], i);
        }
        if ((FULL_SOURCES & 2u) != 0) {
            held1[q] = load_row(step.src[1], i);
        }
        if ((FULL_SOURCES & 4u) != 0) {
            held2[q] = load_row(step.src[2], i);
        }
    }
}

#define FOR_QUADS(statement)                                 \
    {                                                        \
        int first = begin;                                   \
        do {                                                 \
            if (!HELD) {                                     \
                hold(first);                                 \
            }                                                \
            [[unroll]] for (int q = 0; q < EACH; q++) {      \
                int i = QUAD_START(first, q);                \
                if (i < end) {                               \
                    statement;                               \
                }                                            \
            }                                                \
            first += 4 * EACH * TEAM;                        \
        } while (!HELD && first < end);                      \
    }
#define ROW_FUNCTION(name) void name()
#define ROW_SUM(name, e)                    \
    vec4 name = vec4(0);                    \
    FOR_QUADS(name += within_row(e, i, 0)); \
    name = reduce(false, name)
#define ROW_MAX(name, e)                                             \
    vec4 name = vec4(-INFINITY);                                     \
    FOR_QUADS(name = v_at_least(name, within_row(e, i, -INFINITY))); \
    name = reduce(true, name)
#define ROW_STORE(e) FOR_QUADS(finish4_at(ivec4(i, row.yzw), e))
#define ROW_PUT(k, value) put(k, (value).x)
#define ROW_PUT_INDEX(value) ROW_PUT(0, value)
#define ROW_AT(k) held##k[q]
#define ROW_INDEX vec4(i + ROW_OFFSETS)
#define ROW_KEEP(e) (kept[q] = (e))
#define ROW_KEPT(e) (HELD ? kept[q] : (e))
#define ROW_FIRST(k) vec4(load_at(TYPE_F32, step.src[k], ivec4(0, row.yzw)))
#define ROW_LENGTH vec4(end - begin)
#define ROW_POSITION(axis) vec4(row[axis])
#define ROW_CONSTANT(k) vec4(step.floats[k])

#include "math/rows.h"

void main() {
    int shift = findMSB(TEAM);
    uint index = GROUP_ID.x * (GROUP_SIZE >> shift) + (LOCAL_ID >> shift);
    row = grid_position(min(index, step.rows.count - 1), step.rows, 4);
    lane = int(LOCAL_ID) & TEAM - 1;
    begin = row.x * step.piece;
    // A team without a row still meets the barriers.
    end = index < step.rows.count ? begin + min(step.piece, step.row_length - begin) : begin;
    if (HELD) {
        hold(begin);
    }
#define TRY_FUNCTION(NAME, name) NEXT_CODE if (FUNCTION == code - 1) { lt_row_##name(); }
    FOR_CODES(LT_ROW_FUNCTIONS, TRY_FUNCTION)
}
