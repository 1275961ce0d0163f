// What the rules of ops share: checks, builders for gradients, and the gradient rules of views, copies and products.
#pragma once

#include "ops/op.h"

// A refusal unless every source is F32, F16 or BF16.
const char *lt_require_floats(const struct ggml_tensor *node);
// The shape rule of an op whose float sources and result all have the shape of the first.
const char *lt_same_shape(const struct ggml_tensor *node, struct lt_shape *shape);

// formula(a, b, p, q) as a node of a's shape and type. b is tiled, and NULL for a formula of one argument.
struct ggml_tensor *lt_apply(struct ggml_context *ctx, enum lt_formula formula, struct ggml_tensor *a,
                             struct ggml_tensor *b, float p, float q);
struct ggml_tensor *lt_zeros(struct ggml_context *ctx, const int64_t ne[GGML_MAX_DIMS]);
// These return the tensor itself where there is nothing to do.
struct ggml_tensor *lt_contiguous(struct ggml_context *ctx, struct ggml_tensor *tensor);
// The same elements in the same order under another shape, copied only if the strides require it.
struct ggml_tensor *lt_reshaped(struct ggml_context *ctx, struct ggml_tensor *tensor, const int64_t ne[GGML_MAX_DIMS]);
// The sum of the tiles that have the shape of `tile`.
struct ggml_tensor *lt_summed_to(struct ggml_context *ctx, struct ggml_tensor *tensor, struct ggml_tensor *tile);

// A view with strides and an offset in elements.
struct ggml_tensor *lt_strided(struct ggml_context *ctx, struct ggml_tensor *tensor, const int64_t ne[GGML_MAX_DIMS],
                               const int64_t stride[GGML_MAX_DIMS], int64_t offset);
// `count` elements of one axis, from `first`.
struct ggml_tensor *lt_sliced(struct ggml_context *ctx, struct ggml_tensor *tensor, int axis, int64_t first,
                              int64_t count);
// ggml_acc with a stride for axis 0 too, and in elements. The region may overlap itself.
struct ggml_tensor *lt_accumulate(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                  const int64_t stride[GGML_MAX_DIMS], int64_t offset);

// The tensor that receives a node's gradient for src[source]: that source or, for a view whose offset and strides do
// not count the elements of its source, the tensor further up whose elements they count.
struct ggml_tensor *lt_gradient_target(const struct ggml_tensor *node, int source);
// What src[source] of a node that a rule has just built receives of `grad`.
struct ggml_tensor *lt_gradient_through(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                        struct ggml_tensor *grad);
// total + part, where `total` may be NULL.
struct ggml_tensor *lt_add_gradients(struct ggml_context *ctx, struct ggml_tensor *total, struct ggml_tensor *part);

lt_gradient_rule lt_tiling_gradient, lt_reshape_gradient, lt_permute_gradient, lt_view_gradient, lt_product_gradient;
