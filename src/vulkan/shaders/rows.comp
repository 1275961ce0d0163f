#version 460
// A ROWS step. A team of invocations, a power of two within a workgroup, takes a row or a piece of one.
#include "common.glsl"

layout(constant_id = 1) const uint FUNCTION = 0;
// Whether an invocation's four elements are neighbours. Otherwise they lie a team apart.
layout(constant_id = 2) const bool QUADS = false;
// A bit for each source whose row a team's registers hold. Each pass reads the others again, from the cache.
layout(constant_id = 3) const uint HELD_SOURCES = 0;
// No subgroup is narrower.
layout(constant_id = 4) const int SHUFFLE_WIDTH = 4;
// A bit for each source that has whole rows, and for each of those whose rows are whole, aligned quads.
layout(constant_id = 5) const uint FULL_SOURCES = 0;
layout(constant_id = 6) const uint QUAD_SOURCES = 0;
// The quads that an invocation takes at a time.
layout(constant_id = 7) const int EACH = 4;
layout(constant_id = 8) const int FIXED_TEAM = 0;
// For a transposed first source: the teams whose invocations alternate, so that neighbours read neighbouring rows.
layout(constant_id = 9) const int INTERLEAVED = 1;
// The axes of a dst that has another shape than the rows, or 0.
layout(constant_id = 10) const uint RESHAPED_RANK = 0;
// The length of rows so short that each has one invocation. The workgroup then stores them together, in order.
layout(constant_id = 11) const int SHORT_LENGTH = 0;
// For a second source that is not held: the loads with which each invocation brings its row into the cache early.
layout(constant_id = 12) const int PREFETCHES = 0;
// So many of an invocation's first quads are known to lie in a held row, and need no checks.
layout(constant_id = 13) const int INSIDE = 0;

const bool HELD = HELD_SOURCES != 0;
#define TEAM (FIXED_TEAM != 0 ? FIXED_TEAM : 1 << step.team_shift)
#define APART (QUADS ? 1 : TEAM)
ivec4 places[4];
#define PLACE(at, i) places[i]
#define OWN_PARAMS Grid results; int row_length, piece, team_shift;
#include "math/row_list.h"
#include "program.glsl"

uint row_index;
ivec4 row; // x counts pieces
int lane, begin, end;
vec4 held0[EACH], held1[EACH], held2[EACH], kept[EACH];

const int SHORT_PITCH = SHORT_LENGTH / 2 * 2 + 1; // odd, which spreads the banks
shared float short_rows[GROUP_SIZE * SHORT_LENGTH + GROUP_SIZE];

#include "team.glsl"

#define ROW_OFFSETS (ivec4(0, 1, 2, 3) * APART)

// The invocation's quad q, from element i of the row.
// Past the end of the row it reads the row's last elements again, so that no load waits for a branch.
vec4 load_row(const int k, int q, int i) {
    View view = step.src[k];
    Floats source = Floats(address_of(view, ivec4(0, row.yzw)));
    if ((QUAD_SOURCES >> k & 1u) != 0) {
        return Floats4(source).at[uint(q < INSIDE ? i : min(i, view.ne.x - 4)) / 4];
    }
    ivec4 x = q < INSIDE ? i + ROW_OFFSETS : min(i + ROW_OFFSETS, (SHORT_LENGTH != 0 ? SHORT_LENGTH : view.ne.x) - 1);
    vec4 values;
    [[unroll]] for (int j = 0; j < 4; j++) {
        values[j] = k == 0 && INTERLEAVED > 1 ? load_at(TYPE_F32, view, ivec4(x[j], row.yzw)) : source.at[x[j]];
    }
    return values;
}

vec4 within_row(vec4 values, int q, int i, float others) {
    return q < INSIDE || QUADS ? values : mix(vec4(others), values, lessThan(ROW_OFFSETS, ivec4(end - i)));
}

// Of element i of the row, or past dst's rows if that is not `wanted`.
ivec4 place_of(uint row_index, int i, bool wanted) {
    ivec4 at = RESHAPED_RANK == 0 ? ivec4(i, row.yzw)
                                  : grid_position(row_index * step.row_length + i, step.results, RESHAPED_RANK);
    return wanted ? at : ivec4(step.dst.ne.x, at.yzw);
}

void store_results(int q, int i, vec4 values) {
    bvec4 wanted = q < INSIDE || QUADS ? bvec4(true) : lessThan(ROW_OFFSETS, ivec4(end - i));
    [[unroll]] for (int j = 0; j < 4; j++) {
        places[j] = place_of(row_index, i + j * APART, wanted[j]);
        if (SHORT_LENGTH != 0 && wanted[j]) {
            short_rows[LOCAL_ID * SHORT_PITCH + i + j] = values[j];
        }
    }
    if (SHORT_LENGTH != 0) {
        return;
    }
    if (WHOLE_QUADS || RESHAPED_RANK != 0) {
        finish4_at(places[0], values);
        return;
    }
    values = run_program(values, places[0], true);
    Floats results = Floats(address_of(step.dst, ivec4(i, row.yzw)));
    [[unroll]] for (int j = 0; j < 4; j++) {
        if (wanted[j]) {
            results.at[j * APART] = values[j];
        }
    }
}

