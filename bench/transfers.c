// Times what surrounds a GPU's graphs: transfers, making buffers, and the round trip of a tiny graph.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/options.h"
#include "common/timing.h"
#include "ggml-alloc.h"

#define LARGE_BYTES ((size_t)128 << 20)

enum action { UPLOAD, DOWNLOAD, ALLOCATE, ROUND_TRIP };

struct bench {
    ggml_backend_t backend;
    struct ggml_tensor *large, *input, *output;
    struct ggml_cgraph *graph;
};

static void act(const struct bench *bench, enum action action, void *host) {
    if (action == UPLOAD) {
        ggml_backend_tensor_set(bench->large, host, 0, LARGE_BYTES);
        ggml_backend_tensor_get(bench->input, host, 0, sizeof(float)); // waits for it
    } else if (action == DOWNLOAD) {
        ggml_backend_tensor_get(bench->large, host, 0, LARGE_BYTES);
    } else if (action == ALLOCATE) {
        ggml_backend_buffer_free(ggml_backend_alloc_buffer(bench->backend, LARGE_BYTES));
    } else {
        ggml_backend_tensor_set(bench->input, host, 0, ggml_nbytes(bench->input));
        ggml_backend_graph_compute(bench->backend, bench->graph);
        ggml_backend_tensor_get(bench->output, host, 0, ggml_nbytes(bench->output));
    }
}

static double least_seconds(const struct bench *bench, enum action action, void *host) {
    double least = INFINITY;
    for (int i = 0; i < (action == ROUND_TRIP ? 200 : 4); i++) {
        const double start = cli_now();
        act(bench, action, host);
        least = fmin(least, cli_now() - start);
    }
    return least;
}

static void print_times(const struct bench *bench, void *plain, void *pinned) {
    memset(plain, 0, LARGE_BYTES);
    memset(pinned, 0, LARGE_BYTES);
    for (enum action action = UPLOAD; action <= DOWNLOAD; action++) {
        printf("%s 128 MiB: %.1f GB/s, pinned %.1f GB/s\n", action == UPLOAD ? "upload" : "download",
               1e-9 * LARGE_BYTES / least_seconds(bench, action, plain),
               1e-9 * LARGE_BYTES / least_seconds(bench, action, pinned));
    }
    printf("allocate and free 128 MiB: %.2f us\n", 1e6 * least_seconds(bench, ALLOCATE, NULL));
    printf("set, add and get 256 floats: %.1f us\n", 1e6 * least_seconds(bench, ROUND_TRIP, plain));
}

int main(int argc, char **argv) {
    struct cli_common common = {0};
    const struct cli_option options[] = {CLI_DEVICE_OPTION(common, "default: the best"), {0}};
    cli_parse(&argc, &argv, "Usage: bench-transfers [OPTION]...\nTimes a GPU's transfers and buffers.", options);
    ggml_backend_load_all();
    ggml_backend_dev_t device = cli_find_device(common.device);
    struct bench bench = {.backend = cli_open(device, 0)};
    if (!bench.backend) {
        return CLI_FAILED;
    }
    struct ggml_context *ctx =
        ggml_init((struct ggml_init_params){4 * ggml_tensor_overhead() + ggml_graph_overhead(), NULL, true});
    bench.large = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, LARGE_BYTES / sizeof(float));
    bench.input = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 256);
    bench.output = ggml_add(ctx, bench.input, bench.input);
    bench.graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(bench.graph, bench.output);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, bench.backend);
    ggml_backend_buffer_type_t pinned_type = ggml_backend_dev_host_buffer_type(device);
    ggml_backend_buffer_t pinned = pinned_type ? ggml_backend_buft_alloc_buffer(pinned_type, LARGE_BYTES) : NULL;
    void *plain = malloc(LARGE_BYTES);
    const bool ready = buffer && pinned && plain;
    if (ready) {
        print_times(&bench, plain, ggml_backend_buffer_get_base(pinned));
    }
    free(plain);
    ggml_backend_buffer_free(pinned);
    ggml_backend_buffer_free(buffer);
    ggml_free(ctx);
    ggml_backend_free(bench.backend);
    return ready ? CLI_OK : cli_error(CLI_FAILED, "this needs a GPU, and 128 MiB of each kind of memory");
}
