// What a decoder pays for each token besides arithmetic: building, allocating and running a graph of tiny nodes.
#include <stdlib.h>

#include "common/options.h"
#include "common/timing.h"
#include "ggml-alloc.h"

#define WIDTH 32
#define NODES_PER_LAYER 10
#define TOKENS 300

enum phase { BUILD, ALLOCATE, COMPUTE, N_PHASES };

static struct ggml_cgraph *build(struct ggml_context *ctx, struct ggml_tensor *weights, int layers,
                                 struct ggml_tensor **input) {
    struct ggml_tensor *x = *input = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, WIDTH);
    ggml_set_input(x);
    for (int i = 0; i < layers; i++) {
        struct ggml_tensor *bias = ggml_view_1d(ctx, weights, WIDTH, 0);
        struct ggml_tensor *y = ggml_add(ctx, ggml_mul_mat(ctx, weights, ggml_relu(ctx, x)), bias);
        y = ggml_cont_1d(ctx, ggml_transpose(ctx, ggml_reshape_2d(ctx, y, 4, WIDTH / 4)), WIDTH);
        x = ggml_add(ctx, ggml_mul_mat(ctx, weights, ggml_soft_max(ctx, y)), x);
    }
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, (size_t)layers * (NODES_PER_LAYER + 1), false);
    ggml_build_forward_expand(graph, x);
    return graph;
}

// Keeps each phase's least time, in microseconds for a node.
static bool run_token(ggml_backend_sched_t sched, struct ggml_context *ctx, struct ggml_tensor *weights, int layers,
                      double least[N_PHASES]) {
    static const float zeros[WIDTH];
    double times[N_PHASES + 1] = {cli_now()};
    struct ggml_tensor *input = NULL;
    ggml_reset(ctx);
    struct ggml_cgraph *graph = build(ctx, weights, layers, &input);
    times[ALLOCATE] = cli_now();
    ggml_backend_sched_reset(sched);
    if (!ggml_backend_sched_alloc_graph(sched, graph)) {
        return false;
    }
    times[COMPUTE] = cli_now();
    ggml_backend_tensor_set(input, zeros, 0, sizeof zeros);
    const enum ggml_status status = ggml_backend_sched_graph_compute(sched, graph);
    times[N_PHASES] = cli_now();
    for (int phase = 0; phase < N_PHASES; phase++) {
        const double time = 1e6 * (times[phase + 1] - times[phase]) / ggml_graph_n_nodes(graph);
        least[phase] = least[phase] == 0 || time < least[phase] ? time : least[phase];
    }
    return status == GGML_STATUS_SUCCESS;
}

int main(int argc, char **argv) {
    struct cli_common common = {0};
    int layers = 100;
    const struct cli_option options[] = {
        CLI_DEVICE_OPTION(common, "default: the best"),
        CLI_THREADS_OPTION(common),
        {"layers", "N", "of about 10 nodes each (default: 100)", .integer = &layers, .low = 1, .high = 10000},
        {0},
    };
    cli_parse(&argc, &argv, "Usage: bench-overhead [OPTION]...\nPrints the microseconds that each node costs.",
              options);
    ggml_backend_t backends[] = {cli_open(cli_find_device(common.device), common.threads),
                                 cli_open(cli_find_device("CPU"), common.threads)};
    if (!backends[0] || !backends[1]) {
        return CLI_FAILED;
    }
    const bool on_cpu = ggml_backend_get_device(backends[0]) == ggml_backend_get_device(backends[1]);
    const size_t n_nodes = (size_t)layers * (NODES_PER_LAYER + 2);
    ggml_backend_sched_t sched = ggml_backend_sched_new(backends, NULL, on_cpu ? 1 : 2, n_nodes, false, true);
    struct ggml_context *model = ggml_init((struct ggml_init_params){ggml_tensor_overhead(), NULL, true});
    struct ggml_tensor *weights = ggml_new_tensor_2d(model, GGML_TYPE_F32, WIDTH, WIDTH);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(model, backends[0]);
    ggml_backend_buffer_clear(buffer, 0);
    ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    const size_t room = n_nodes * ggml_tensor_overhead() + ggml_graph_overhead_custom(n_nodes, false);
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){room, NULL, true});

    double least[N_PHASES] = {0};
    bool ran = true;
    for (int token = 0; ran && token < TOKENS; token++) {
        ran = run_token(sched, ctx, weights, layers, least);
    }
    printf("microseconds a node: build %.3f, allocate %.3f, compute %.3f\n", least[BUILD], least[ALLOCATE],
           least[COMPUTE]);
    ggml_free(ctx);
    ggml_free(model);
    ggml_backend_buffer_free(buffer);
    ggml_backend_sched_free(sched);
    ggml_backend_free(backends[0]);
    ggml_backend_free(backends[1]);
    return ran ? CLI_OK : CLI_FAILED;
}
