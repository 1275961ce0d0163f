// The backward pass: through views, products and convolutions, with shared parameters and accumulators.
#include <math.h>
#include <stdlib.h>

#include "core/graph.h"
#include "ops/op.h"
#include "support/gradient.h"
#include "support/reference.h"

static void every_op_has_a_gradient_or_says_it_has_none(void **state) {
    (void)state;
    for (int code = 0; code < GGML_OP_COUNT; code++) {
        const struct lt_op *op = lt_op_of((enum ggml_op)code);
        if (op && (op->gradient != NULL) == lt_op_has((enum ggml_op)code, LT_OP_NOT_DIFFERENTIABLE)) {
            fail_msg("%s needs either a gradient rule or LT_OP_NOT_DIFFERENTIABLE", ggml_op_name((enum ggml_op)code));
        }
    }
}

static struct ggml_tensor *any_view(struct test *test, struct ggml_tensor *a) {
    struct ggml_context *ctx = test->ctx;
    const int64_t *ne = a->ne;
    const int64_t skip = test_pick(test, 0, ne[1] - 1);
    switch (test_pick(test, 0, 5)) {
    case 0:
        return ggml_permute(ctx, a, 2, 0, 3, 1);
    case 1:
        return ggml_transpose(ctx, a);
    case 2:
        return ggml_reshape_2d(ctx, ggml_cont(ctx, a), ne[1] * ne[2], ne[0] * ne[3]);
    case 3:
        return ggml_repeat_4d(ctx, a, ne[0], ne[1] * 2, ne[2], ne[3]);
    default:
        a = a->nb[0] == sizeof(float) ? a : ggml_dup(ctx, a);
        return ggml_view_4d(ctx, a, test_pick(test, 1, ne[0]), ne[1] - skip, ne[2], ne[3], a->nb[1], a->nb[2], a->nb[3],
                            (size_t)skip * a->nb[1]);
    }
}

static struct ggml_tensor *build_views(struct test *test) {
    struct ggml_tensor *a = test_param(test, 5, 4, 3, 2);
    struct ggml_tensor *first = ggml_sum(test->ctx, ggml_sqr(test->ctx, any_view(test, any_view(test, a))));
    return ggml_add(test->ctx, any_view(test, any_view(test, any_view(test, a))), ggml_scale(test->ctx, first, 0.01F));
}

static void chains_of_views(void **state) {
    test_values_and_gradients(*state, 80, TEST_ROUNDING_BOUND, build_views);
}

static struct ggml_tensor *plain_param(struct test *test, float value, int64_t ne0, int64_t ne1) {
    struct ggml_tensor *param = test_fill(test_tensor(test, GGML_TYPE_F32, ne0, ne1, 1, 1), value);
    ggml_set_param(param);
    return param;
}

static void views_that_overlap_or_leave_their_source(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *a = plain_param(test, 1, 6, 1);
    struct ggml_tensor *windows = ggml_view_2d(ctx, ggml_view_1d(ctx, a, 1, sizeof(float)), 3, 3, sizeof(float), 0);
    struct ggml_tensor *repeats = ggml_view_2d(ctx, a, 1, 7, 0, 0);
    assert_int_equal(test_backward(test, ggml_add(ctx, ggml_sum(ctx, windows), ggml_sum(ctx, repeats))),
                     GGML_STATUS_SUCCESS);
    assert_gradient_is(test, a, 7, 1, 2, 3, 2, 1);
}

static struct ggml_tensor *build_product(struct test *test) {
    int64_t n[7];
    for (int i = 0; i < 7; i++) {
        n[i] = test_pick(test, 1, i < 3 ? 20 : 2);
    }
    const bool outer = test_pick(test, 0, 2) == 0;
    struct ggml_tensor *a = test_param(test, n[outer], n[!outer], n[3], n[4]);
    struct ggml_tensor *b = test_param(test, n[outer ? 2 : 0], n[outer ? 0 : 2], n[3] * n[5], n[4] * n[6]);
    return (outer ? ggml_out_prod : ggml_mul_mat)(test->ctx, a, b);
}

static void products(void **state) {
    test_values_and_gradients(*state, 60, TEST_F32_BOUND, build_product);
}

