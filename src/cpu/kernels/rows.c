#include "cpu/kernels/rows.h"

#include "cpu/simd/simd.h"
#include "math/optimizers.h"

// Sums of this many elements are added to the total, so that rounding errors do not build up along a long row.
#define BLOCK ((int64_t)128 * LT_LANES)

LT_INLINE vf load(const float *from, int64_t lanes) {
    return v_load_as(GGML_TYPE_F32, from, lanes);
}

LT_INLINE vf store(float *to, vf value, int64_t lanes) {
    v_store_as(GGML_TYPE_F32, to, value, lanes);
    return value;
}

LT_INLINE vf first_lanes(vf value, int64_t lanes, float others) {
    return lanes == LT_LANES ? value : v_select(v_less(v_iota(), v_set((float)lanes)), value, v_set(others));
}

LT_INLINE float v_first(vf value) {
    float first;
    memcpy(&first, &value, sizeof first);
    return first;
}

struct row {
    float *dst;
    const float *src[LT_ROW_SOURCES];
    int64_t length, index;
    const struct lt_row_run *run;
};

// Runs a statement for the `lanes` elements from each `i`. It is compiled twice, so that whole vectors need no mask.
#define FOR_VECTORS(begin, end, statement)             \
    {                                                  \
        int64_t i = (begin);                           \
        for (; i + LT_LANES <= (end); i += LT_LANES) { \
            const int64_t lanes = LT_LANES;            \
            statement;                                 \
        }                                              \
        if (i < (end)) {                               \
            const int64_t lanes = (end)-i;             \
            statement;                                 \
        }                                              \
    }

// Folds the elements from `begin` to `end` into a vector, in four parts so that none waits for its last step.
// NOLINTBEGIN(bugprone-macro-parentheses): some arguments are names to declare
#define FOLD(name, begin, end, neutral, combine, e)                                              \
    vf name = v_set(neutral);                                                                    \
    {                                                                                            \
        vf parts[4] = {name, name, name, name};                                                  \
        int64_t next = (begin);                                                                  \
        for (; next + 4 * (int64_t)LT_LANES <= (end); next += 4 * (int64_t)LT_LANES) {           \
            LT_UNROLL for (int64_t part = 0; part < 4; part++) {                                 \
                const int64_t i = next + part * LT_LANES, lanes = LT_LANES;                      \
                parts[part] = combine(parts[part], e);                                           \
            }                                                                                    \
        }                                                                                        \
        FOR_VECTORS(next, end, name = combine(name, first_lanes(e, lanes, neutral)))             \
        name = combine(combine(combine(parts[0], parts[1]), combine(parts[2], parts[3])), name); \
    }
#define ADD(a, b) ((a) + (b))

#define ROW_FUNCTION(name) LT_INLINE void name(const struct row row)
#define ROW_SUM(name, e)                                                     \
    vf name = v_set(0);                                                      \
    for (int64_t block = 0; block < row.length; block += BLOCK) {            \
        FOLD(block_sum, block, lt_min(block + BLOCK, row.length), 0, ADD, e) \
        name += block_sum;                                                   \
    }                                                                        \
    name = v_set(v_reduce_sum(name))
#define ROW_MAX(name, e)                                   \
    FOLD(name, 0, row.length, -LT_INFINITY, v_at_least, e) \
    name = v_set(v_reduce_max(name))
// NOLINTEND(bugprone-macro-parentheses)
#define ROW_STORE(e) FOR_VECTORS(0, row.length, ROW_KEEP(e))
#define ROW_PUT(k, value) (row.dst[(k)*row.run->put_stride] = v_first(value))
#define ROW_PUT_INDEX(value) memcpy(row.dst, &(int32_t){(int32_t)v_first(value)}, sizeof(int32_t))
#define ROW_AT(k) load(row.src[k] + i, lanes)
#define ROW_INDEX (v_iota() + (float)i)
#define ROW_KEEP(e) store(row.dst + i, e, lanes)
#define ROW_KEPT(e) load(row.dst + i, lanes)
#define ROW_MAY_BRANCH
#define ROW_HAS(k) (row.src[k] != NULL)
#define ROW_FIRST(k) v_set(row.src[k][0])
#define ROW_LENGTH v_set((float)row.length)
#define ROW_POSITION(axis) v_set((float)(row.run->position[axis] + ((axis) == 1 ? row.index : 0)))
#define ROW_CONSTANT(k) v_set(row.run->constants[k])

