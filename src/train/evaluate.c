// One batch: choosing and allocating its graph, and running it.
#include <math.h>

#include "base/error.h"
#include "run/backend.h"
#include "train/opt.h"

void ggml_opt_prepare_alloc(ggml_opt_context_t opt_ctx, struct ggml_context *ctx_compute, struct ggml_cgraph *gf,
                            struct ggml_tensor *inputs, struct ggml_tensor *outputs) {
    if (!opt_ctx || opt_ctx->is_static || !ctx_compute || !gf || !inputs || !outputs) {
        lt_error("ggml_opt_prepare_alloc: needs a context without a static graph, and no NULL argument");
        return;
    }
    opt_ctx->graph_ctx = ctx_compute;
    opt_ctx->graphs[LT_PHASE_FORWARD] = gf;
    opt_ctx->model = (struct lt_model){.inputs = inputs, .outputs = outputs};
}

static bool build_prepared(struct ggml_opt_context *opt) {
    if (!opt->graph_ctx) {
        return lt_fail("ggml_opt_alloc: without a static graph, each batch needs ggml_opt_prepare_alloc first");
    }
    const bool built = lt_opt_build(opt, opt->phase);
    opt->graph_ctx = NULL;
    opt->allocated = NULL;
    return built;
}

static bool allocate(struct ggml_opt_context *opt, bool backward) {
    const struct ggml_opt_params *settings = &opt->settings;
    if (backward && settings->build_type == GGML_OPT_BUILD_TYPE_FORWARD) {
        return lt_fail("ggml_opt_alloc: the context was built for forward passes only");
    }
    if (opt->stale_sums) {
        ggml_opt_reset(opt, false);
    }
    const bool updates =
        settings->build_type == GGML_OPT_BUILD_TYPE_OPT && opt->accumulated + 1 == settings->opt_period;
    opt->phase = !backward ? LT_PHASE_FORWARD : updates ? LT_PHASE_UPDATE : LT_PHASE_GRADIENT;
    if (!opt->is_static && !build_prepared(opt)) {
        return false;
    }
    struct ggml_cgraph *graph = opt->graphs[opt->phase];
    if (opt->allocated != graph) {
        ggml_backend_sched_reset(settings->backend_sched);
        for (size_t i = 0; i < opt->n_unplaced; i++) {
            opt->unplaced[i]->data = NULL;
            opt->unplaced[i]->buffer = NULL;
        }
        opt->allocated = ggml_backend_sched_alloc_graph(settings->backend_sched, graph) ? graph : NULL;
    }
    return opt->allocated != NULL;
}

void ggml_opt_alloc(ggml_opt_context_t opt_ctx, bool backward) {
    if (opt_ctx) {
        opt_ctx->ready = allocate(opt_ctx, backward);
        opt_ctx->status = opt_ctx->ready ? GGML_STATUS_SUCCESS : GGML_STATUS_FAILED;
    }
}

static bool check_range(const char *name, float value, float limit) {
    return (value >= 0 && value < limit) ||
           lt_fail("ggml_opt_eval: the optimizer's %s is %g, and must be at least 0 and below %g", name, value, limit);
}

static bool ask_hyperparameters(const struct ggml_opt_context *opt, float values[LT_ADAMW_HYPERPARAMETERS]) {
    const struct ggml_opt_optimizer_params given = opt->settings.get_opt_pars(opt->settings.get_opt_pars_ud);
    if (opt->settings.optimizer == GGML_OPT_OPTIMIZER_TYPE_SGD) {
        values[LT_RATE] = given.sgd.alpha;
        values[LT_SGD_DECAY] = given.sgd.wd;
        return check_range("alpha", given.sgd.alpha, INFINITY) && check_range("wd", given.sgd.wd, INFINITY);
    }
    const double update = (double)opt->updates + 1;
    values[LT_RATE] = given.adamw.alpha;
    values[LT_ADAMW_BETA1] = given.adamw.beta1;
    values[LT_ADAMW_BETA2] = given.adamw.beta2;
    values[LT_ADAMW_EPS] = given.adamw.eps;
    values[LT_ADAMW_DECAY] = given.adamw.wd;
    values[LT_ADAMW_GAIN1] = (float)(1 / (1 - pow(given.adamw.beta1, update)));
    values[LT_ADAMW_GAIN2] = (float)(1 / (1 - pow(given.adamw.beta2, update)));
    return check_range("alpha", given.adamw.alpha, INFINITY) && check_range("beta1", given.adamw.beta1, 1) &&
           check_range("beta2", given.adamw.beta2, 1) && check_range("eps", given.adamw.eps, INFINITY) &&
           check_range("wd", given.adamw.wd, INFINITY);
}

static void read_back(const struct ggml_opt_context *opt, struct ggml_tensor *tensor, void *to) {
    ggml_backend_t backend = ggml_backend_sched_get_tensor_backend(opt->settings.backend_sched, tensor);
    ggml_backend_tensor_get_async(backend, tensor, to, 0, ggml_nbytes(tensor));
}

