// The gradients of matrix products, which are products of transposed views.
#include "ops/gradient.h"

// The gradient of a transposed operand is stored transposed too, so that it needs no copy on its way back.
static struct ggml_tensor *multiply(struct ggml_context *ctx, const struct ggml_tensor *forward,
                                    const struct ggml_tensor *operand, struct ggml_tensor *a, struct ggml_tensor *b) {
    const bool turned = ggml_is_transposed(operand) && a->ne[2] == b->ne[2] && a->ne[3] == b->ne[3];
    struct ggml_tensor *product = ggml_mul_mat(ctx, turned ? b : a, turned ? a : b);
    ggml_mul_mat_set_prec(product, lt_precision_of(forward));
    return turned ? ggml_transpose(ctx, product) : product;
}

// For ggml_out_prod, whose operands and their gradients are the transposes of those of ggml_mul_mat.
static struct ggml_tensor *depth_first(struct ggml_context *ctx, const struct ggml_tensor *node,
                                       struct ggml_tensor *tensor) {
    return node->op == GGML_OP_OUT_PROD ? ggml_transpose(ctx, tensor) : tensor;
}

// A matrix of `a` that served a run of matrices has the sum of their gradients. Where the run lies in one piece it
// lengthens the sum inside the product, and no gradient is stored for each of its matrices.
static struct ggml_tensor *first_operand_gradient(struct ggml_context *ctx, const struct ggml_tensor *node,
                                                  const struct ggml_tensor *a, struct ggml_tensor *b,
                                                  struct ggml_tensor *grad) {
    const int64_t outer = a->ne[2] == 1 ? a->ne[3] : b->ne[3];
    const int64_t columns = ggml_nrows(b) / (a->ne[2] * outer);
    b = lt_reshaped(ctx, b, (int64_t[]){b->ne[0], columns, a->ne[2], outer});
    grad = lt_reshaped(ctx, grad, (int64_t[]){grad->ne[0], columns, a->ne[2], outer});
    struct ggml_tensor *result = multiply(ctx, node, a, ggml_transpose(ctx, b), ggml_transpose(ctx, grad));
    if (outer == a->ne[3]) {
        return result;
    }
    struct ggml_tensor one_run = {.ne = {a->ne[0] * a->ne[1] * a->ne[2], 1, a->ne[3], 1}};
    result = lt_reshaped(ctx, result, (int64_t[]){one_run.ne[0], outer / a->ne[3], a->ne[3], 1});
    return lt_reshaped(ctx, lt_summed_to(ctx, result, &one_run), a->ne);
}

struct ggml_tensor *lt_product_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                        struct ggml_tensor *grad) {
    if (ggml_is_empty(node)) {
        return lt_zeros(ctx, node->src[source]->ne);
    }
    struct ggml_tensor *a = depth_first(ctx, node, node->src[0]);
    struct ggml_tensor *b = depth_first(ctx, node, node->src[1]);
    if (source == 0) {
        return depth_first(ctx, node, first_operand_gradient(ctx, node, a, b, grad));
    }
    // The blocks of a quantized type cannot be read across.
    a = ggml_is_quantized(a->type) ? ggml_cast(ctx, a, GGML_TYPE_F32) : a;
    return depth_first(ctx, node, multiply(ctx, node, b, ggml_transpose(ctx, a), grad));
}
