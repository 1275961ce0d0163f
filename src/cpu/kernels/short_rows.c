// The functions of math/rows.h on transposed rows. Each lane has a row of its own, so nothing is summed across lanes.
#include "cpu/kernels/rows.h"
#include "cpu/simd/loops.h"

_Static_assert((LT_MAX_SHORT_ROW + 1) % LT_LANES == 0, "rows are moved in whole squares");

struct rows {
    vf dst[LT_MAX_SHORT_ROW + 1];
    vf src[LT_ROW_SOURCES][LT_MAX_SHORT_ROW + 1];
    int64_t first;
    const struct lt_row_run *run;
};

// Two partial results take turns, so that neither waits for the latency of its last step.
// NOLINTBEGIN(bugprone-macro-parentheses): some arguments are names to declare
#define FOR_ELEMENTS for (int64_t i = 0, length = rows->run->length; i < length; i++)
#define ROW_FOLD(name, start, combine, e)           \
    vf name = v_set(start);                         \
    vf name##_other = name;                         \
    FOR_ELEMENTS {                                  \
        const vf latest = combine(name##_other, e); \
        name##_other = name;                        \
        name = latest;                              \
    }                                               \
    name = combine(name, name##_other)
#define ROW_FUNCTION(name) static void name(struct rows *restrict rows)
// NOLINTEND(bugprone-macro-parentheses)
#define ADD(a, b) ((a) + (b))
#define ROW_SUM(name, e) ROW_FOLD(name, 0, ADD, e)
#define ROW_MAX(name, e) ROW_FOLD(name, -LT_INFINITY, v_at_least, e)
#define ROW_STORE(e) FOR_ELEMENTS ROW_KEEP(e)
#define ROW_PUT(k, value) (rows->dst[k] = (value))
#define ROW_PUT_INDEX(value) ROW_PUT(0, v_from_bits(v_bits((value) + 0x1p23F) & 0x7fffffU))
#define ROW_AT(k) rows->src[k][i]
#define ROW_INDEX v_set((float)i)
#define ROW_KEEP(e) (rows->dst[i] = (e))
#define ROW_KEPT(e) rows->dst[i]
#define ROW_HAS(k) (rows->run->src[k].data != NULL)
#define ROW_FIRST(k) rows->src[k][0]
#define ROW_LENGTH v_set((float)rows->run->length)
#define ROW_POSITION(axis) ((v_iota() + (float)rows->first) * (float)((axis) == 1) + (float)rows->run->position[axis])
#define ROW_CONSTANT(k) v_set(rows->run->constants[k])

#include "math/rows.h"

// Up to LT_LANES elements of each row. The lanes past the last row repeat it.
LT_INLINE void load_square(vf *to, const float *from, int64_t pitch, int64_t length, int64_t count) {
    vf square[LT_LANES];
    LT_UNROLL
    for (int64_t row = 0; row < LT_LANES; row++) {
        square[row] = v_load_n(from, length);
        from = lt_advanced(from, row + 1 < count ? pitch * (int64_t)sizeof(float) : 0);
    }
    v_transpose(square);
    LT_UNROLL
    for (int k = 0; k < LT_LANES; k++) {
        to[k] = square[k];
    }
}

LT_INLINE void store_square(float *to, int64_t pitch, const vf *from, int64_t length, int64_t count) {
    vf square[LT_LANES];
    LT_UNROLL
    for (int k = 0; k < LT_LANES; k++) {
        square[k] = from[k];
    }
    v_transpose(square);
    LT_UNROLL
    for (int64_t row = 0; row < LT_LANES; row++) {
        if (row < count) {
            v_store_n(to, square[row], length);
            to = lt_advanced(to, pitch * (int64_t)sizeof(float));
        }
    }
}

static void load_rows(vf *to, const float *from, int64_t pitch, int64_t length, int64_t count) {
    for (int64_t i = 0; i < length; i += LT_LANES) {
        if (count == LT_LANES) {
            load_square(to + i, from + i, pitch, lt_min(length - i, LT_LANES), LT_LANES);
        } else {
            load_square(to + i, from + i, pitch, lt_min(length - i, LT_LANES), count);
        }
    }
}

static void store_rows(float *to, int64_t pitch, const vf *from, int64_t length, int64_t count) {
    if (length == 1 && pitch == 1) {
        v_store_lanes(to, from[0], count);
        return;
    }
    for (int64_t i = 0; i < length; i += LT_LANES) {
        if (count == LT_LANES) {
            store_square(to + i, pitch, from + i, lt_min(length - i, LT_LANES), LT_LANES);
        } else {
            store_square(to + i, pitch, from + i, lt_min(length - i, LT_LANES), count);
        }
    }
}

// Loads that overlap one another mislead the hardware's prefetcher.
LT_INLINE void fetch_rows(const float *from, const struct lt_row_operand *rows) {
    for (int64_t i = 0; rows->pitch == rows->length && i < rows->length; i++) {
        lt_fetch(from + i * LT_LANES, LT_FETCH_DISTANCE);
    }
}

static void apply(enum lt_row_function function, const struct lt_row_run *run) {
#define LIST_ROW(NAME, name) lt_row_##name,
    static void (*const functions[])(struct rows *) = {LT_ROW_FUNCTIONS(LIST_ROW)};
    struct rows rows;
    rows.run = run;
    memset(&rows.dst[run->dst.length], 0, (size_t)(-run->dst.length & (LT_LANES - 1)) * sizeof(vf));
    for (rows.first = 0; rows.first < run->count; rows.first += LT_LANES) {
        const int64_t count = lt_min(LT_LANES, run->count - rows.first);
        for (int i = 0; i < LT_ROW_SOURCES; i++) {
            const struct lt_row_operand *src = &run->src[i];
            if (src->data && (rows.first == 0 || src->pitch != 0)) {
                fetch_rows(src->data + rows.first * src->pitch, src);
                load_rows(rows.src[i], src->data + rows.first * src->pitch, src->pitch, src->length, count);
            }
        }
        functions[function](&rows);
        store_rows(run->dst.data + rows.first * run->dst.pitch, run->dst.pitch, rows.dst, run->dst.length, count);
    }
}

const struct lt_short_row_kernels LT_FOR_ISA(lt_short_row_kernels) = {apply};