void store_short_rows() {
    const uint length = max(SHORT_LENGTH, 1);
    uint first_row = GROUP_ID.x * GROUP_SIZE, count = min(GROUP_SIZE, step.grid.count - first_row) * length;
    barrier();
    [[unroll]] for (int q = 0; q < EACH; q++) {
        vec4 values;
        uint first = 4 * q * GROUP_SIZE + (WHOLE_QUADS ? 4 : 1) * LOCAL_ID;
        [[unroll]] for (int j = 0; j < 4; j++) {
            uint index = first + j * (WHOLE_QUADS ? 1 : GROUP_SIZE), nearest = min(index, count - 1);
            values[j] = short_rows[nearest + nearest / length * (SHORT_PITCH - length)];
            places[j] = place_of(first_row, int(index), index < count);
        }
        if (first < count) {
            finish4_at(places[0], values);
        }
    }
}

// Gives a word from every 64 bytes of the second source's row.
uint prefetch() {
    uint words = 0;
    [[unroll]] for (int i = 0; i < PREFETCHES; i++) {
        int x = min(16 * (i * TEAM + lane), step.row_length - 1);
        words |= Words(address_of(step.src[1], ivec4(x, row.yzw))).at[0];
    }
    return words;
}

void put(int k, float value) {
    if (lane == 0 && begin < end) {
        finish_at(ivec4(k * step.grid.lengths[0].value + row.x, row.yzw), value);
    }
}

#define QUAD_START(first, q) (first + 4 * q * TEAM + (QUADS ? 4 : 1) * lane)
#define ROW_HAS(k) (SRC##k##_TYPE != TYPE_ABSENT)

void hold(int first) {
    const uint sources = HELD ? HELD_SOURCES : FULL_SOURCES;
    [[unroll]] for (int q = 0; q < EACH; q++) {
        int i = QUAD_START(first, q);
        if ((sources & 1u) != 0) {
            held0[q] = load_row(0, q, i);
        }
        if ((sources & 2u) != 0) {
            held1[q] = load_row(1, q, i);
        }
        if ((sources & 4u) != 0) {
            held2[q] = load_row(2, q, i);
        }
    }
}

#define FOR_QUADS(statement)                            \
    {                                                   \
        int first = begin;                              \
        do {                                            \
            if (!HELD) {                                \
                hold(first);                            \
            }                                           \
            [[unroll]] for (int q = 0; q < EACH; q++) { \
                int i = QUAD_START(first, q);           \
                if (q < INSIDE || i < end) {            \
                    statement;                          \
                }                                       \
            }                                           \
            first += 4 * EACH * TEAM;                   \
        } while (!HELD && first < end);                 \
    }
#define ROW_FUNCTION(name) void name()
#define ROW_SUM(name, e)                       \
    vec4 name = vec4(0);                       \
    FOR_QUADS(name += within_row(e, q, i, 0)); \
    name = reduce(false, name)
#define ROW_MAX(name, e)                                                \
    vec4 name = vec4(-INFINITY);                                        \
    FOR_QUADS(name = v_at_least(name, within_row(e, q, i, -INFINITY))); \
    name = reduce(true, name)
#define ROW_STORE(e) if (begin < end) FOR_QUADS(store_results(q, i, e))
#define ROW_PUT(k, value) put(k, (value).x)
#define ROW_PUT_INDEX(value) ROW_PUT(0, value)
#define ROW_AT(k) (HELD && (HELD_SOURCES >> k & 1u) == 0 ? load_row(k, q, i) : held##k[q])
#define ROW_INDEX vec4(i - begin + ROW_OFFSETS)
#define ROW_KEEP(e) (kept[q] = (e))
#define ROW_KEPT(e) (HELD ? kept[q] : (e))
#define ROW_FIRST(k) vec4(load_at(TYPE_F32, step.src[k], ivec4(0, row.yzw)))
#define ROW_LENGTH vec4(end - begin)
#define ROW_POSITION(axis) vec4(row[axis])
#define ROW_CONSTANT(k) vec4(step.floats[k])

#include "math/rows.h"

void main() {
    int shift = findMSB(TEAM);
    uint turns = LOCAL_ID / INTERLEAVED;
    row_index = GROUP_ID.x * (GROUP_SIZE >> shift) + (turns >> shift) * INTERLEAVED + LOCAL_ID % INTERLEAVED;
    row = grid_position(min(row_index, step.grid.count - 1), step.grid, 4);
    lane = int(turns) & TEAM - 1;
    begin = row.x * step.piece;
    // A team without a row still meets the barriers.
    end = row_index < step.grid.count ? begin + min(step.piece, step.row_length - begin) : begin;
    if (SHORT_LENGTH != 0) {
        begin = 0;
        end = SHORT_LENGTH;
    }
    if (HELD) {
        hold(begin);
    }
    uint prefetched = prefetch();
#define TRY_FUNCTION(NAME, name) NEXT_CODE if (FUNCTION == code - 1) { lt_row_##name(); }
    FOR_CODES(LT_ROW_FUNCTIONS, TRY_FUNCTION)
    if (SHORT_LENGTH != 0) {
        store_short_rows();
    }
    // Never true, but it keeps the loads.
    if (PREFETCHES != 0 && (prefetched & step.dst.unused) != 0) {
        Words(step.dst.data).at[0] = 0;
    }
}
