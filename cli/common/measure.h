// Times a problem on a back end and checks its result.
#pragma once

#include "common/problem.h"
#include "ggml-backend.h"

struct cli_method {
    enum ggml_type weights;
    double seconds; // to spend timing
    bool precise;   // mark the node GGML_PREC_F32
    bool direct;    // call ggml_conv_2d_direct
    bool chain;     // each of a GPU's copies reads part of the result before it
    bool unmarked;  // do not mark the weights' buffer as such
};

struct cli_result {
    double seconds; // of one op: the median of warm runs
    double first_seconds;
    double error; // max |result - exact| / max |exact| over thousands of elements; NaN if one is not finite
};

// A GPU runs 16 inputs against the same weights in one graph, which hides the cost of submitting it.
// False after a message.
bool cli_measure(ggml_backend_t backend, const struct cli_problem *problem, const struct cli_method *method,
                 struct cli_result *result);
