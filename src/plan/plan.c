#include "plan/plan.h"

#include "base/memory.h"
#include "core/buffer.h"
#include "plan/fuse.h"

// Enough for any device.
#define TEMPORARY_ALIGNMENT 256
// Where steps can run at once, nodes get separate temporaries until this much is in use.
#define SEPARATE_TEMPORARIES ((size_t)16 << 20)

void lt_plan_free(struct lt_plan *plan) {
    lt_free(plan->steps);
    ggml_backend_buffer_free(plan->temporaries);
    *plan = (struct lt_plan){0};
}

void lt_plan_begin_node(struct lt_plan *plan) {
    if (!(plan->abilities & LT_CONCURRENT_STEPS) || plan->temporary_used > SEPARATE_TEMPORARIES) {
        plan->temporary_used = 0;
    }
}

struct lt_view lt_plan_temporary(struct lt_plan *plan, enum ggml_type type, const int64_t ne[GGML_MAX_DIMS]) {
    const struct lt_shape shape = {type, {ne[0], ne[1], ne[2], ne[3]}};
    struct ggml_tensor tensor = {.type = type, .ne = {ne[0], ne[1], ne[2], ne[3]}, .buffer = plan->temporaries};
    lt_contiguous_strides(&shape, tensor.nb);
    const size_t offset = plan->temporary_used;
    plan->temporary_used += GGML_PAD(ggml_nbytes(&tensor), (size_t)TEMPORARY_ALIGNMENT);
    if (plan->temporary_used > plan->temporary_peak) {
        plan->temporary_peak = plan->temporary_used;
    }
    if (plan->temporaries && plan->temporary_used <= plan->temporaries->size) {
        tensor.data = plan->temporaries->base + offset;
    }
    return lt_view_of(&tensor);
}

// Once the temporaries have overflowed they share one false address, and these steps will be made again anyway.
static bool addresses_are_real(const struct lt_plan *plan) {
    return !plan->dry_run && plan->temporary_peak <= (plan->temporaries ? plan->temporaries->size : 0);
}

static void append(struct lt_plan *plan, const struct lt_step *step) {
    if (!plan->out_of_memory && lt_reserve(&plan->steps, &plan->capacity, plan->n_steps + 1, sizeof *step)) {
        plan->steps[plan->n_steps++] = *step;
    } else {
        plan->out_of_memory = true;
    }
}

static bool is_clobbered(const struct lt_view *operand, const struct lt_step *step) {
    return operand->data && !(lt_step_has(step, LT_STEP_IN_PLACE) && lt_views_coincide(operand, &step->dst)) &&
           lt_views_overlap(operand, &step->dst);
}

// A copy in a temporary, which broadcasts along the same axes.
static struct lt_view
set_aside(struct lt_plan *plan,
          const struct lt_view *operand) { // NOLINT(misc-no-recursion): a temporary overlaps nothing
    struct lt_view compact = *operand;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        compact.ne[axis] = compact.nb[axis] == 0 ? 1 : compact.ne[axis];
    }
    const struct lt_view copy = lt_plan_temporary(plan, compact.type, compact.ne);
    lt_plan_copy(plan, copy, compact);
    return lt_view_broadcast(copy, operand->ne);
}

static struct lt_view *operand_of(struct lt_step *step, int64_t index) {
    return index < LT_MAX_SOURCES ? &step->src[index] : &step->program.stages[index - LT_MAX_SOURCES].operand;
}

// NOLINTNEXTLINE(misc-no-recursion): see set_aside
static void append_safely(struct lt_plan *plan, struct lt_step *step) {
    const bool real = addresses_are_real(plan);
    for (int64_t i = 0; real && i < LT_MAX_SOURCES + step->program.n_stages; i++) {
        struct lt_view *operand = operand_of(step, i);
        if (is_clobbered(operand, step)) {
            *operand = set_aside(plan, operand);
        }
    }
    append(plan, step);
}

// Whether the MAP has nothing to do, or was fused.
static bool needs_no_step(struct lt_plan *plan, const struct lt_map *map) {
    return lt_view_count(map->dst) == 0 || (plan->n_steps > 0 && addresses_are_real(plan) &&
                                            lt_fuse_map(&plan->steps[plan->n_steps - 1], map, plan->abilities));
}

void lt_plan_add(struct lt_plan *plan, const struct lt_step *step) { // NOLINT(misc-no-recursion): see set_aside
    const struct lt_map map = {&step->dst, &step->src[0], step->program.stages, step->program.n_stages};
    if (step->kind == LT_STEP_MAP ? !needs_no_step(plan, &map) : lt_view_count(&step->dst) > 0) {
        struct lt_step copy = *step;
        append_safely(plan, &copy);
    }
}

void lt_plan_stage(struct lt_plan *plan, const struct lt_view *dst, const struct lt_view *src,
                   const struct lt_stage *stage) {
    if (!needs_no_step(plan, &(struct lt_map){dst, src, stage, 1})) {
        append_safely(plan,
                      &(struct lt_step){.kind = LT_STEP_MAP, .dst = *dst, .src = {*src}, .program = {1, {*stage}}});
    }
}

void lt_plan_move(struct lt_plan *plan, struct lt_view dst, struct lt_view src) {
    struct lt_view target = dst;
    if (!addresses_are_real(plan) || plan->n_steps == 0 || lt_view_count(&dst) == 0 ||
        !lt_view_reshape(&target, src.ne) ||
        !lt_redirect_result(&plan->steps[plan->n_steps - 1], &src, &target, plan->abilities)) {
        lt_plan_copy(plan, dst, src);
    }
}
