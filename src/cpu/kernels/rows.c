// Rows go through each pass in batches. Between the passes a value has one row in each lane, so a batch waits only
// once for its sums across lanes and its divisions. A row's bits do not depend on its batch.
#include "cpu/kernels/rows.h"

#include "cpu/simd/loops.h"
#include "cpu/simd/tree.h"

// A long row is folded in this many parts, so that none waits for its last step.
#define PARTS 4
#define PARTS_WIDTH ((int64_t)PARTS * LT_LANES)
// The parts are added to the total after this many elements, so that rounding errors do not build up.
#define BLOCK (32 * PARTS_WIDTH)

struct batch {
    struct lt_row_run run;
    int64_t first, count;
    struct lt_row_operand kept; // from the batch's first row
    bool is_one_pass;
    int passes; // so far
};

LT_INLINE float *row_of(const struct batch *batch, struct lt_row_operand operand, int64_t row) {
    return operand.data + (batch->first + row) * operand.pitch;
}

// The second pass finds its rows in the cache, and has the time to fetch the next batch.
LT_INLINE void fetch_ahead(const struct batch *batch, int64_t row, int64_t i) {
    LT_UNROLL
    for (int k = 0; k < 2; k++) {
        const struct lt_row_operand src = batch->run.src[k];
        if (batch->is_one_pass && k == 0) {
            lt_fetch(row_of(batch, src, row) + i, LT_FETCH_DISTANCE);
        } else if (batch->passes == 1 && (k == 0 || src.data)) {
            lt_fetch(row_of(batch, src, row) + i, batch->count * src.pitch * (int64_t)sizeof(float));
        }
    }
}

LT_INLINE vf combine_lanes(bool maximum, vf rows[LT_LANES], int64_t count) {
    if (count == 1) {
        return v_combine_tree(maximum, rows, 1);
    }
    const int64_t leaves = count <= LT_LANES / 4 ? LT_LANES / 4 : LT_LANES;
    for (int64_t row = count; row < leaves; row++) {
        rows[row] = rows[0];
    }
    return leaves == LT_LANES ? v_combine_tree(maximum, rows, LT_LANES)
                              : v_combine_tree(maximum, rows, lt_max(1, LT_LANES / 4));
}

static vf sum_lanes(vf rows[LT_LANES], int64_t count) {
    return combine_lanes(false, rows, count);
}

static vf max_lanes(vf rows[LT_LANES], int64_t count) {
    return combine_lanes(true, rows, count);
}

LT_INLINE vf first_elements(const struct batch *batch, struct lt_row_operand operand) {
    float values[LT_LANES];
    for (int64_t row = 0; row < LT_LANES; row++) {
        values[row] = *row_of(batch, operand, lt_min(row, batch->count - 1));
    }
    return v_load(values);
}

LT_INLINE void put(const struct batch *batch, int k, vf value) {
    float *to = row_of(batch, batch->run.dst, 0) + k * batch->run.put_stride;
    if (batch->run.dst.pitch == 1) {
        v_store_lanes(to, value, batch->count);
        return;
    }
    float values[LT_LANES];
    v_store(values, value);
    for (int64_t row = 0; row < batch->count; row++) {
        memcpy(to + row * batch->run.dst.pitch, &values[row], sizeof *to);
    }
}

// From whole numbers up to 2^24, as the bits of integers.
LT_INLINE vf as_indices(vf value) {
    return v_select(v_less(value, v_set(0x1p23F)), v_from_bits(v_bits(value + 0x1p23F) & 0x7fffffU),
                    v_from_bits(v_bits(value) - 0x4a800000U));
}

#define FOR_ROWS for (int64_t row = 0; row < batch.count; row++)
#define ELEMENT(e) (fetch_ahead(&batch, row, i), (e))

