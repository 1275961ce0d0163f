// The graphs of an optimizer context, and the state that they share.
#include "base/error.h"
#include "base/memory.h"
#include "core/buffer.h"
#include "core/graph.h"
#include "core/tensor.h"
#include "ggml-alloc.h"
#include "train/opt.h"

static struct ggml_tensor *new_f32_like(struct ggml_context *ctx, const struct ggml_tensor *tensor) {
    return ggml_new_tensor(ctx, GGML_TYPE_F32, GGML_MAX_DIMS, tensor->ne);
}

static struct ggml_tensor *add_result(struct ggml_opt_context *opt, struct ggml_tensor *tensor, const char *name) {
    ggml_set_output(ggml_set_name(tensor, name));
    ggml_build_forward_expand(opt->graphs[LT_PHASE_FORWARD], tensor);
    return tensor;
}

// A static context keeps these with its state, where they stay readable whichever graph is allocated.
static void add_loss(struct ggml_opt_context *opt) {
    struct ggml_context *ctx = opt->is_static ? opt->state_ctx : opt->graph_ctx;
    struct lt_model *model = &opt->model;
    const enum ggml_opt_loss_type type = opt->settings.loss_type;
    if (type == GGML_OPT_LOSS_TYPE_CROSS_ENTROPY || type == GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR) {
        model->labels = ggml_set_name(new_f32_like(ctx, model->outputs), "labels");
        ggml_set_input(model->labels);
    }
    double divisor = type == GGML_OPT_LOSS_TYPE_SUM ? 1 : opt->settings.opt_period;
    struct ggml_tensor *loss = model->outputs;
    if (type == GGML_OPT_LOSS_TYPE_CROSS_ENTROPY) {
        loss = ggml_cross_entropy_loss(ctx, loss, model->labels);
    } else {
        loss = model->labels ? ggml_sqr(opt->graph_ctx, ggml_sub(opt->graph_ctx, loss, model->labels)) : loss;
        loss = ggml_sum(ctx, loss);
        divisor *= type == GGML_OPT_LOSS_TYPE_SUM ? 1 : (double)ggml_nelements(model->outputs);
    }
    model->loss = add_result(opt, divisor == 1 ? loss : ggml_scale(ctx, loss, (float)(1 / divisor)), "loss");
    ggml_set_loss(model->loss);
    if (type == GGML_OPT_LOSS_TYPE_CROSS_ENTROPY) {
        model->pred = add_result(opt, ggml_argmax(ctx, model->outputs), "pred");
        struct ggml_tensor *truth = ggml_argmax(opt->graph_ctx, model->labels);
        model->ncorrect = add_result(opt, ggml_count_equal(ctx, model->pred, truth), "ncorrect");
    }
}

static bool is_trainable(const struct ggml_tensor *node) {
    return (node->flags & GGML_TENSOR_FLAG_PARAM) && lt_is_float_type(node->type);
}

struct lt_parameter *lt_opt_find_parameter(const struct ggml_opt_context *opt, const struct ggml_tensor *tensor) {
    for (size_t i = 0; i < opt->n_parameters; i++) {
        if (opt->parameters[i].value == tensor) {
            return &opt->parameters[i];
        }
    }
    return NULL;
}

static bool add_parameter(struct ggml_opt_context *opt, struct ggml_tensor *value) {
    if (!lt_reserve(&opt->parameters, &opt->parameter_capacity, opt->n_parameters + 1, sizeof *opt->parameters)) {
        return false;
    }
    const struct ggml_opt_params *settings = &opt->settings;
    const bool updates = settings->build_type == GGML_OPT_BUILD_TYPE_OPT;
    struct lt_parameter parameter = {.value = value};
    if (settings->build_type == GGML_OPT_BUILD_TYPE_GRAD ||
        (updates && (settings->opt_period > 1 || !opt->is_static))) {
        parameter.accumulator = ggml_format_name(new_f32_like(opt->state_ctx, value), "grad for %s", value->name);
    }
    for (int i = 0; i < LT_MOMENTS && updates && settings->optimizer == GGML_OPT_OPTIMIZER_TYPE_ADAMW; i++) {
        parameter.moments[i] =
            ggml_format_name(new_f32_like(opt->state_ctx, value), "moment %d of %s", i + 1, value->name);
    }
    opt->parameters[opt->n_parameters++] = parameter;
    return true;
}

// Gives storage, zeroed, to the state that has none yet.
static bool allocate_state(struct ggml_opt_context *opt) {
    bool needed = false;
    for (struct ggml_tensor *t = ggml_get_first_tensor(opt->state_ctx); t;
         t = ggml_get_next_tensor(opt->state_ctx, t)) {
        needed |= !t->data;
    }
    if (!needed) {
        return true;
    }
    ggml_backend_t backend = ggml_backend_sched_get_backend(opt->settings.backend_sched, 0);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(opt->state_ctx, backend);
    if (!buffer) {
        return false;
    }
    ggml_backend_buffer_clear(buffer, 0);
    ggml_backend_buffer_t *end = &opt->state_buffers;
    while (*end) {
        end = &(*end)->next;
    }
    *end = buffer;
    const float one = 1;
    return lt_tensor_set(opt->loss_seed, &one, 0, sizeof one);
}

static bool graph_is_sound(const struct ggml_cgraph *graph) {
    bool sound = lt_graph_usable(graph);
    for (int i = 0; sound && i < graph->n_nodes; i++) {
        sound = !lt_has_mark(graph->nodes[i], LT_MARK_FAILED);
    }
    return sound;
}

