#include "model.h"

#include <math.h>
#include <stdlib.h>

#include "ggml-alloc.h"

static void add_layer(struct model *model, int layer, const int64_t weight_ne[4], const int64_t bias_ne[4]) {
    model->weights[layer] =
        ggml_format_name(ggml_new_tensor(model->ctx, GGML_TYPE_F32, 4, weight_ne), "layer%d.weight", layer + 1);
    model->biases[layer] =
        ggml_format_name(ggml_new_tensor(model->ctx, GGML_TYPE_F32, 4, bias_ne), "layer%d.bias", layer + 1);
    ggml_set_param(model->weights[layer]);
    ggml_set_param(model->biases[layer]);
}

// Uniform within the bound, from a linear congruential generator.
static bool randomize(struct ggml_tensor *tensor, float bound, uint64_t *seed) {
    float *values = malloc(ggml_nbytes(tensor));
    if (!values) {
        return false;
    }
    for (int64_t i = 0; i < ggml_nelements(tensor); i++) {
        *seed = *seed * 6364136223846793005U + 1442695040888963407U;
        values[i] = ((float)(*seed >> 40) * 0x1p-23F - 1) * bound;
    }
    ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
    free(values);
    return true;
}

bool model_init(struct model *model) {
    model->ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    if (model->convolutional) {
        add_layer(model, 0, (int64_t[]){3, 3, 1, 32}, (int64_t[]){1, 1, 32, 1});
        add_layer(model, 1, (int64_t[]){3, 3, 32, 64}, (int64_t[]){1, 1, 64, 1});
        add_layer(model, 2, (int64_t[]){(int64_t)PIXELS / 16 * 64, CLASSES, 1, 1}, (int64_t[]){CLASSES, 1, 1, 1});
    } else {
        add_layer(model, 0, (int64_t[]){PIXELS, 256, 1, 1}, (int64_t[]){256, 1, 1, 1});
        add_layer(model, 1, (int64_t[]){256, CLASSES, 1, 1}, (int64_t[]){CLASSES, 1, 1, 1});
    }
    model->buffer = ggml_backend_alloc_ctx_tensors(model->ctx, model->backend);
    bool ready = model->buffer != NULL;
    uint64_t seed = 1;
    for (int layer = 0; ready && layer < MAX_LAYERS && model->weights[layer]; layer++) {
        const float fan_in = (float)ggml_nelements(model->weights[layer]) / (float)ggml_nelements(model->biases[layer]);
        ready = randomize(model->weights[layer], 1 / sqrtf(fan_in), &seed) &&
                randomize(model->biases[layer], 1 / sqrtf(fan_in), &seed);
    }
    return ready;
}

void model_free(struct model *model) {
    ggml_backend_buffer_free(model->buffer);
    ggml_free(model->ctx);
}

static struct ggml_tensor *dense(const struct model *model, struct ggml_context *ctx, int layer,
                                 struct ggml_tensor *x) {
    return ggml_add(ctx, ggml_mul_mat(ctx, model->weights[layer], x), model->biases[layer]);
}

static struct ggml_tensor *logits(const struct model *model, struct ggml_context *ctx, struct ggml_tensor *images) {
    if (!model->convolutional) {
        return dense(model, ctx, 1, ggml_relu(ctx, dense(model, ctx, 0, images)));
    }
    const int64_t batch = images->ne[1];
    struct ggml_tensor *x = ggml_reshape_4d(ctx, images, SIDE, SIDE, 1, batch);
    for (int layer = 0; layer < 2; layer++) {
        x = ggml_add(ctx, ggml_conv_2d(ctx, model->weights[layer], x, 1, 1, 1, 1, 1, 1), model->biases[layer]);
        x = ggml_pool_2d(ctx, ggml_relu(ctx, x), GGML_OP_POOL_MAX, 2, 2, 2, 2, 0, 0);
    }
    return dense(model, ctx, 2, ggml_reshape_2d(ctx, x, ggml_nelements(x) / batch, batch));
}

bool runner_init(struct runner *runner, const struct model *model, int64_t batch, enum ggml_opt_build_type purpose) {
    ggml_backend_t backend = model->backend;
    runner->sched = ggml_backend_sched_new(&backend, NULL, 1, GGML_DEFAULT_GRAPH_SIZE, false, false);
    runner->input_ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    runner->graph_ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    struct ggml_opt_params params = ggml_opt_default_params(runner->sched, GGML_OPT_LOSS_TYPE_CROSS_ENTROPY);
    params.build_type = purpose;
    params.ctx_compute = runner->graph_ctx;
    params.inputs = ggml_new_tensor_2d(runner->input_ctx, GGML_TYPE_F32, PIXELS, batch);
    runner->input_buffer = ggml_backend_alloc_ctx_tensors(runner->input_ctx, backend);
    params.outputs = logits(model, runner->graph_ctx, params.inputs);
    runner->opt = ggml_opt_init(params);
    return runner->opt != NULL;
}

void runner_free(struct runner *runner) {
    ggml_opt_free(runner->opt);
    ggml_backend_sched_free(runner->sched);
    ggml_backend_buffer_free(runner->input_buffer);
    ggml_free(runner->graph_ctx);
    ggml_free(runner->input_ctx);
}
