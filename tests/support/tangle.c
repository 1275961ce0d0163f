#include "support/tangle.h"

#include <math.h>
#include <stdlib.h>

#include "support/reference.h"

// Recent results are likelier, which makes chains that can fuse.
static struct ggml_tensor *pick(struct test *test, const struct tangle *tangle) {
    return tangle->tensors[test_pick(test, 0, 1) ? tangle->count - 1 : test_pick(test, 0, tangle->count - 1)];
}

// No op lets the values leave [-1, 1] by much.
static struct ggml_tensor *add_op(struct test *test, const struct tangle *tangle) {
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *a = pick(test, tangle);
    struct ggml_tensor *b = pick(test, tangle);
    const int64_t side = a->ne[0];
    switch (test_pick(test, 0, 9)) {
    case 0:
    case 1:
        return ggml_scale(ctx, ggml_mul_mat(ctx, a, b), 1 / (float)side);
    case 2:
        return ggml_scale_inplace(ctx, ggml_add(ctx, a, b), 0.5F);
    case 3:
        return ggml_mul(ctx, a, b);
    case 4:
        return ggml_sigmoid(ctx, a);
    case 5:
        return ggml_transpose(ctx, a);
    case 6:
        return ggml_cont(ctx, ggml_transpose(ctx, a));
    case 7:
        return ggml_reshape_2d(ctx, ggml_relu(ctx, ggml_cont_1d(ctx, a, side * side)), side, side);
    case 8:
        return ggml_scale_inplace(ctx, a, -0.9F);
    default:
        return ggml_cpy(ctx, ggml_sigmoid(ctx, a), b);
    }
}

void tangle_build(struct test *test, struct tangle *tangle) {
    const int64_t side = test_pick(test, 2, 12);
    for (tangle->count = 0; tangle->count < TANGLE_LEAVES; tangle->count++) {
        struct ggml_tensor *leaf = ggml_new_tensor_2d(test->ctx, GGML_TYPE_F32, side, side);
        leaf->flags = tangle->count % 2 ? GGML_TENSOR_FLAG_INPUT : 0;
        tangle->tensors[tangle->count] = leaf;
        ggml_build_forward_expand(test->graph, leaf);
    }
    for (int64_t left = test_pick(test, 1, TANGLE_MAX_OPS); left > 0; left--) {
        struct ggml_tensor *result = add_op(test, tangle);
        if (left == 1 || test_pick(test, 0, 7) == 0) {
            ggml_set_output(result);
        }
        tangle->tensors[tangle->count++] = result;
        ggml_build_forward_expand(test->graph, result);
    }
}

void tangle_prepare(struct test *test, const struct tangle *tangle) {
    for (int i = 0; i < TANGLE_LEAVES; i++) {
        test_fill_random(test, tangle->tensors[i], -1, 1);
    }
    reference_forget();
    reference_run(test->graph);
}

void tangle_assert_outputs(const struct tangle *tangle) {
    for (int i = 0; i < tangle->count; i++) {
        const struct ggml_tensor *tensor = tangle->tensors[i];
        if (tensor->flags & GGML_TENSOR_FLAG_OUTPUT) {
            double *values = test_read(tensor);
            double *expected = reference_values(tensor);
            for (int64_t j = 0; j < ggml_nelements(tensor); j++) {
                assert_true(fabs(values[j] - expected[j]) < 1e-5);
            }
            free(values);
            free(expected);
        }
    }
}