static struct ggml_tensor *build_convolution(struct test *test) {
    int k[2], s[2], p[2], d[2], size[2];
    const bool is_2d = test_pick(test, 0, 3);
    for (int axis = 0; axis < 2; axis++) {
        k[axis] = (int)test_pick(test, 1, 4);
        s[axis] = (int)test_pick(test, 1, 4);
        p[axis] = (int)test_pick(test, 0, 3);
        d[axis] = (int)test_pick(test, 1, 3);
        size[axis] = (k[axis] - 1) * d[axis] + (int)test_pick(test, 1, 8);
    }
    const int64_t in = test_pick(test, 1, 4), out = test_pick(test, 1, 5), batch = test_pick(test, 1, 3);
    struct ggml_tensor *kernel = is_2d ? test_param(test, k[0], k[1], in, out) : test_param(test, k[0], in, out, 1);
    struct ggml_tensor *image =
        is_2d ? test_param(test, size[0], size[1], in, batch) : test_param(test, size[0], in, batch, 1);
    if (test_pick(test, 0, 3) == 0) {
        return ggml_im2col(test->ctx, kernel, image, s[0], s[1], p[0], p[1], d[0], d[1], is_2d, GGML_TYPE_F32);
    }
    return is_2d ? ggml_conv_2d(test->ctx, kernel, image, s[0], s[1], p[0], p[1], d[0], d[1])
                 : ggml_conv_1d(test->ctx, kernel, image, s[0], p[0], d[0]);
}

static void convolutions(void **state) {
    test_values_and_gradients(*state, 100, TEST_F32_BOUND, build_convolution);
}

static void a_wide_convolution(void **state) {
    struct test *test = *state;
    struct ggml_tensor *kernel = test_param(test, 3, 3, 16, 32);
    assert_gradients_match(
        test, ggml_conv_2d(test->ctx, kernel, test_param(test, 10, 9, 16, test_is_quick() ? 1 : 5), 1, 1, 1, 1, 1, 1));
}

// The gradient of a 3x3 kernel, as the convolution of the image by the result's gradient, is the reference.
static void check_kernel_gradient(struct test *test, struct ggml_tensor *image, int64_t filters, int pad) {
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *kernel = test_tensor(test, GGML_TYPE_F32, 3, 3, image->ne[2], filters);
    ggml_set_param(kernel);
    struct ggml_tensor *result = ggml_conv_2d(ctx, kernel, image, 1, 1, pad, pad, 1, 1);
    struct ggml_tensor *grad =
        test_strided_tensor(test, GGML_TYPE_F32, result->ne[0], result->ne[1], filters, result->ne[3]);
    struct ggml_tensor *expected = ggml_conv_2d(ctx, ggml_permute(ctx, grad, 0, 1, 3, 2),
                                                ggml_permute(ctx, image, 0, 1, 3, 2), 1, 1, pad, pad, 1, 1);
    expected = ggml_permute(ctx, expected, 0, 1, 3, 2);
    test_prepare(test, expected);
    reference_run(test->graph);
    double *exact = reference_values(expected);
    assert_int_equal(test_backward(test, ggml_sum(ctx, ggml_mul(ctx, result, grad))), GGML_STATUS_SUCCESS);
    double *values = test_read(ggml_graph_get_grad(test->graph, kernel));
    assert_true(test_compare(values, exact, ggml_nelements(kernel)) < TEST_F32_BOUND);
    free(values);
    free(exact);
}

static void kernel_gradients_by_winograd(void **state) {
    struct test *test = *state;
    static const struct {
        int width, height, channels, batch, filters, pad;
    } cases[] = {{15, 12, 31, 3, 47, 1}, {18, 13, 61, 3, 93, 0}, {22, 22, 32, 18, 32, 2}};
    for (size_t i = 0; i < (test_is_quick() ? 1 : LT_COUNT(cases)); i++, test_clear(test)) {
        struct ggml_tensor *image =
            test_tensor(test, GGML_TYPE_F32, cases[i].width, cases[i].height, cases[i].channels, cases[i].batch);
        check_kernel_gradient(test, test_fill_random(test, image, 0, 1), cases[i].filters, cases[i].pad);
        assert_int_equal(test_kernel_runs(test, "conv.winograd.back"), test_on_cpu(test));
    }
    // The transforms would spread a NaN over taps that never meet it.
    struct ggml_tensor *image = test_tensor(test, GGML_TYPE_F32, 15, 12, 31, 3);
    ggml_backend_tensor_set(image, &(float){NAN}, 0, sizeof(float));
    check_kernel_gradient(test, image, 47, 1);
}

