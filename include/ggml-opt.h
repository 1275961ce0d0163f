// Training: datasets, losses, optimizers and the loop that ties them together. See docs/training.md.
//
// One thread at a time may use each object. A failure is logged and kept for lathe_last_error(); an evaluation that
// fails adds a loss of NaN to its result, and lathe_opt_status() tells of it.
#pragma once

#include "ggml-backend.h"
#include "ggml.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ggml_opt_dataset *ggml_opt_dataset_t;
typedef struct ggml_opt_context *ggml_opt_context_t;
typedef struct ggml_opt_result *ggml_opt_result_t;

// Datasets: points and their labels in host memory, and the order in which batches draw them

// ne_label is 0 without labels. A shuffle moves runs of ndata_shard points. NULL on failure.
GGML_API ggml_opt_dataset_t ggml_opt_dataset_init(enum ggml_type type_data, enum ggml_type type_label,
                                                  int64_t ne_datapoint, int64_t ne_label, int64_t ndata,
                                                  int64_t ndata_shard);
GGML_API void ggml_opt_dataset_free(ggml_opt_dataset_t dataset);
GGML_API int64_t ggml_opt_dataset_ndata(ggml_opt_dataset_t dataset);
// [ne_datapoint, ndata] and [ne_label, ndata] (or NULL), for the caller to fill.
GGML_API struct ggml_tensor *ggml_opt_dataset_data(ggml_opt_dataset_t dataset);
GGML_API struct ggml_tensor *ggml_opt_dataset_labels(ggml_opt_dataset_t dataset);
// Reorders the first idata points, or all for a negative count, with the random numbers of opt_ctx.
GGML_API void ggml_opt_dataset_shuffle(ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset, int64_t idata);
// Copies batch number ibatch, whose size is that of data_batch. labels_batch may be NULL.
GGML_API void ggml_opt_dataset_get_batch(ggml_opt_dataset_t dataset, struct ggml_tensor *data_batch,
                                         struct ggml_tensor *labels_batch, int64_t ibatch);
GGML_API void ggml_opt_dataset_get_batch_host(ggml_opt_dataset_t dataset, void *data_batch, size_t nb_data_batch,
                                              void *labels_batch, int64_t ibatch);

// Contexts: a model with its loss and optimizer

// For a loss of your own, make it the model's output and choose MEAN or SUM.
enum ggml_opt_loss_type {
    GGML_OPT_LOSS_TYPE_MEAN,
    GGML_OPT_LOSS_TYPE_SUM,
    GGML_OPT_LOSS_TYPE_CROSS_ENTROPY,
    GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR,
};

// The most that a context can do: evaluate, also accumulate gradients, or also update the parameters.
enum ggml_opt_build_type {
    GGML_OPT_BUILD_TYPE_FORWARD = 10,
    GGML_OPT_BUILD_TYPE_GRAD = 20,
    GGML_OPT_BUILD_TYPE_OPT = 30,
};

enum ggml_opt_optimizer_type {
    GGML_OPT_OPTIMIZER_TYPE_ADAMW,
    GGML_OPT_OPTIMIZER_TYPE_SGD,
    GGML_OPT_OPTIMIZER_TYPE_COUNT,
};

// alpha is the learning rate. Each update first multiplies a parameter by 1 - alpha * wd.
struct ggml_opt_optimizer_params {
    struct {
        float alpha;
        float beta1;
        float beta2;
        float eps;
        float wd;
    } adamw;
    struct {
        float alpha;
        float wd;
    } sgd;
};

// Asked before each update.
typedef struct ggml_opt_optimizer_params (*ggml_opt_get_optimizer_params)(void *userdata);
// A rate of 1e-3, betas of 0.9 and 0.999, eps of 1e-8 and no decay.
GGML_API struct ggml_opt_optimizer_params ggml_opt_get_default_optimizer_params(void *userdata);
// The struct that userdata points to.
GGML_API struct ggml_opt_optimizer_params ggml_opt_get_constant_optimizer_params(void *userdata);

struct ggml_opt_params {
    ggml_backend_sched_t backend_sched; // its first back end holds the optimizer's state
    // A static graph, whose inputs have storage. Leave all three NULL to supply a graph for each evaluation.
    struct ggml_context *ctx_compute;
    struct ggml_tensor *inputs;
    struct ggml_tensor *outputs;
    enum ggml_opt_loss_type loss_type;
    enum ggml_opt_build_type build_type;
    int32_t opt_period; // the batches whose gradients make one update
    ggml_opt_get_optimizer_params get_opt_pars;
    void *get_opt_pars_ud;
    enum ggml_opt_optimizer_type optimizer;
};

// AdamW with its defaults, after every batch.
GGML_API struct ggml_opt_params ggml_opt_default_params(ggml_backend_sched_t backend_sched,
                                                        enum ggml_opt_loss_type loss_type);
