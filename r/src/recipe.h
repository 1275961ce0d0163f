// The ops on values, each as a few of the library's builders. Their gradients are the library's.
#pragma once

#include "call.h"

#define MAX_INPUTS 5
#define MAX_PARAMS 8

// A tensor's axes are those of its R array, in the same order. Absent inputs are NULL.
struct ingredients {
    struct ggml_context *ctx;
    struct ggml_tensor *in[MAX_INPUTS];
    const struct options *options;
};

struct options {
    double params[MAX_PARAMS];
    int n_params;
    enum ggml_type weights_type; // of the first operand of a product, or the kernel of a convolution
    enum ggml_prec precision;
};

enum rank_rule { RANK_OF_INPUTS, RANK_OF_MATRIX, RANK_OF_PARAMS };

struct recipe {
    const char *name;
    // Raises an R error for shapes that do not fit, or leaves that to the library.
    struct ggml_tensor *(*build)(const struct ingredients *given);
    enum rank_rule rank;
};

const struct recipe *recipe_named(const char *name);
