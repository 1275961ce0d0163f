// Times the ops that memory should bound, beside a copy of the same tensor, and prints a line for each.
#include <stdlib.h>

#include "common/options.h"
#include "common/timing.h"
#include "ggml-alloc.h"

enum kind { COPY, GELU, TANH, SIN, SUM, COLUMN_SUM, SOFTMAX, LAYER_NORM, RMS_NORM, GROUP_NORM, MAX_POOL, CONCAT, PAD };

static const struct problem {
    const char *name;
    enum kind kind;
    int64_t ne[GGML_MAX_DIMS];
} problems[] = {
    {"copy", COPY, {1536, 1500, 1, 1}},
    {"gelu", GELU, {1536, 1500, 1, 1}},
    {"tanh", TANH, {1536, 1500, 1, 1}},
    {"sin", SIN, {1536, 1500, 1, 1}},
    {"sum", SUM, {1536, 1500, 1, 1}},
    {"column sums", COLUMN_SUM, {1536, 1500, 1, 1}},
    {"concat", CONCAT, {1536, 1500, 1, 1}},
    {"pad", PAD, {1536, 1500, 1, 1}},
    {"softmax", SOFTMAX, {1500, 1536, 1, 1}},
    {"softmax", SOFTMAX, {64, 36000, 1, 1}},
    {"softmax", SOFTMAX, {51865, 1, 1, 1}},
    {"layer norm, scale, shift", LAYER_NORM, {512, 4500, 1, 1}},
    {"rms norm", RMS_NORM, {4096, 562, 1, 1}},
    {"copy", COPY, {256, 256, 128, 1}},
    {"group norm, scale, shift, silu", GROUP_NORM, {256, 256, 128, 1}},
    {"max pool 3, stride 2", MAX_POOL, {112, 112, 64, 3}},
};

static struct ggml_tensor *build(struct ggml_context *ctx, enum kind kind, struct ggml_tensor *x,
                                 struct ggml_tensor *weights) {
    switch (kind) {
    case GELU:
        return ggml_gelu(ctx, x);
    case TANH:
        return ggml_tanh(ctx, x);
    case SIN:
        return ggml_sin(ctx, x);
    case SUM:
        return ggml_sum(ctx, x);
    case COLUMN_SUM:
        return ggml_repeat_back(ctx, x, weights);
    case SOFTMAX:
        return ggml_soft_max(ctx, x);
    case LAYER_NORM:
        return ggml_add(ctx, ggml_mul(ctx, ggml_norm(ctx, x, 1e-5F), weights), weights);
    case RMS_NORM:
        return ggml_rms_norm(ctx, x, 1e-5F);
    case GROUP_NORM:
        return ggml_silu(ctx, ggml_add(ctx, ggml_mul(ctx, ggml_group_norm(ctx, x, 32, 1e-6F), weights), weights));
    case MAX_POOL:
        return ggml_pool_2d(ctx, x, GGML_OP_POOL_MAX, 3, 3, 2, 2, 1, 1);
    case CONCAT:
        return ggml_concat(ctx, x, x, 0);
    case PAD:
        return ggml_pad(ctx, x, 1, 1, 0, 0);
    default:
        return ggml_cont(ctx, x);
    }
}

static bool time_problem(ggml_backend_t backend, const struct problem *problem, double seconds) {
    const int64_t *ne = problem->ne;
    struct ggml_context *ctx =
        ggml_init((struct ggml_init_params){ggml_graph_overhead() + 16 * ggml_tensor_overhead(), NULL, true});
    struct ggml_tensor *x = ggml_new_tensor(ctx, GGML_TYPE_F32, GGML_MAX_DIMS, ne);
    struct ggml_tensor *weights = ggml_new_tensor_3d(ctx, GGML_TYPE_F32, ne[2] > 1 ? 1 : ne[0], 1, ne[2]);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, backend);
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, build(ctx, problem->kind, x, weights));
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    float *values = malloc(ggml_nbytes(x));
    struct cli_timing timing;
    bool ok = buffer && values && ggml_gallocr_alloc_graph(allocator, graph);
    if (ok) {
        cli_fill_random(values, (size_t)ggml_nelements(x), 1);
        ggml_backend_tensor_set(x, values, 0, ggml_nbytes(x));
        ggml_backend_tensor_set(weights, values, 0, ggml_nbytes(weights));
        ok = cli_time_graph(backend, graph, seconds, &timing);
    }
    if (ok) {
        printf("%-32s %5d %5d %3d %d %9.1f us\n", problem->name, (int)ne[0], (int)ne[1], (int)ne[2], (int)ne[3],
               1e6 * timing.median);
    }
    free(values);
    ggml_gallocr_free(allocator);
    ggml_backend_buffer_free(buffer);
    ggml_free(ctx);
    return ok;
}

int main(int argc, char **argv) {
    struct cli_common common = {0};
    double seconds = 0.05;
    const struct cli_option options[] = {
        CLI_DEVICE_OPTION(common, "default: the best"),
        CLI_THREADS_OPTION(common),
        {"seconds", "S", "time each for about this long (default: 0.05)", .real = &seconds, .high = 3600},
        {0},
    };
    cli_parse(&argc, &argv, "Usage: bench-rows [OPTION]...\nTimes elementwise ops, sums, softmax, norms and pooling.",
              options);
    ggml_backend_t backend = cli_open(cli_find_device(common.device), common.threads);
    bool ok = backend != NULL;
    for (size_t i = 0; ok && i < sizeof problems / sizeof *problems; i++) {
        ok = time_problem(backend, &problems[i], seconds);
    }
    ggml_backend_free(backend);
    return ok ? CLI_OK : CLI_FAILED;
}
