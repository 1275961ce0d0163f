// Defines a builder together with its _inplace form.
#pragma once

#include "ops/op.h"

#define LT_UNPACK(...) __VA_ARGS__

// Takes the name after ggml_, the parameters after `ctx` in parentheses, and the fields of the struct lt_node. The
// _inplace form overwrites the parameter `a`.
#define LT_BUILDERS(name, parameters, ...)                                                      \
    struct ggml_tensor *ggml_##name(struct ggml_context *ctx, LT_UNPACK parameters) {           \
        return lt_build(ctx, &(struct lt_node){__VA_ARGS__});                                   \
    }                                                                                           \
    struct ggml_tensor *ggml_##name##_inplace(struct ggml_context *ctx, LT_UNPACK parameters) { \
        return lt_build(ctx, &(struct lt_node){__VA_ARGS__, .over = a});                        \
    }