static bool build_gradients(struct ggml_opt_context *opt) {
    struct ggml_cgraph *forward = opt->graphs[LT_PHASE_FORWARD];
    struct ggml_tensor **accumulators = lt_alloc((size_t)forward->n_nodes, sizeof(struct ggml_tensor *));
    if (!accumulators) {
        return false;
    }
    for (int i = 0; i < forward->n_nodes; i++) {
        const struct ggml_tensor *node = forward->nodes[i];
        if (is_trainable(node)) {
            accumulators[i] = lt_opt_find_parameter(opt, node)->accumulator;
        } else if (node->flags & GGML_TENSOR_FLAG_LOSS) {
            accumulators[i] = opt->loss_seed;
        }
    }
    struct ggml_cgraph *graph = ggml_graph_dup(opt->graph_ctx, forward, true);
    ggml_build_backward_expand(opt->graph_ctx, graph, accumulators);
    lt_free(accumulators);
    opt->graphs[LT_PHASE_GRADIENT] = graph;
    return graph_is_sound(graph);
}

static bool build_update(struct ggml_opt_context *opt) {
    struct ggml_context *ctx = opt->graph_ctx;
    struct ggml_cgraph *graph = ggml_graph_dup(ctx, opt->graphs[LT_PHASE_GRADIENT], true);
    for (size_t i = 0; graph && i < opt->n_parameters; i++) {
        const struct lt_parameter *p = &opt->parameters[i];
        struct ggml_tensor *grad = ggml_graph_get_grad(graph, p->value);
        if (grad) {
            ggml_build_forward_expand(graph, p->moments[0]
                                                 ? ggml_opt_step_adamw(ctx, p->value, grad, p->moments[0],
                                                                       p->moments[1], opt->hyperparameters)
                                                 : ggml_opt_step_sgd(ctx, p->value, grad, opt->hyperparameters));
        }
    }
    opt->graphs[LT_PHASE_UPDATE] = graph;
    return graph_is_sound(graph);
}

bool lt_opt_build(struct ggml_opt_context *opt, enum lt_phase last) {
    struct ggml_cgraph *forward = opt->graphs[LT_PHASE_FORWARD];
    ggml_set_input(opt->model.inputs);
    ggml_set_output(opt->model.outputs);
    add_loss(opt);
    bool ok = graph_is_sound(forward);
    for (int i = 0; ok && i < forward->n_nodes; i++) {
        struct ggml_tensor *node = forward->nodes[i];
        if (is_trainable(node) && !lt_opt_find_parameter(opt, node)) {
            ok = add_parameter(opt, node);
        }
    }
    return ok && allocate_state(opt) && (last < LT_PHASE_GRADIENT || build_gradients(opt)) &&
           (last < LT_PHASE_UPDATE || build_update(opt));
}

// `copies` is indexed by the slots of the original graph.
static struct ggml_tensor *copy_of(const struct ggml_cgraph *original, struct ggml_tensor **copies,
                                   struct ggml_tensor *tensor) {
    const size_t slot = tensor ? lt_tensor_set_find(&original->members, tensor) : LT_NO_SLOT;
    return slot != LT_NO_SLOT && copies[slot] ? copies[slot] : tensor;
}

// Replaces model.outputs by its copy. Leaves and parameters are shared.
static bool copy_model(struct ggml_opt_context *opt) {
    struct ggml_cgraph *original = ggml_new_graph(opt->graph_ctx);
    ggml_build_forward_expand(original, opt->model.outputs);
    struct ggml_tensor **copies =
        graph_is_sound(original) ? lt_alloc(original->members.slots, sizeof(struct ggml_tensor *)) : NULL;
    if (!copies) {
        return false;
    }
    bool ok = true;
    for (int i = 0; ok && i < original->n_nodes; i++) {
        const struct ggml_tensor *node = original->nodes[i];
        if (node->op == GGML_OP_NONE) {
            continue;
        }
        struct ggml_tensor *copy = ggml_dup_tensor(opt->graph_ctx, node);
        ok = !lt_is_stand_in(copy);
        if (ok) {
            *copy = *node;
            copies[lt_tensor_set_find(&original->members, node)] = copy;
            copy->view_src = copy_of(original, copies, node->view_src);
            for (int source = 0; source < GGML_MAX_SRC; source++) {
                copy->src[source] = copy_of(original, copies, node->src[source]);
            }
        }
    }
    opt->model.outputs = copy_of(original, copies, opt->model.outputs);
    lt_free(copies);
    return ok;
}

static bool list_unplaced(struct ggml_opt_context *opt) {
    size_t capacity = 0;
    for (struct ggml_tensor *t = ggml_get_first_tensor(opt->graph_ctx); t;
         t = ggml_get_next_tensor(opt->graph_ctx, t)) {
        if (t->data) {
            continue;
        }
        if (!lt_reserve(&opt->unplaced, &capacity, opt->n_unplaced + 1, sizeof(struct ggml_tensor *))) {
            return false;
        }
        opt->unplaced[opt->n_unplaced++] = t;
    }
    return true;
}

bool lt_opt_build_static(struct ggml_opt_context *opt) {
    opt->graph_ctx = ggml_init((struct ggml_init_params){4 * ggml_graph_overhead(), NULL, true});
    if (!opt->graph_ctx || !copy_model(opt)) {
        return false;
    }
    opt->graphs[LT_PHASE_FORWARD] = ggml_new_graph(opt->graph_ctx);
    ggml_build_forward_expand(opt->graphs[LT_PHASE_FORWARD], opt->model.outputs);
    const enum ggml_opt_build_type type = opt->settings.build_type;
    return lt_opt_build(opt, type == GGML_OPT_BUILD_TYPE_OPT    ? LT_PHASE_UPDATE
                             : type == GGML_OPT_BUILD_TYPE_GRAD ? LT_PHASE_GRADIENT
                                                                : LT_PHASE_FORWARD) &&
           list_unplaced(opt);
}
