// The graph behind struct ggml_cgraph.
#pragma once

#include "core/tensor_set.h"

struct lt_gradient {
    struct ggml_tensor *value;
    struct ggml_tensor *accumulator;
};

struct ggml_cgraph {
    int size; // room for nodes, and as much for leaves
    int n_nodes;
    int n_leafs;
    bool overflowed;            // a tensor did not fit, so the graph cannot be computed
    struct ggml_tensor **nodes; // results and parameters
    struct ggml_tensor **leafs;
    struct lt_tensor_set members;
    struct lt_gradient *gradients; // by slot of `members`; NULL in a graph without gradients
    struct ggml_context *grows_in; // NULL in the caller's memory, where the graph may outlive its context
};

// Reports a NULL or overflowed graph.
bool lt_graph_usable(const struct ggml_cgraph *graph);
// The gradient entry of a member, valid until the graph next grows. NULL for others, and without gradients.
struct lt_gradient *lt_graph_gradient(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor);