// NOLINTBEGIN(bugprone-macro-parentheses): some arguments are names to declare
#define FOLD(name, maximum, neutral, e)                                                                              \
    vf name##_rows[LT_LANES];                                                                                        \
    FOR_ROWS {                                                                                                       \
        vf folded = v_set(neutral);                                                                                  \
        for (int64_t next = 0; next < in_parts(&batch);) {                                                           \
            vf parts[PARTS] = {v_set(neutral), v_set(neutral), v_set(neutral), v_set(neutral)};                      \
            for (const int64_t end = lt_min(next + BLOCK, in_parts(&batch)); next < end; next += PARTS_WIDTH) {      \
                LT_UNROLL for (int64_t part = 0; part < PARTS; part++) {                                             \
                    const int64_t i = next + part * LT_LANES, lanes = LT_LANES;                                      \
                    parts[part] = v_combine(maximum, parts[part], ELEMENT(e));                                       \
                }                                                                                                    \
            }                                                                                                        \
            folded = v_combine(                                                                                      \
                maximum, folded,                                                                                     \
                v_combine(maximum, v_combine(maximum, parts[0], parts[1]), v_combine(maximum, parts[2], parts[3]))); \
        }                                                                                                            \
        FOR_VECTORS(in_parts(&batch), batch.run.length,                                                              \
                    folded = v_combine(maximum, folded, v_first_or(ELEMENT(e), lanes, v_set(neutral))))              \
        name##_rows[row] = folded;                                                                                   \
    }                                                                                                                \
    batch.passes++;                                                                                                  \
    vf name = ((maximum) ? max_lanes : sum_lanes)(name##_rows, batch.count)
#define ROW_FUNCTION(name) LT_INLINE void name(struct batch batch)
// NOLINTEND(bugprone-macro-parentheses)

LT_INLINE int64_t in_parts(const struct batch *batch) {
    return batch->run.length > 2 * PARTS_WIDTH ? batch->run.length & -PARTS_WIDTH : 0;
}

#define RESULT_AT (row_of(&batch, batch.run.dst, row) + i)
// The ends of the rows go last: a load would wait for a masked store that reaches into its row.
#define STORE_ROWS(e)                                                                                             \
    if (batch.run.scratch) {                                                                                      \
        FOR_ROWS for (int64_t i = 0, lanes = LT_LANES; i < batch.run.length; i += lanes) {                        \
            v_stream(RESULT_AT, ELEMENT(e));                                                                      \
        }                                                                                                         \
    } else {                                                                                                      \
        FOR_ROWS {                                                                                                \
            FOR_VECTORS(0, batch.run.length & -LT_LANES, v_store_lanes(RESULT_AT, e, lanes))                      \
        }                                                                                                         \
        for (int64_t row = 0, lanes = batch.run.length & (LT_LANES - 1); lanes > 0 && row < batch.count; row++) { \
            const int64_t i = batch.run.length - lanes;                                                           \
            v_store_lanes(RESULT_AT, e, lanes);                                                                   \
        }                                                                                                         \
    }
#define ROW_STORE(e)                                                                                         \
    if (!batch.run.gains) {                                                                                  \
        STORE_ROWS(e)                                                                                        \
    } else if (!batch.run.biases) {                                                                          \
        STORE_ROWS((e)*v_load_lanes(batch.run.gains + i, lanes))                                             \
    } else {                                                                                                 \
        STORE_ROWS((e)*v_load_lanes(batch.run.gains + i, lanes) + v_load_lanes(batch.run.biases + i, lanes)) \
    }
#define ROW_SUM(name, e) FOLD(name, false, 0, e)
#define ROW_MAX(name, e) FOLD(name, true, -LT_INFINITY, e)
#define ROW_PUT(k, value) put(&batch, k, value)
#define ROW_PUT_INDEX(value) ROW_PUT(0, as_indices(value))
#define ROW_AT(k) v_load_lanes(row_of(&batch, batch.run.src[k], row) + i, lanes)
#define ROW_OF(value) v_pick(value, (vbits){0} + (uint32_t)row)
#define ROW_INDEX (v_iota() + (float)i)
#define ROW_KEEP(e) v_store_lanes(batch.kept.data + row * batch.kept.pitch + i, e, lanes)
#define ROW_KEPT(e) v_load_lanes(batch.kept.data + row * batch.kept.pitch + i, lanes)
#define ROW_MAY_BRANCH
#define ROW_HAS(k) (batch.run.src[k].data != NULL)
#define ROW_FIRST(k) first_elements(&batch, batch.run.src[k])
#define ROW_LENGTH v_set((float)batch.run.length)
#define ROW_POSITION(axis) ((v_iota() + (float)batch.first) * (float)((axis) == 1) + (float)batch.run.position[axis])
#define ROW_CONSTANT(k) v_set(batch.run.constants[k])

#include "math/rows.h"

LT_INLINE void run_batches(struct batch batch, void (*function)(struct batch)) {
    const int64_t most =
        lt_clamp(LT_ROW_BATCH_FLOATS / (batch.run.src[1].data ? 2 : 1) / batch.run.length, 1, LT_LANES);
    batch.kept.pitch = batch.run.scratch ? batch.run.length : batch.run.dst.pitch;
    for (; batch.first < batch.run.count; batch.first += most) {
        batch.count = lt_min(most, batch.run.count - batch.first);
        batch.kept.data = batch.run.scratch ? batch.run.scratch : row_of(&batch, batch.run.dst, 0);
        function(batch);
    }
}

// Tells the compiler which operands are absent, so that no loop asks.
LT_INLINE void apply(const struct lt_row_run *run, enum lt_row_function code, void (*function)(struct batch)) {
    struct batch batch = {.run = *run, .is_one_pass = code == LT_ROW_SUM || code == LT_ROW_CAUSAL_MASK};
    if (lt_row_takes_gains(code) || (code == LT_ROW_SOFTMAX && !run->src[1].data)) {
        batch.run.src[1].data = NULL;
        batch.run.gains = lt_row_takes_gains(code) ? run->gains : NULL;
        run_batches(batch, function);
    } else {
        batch.run.gains = NULL;
        run_batches(batch, function);
    }
}

#define DEFINE_ROW(NAME, name)                               \
    static void apply_##name(const struct lt_row_run *run) { \
        apply(run, LT_ROW_##NAME, lt_row_##name);            \
    }
LT_ROW_FUNCTIONS(DEFINE_ROW)

#define LIST_ROW(NAME, name) apply_##name,
const struct lt_row_kernels LT_FOR_ISA(lt_row_kernels) = {{LT_ROW_FUNCTIONS(LIST_ROW)}};
