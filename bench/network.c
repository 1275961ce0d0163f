#include "network.h"

#include <stdlib.h>
#include <string.h>

#include "common/timing.h"
#include "ggml-alloc.h"

#define MOST_DRAWN 100000

struct network network_new(void) {
    const size_t graph_bytes = ggml_graph_overhead() + GGML_DEFAULT_GRAPH_SIZE * ggml_tensor_overhead();
    struct network network = {
        .constants = ggml_init((struct ggml_init_params){NETWORK_MAX_TENSORS * ggml_tensor_overhead(), NULL, true}),
        .ctx = ggml_init((struct ggml_init_params){graph_bytes, NULL, true})};
    network.graph = ggml_new_graph(network.ctx);
    return network;
}

struct ggml_tensor *network_constant(struct network *network, enum ggml_type type, const int64_t ne[GGML_MAX_DIMS],
                                     float centre, float spread) {
    GGML_ASSERT(network->n_constants < NETWORK_MAX_TENSORS);
    network->ranges[network->n_constants].centre = centre;
    network->ranges[network->n_constants++].spread = spread;
    return ggml_new_tensor(network->constants, type, GGML_MAX_DIMS, ne);
}

// Large tensors repeat their first rows, since quantizing takes far longer than the runs.
static bool fill(struct ggml_tensor *tensor, float centre, float spread, uint64_t seed) {
    const int64_t most_rows = (MOST_DRAWN / tensor->ne[0]) | 1;
    const int64_t rows = ggml_nrows(tensor) < most_rows ? ggml_nrows(tensor) : most_rows;
    const size_t count = (size_t)(rows * tensor->ne[0]);
    const size_t bytes = ggml_nbytes(tensor);
    float *values = malloc(count * sizeof *values);
    int32_t *stored = malloc(bytes);
    const bool allocated = values && stored;
    if (allocated) {
        cli_fill_random(values, count, seed);
        for (size_t i = 0; i < count; i++) {
            values[i] = centre + spread * values[i];
        }
        for (size_t i = 0; tensor->type == GGML_TYPE_I32 && i < count; i++) {
            stored[i] = (int32_t)values[i];
        }
        if (tensor->type != GGML_TYPE_I32) {
            ggml_quantize_chunk(tensor->type, values, stored, 0, rows, tensor->ne[0], NULL);
        }
        for (size_t done = (size_t)rows * tensor->nb[1]; done < bytes; done *= 2) {
            memcpy((char *)stored + done, stored, done < bytes - done ? done : bytes - done);
        }
        ggml_backend_tensor_set(tensor, stored, 0, bytes);
    }
    free(values);
    free(stored);
    return allocated;
}

static size_t free_memory(ggml_backend_t backend) {
    size_t available = 0;
    size_t total = 0;
    ggml_backend_dev_memory(ggml_backend_get_device(backend), &available, &total);
    return available;
}

static bool fill_constants(const struct network *network) {
    bool filled = true;
    struct ggml_tensor *tensor = ggml_get_first_tensor(network->constants);
    for (int i = 0; filled && tensor; i++, tensor = ggml_get_next_tensor(network->constants, tensor)) {
        filled = fill(tensor, network->ranges[i].centre, network->ranges[i].spread, (uint64_t)i);
    }
    return filled;
}

bool network_run(struct network *network, ggml_backend_t backend, struct ggml_tensor *output, double seconds,
                 struct network_result *result) {
    struct ggml_cgraph *graph = network->graph;
    ggml_set_output(output);
    ggml_build_forward_expand(graph, output);
    ggml_backend_buffer_t constants = ggml_backend_alloc_ctx_tensors(network->constants, backend);
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    *result =
        (struct network_result){.values = malloc(ggml_nbytes(output)), .n_values = (size_t)ggml_nelements(output)};
    bool ran = constants && result->values && fill_constants(network);
    for (int i = 0; ran && i < ggml_graph_n_nodes(graph); i++) {
        ran = ggml_backend_supports_op(backend, ggml_graph_node(graph, i));
    }
    if (ran) {
        ggml_backend_buffer_set_usage(constants, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
        const size_t before = free_memory(backend);
        struct cli_timing timing = {0};
        ran = ggml_gallocr_alloc_graph(allocator, graph) && cli_time_graph(backend, graph, seconds, &timing);
        const size_t after = free_memory(backend);
        result->seconds = timing.median;
        result->graph_bytes = ggml_gallocr_get_buffer_size(allocator, 0);
        result->device_bytes = before > after ? before - after : 0;
    }
    if (ran) {
        ggml_backend_tensor_get(output, result->values, 0, ggml_nbytes(output));
    } else {
        cli_error(CLI_FAILED, "%s could not run the graph", ggml_backend_name(backend));
    }
    ggml_gallocr_free(allocator);
    ggml_backend_buffer_free(constants);
    ggml_free(network->constants);
    ggml_free(network->ctx);
    return ran;
}
