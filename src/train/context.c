// Making an optimizer context, and what it tells of itself.
#include "base/error.h"
#include "base/memory.h"
#include "core/tensor.h"
#include "train/opt.h"

struct ggml_opt_optimizer_params ggml_opt_get_default_optimizer_params(void *userdata) {
    (void)userdata;
    return (struct ggml_opt_optimizer_params){.adamw = {.alpha = 1e-3F, .beta1 = 0.9F, .beta2 = 0.999F, .eps = 1e-8F},
                                              .sgd = {.alpha = 1e-3F}};
}

struct ggml_opt_optimizer_params ggml_opt_get_constant_optimizer_params(void *userdata) {
    return *(const struct ggml_opt_optimizer_params *)userdata;
}

struct ggml_opt_params ggml_opt_default_params(ggml_backend_sched_t backend_sched, enum ggml_opt_loss_type loss_type) {
    return (struct ggml_opt_params){.backend_sched = backend_sched,
                                    .loss_type = loss_type,
                                    .build_type = GGML_OPT_BUILD_TYPE_OPT,
                                    .opt_period = 1,
                                    .get_opt_pars = ggml_opt_get_default_optimizer_params,
                                    .optimizer = GGML_OPT_OPTIMIZER_TYPE_ADAMW};
}

const char *ggml_opt_optimizer_name(enum ggml_opt_optimizer_type optimizer) {
    return optimizer == GGML_OPT_OPTIMIZER_TYPE_ADAMW ? "adamw"
           : optimizer == GGML_OPT_OPTIMIZER_TYPE_SGD ? "sgd"
                                                      : "undefined";
}

static const char *settings_fault(const struct ggml_opt_params *params) {
    if (!params->backend_sched || !params->get_opt_pars) {
        return "backend_sched and get_opt_pars must be set";
    }
    if (params->opt_period < 1) {
        return "opt_period must be at least 1";
    }
    if ((unsigned)params->loss_type > GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR ||
        (unsigned)params->optimizer >= GGML_OPT_OPTIMIZER_TYPE_COUNT ||
        (params->build_type != GGML_OPT_BUILD_TYPE_FORWARD && params->build_type != GGML_OPT_BUILD_TYPE_GRAD &&
         params->build_type != GGML_OPT_BUILD_TYPE_OPT)) {
        return "loss_type, optimizer or build_type is unknown";
    }
    if (!params->ctx_compute != !params->inputs || !params->ctx_compute != !params->outputs) {
        return "ctx_compute, inputs and outputs must be all set or all NULL";
    }
    return params->inputs && !params->inputs->data ? "the inputs of a static graph need storage" : NULL;
}

ggml_opt_context_t ggml_opt_init(struct ggml_opt_params params) {
    const char *fault = settings_fault(&params);
    if (fault) {
        lt_error("ggml_opt_init: %s", fault);
        return NULL;
    }
    struct ggml_opt_context *opt = lt_alloc(1, sizeof *opt);
    if (!opt) {
        return NULL;
    }
    opt->settings = params;
    opt->is_static = params.ctx_compute != NULL;
    opt->model = (struct lt_model){.inputs = params.inputs, .outputs = params.outputs};
    opt->state_ctx = ggml_init((struct ggml_init_params){64 * ggml_tensor_overhead(), NULL, true});
    if (opt->state_ctx) {
        const int count =
            params.optimizer == GGML_OPT_OPTIMIZER_TYPE_ADAMW ? LT_ADAMW_HYPERPARAMETERS : LT_SGD_HYPERPARAMETERS;
        opt->loss_seed = ggml_new_tensor_1d(opt->state_ctx, GGML_TYPE_F32, 1);
        opt->hyperparameters = ggml_new_tensor_1d(opt->state_ctx, GGML_TYPE_F32, count);
    }
    if (!opt->state_ctx || (opt->is_static && !lt_opt_build_static(opt))) {
        ggml_opt_free(opt);
        return NULL;
    }
    return opt;
}

void ggml_opt_free(ggml_opt_context_t opt_ctx) {
    if (!opt_ctx) {
        return;
    }
    if (opt_ctx->is_static) {
        ggml_free(opt_ctx->graph_ctx);
    }
    ggml_backend_buffer_free(opt_ctx->state_buffers);
    ggml_backend_buffer_free(opt_ctx->pinned);
    ggml_free(opt_ctx->state_ctx);
    lt_free(opt_ctx->parameters);
    lt_free(opt_ctx->unplaced);
    lt_free(opt_ctx);
}

void ggml_opt_reset(ggml_opt_context_t opt_ctx, bool optimizer) {
    if (!opt_ctx) {
        return;
    }
    for (size_t i = 0; i < opt_ctx->n_parameters; i++) {
        const struct lt_parameter *parameter = &opt_ctx->parameters[i];
        if (parameter->accumulator) {
            ggml_set_zero(parameter->accumulator);
        }
        for (int moment = 0; optimizer && moment < LT_MOMENTS && parameter->moments[moment]; moment++) {
            ggml_set_zero(parameter->moments[moment]);
        }
    }
    opt_ctx->stale_sums = false;
    opt_ctx->accumulated = 0;
    opt_ctx->updates = optimizer ? 0 : opt_ctx->updates;
}

bool ggml_opt_static_graphs(ggml_opt_context_t opt_ctx) {
    return opt_ctx && opt_ctx->is_static;
}

enum ggml_opt_optimizer_type ggml_opt_context_optimizer_type(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->settings.optimizer : GGML_OPT_OPTIMIZER_TYPE_COUNT;
}

#define MODEL_ACCESSOR(name)                                          \
    struct ggml_tensor *ggml_opt_##name(ggml_opt_context_t opt_ctx) { \
        return opt_ctx ? opt_ctx->model.name : lt_stand_in();         \
    }
MODEL_ACCESSOR(inputs)
MODEL_ACCESSOR(outputs)
MODEL_ACCESSOR(labels)
MODEL_ACCESSOR(loss)
MODEL_ACCESSOR(pred)
MODEL_ACCESSOR(ncorrect)

struct ggml_tensor *ggml_opt_grad_acc(ggml_opt_context_t opt_ctx, struct ggml_tensor *node) {
    const struct lt_parameter *parameter = opt_ctx ? lt_opt_find_parameter(opt_ctx, node) : NULL;
    return parameter ? parameter->accumulator : NULL;
}

enum ggml_status lathe_opt_status(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->status : GGML_STATUS_FAILED;
}

int64_t lathe_opt_updates(ggml_opt_context_t opt_ctx) {
    return opt_ctx ? opt_ctx->updates : 0;
}

void lathe_opt_set_seed(ggml_opt_context_t opt_ctx, uint64_t seed) {
    if (opt_ctx) {
        opt_ctx->random.state = seed;
    }
}