static void gradients_of_a_convolution_are_convolutions(void **state) {
    struct test *test = *state;
    struct ggml_tensor *kernel = plain_param(test, 1, 2, 2);
    struct ggml_tensor *image = plain_param(test, 1, 3, 3);
    assert_int_equal(test_backward(test, ggml_sum(test->ctx, ggml_conv_2d(test->ctx, kernel, image, 1, 1, 0, 0, 1, 1))),
                     GGML_STATUS_SUCCESS);
    assert_gradient_is(test, kernel, 4);
    assert_gradient_is(test, image, 1, 2, 1, 2, 4, 2, 1, 2, 1);
    assert_true(test_kernel_runs(test, "conv") >= 3);
    assert_int_equal(test_kernel_runs(test, "im2col"), 0);
}

static void gradients_inherit_the_precision(void **state) {
    struct test *test = *state;
    struct ggml_tensor *conv =
        ggml_conv_2d(test->ctx, test_param(test, 2, 2, 1, 1), test_param(test, 4, 4, 1, 1), 1, 1, 0, 0, 1, 1);
    struct ggml_tensor *product = ggml_mul_mat(test->ctx, test_param(test, 3, 2, 1, 1), conv);
    ggml_mul_mat_set_prec(conv, GGML_PREC_F32);
    ggml_mul_mat_set_prec(product, GGML_PREC_F32);
    assert_gradients_match(test, product);
    int n_marked = 0;
    for (int i = 0; i < test->graph->n_nodes; i++) {
        const struct ggml_tensor *node = test->graph->nodes[i];
        n_marked += lt_op_has(node->op, LT_OP_HAS_PRECISION) && lt_precision_of(node) == GGML_PREC_F32;
    }
    assert_int_equal(n_marked, 6);
}

static void a_parameter_may_serve_many_times(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *weights = test_param(test, 6, 6, 1, 1);
    struct ggml_tensor *x = ggml_mul(ctx, weights, weights);
    for (int layer = 0; layer < 3; layer++) {
        x = ggml_add(ctx, x, ggml_tanh(ctx, ggml_mul_mat(ctx, weights, x)));
    }
    assert_gradients_match(test, ggml_add(ctx, x, x));
}

static void batch_normalisation_differentiates_its_statistics(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *features = ggml_transpose(ctx, test_param(test, 5, 8, 1, 1));
    struct ggml_tensor *centred = ggml_sub(ctx, features, ggml_mean(ctx, features));
    struct ggml_tensor *deviation =
        ggml_sqrt(ctx, ggml_scale_bias(ctx, ggml_mean(ctx, ggml_sqr(ctx, centred)), 1, 1e-5F));
    assert_gradients_match(test, ggml_add(ctx, ggml_div(ctx, centred, deviation), ggml_norm(ctx, features, 1e-5F)));
}

static void gradients_pass_through_half_precision(void **state) {
    struct test *test = *state;
    struct ggml_tensor *x = plain_param(test, 0, 3, 1);
    struct ggml_tensor *half = ggml_gelu(test->ctx, ggml_cast(test->ctx, x, GGML_TYPE_F16));
    assert_int_equal(test_backward(test, ggml_sum(test->ctx, ggml_cast(test->ctx, half, GGML_TYPE_F32))),
                     GGML_STATUS_SUCCESS);
    assert_gradient_is(test, x, 0.5);
}