// NULL on failure, which the other functions accept.
GGML_API ggml_opt_context_t ggml_opt_init(struct ggml_opt_params params);
GGML_API void ggml_opt_free(ggml_opt_context_t opt_ctx);
// Discards the accumulated gradients and, if asked, the optimizer's moments and count of updates.
GGML_API void ggml_opt_reset(ggml_opt_context_t opt_ctx, bool optimizer);
GGML_API bool ggml_opt_static_graphs(ggml_opt_context_t opt_ctx);
GGML_API enum ggml_opt_optimizer_type ggml_opt_context_optimizer_type(ggml_opt_context_t opt_ctx);
GGML_API const char *ggml_opt_optimizer_name(enum ggml_opt_optimizer_type optimizer);

// Inputs and labels may be written after ggml_opt_alloc, and the rest read after ggml_opt_eval. Only cross-entropy
// has predictions (I32) and a count of the right ones (I64); MEAN and SUM have no labels.
GGML_API struct ggml_tensor *ggml_opt_inputs(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_outputs(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_labels(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_loss(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_pred(ggml_opt_context_t opt_ctx);
GGML_API struct ggml_tensor *ggml_opt_ncorrect(ggml_opt_context_t opt_ctx);
// A parameter's accumulated gradient. NULL where a static graph updates after every batch, and so keeps none.
GGML_API struct ggml_tensor *ggml_opt_grad_acc(ggml_opt_context_t opt_ctx, struct ggml_tensor *node);

// Results: totals over evaluations. `unc`, the standard error, may be NULL.

GGML_API ggml_opt_result_t ggml_opt_result_init(void);
GGML_API void ggml_opt_result_free(ggml_opt_result_t result);
GGML_API void ggml_opt_result_reset(ggml_opt_result_t result);
GGML_API void ggml_opt_result_ndata(ggml_opt_result_t result, int64_t *ndata);
// The mean over the points, or for GGML_OPT_LOSS_TYPE_SUM the total, with the deviation of one batch's loss.
GGML_API void ggml_opt_result_loss(ggml_opt_result_t result, double *loss, double *unc);
// One class for each point.
GGML_API void ggml_opt_result_pred(ggml_opt_result_t result, int32_t *pred);
GGML_API void ggml_opt_result_accuracy(ggml_opt_result_t result, double *accuracy, double *unc);

// One batch: prepare (without a static graph), allocate, write the inputs and labels, evaluate

GGML_API void ggml_opt_prepare_alloc(ggml_opt_context_t opt_ctx, struct ggml_context *ctx_compute,
                                     struct ggml_cgraph *gf, struct ggml_tensor *inputs, struct ggml_tensor *outputs);
GGML_API void ggml_opt_alloc(ggml_opt_context_t opt_ctx, bool backward);
// `result` may be NULL.
GGML_API void ggml_opt_eval(ggml_opt_context_t opt_ctx, ggml_opt_result_t result);

// Whole datasets, with a static graph. Points that do not fill a last batch are left out.

// Called after each batch: ibatch of ibatch_max are done.
typedef void (*ggml_opt_epoch_callback)(bool train, ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset,
                                        ggml_opt_result_t result, int64_t ibatch, int64_t ibatch_max,
                                        int64_t t_start_us);
// Trains on the points before idata_split (all, if negative) and evaluates the rest. Results and callbacks may be NULL.
// Without a callback of your own, a GPU works some batches ahead of the results.
GGML_API void ggml_opt_epoch(ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset, ggml_opt_result_t result_train,
                             ggml_opt_result_t result_eval, int64_t idata_split, ggml_opt_epoch_callback callback_train,
                             ggml_opt_epoch_callback callback_eval);
// Draws on stderr.
GGML_API void ggml_opt_epoch_callback_progress_bar(bool train, ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset,
                                                   ggml_opt_result_t result, int64_t ibatch, int64_t ibatch_max,
                                                   int64_t t_start_us);
// Shuffles, holds out the fraction val_split, and trains for nepoch epochs with an update every nbatch_logical points,
// a multiple of the batch in `inputs`. get_opt_pars is given a pointer to the epoch, an int64_t that starts at 1.
GGML_API void ggml_opt_fit(ggml_backend_sched_t backend_sched, struct ggml_context *ctx_compute,
                           struct ggml_tensor *inputs, struct ggml_tensor *outputs, ggml_opt_dataset_t dataset,
                           enum ggml_opt_loss_type loss_type, enum ggml_opt_optimizer_type optimizer,
                           ggml_opt_get_optimizer_params get_opt_pars, int64_t nepoch, int64_t nbatch_logical,
                           float val_split, bool silent);

#ifdef __cplusplus
}
#endif
