// One batch: choosing and allocating its graph, and running it.
#include <math.h>

#include "base/error.h"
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

// The transfers are queued with the graph, so that a device is waited for only once. `batch` may be NULL.
static enum ggml_status run(struct ggml_opt_context *opt, struct lt_batch_result *batch, int32_t *predictions) {
    ggml_backend_sched_t sched = opt->settings.backend_sched;
    float values[LT_ADAMW_HYPERPARAMETERS];
    if (opt->phase == LT_PHASE_UPDATE) {
        if (!ask_hyperparameters(opt, values)) {
            return GGML_STATUS_FAILED;
        }
        ggml_backend_tensor_set_async(ggml_backend_sched_get_backend(sched, 0), opt->hyperparameters, values, 0,
                                      ggml_nbytes(opt->hyperparameters));
    }
    const enum ggml_status status = ggml_backend_sched_graph_compute_async(sched, opt->allocated);
    float loss = NAN;
    if (batch && status == GGML_STATUS_SUCCESS) {
        read_back(opt, opt->model.loss, &loss);
        if (predictions) {
            read_back(opt, opt->model.pred, predictions);
            read_back(opt, opt->model.ncorrect, &batch->n_correct);
        }
    }
    ggml_backend_sched_synchronize(sched);
    if (batch) {
        batch->loss = batch->loss_is_mean ? (double)loss * opt->settings.opt_period : loss;
    }
    return status;
}

static enum ggml_status evaluate(struct ggml_opt_context *opt, struct ggml_opt_result *result,
                                 struct lt_batch_result *batch) {
    if (!opt->ready) {
        if (opt->status == GGML_STATUS_SUCCESS) {
            lt_error("ggml_opt_eval: each evaluation needs ggml_opt_alloc first");
        }
        return GGML_STATUS_FAILED;
    }
    opt->ready = false;
    const struct lt_model *model = &opt->model;
    batch->n_points = model->pred ? ggml_nelements(model->pred) : model->outputs->ne[1];
    batch->loss_is_mean = opt->settings.loss_type != GGML_OPT_LOSS_TYPE_SUM;
    int32_t *predictions = result && model->pred ? lt_result_reserve(result, batch->n_points) : NULL;
    if (result && model->pred && !predictions) {
        return GGML_STATUS_ALLOC_FAILED;
    }
    const enum ggml_status status = run(opt, result ? batch : NULL, predictions);
    if (status == GGML_STATUS_SUCCESS && opt->phase != LT_PHASE_FORWARD) {
        opt->accumulated = (opt->accumulated + 1) % opt->settings.opt_period;
        opt->stale_sums = opt->phase == LT_PHASE_UPDATE;
        opt->updates += opt->phase == LT_PHASE_UPDATE;
    }
    return status;
}

void ggml_opt_eval(ggml_opt_context_t opt_ctx, ggml_opt_result_t result) {
    struct lt_batch_result batch = {.loss = NAN, .n_correct = -1};
    if (opt_ctx) {
        opt_ctx->status = evaluate(opt_ctx, result, &batch);
    }
    if (result) {
        lt_result_add(result, &batch);
    }
}