static void accumulators_add_up_until_a_reset(void **state) {
    struct test *test = *state;
    struct ggml_tensor *x = plain_param(test, 3, 2, 1);
    struct ggml_tensor *loss = ggml_sum(test->ctx, ggml_sqr(test->ctx, x));
    struct ggml_tensor *accumulators[3] = {test_tensor(test, GGML_TYPE_F32, 2, 1, 1, 1)};
    ggml_set_loss(loss);
    test->graph = ggml_new_graph_custom(test->ctx, 16, true);
    ggml_build_forward_expand(test->graph, loss);
    ggml_build_backward_expand(test->ctx, test->graph, accumulators);
    assert_ptr_equal(ggml_graph_get_grad_acc(test->graph, x), accumulators[0]);
    test->reuse_memory = true;
    test_prepare(test, loss);
    for (int run = 0; run < 6; run++) {
        if (run % 3 == 0) {
            ggml_graph_reset(test->graph);
        }
        assert_int_equal(ggml_backend_graph_compute(test->backend, test->graph), GGML_STATUS_SUCCESS);
        assert_gradient_is(test, x, 6.0 * (run % 3 + 1));
    }
}

static void only_float_parameters_have_gradients(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *table = plain_param(test, 1, 32, 2);
    struct ggml_tensor *indices = test_fill(test_tensor(test, GGML_TYPE_I32, 3, 1, 1, 1), 1);
    ggml_set_param(indices);
    struct ggml_tensor *rows = ggml_get_rows(ctx, table, indices);
    assert_int_equal(test_backward(test, ggml_sum(ctx, rows)), GGML_STATUS_SUCCESS);
    assert_null(ggml_graph_get_grad(test->graph, indices));
    test_clear(test);
    struct ggml_tensor *blocks = test_tensor(test, GGML_TYPE_Q8_0, 32, 2, 1, 1);
    ggml_set_param(blocks);
    struct ggml_tensor *loss = ggml_sum(test->ctx, ggml_mul_mat(test->ctx, blocks, plain_param(test, 0, 32, 1)));
    assert_computes(test, loss, 0, 0);
    assert_int_equal(test_backward(test, loss), GGML_STATUS_FAILED);
    assert_last_error("quantized");
}

static void what_cannot_be_differentiated_fails_the_graph(void **state) {
    struct test *test = *state;
    assert_int_equal(test_backward(test, ggml_sum(test->ctx, test_tensor(test, GGML_TYPE_F32, 2, 1, 1, 1))),
                     GGML_STATUS_FAILED);
    assert_last_error("ggml_set_param");
    test_clear(test);
    struct ggml_tensor *squares = ggml_sqr(test->ctx, plain_param(test, 1, 2, 1));
    assert_int_equal(test_backward(test, ggml_sum(test->ctx, ggml_sin_inplace(test->ctx, squares))),
                     GGML_STATUS_FAILED);
    assert_last_error("in place");
    test_clear(test);
    struct ggml_tensor *x = plain_param(test, 1, 2, 1);
    assert_int_equal(test_backward(test, ggml_sum(test->ctx, ggml_silu_back(test->ctx, x, x))), GGML_STATUS_FAILED);
    assert_last_error("has no gradient");
    test_clear(test);
    struct ggml_tensor *data = test_tensor(test, GGML_TYPE_F32, 2, 1, 1, 1);
    struct ggml_tensor *product = ggml_mul(test->ctx, plain_param(test, 1, 2, 1), data);
    struct ggml_tensor *both = ggml_add(test->ctx, product, ggml_scale_inplace(test->ctx, data, 2));
    assert_int_equal(test_backward(test, ggml_sum(test->ctx, both)), GGML_STATUS_FAILED);
    assert_last_error("a later SCALE overwrites");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_op_has_a_gradient_or_says_it_has_none),
        TEST(chains_of_views),
        TEST(views_that_overlap_or_leave_their_source),
        TEST(products),
        TEST(convolutions),
        TEST(a_wide_convolution),
        TEST(kernel_gradients_by_winograd),
        TEST(gradients_of_a_convolution_are_convolutions),
        TEST(gradients_inherit_the_precision),
        TEST(a_parameter_may_serve_many_times),
        TEST(batch_normalisation_differentiates_its_statistics),
        TEST(gradients_pass_through_half_precision),
        TEST(accumulators_add_up_until_a_reset),
        TEST(only_float_parameters_have_gradients),
        TEST(what_cannot_be_differentiated_fails_the_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
