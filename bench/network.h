// Graphs with random weights and inputs, for the benchmarks that are built against both libraries.
#pragma once

#include "common/options.h"

#define NETWORK_MAX_TENSORS 512

struct network {
    struct ggml_context *constants; // weights and inputs
    struct ggml_context *ctx;       // results
    struct ggml_cgraph *graph;
    struct {
        float centre, spread;
    } ranges[NETWORK_MAX_TENSORS];
    int n_constants;
};

struct network_result {
    double seconds;      // the median of warm runs
    size_t graph_bytes;  // of the graph allocator's buffer
    size_t device_bytes; // by which a GPU's free memory fell during the runs
    float *values;       // of the output; free() them
    size_t n_values;
};

struct network network_new(void);
// A tensor that will hold values spread evenly to either side of the centre.
struct ggml_tensor *network_constant(struct network *network, enum ggml_type type, const int64_t ne[GGML_MAX_DIMS],
                                     float centre, float spread);
// Times the graph of an F32 output, and frees the network. False after a message.
bool network_run(struct network *network, ggml_backend_t backend, struct ggml_tensor *output, double seconds,
                 struct network_result *result);