#include "math/rows.h"

LT_INLINE void apply(const struct lt_row_run *arguments, void (*function)(struct row)) {
    const struct lt_row_run run = *arguments;
    struct row row = {.length = run.length, .run = &run};
    for (; row.index < run.count; row.index++) {
        row.dst = run.dst.data + row.index * run.dst.pitch;
        for (int i = 0; i < LT_ROW_SOURCES; i++) {
            row.src[i] = run.src[i].data ? run.src[i].data + row.index * run.src[i].pitch : NULL;
        }
        function(row);
    }
}

#define DEFINE_ROW(NAME, name)                               \
    static void apply_##name(const struct lt_row_run *run) { \
        apply(run, lt_row_##name);                           \
    }
LT_ROW_FUNCTIONS(DEFINE_ROW)

LT_INLINE vf sum_of_four(const float *from, int64_t pitch, int64_t lanes) {
    return load(from, lanes) + load(from + pitch, lanes) +
           (load(from + 2 * pitch, lanes) + load(from + 3 * pitch, lanes));
}

LT_INLINE void sum_band(vf *sums, float *dst, const float *src, int64_t pitch, int64_t rows, int64_t width,
                        float scale) {
    FOR_VECTORS(0, width, sums[i / LT_LANES] = load(src + i, lanes))
    int64_t row = 1;
    for (; row + 4 <= rows; row += 4) {
        FOR_VECTORS(0, width, sums[i / LT_LANES] += sum_of_four(src + row * pitch + i, pitch, lanes))
    }
    for (; row < rows; row++) {
        FOR_VECTORS(0, width, sums[i / LT_LANES] += load(src + row * pitch + i, lanes))
    }
    FOR_VECTORS(0, width, store(dst + i, sums[i / LT_LANES] * scale, lanes))
}

static void sum_columns(float *dst, const float *src, int64_t pitch, int64_t rows, int64_t width, float scale) {
    if (width < LT_LANES) {
        vf sum = v_set(0); // stays in a register
        sum_band(&sum, dst, src, pitch, rows, width, scale);
    } else {
        vf sums[LT_MAX_SUMMED_COLUMNS / LT_LANES];
        sum_band(sums, dst, src, pitch, rows, width, scale);
    }
}

LT_INLINE void update_lanes(const struct lt_update *update, const float *values, int64_t i, int64_t lanes) {
    vf direction = load(update->gradients + i, lanes);
    if (update->moments[0]) {
        float *first = update->moments[0] + i;
        float *second = update->moments[1] + i;
        const vf mean =
            store(first, lt_moving_average(load(first, lanes), direction, v_set(values[LT_ADAMW_BETA1])), lanes);
        const vf square =
            store(second, lt_moving_average(load(second, lanes), direction * direction, v_set(values[LT_ADAMW_BETA2])),
                  lanes);
        direction = lt_adam_direction(mean * values[LT_ADAMW_GAIN1], square * values[LT_ADAMW_GAIN2],
                                      v_set(values[LT_ADAMW_EPS]));
    }
    const vf decay = v_set(values[update->moments[0] ? LT_ADAMW_DECAY : LT_SGD_DECAY]);
    store(update->weights + i, lt_descend(load(update->weights + i, lanes), direction, v_set(values[LT_RATE]), decay),
          lanes);
}

static void run_update(const struct lt_update *arguments) {
    const struct lt_update update = *arguments;
    float values[LT_ADAMW_HYPERPARAMETERS] = {0};
    memcpy(values, update.hyperparameters,
           (update.moments[0] ? LT_ADAMW_HYPERPARAMETERS : LT_SGD_HYPERPARAMETERS) * sizeof *values);
    FOR_VECTORS(0, update.count, update_lanes(&update, values, i, lanes))
}

#define LIST_ROW(NAME, name) apply_##name,
const struct lt_row_kernels LT_FOR_ISA(lt_row_kernels) = {{LT_ROW_FUNCTIONS(LIST_ROW)}, sum_columns, run_update};