size_t lt_opt_exchange_bytes(const struct ggml_opt_context *opt) {
    return sizeof(struct lt_exchange) + (opt->model.pred ? ggml_nbytes(opt->model.pred) : 0);
}

void *lt_opt_pinned(struct ggml_opt_context *opt, size_t bytes) {
    if (ggml_backend_buffer_get_size(opt->pinned) < bytes) {
        ggml_backend_t backend = ggml_backend_sched_get_backend(opt->settings.backend_sched, 0);
        ggml_backend_buffer_type_t type = ggml_backend_dev_host_buffer_type(ggml_backend_get_device(backend));
        ggml_backend_buffer_free(opt->pinned);
        opt->pinned = ggml_backend_buft_alloc_buffer(type ? type : ggml_backend_cpu_buffer_type(), bytes);
    }
    if (!opt->pinned) {
        opt->ready = false;
        opt->status = GGML_STATUS_ALLOC_FAILED;
        return NULL;
    }
    return ggml_backend_buffer_get_base(opt->pinned);
}

static enum ggml_status queue(struct ggml_opt_context *opt, struct lt_exchange *exchange, bool wants_result) {
    ggml_backend_sched_t sched = opt->settings.backend_sched;
    if (opt->phase == LT_PHASE_UPDATE) {
        if (!ask_hyperparameters(opt, exchange->hyperparameters)) {
            return GGML_STATUS_FAILED;
        }
        ggml_backend_tensor_set_async(ggml_backend_sched_get_backend(sched, 0), opt->hyperparameters,
                                      exchange->hyperparameters, 0, ggml_nbytes(opt->hyperparameters));
    }
    const enum ggml_status status = ggml_backend_sched_graph_compute_async(sched, opt->allocated);
    exchange->loss = NAN;
    if (wants_result && status == GGML_STATUS_SUCCESS) {
        read_back(opt, opt->model.loss, &exchange->loss);
        if (opt->model.pred) {
            read_back(opt, opt->model.pred, exchange->predictions);
            read_back(opt, opt->model.ncorrect, &exchange->n_correct);
        }
    }
    return status;
}

bool lt_opt_queue(struct ggml_opt_context *opt, struct lt_exchange *exchange, bool wants_result) {
    opt->ready = false;
    opt->status = queue(opt, exchange, wants_result);
    if (opt->status == GGML_STATUS_SUCCESS && opt->phase != LT_PHASE_FORWARD) {
        opt->accumulated = (opt->accumulated + 1) % opt->settings.opt_period;
        opt->stale_sums = opt->phase == LT_PHASE_UPDATE;
        opt->updates += opt->phase == LT_PHASE_UPDATE;
    }
    return opt->status == GGML_STATUS_SUCCESS;
}

bool lt_opt_wait(struct ggml_opt_context *opt) {
    ggml_backend_sched_t sched = opt->settings.backend_sched;
    for (int i = 0; i < ggml_backend_sched_get_n_backends(sched); i++) {
        const enum ggml_status status = lt_backend_wait(ggml_backend_sched_get_backend(sched, i));
        opt->status = opt->status == GGML_STATUS_SUCCESS ? status : opt->status;
    }
    return opt->status == GGML_STATUS_SUCCESS;
}

void lt_opt_report(struct ggml_opt_context *opt, const struct lt_exchange *exchange, struct ggml_opt_result *result) {
    if (!result) {
        return;
    }
    struct lt_batch_result batch = {.loss = NAN, .loss_is_mean = opt->settings.loss_type != GGML_OPT_LOSS_TYPE_SUM};
    if (exchange) {
        const struct lt_model *model = &opt->model;
        batch.n_points = model->pred ? ggml_nelements(model->pred) : model->outputs->ne[1];
        batch.loss = (double)exchange->loss * (batch.loss_is_mean ? opt->settings.opt_period : 1);
        batch.predictions = model->pred ? exchange->predictions : NULL;
        batch.n_correct = model->pred ? exchange->n_correct : 0;
    }
    if (!lt_result_add(result, &batch)) {
        opt->status = GGML_STATUS_ALLOC_FAILED;
    }
}

void ggml_opt_eval(ggml_opt_context_t opt_ctx, ggml_opt_result_t result) {
    if (!opt_ctx) {
        if (result) {
            lt_result_add(result, &(struct lt_batch_result){.loss = NAN});
        }
        return;
    }
    if (!opt_ctx->ready && opt_ctx->status == GGML_STATUS_SUCCESS) {
        lt_error("ggml_opt_eval: each evaluation needs ggml_opt_alloc first");
        opt_ctx->status = GGML_STATUS_FAILED;
    }
    struct lt_exchange *exchange = opt_ctx->ready ? lt_opt_pinned(opt_ctx, lt_opt_exchange_bytes(opt_ctx)) : NULL;
    if (exchange) {
        lt_opt_queue(opt_ctx, exchange, result != NULL);
    }
    lt_opt_report(opt_ctx, lt_opt_wait(opt_ctx) ? exchange : NULL, result);
}
