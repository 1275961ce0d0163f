#include "cpu/kernels/update.h"

#include "cpu/simd/loops.h"
#include "math/optimizers.h"

LT_INLINE void update_lanes(const struct lt_update *update, const float *values, int64_t i, int64_t lanes) {
    vf direction = v_load_lanes(update->gradients + i, lanes);
    if (update->moments[0]) {
        float *first = update->moments[0] + i;
        float *second = update->moments[1] + i;
        const vf mean = v_store_lanes(
            first, lt_moving_average(v_load_lanes(first, lanes), direction, v_set(values[LT_ADAMW_BETA1])), lanes);
        const vf square = v_store_lanes(
            second,
            lt_moving_average(v_load_lanes(second, lanes), direction * direction, v_set(values[LT_ADAMW_BETA2])),
            lanes);
        direction = lt_adam_direction(mean * values[LT_ADAMW_GAIN1], square * values[LT_ADAMW_GAIN2],
                                      v_set(values[LT_ADAMW_EPS]));
    }
    const vf decay = v_set(values[update->moments[0] ? LT_ADAMW_DECAY : LT_SGD_DECAY]);
    v_store_lanes(update->weights + i,
                  lt_descend(v_load_lanes(update->weights + i, lanes), direction, v_set(values[LT_RATE]), decay),
                  lanes);
}

static void run_update(const struct lt_update *arguments) {
    const struct lt_update update = *arguments;
    float values[LT_ADAMW_HYPERPARAMETERS] = {0};
    memcpy(values, update.hyperparameters,
           (update.moments[0] ? LT_ADAMW_HYPERPARAMETERS : LT_SGD_HYPERPARAMETERS) * sizeof *values);
    FOR_VECTORS(0, update.count, update_lanes(&update, values, i, lanes))
}

const struct lt_update_kernels LT_FOR_ISA(lt_update_kernels) = {run_update};
