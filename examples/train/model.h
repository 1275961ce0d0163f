// Two classifiers of 28x28 images, and what runs them on batches.
#pragma once

#include "lathe.h"

enum { SIDE = 28, PIXELS = SIDE * SIDE, CLASSES = 10, MAX_LAYERS = 3 };

struct model {
    ggml_backend_t backend;
    bool convolutional; // the small CNN, or else a 784-256-10 MLP
    struct ggml_context *ctx;
    ggml_backend_buffer_t buffer;
    struct ggml_tensor *weights[MAX_LAYERS], *biases[MAX_LAYERS];
};

// Makes the parameters of a model whose first two fields are set, with seeded random values.
bool model_init(struct model *model);
void model_free(struct model *model);

// The model's graph for one size of batch. Several runners may share a model.
struct runner {
    struct ggml_context *input_ctx, *graph_ctx;
    ggml_backend_buffer_t input_buffer;
    ggml_backend_sched_t sched;
    ggml_opt_context_t opt;
};

bool runner_init(struct runner *runner, const struct model *model, int64_t batch, enum ggml_opt_build_type purpose);
void runner_free(struct runner *runner);
