// The objects behind ggml-opt.h.
#pragma once

#include "base/common.h"
#include "base/random.h"
#include "lathe-opt.h"
#include "math/hyperparameters.h"

#define LT_MOMENTS 2

// A parameter with the tensors kept for it, each NULL where the context needs none.
struct lt_parameter {
    struct ggml_tensor *value;
    struct ggml_tensor *accumulator;
    struct ggml_tensor *moments[LT_MOMENTS];
};

// The tensors at the two ends of a model.
struct lt_model {
    struct ggml_tensor *inputs, *outputs, *labels, *loss, *pred, *ncorrect;
};

enum lt_phase { LT_PHASE_FORWARD, LT_PHASE_GRADIENT, LT_PHASE_UPDATE, LT_PHASE_COUNT };

struct ggml_opt_context {
    struct ggml_opt_params settings;
    bool is_static;
    struct lt_model model;
    struct ggml_context *graph_ctx; // the client's, unless the graph is static
    struct ggml_cgraph *graphs[LT_PHASE_COUNT];
    struct ggml_cgraph *allocated; // the graph that the scheduler holds
    struct ggml_tensor **unplaced; // the tensors of static graphs that the scheduler gives storage
    size_t n_unplaced;

    // What outlives a graph, on the scheduler's first back end.
    struct ggml_context *state_ctx;
    ggml_backend_buffer_t state_buffers;
    struct lt_parameter *parameters;
    size_t n_parameters, parameter_capacity;
    struct ggml_tensor *loss_seed, *hyperparameters;
    ggml_backend_buffer_t pinned; // see lt_opt_pinned

    enum lt_phase phase;
    bool ready;          // allocated and not yet evaluated
    bool stale_sums;     // the accumulators hold gradients that an update has used
    int32_t accumulated; // batches since the last update
    int64_t updates;
    enum ggml_status status;
    struct lt_random random;
    int64_t progress_drawn_us;
};

// Builds the loss on model.outputs, and the graphs up to `last`, from graphs[LT_PHASE_FORWARD].
bool lt_opt_build(struct ggml_opt_context *opt, enum lt_phase last);
// Builds a static context's graphs on copies of the client's nodes, which no scheduler then touches.
bool lt_opt_build_static(struct ggml_opt_context *opt);
// NULL for a tensor that no graph of the context had as a parameter.
struct lt_parameter *lt_opt_find_parameter(const struct ggml_opt_context *opt, const struct ggml_tensor *tensor);

// What the host and the device exchange for one batch, besides its data.
struct lt_exchange {
    float hyperparameters[LT_ADAMW_HYPERPARAMETERS];
    float loss;
    int64_t n_correct;
    int32_t predictions[];
};

size_t lt_opt_exchange_bytes(const struct ggml_opt_context *opt);
// Host memory that the first back end transfers without a wait, valid until the next call. NULL fails the context.
void *lt_opt_pinned(struct ggml_opt_context *opt, size_t bytes);
// The parts of ggml_opt_eval. Several batches may be queued before one wait. Each returns whether the status is good.
bool lt_opt_queue(struct ggml_opt_context *opt, struct lt_exchange *exchange, bool wants_result);
bool lt_opt_wait(struct ggml_opt_context *opt);
// `exchange` is NULL for a batch that failed, and `result` may be.
void lt_opt_report(struct ggml_opt_context *opt, const struct lt_exchange *exchange, struct ggml_opt_result *result);

// One evaluation's share of a result.
struct lt_batch_result {
    int64_t n_points;
    double loss;
    bool loss_is_mean;
    const int32_t *predictions; // or NULL
    int64_t n_correct;
};

// False when memory for the predictions runs out.
bool lt_result_add(struct ggml_opt_result *result, const struct lt_batch_result *batch);

// How many of the dataset's points a tensor holds, or 0 after reporting that it does not fit them.
int64_t lt_dataset_batch_size(const struct ggml_opt_dataset *dataset, const struct ggml_tensor *inputs);
// Copies a batch that starts at any point. With a back end, the copy is queued there, through `pinned`, which has room
// for both tensors.
bool lt_dataset_copy(struct ggml_opt_dataset *dataset, struct ggml_tensor *inputs, struct ggml_tensor *labels,
                     int64_t first, ggml_backend_t backend, char *pinned);
