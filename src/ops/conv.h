// What the ops that slide a kernel share. Their parameters come in pairs, x then y.
#pragma once

#include "ops/op.h"

enum { LT_CONV_STRIDE = 0, LT_CONV_PAD = 2, LT_CONV_DILATION = 4, LT_CONV_IS_2D = 6 };

// A one-dimensional node's tensors are two-dimensional ones of height 1.
struct lt_view lt_conv_view(const struct ggml_tensor *node, const struct ggml_tensor *tensor);
struct lt_window lt_conv_window(const struct ggml_tensor *node);
// Gives the width and height of the result, or says why there is none.
const char *lt_slide_window(const struct lt_window *window, const int64_t kernel[2], const int64_t image[2],
                            int64_t size[2]);
