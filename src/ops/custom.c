// Nodes that run the client's own code.
#include "ops/custom.h"

#include "ops/list.h"

_Static_assert(sizeof(struct lt_custom) <= GGML_MAX_OP_PARAMS, "the call must fit in a node's parameters");

struct lt_custom lt_custom_of(const struct ggml_tensor *node) {
    struct lt_custom call;
    memcpy(&call, node->op_params, sizeof call);
    return call;
}

static const char *custom_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    (void)shape;
    const struct lt_custom call = lt_custom_of(node);
    if (call.n_sources < 0 || call.n_sources > GGML_MAX_SRC) {
        return "a node has from 0 to GGML_MAX_SRC arguments";
    }
    for (int i = 0; node->op != GGML_OP_CUSTOM && i < call.n_sources; i++) {
        if (!node->src[i]) {
            return "an operand is NULL";
        }
    }
    if (!call.function.general) {
        return "the function is NULL";
    }
    return call.n_tasks > 0 || call.n_tasks == GGML_N_TASKS_MAX ? NULL : "n_tasks must be above 0, or GGML_N_TASKS_MAX";
}

static void lower_custom(struct lt_plan *plan, const struct ggml_tensor *node) {
    struct lt_step step = {.kind = LT_STEP_CUSTOM, .dst = lt_view_of(node)};
    memcpy(step.ints, &node, sizeof(const struct ggml_tensor *));
    lt_plan_add(plan, &step);
}

const struct lt_op lt_op_custom = {.traits = LT_OP_NOT_DIFFERENTIABLE, .shape = custom_shape, .lower = lower_custom};

static struct ggml_tensor *build_custom(struct ggml_context *ctx, struct lt_node node, struct lt_custom call) {
    memcpy(node.params, &call, sizeof call);
    return lt_build(ctx, &node);
}

#define DEFINE_MAPS(suffix, target)                                                                                   \
    struct ggml_tensor *ggml_map_custom1##suffix(struct ggml_context *ctx, struct ggml_tensor *a,                     \
                                                 ggml_custom1_op_t fun, int n_tasks, void *userdata) {                \
        return build_custom(ctx, (struct lt_node){.op = GGML_OP_MAP_CUSTOM1, .src = {a}, .over = (target)},           \
                            (struct lt_custom){{.of_1 = fun}, n_tasks, 1, userdata});                                 \
    }                                                                                                                 \
    struct ggml_tensor *ggml_map_custom2##suffix(struct ggml_context *ctx, struct ggml_tensor *a,                     \
                                                 struct ggml_tensor *b, ggml_custom2_op_t fun, int n_tasks,           \
                                                 void *userdata) {                                                    \
        return build_custom(ctx, (struct lt_node){.op = GGML_OP_MAP_CUSTOM2, .src = {a, b}, .over = (target)},        \
                            (struct lt_custom){{.of_2 = fun}, n_tasks, 2, userdata});                                 \
    }                                                                                                                 \
    struct ggml_tensor *ggml_map_custom3##suffix(struct ggml_context *ctx, struct ggml_tensor *a,                     \
                                                 struct ggml_tensor *b, struct ggml_tensor *c, ggml_custom3_op_t fun, \
                                                 int n_tasks, void *userdata) {                                       \
        return build_custom(ctx, (struct lt_node){.op = GGML_OP_MAP_CUSTOM3, .src = {a, b, c}, .over = (target)},     \
                            (struct lt_custom){{.of_3 = fun}, n_tasks, 3, userdata});                                 \
    }
DEFINE_MAPS(, NULL)
DEFINE_MAPS(_inplace, a)

// Puts the arguments after the first `first` sources.
static struct ggml_tensor *build_general(struct ggml_context *ctx, struct lt_node node, int first,
                                         struct ggml_tensor **args, struct lt_custom call) {
    const bool fits = call.n_sources >= 0 && call.n_sources <= GGML_MAX_SRC - first && (args || call.n_sources == 0);
    for (int i = 0; fits && i < call.n_sources; i++) {
        node.src[first + i] = args[i];
    }
    call.n_sources = fits ? first + call.n_sources : -1;
    return build_custom(ctx, node, call);
}

struct ggml_tensor *ggml_custom_4d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2,
                                   int64_t ne3, struct ggml_tensor **args, int n_args, ggml_custom_op_t fun,
                                   int n_tasks, void *userdata) {
    return build_general(ctx,
                         (struct lt_node){.op = GGML_OP_CUSTOM, .ne = (int64_t[]){ne0, ne1, ne2, ne3}, .type = &type},
                         0, args, (struct lt_custom){{.general = fun}, n_tasks, n_args, userdata});
}

struct ggml_tensor *ggml_custom_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor **args,
                                        int n_args, ggml_custom_op_t fun, int n_tasks, void *userdata) {
    return build_general(ctx, (struct lt_node){.op = GGML_OP_CUSTOM, .src = {a}, .over = a}, 1, args,
                         (struct lt_custom){{.general = fun}, n_tasks, a ? n_args : -1, userdata});
}
