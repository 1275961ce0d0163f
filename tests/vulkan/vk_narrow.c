// Products and convolutions too narrow for a tile.
#include "base/common.h"
#include "support/harness.h"

static void long_thin_sums_are_cut(void **state) {
    struct test *test = *state;
    const int64_t shapes[][4] = {{100000, 1, 1, 1}, {70001, 3, 2, 2}, {40000, 2, 13, 1}};
    test->reuse_memory = true;
    for (size_t i = 0; i < LT_COUNT(shapes); i++, test_clear(test)) {
        const int64_t *ne = shapes[i];
        struct ggml_tensor *a = test_tensor(test, i == 2 ? GGML_TYPE_F16 : GGML_TYPE_F32, ne[0], ne[1], 1, 1);
        struct ggml_tensor *y = ggml_mul_mat(test->ctx, a, test_tensor(test, GGML_TYPE_F32, ne[0], ne[2], ne[3], 1));
        y = ggml_add(test->ctx, y, test_tensor(test, GGML_TYPE_F32, ne[1], 1, ne[3], 1));
        assert_matches_reference(test, y, TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "matmul.thin"), 1);
        assert_int_equal(test_kernel_runs(test, "rows.sum"), 1);
    }
}

static void few_weights_take_the_stencil(void **state) {
    struct test *test = *state;
    // The kernel's side, channels, filters, stride and dilation.
    const int cases[][5] = {{5, 1, 1, 1, 1},  {3, 3, 3, 2, 1},  {3, 2, 3, 1, 2}, {1, 90, 2, 3, 1},
                            {3, 37, 1, 1, 1}, {19, 1, 1, 1, 1}, {3, 2, 8, 1, 1}};
    for (size_t i = 0; i < LT_COUNT(cases); i++, test_clear(test)) {
        const int *c = cases[i];
        struct ggml_tensor *w =
            test_strided_tensor(test, i % 2 ? GGML_TYPE_F16 : GGML_TYPE_F32, c[0], c[0], c[1], c[2]);
        struct ggml_tensor *x = test_strided_tensor(test, GGML_TYPE_F32, 23, 19, c[1], 2);
        assert_matches_reference(test, ggml_conv_2d(test->ctx, w, x, c[3], c[3], 2, 1, c[4], c[4]), TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "conv.stencil"), 1);
    }
}

static void many_small_products(void **state) {
    struct test *test = *state;
    // The terms, rows and columns, the items, and those of the weights.
    const int64_t shapes[][5] = {{2, 13, 16, 300, 300}, {3, 3, 3, 4000, 2000}, {4, 132, 301, 1, 1},
                                 {1, 7, 1, 5100, 1},    {8, 47, 1001, 1, 1},   {5, 12, 1003, 4, 2}};
    test->reuse_memory = true;
    for (size_t i = 0; i < LT_COUNT(shapes); i++, test_clear(test)) {
        const int64_t *ne = shapes[i];
        struct ggml_tensor *a = test_tensor(test, i == 2 ? GGML_TYPE_F16 : GGML_TYPE_F32, ne[0], ne[1], ne[4], 1);
        struct ggml_tensor *b =
            (i % 2 ? test_strided_tensor : test_tensor)(test, GGML_TYPE_F32, ne[0], ne[2], ne[3], 2);
        struct ggml_tensor *bias = test_tensor(test, GGML_TYPE_F32, ne[1], 1, 1, 1);
        assert_matches_reference(test, ggml_add(test->ctx, ggml_mul_mat(test->ctx, a, b), bias), TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "matmul.small"), 1);
    }
}

// Ragged tiles and blocks, several chunks of terms, and operands and results with and without quads.
static void narrow_products(void **state) {
    struct test *test = *state;
    const int64_t shapes[][5] = {{16, 16, 16, 70, 35}, {100, 6, 6, 901, 901}, {33, 17, 2001, 1, 1},
                                 {64, 1, 1, 700, 700}, {7, 1300, 23, 1, 1},   {270, 1203, 9, 2, 1},
                                 {11, 2, 55, 100, 50}, {24, 24, 23, 50, 50}};
    test->reuse_memory = true;
    for (size_t i = 0; i < LT_COUNT(shapes); i++, test_clear(test)) {
        const int64_t *ne = shapes[i];
        const enum ggml_type types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16};
        struct ggml_tensor *a = test_tensor(test, types[i % 3], ne[0], ne[1], ne[4], 1 + i % 2);
        struct ggml_tensor *b = test_tensor(test, GGML_TYPE_F32, ne[0], ne[2], ne[3], 2);
        struct ggml_tensor *bias = test_tensor(test, GGML_TYPE_F32, ne[1], 1, ne[3], 1);
        assert_matches_reference(test, ggml_add(test->ctx, ggml_mul_mat(test->ctx, a, b), bias), TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "matmul.narrow"), 1);
    }
}

// Each padding puts the aligned quads at another place under the filter.
static void depthwise_filters_read_whole_quads(void **state) {
    struct test *test = *state;
    for (int pad = 0; pad < 5; pad++, test_clear(test)) {
        struct ggml_tensor *w = test_tensor(test, GGML_TYPE_F32, 3 + pad, 3, 1, 5);
        struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, 20, 6, 5, 2);
        assert_matches_reference(test, ggml_conv_2d_dw_direct(test->ctx, w, x, 1 + pad % 2, 1, pad, 1, 1, 1),
                                 TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "depthwise"), 1);
    }
}

static void long_sums_for_few_results_keep_their_splits(void **state) {
    struct test *test = *state;
    struct ggml_tensor *w = test_tensor(test, GGML_TYPE_F32, 30, 30, 8, 2);
    struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, 32, 32, 8, 1);
    assert_matches_reference(test, ggml_conv_2d(test->ctx, w, x, 1, 1, 0, 0, 1, 1), TEST_F32_BOUND);
    assert_int_equal(test_kernel_runs(test, "sum_splits"), 1);
}

// As in a gradient of weights. Such filters are packed with a guessed scale, and here all need a second pass.
static void long_filters_of_any_size_are_rescaled(void **state) {
    struct test *test = *state;
    for (int64_t channels = 6; channels <= 32; channels += 26, test_clear(test)) {
        struct ggml_tensor *w =
            test_fill_random(test, test_tensor(test, GGML_TYPE_F32, 96, 90, channels, 3), -1e15F, 1e15F);
        struct ggml_tensor *x =
            test_fill_random(test, test_tensor(test, GGML_TYPE_F32, 98, 92, channels, 2), -1e-15F, 1e-15F);
        assert_matches_reference(test, ggml_conv_2d(test->ctx, w, x, 1, 1, 0, 0, 1, 1), TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "pack.rescale") > 0, test_kernel_runs(test, "conv.coopmat") > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(long_thin_sums_are_cut),
        TEST(few_weights_take_the_stencil),
        TEST(many_small_products),
        TEST(narrow_products),
        TEST(depthwise_filters_read_whole_quads),
        TEST(long_filters_of_any_size_are_rescaled),
        TEST(long_sums_for_few_results_keep_their_splits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
