// The two adjoints of a CONV step, as steps over views. `window` is that of the forward convolution.
#pragma once

#include "plan/plan.h"

// dst[X, Y, c, n] = the sum of kernel[u, v, c, o] * src[x, y, o, n] over all terms with X = x * stride[0] +
// u * dilation[0] - pad[0], and Y alike. This is the gradient of the image, and also a transposed convolution.
void lt_plan_conv_transposed(struct lt_plan *plan, struct lt_view dst, struct lt_view kernel, struct lt_view src,
                             const struct lt_window *window, enum ggml_prec precision);
// dst[u, v, c, o] = the sum over x, y and n of grad[x, y, o, n] * image[X, Y, c, n]: the gradient of the kernel.
void lt_plan_conv_filter(struct lt_plan *plan, struct lt_view dst, struct lt_view grad, struct lt_view image,
                         const struct lt_window *window, enum ggml_prec precision);
