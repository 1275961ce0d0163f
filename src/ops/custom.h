// What a custom node calls.
#pragma once

#include "ggml.h"

struct lt_custom {
    union { // the node's op says which
        ggml_custom_op_t general;
        ggml_custom1_op_t of_1;
        ggml_custom2_op_t of_2;
        ggml_custom3_op_t of_3;
    } function;
    int n_tasks;
    int n_sources;
    void *userdata;
};

struct lt_custom lt_custom_of(const struct ggml_tensor *node);
