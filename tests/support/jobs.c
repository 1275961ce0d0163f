#include "support/jobs.h"

#include <math.h>

#include "base/common.h"
#include "ggml-alloc.h"
#include "ggml-cpu.h"
#include "ggml-opt.h"
#include "lathe.h"

void test_job_set_values(struct ggml_tensor *tensor) {
    float values[1024];
    for (size_t i = 0; i < LT_COUNT(values); i++) {
        values[i] = (float)(i % 13) / 13 - 0.4F;
    }
    ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
}

double test_job_compute(ggml_backend_t backend) {
    ggml_backend_t backends[] = {backend, ggml_backend_cpu_init()};
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    struct ggml_tensor *kernel = ggml_new_tensor_4d(ctx, GGML_TYPE_F32, 3, 3, 4, 4);
    struct ggml_tensor *image = ggml_new_tensor_3d(ctx, GGML_TYPE_F32, 8, 8, 4);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, backend);
    ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    test_job_set_values(kernel);
    test_job_set_values(image);
    struct ggml_tensor *x = ggml_reshape_2d(ctx, ggml_conv_2d(ctx, kernel, image, 1, 1, 1, 1, 1, 1), 64, 4);
    struct ggml_tensor *on_cpu = ggml_tanh(ctx, x);
    struct ggml_tensor *result = ggml_sum(ctx, ggml_mul_mat(ctx, on_cpu, x));
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 8, false);
    ggml_build_forward_expand(graph, result);
    ggml_backend_sched_t sched = ggml_backend_sched_new(backends, NULL, 2, 8, false, false);
    ggml_backend_sched_set_tensor_backend(sched, on_cpu, backends[1]);
    double total = buffer ? 0 : NAN;
    for (int turn = 0; turn < 4 && !isnan(total); turn++) {
        float value = NAN;
        lathe_set_profiling(turn == 3);
        if (ggml_backend_sched_graph_compute(sched, graph) == GGML_STATUS_SUCCESS) {
            ggml_backend_tensor_get(result, &value, 0, sizeof value);
        }
        total += value;
    }
    lathe_set_profiling(false);
    ggml_backend_sched_free(sched);
    ggml_backend_buffer_free(buffer);
    ggml_free(ctx);
    ggml_backend_free(backends[1]);
    return total;
}

static double train_steps(ggml_opt_context_t opt, ggml_opt_result_t result) {
    for (int step = 0; step < 3; step++) {
        ggml_opt_alloc(opt, true);
        test_job_set_values(ggml_opt_inputs(opt));
        test_job_set_values(ggml_opt_labels(opt));
        ggml_opt_eval(opt, result);
        if (lathe_opt_status(opt) != GGML_STATUS_SUCCESS) {
            return NAN;
        }
    }
    double loss = NAN;
    ggml_opt_result_loss(result, &loss, NULL);
    return loss;
}

double test_job_train(ggml_backend_t backend) {
    ggml_backend_sched_t sched = ggml_backend_sched_new(&backend, NULL, 1, 8, false, false);
    struct ggml_opt_params params = ggml_opt_default_params(sched, GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR);
    struct ggml_context *state = ggml_init((struct ggml_init_params){.no_alloc = true});
    struct ggml_tensor *kernel = ggml_new_tensor_4d(state, GGML_TYPE_F32, 3, 3, 2, 2);
    params.inputs = ggml_new_tensor_4d(state, GGML_TYPE_F32, 4, 4, 2, 3);
    ggml_set_param(kernel);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(state, backend);
    test_job_set_values(kernel);
    struct ggml_context *ctx = params.ctx_compute = ggml_init((struct ggml_init_params){.no_alloc = true});
    params.outputs =
        ggml_reshape_2d(ctx, ggml_relu(ctx, ggml_conv_2d(ctx, kernel, params.inputs, 1, 1, 1, 1, 1, 1)), 32, 3);
    ggml_opt_context_t opt = buffer && ctx ? ggml_opt_init(params) : NULL;
    ggml_opt_result_t result = ggml_opt_result_init();
    const double loss = opt && result ? train_steps(opt, result) : NAN;
    ggml_opt_result_free(result);
    ggml_opt_free(opt);
    ggml_backend_buffer_free(buffer);
    ggml_backend_sched_free(sched);
    ggml_free(ctx);
    ggml_free(state);
    return loss;
}

double test_job_umap(ggml_backend_t backend) {
    enum { ROWS = 24, COLUMNS = 4 };
    float points[ROWS * COLUMNS];
    float embedding[ROWS * 2];
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        points[i] = (float)(i * i % 101);
    }
    struct lathe_umap_params params = lathe_umap_default_params();
    params.n_neighbors = 5;
    params.n_epochs = 3;
    double total = 0;
    if (lathe_umap(backend, &(struct lathe_matrix){points, ROWS, COLUMNS}, &params, embedding) != GGML_STATUS_SUCCESS) {
        return NAN;
    }
    for (int i = 0; i < ROWS * 2; i++) {
        total += embedding[i];
    }
    return total;
}
