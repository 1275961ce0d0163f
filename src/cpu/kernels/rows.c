#include "cpu/kernels/rows.h"

#include "cpu/simd/simd.h"
#include "math/optimizers.h"

// Sums of this many elements are added to the total, so that rounding errors do not build up along a long row.
#define BLOCK ((int64_t)64 * LT_LANES)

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

LT_INLINE vf larger(vf most, vf value) {
    return v_select(v_less(most, value), value, most);
}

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

// Two partial results take turns, so that neither waits for the latency of its last step.
#define TAKE_TURNS(parts, next) \
    const vf latest = (next);   \
    (parts)[0] = (parts)[1];    \
    (parts)[1] = latest

// NOLINTBEGIN(bugprone-macro-parentheses): some arguments are names to declare
#define ROW_FUNCTION(name) LT_INLINE void name(const struct lt_row row)
#define ROW_SUM(name, e)                                                                      \
    vf name = v_set(0);                                                                       \
    for (int64_t block = 0; block < row.length; block += BLOCK) {                             \
        const int64_t block_end = lt_min(block + BLOCK, row.length);                          \
        vf parts[2] = {v_set(0), v_set(0)};                                                   \
        FOR_VECTORS(block, block_end, TAKE_TURNS(parts, parts[0] + first_lanes(e, lanes, 0))) \
        name += parts[0] + parts[1];                                                          \
    }                                                                                         \
    name = v_set(v_reduce_sum(name))
#define ROW_MAX(name, e)                                                                                               \
    vf name##_parts[2] = {v_set(-LT_INFINITY), v_set(-LT_INFINITY)};                                                   \
    FOR_VECTORS(0, row.length, TAKE_TURNS(name##_parts, larger(name##_parts[0], first_lanes(e, lanes, -LT_INFINITY)))) \
    vf name = v_set(v_reduce_max(larger(name##_parts[0], name##_parts[1])))
// NOLINTEND(bugprone-macro-parentheses)
#define ROW_STORE(e) FOR_VECTORS(0, row.length, ROW_KEEP(e))
#define ROW_PUT(k, value) store(row.dst + (k)*row.put_stride, value, 1)
#define ROW_PUT_INDEX(value) memcpy(row.dst, &(int32_t){(int32_t)v_reduce_max(value)}, sizeof(int32_t))
#define ROW_AT(k) load(row.src[k] + i, lanes)
#define ROW_INDEX (v_iota() + (float)i)
#define ROW_KEEP(e) store(row.dst + i, e, lanes)
#define ROW_KEPT(e) load(row.dst + i, lanes)
#define ROW_HAS(k) (row.src[k] != NULL)
#define ROW_FIRST(k) v_set(row.src[k][0])
#define ROW_LENGTH v_set((float)row.length)
#define ROW_POSITION(axis) v_set((float)row.position[axis])
#define ROW_CONSTANT(k) v_set(row.constants[k])

#include "math/rows.h"

#define DEFINE_ROW(NAME, name)                           \
    static void apply_##name(const struct lt_row *row) { \
        lt_row_##name(*row);                             \
    }
LT_ROW_FUNCTIONS(DEFINE_ROW)

enum { STRIP = 4 }; // vectors that go down the rows together

static void sum_columns(float *dst, const float *src, int64_t pitch, int64_t rows, int64_t width, float scale) {
    int64_t column = 0;
    for (; column + (int64_t)STRIP * LT_LANES <= width; column += (int64_t)STRIP * LT_LANES) {
        vf sums[STRIP] = {0};
        for (int64_t row = 0; row < rows; row++) {
            LT_UNROLL
            for (int64_t k = 0; k < STRIP; k++) {
                sums[k] += v_load(src + row * pitch + column + k * LT_LANES);
            }
        }
        for (int64_t k = 0; k < STRIP; k++) {
            v_store(dst + column + k * LT_LANES, sums[k] * scale);
        }
    }
    for (; column < width; column += LT_LANES) {
        vf sum = v_set(0);
        for (int64_t row = 0; row < rows; row++) {
            sum += load(src + row * pitch + column, width - column);
        }
        store(dst + column, sum * scale, width - column);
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
