#include <math.h>

#include "base/common.h"
#include "support/harness.h"

static const enum ggml_type float_types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16};

struct conv_case {
    int64_t kernel[2], channels, filters, image[2], batch;
    int stride[2], pad[2], dilation[2];
};

static struct ggml_tensor *convolve(struct test *test, const struct conv_case *c, struct ggml_tensor *kernel,
                                    struct ggml_tensor *image, bool direct) {
    return (direct ? ggml_conv_2d_direct : ggml_conv_2d)(test->ctx, kernel, image, c->stride[0], c->stride[1],
                                                         c->pad[0], c->pad[1], c->dilation[0], c->dilation[1]);
}

// One element into its storage, so that it is aligned to 4 bytes only.
static struct ggml_tensor *offset_image(struct test *test, const struct conv_case *c, bool channels_last) {
    const int64_t count = c->image[0] * c->image[1] * c->channels * c->batch;
    struct ggml_tensor *flat =
        ggml_view_1d(test->ctx, test_tensor(test, GGML_TYPE_F32, count + 1, 1, 1, 1), count, sizeof(float));
    if (channels_last) {
        return ggml_permute(
            test->ctx, ggml_reshape_4d(test->ctx, flat, c->channels, c->image[0], c->image[1], c->batch), 2, 0, 1, 3);
    }
    return ggml_reshape_4d(test->ctx, flat, c->image[0], c->image[1], c->channels, c->batch);
}

static void check_exact(struct test *test, const struct conv_case *c, int variant) {
    const bool channels_last = variant & 1;
    test->reuse_memory = channels_last;
    struct ggml_tensor *kernel =
        test_tensor(test, float_types[variant / 4 % 3], c->kernel[0], c->kernel[1], c->channels, c->filters);
    struct ggml_tensor *result = convolve(test, c, test_fill_cycle(kernel, 5, 32),
                                          test_fill_cycle(offset_image(test, c, channels_last), 6, 16), variant & 2);
    result = channels_last ? ggml_cont(test->ctx, ggml_permute(test->ctx, result, 1, 2, 0, 3)) : result;
    assert_matches_reference(test, result, 0);
    assert_matches_reference(test, result, 0);
    assert_true(test_kernel_runs(test, "conv") > 0);
    test_clear(test);
}

static struct conv_case random_case(struct test *test, int64_t width, int64_t height, int64_t channels,
                                    int64_t max_side) {
    struct conv_case c = {
        .kernel = {width, height}, .channels = channels, .filters = 2 * test_pick(test, 0, 35) + 1, .batch = 2};
    for (int axis = 0; axis < 2; axis++) {
        c.stride[axis] = (int)test_pick(test, 1, 3);
        c.pad[axis] = (int)test_pick(test, 0, 4);
        c.dilation[axis] = (int)test_pick(test, 1, 4);
        c.image[axis] = lt_max(test_pick(test, 1, max_side),
                               (c.kernel[axis] - 1) * c.dilation[axis] + 1 - 2 * (int64_t)c.pad[axis]);
    }
    return c;
}

static void exact_data_gives_exact_results(void **state) {
    struct test *test = *state;
    const int64_t kernels[][2] = {{1, 1}, {1, 3}, {3, 1}, {3, 3}, {3, 3}};
    for (int i = 0; i < (test_is_quick() ? 15 : 120); i++) {
        struct conv_case c = random_case(test, kernels[i % 5][0], kernels[i % 5][1],
                                         test_pick(test, 31, test_is_quick() ? 40 : 256), i < 10 ? 1 : 14);
        for (int axis = 0; i % 5 == 4 && axis < 2; axis++) {
            c.stride[axis] = 1;
            c.dilation[axis] = 1;
            c.pad[axis] = (int)lt_max(c.pad[axis], 1);
        }
        check_exact(test, &c, i);
    }
}

static void exact_data_in_deep_layers(void **state) {
    struct test *test = *state;
    for (int variant = 0; variant < 2; variant++) {
        const struct conv_case c = {{3, 3}, test_is_quick() ? 144 : 512, 33, {13, 12}, 2, {1, 1}, {1, 1}, {1, 1}};
        check_exact(test, &c, variant);
        struct ggml_tensor *ones = test_fill(test_tensor(test, float_types[variant], 3, 3, c.channels, c.filters), 1);
        assert_matches_reference(test, convolve(test, &c, ones, test_fill(offset_image(test, &c, false), 65536), false),
                                 0);
        test_clear(test);
    }
}

static void check_random(struct test *test, const struct conv_case *c, enum ggml_type kernel_type,
                         enum ggml_type image_type, bool strided) {
    const bool marked = test_pick(test, 0, 3) == 0;
    struct ggml_tensor *kernel = (strided ? test_strided_tensor : test_tensor)(test, kernel_type, c->kernel[0],
                                                                               c->kernel[1], c->channels, c->filters);
    struct ggml_tensor *image = (strided ? test_strided_tensor : test_tensor)(test, image_type, c->image[0],
                                                                              c->image[1], c->channels, c->batch);
    struct ggml_tensor *result = convolve(test, c, kernel, image, false);
    ggml_mul_mat_set_prec(result, marked ? GGML_PREC_F32 : GGML_PREC_DEFAULT);
    assert_matches_reference(test, result, test_product_bound(test, kernel_type, marked));
    test_clear(test);
}

static void random_shapes_types_and_strides(void **state) {
    struct test *test = *state;
    for (int i = 0; i < (test_is_quick() ? 27 : 270); i++) {
        const int64_t width = test_pick(test, 1, 7);
        const int64_t height = test_pick(test, 1, 7);
        const struct conv_case c = random_case(test, width, height, test_pick(test, 1, 20), test_is_quick() ? 12 : 30);
        check_random(test, &c, float_types[i % 3], float_types[i / 3 % 3], true);
    }
}

static void random_three_by_three_layers(void **state) {
    struct test *test = *state;
    for (int i = 0; i < (test_is_quick() ? 6 : 60); i++) {
        struct conv_case c =
            random_case(test, 3, 3, test_pick(test, 8, test_is_quick() ? 24 : 150), test_is_quick() ? 18 : 36);
        c = (struct conv_case){{3, 3},    c.channels, c.filters + 16,       {c.image[0] + 2, c.image[1] + 2},
                               1 + i % 3, {1, 1},     {c.pad[0], c.pad[1]}, {1, 1}};
        check_random(test, &c, float_types[i % 3], float_types[i % 5 == 0], i % 2);
    }
}

static void extreme_proportions(void **state) {
    struct test *test = *state;
    const struct conv_case cases[] = {
        {{28, 28}, 9, 5, {28, 28}, 3, {1, 1}, {1, 1}, {1, 1}},    // a weight gradient
        {{700, 1}, 8, 3, {702, 1}, 2, {1, 1}, {0, 0}, {1, 1}},    // one of a long signal
        {{3, 3}, 4, 6, {9, 9}, 1, {1, 1}, {90, 5}, {88, 4}},      // taps far apart
        {{16, 16}, 3, 20, {64, 48}, 1, {16, 16}, {0, 0}, {1, 1}}, // patches
        {{3, 3}, 20, 3, {70, 40}, 2, {1, 1}, {1, 1}, {1, 1}},     // few filters
        {{7, 1}, 9, 1, {1500, 1}, 2, {1, 1}, {3, 0}, {3, 1}},     {{3, 3}, 1, 32, {28, 28}, 5, {1, 1}, {1, 1}, {1, 1}},
        {{1, 1}, 40, 24, {30, 20}, 3, {1, 1}, {0, 0}, {1, 1}},    {{3, 3}, 2, 2, {9, 8}, 1, {2, 1}, {-1, -2}, {1, 1}},
    };
    for (size_t i = 0; i < 2 * LT_COUNT(cases); i++) {
        check_random(test, &cases[i / 2], GGML_TYPE_F32, GGML_TYPE_F32, i % 2);
    }
}

static void a_one_by_one_kernel_keeps_any_value(void **state) {
    struct test *test = *state;
    struct ggml_tensor *image =
        test_set(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), (float[]){100000, 1.0001F, -70000, 1e-9F});
    struct ggml_tensor *result =
        ggml_conv_2d(test->ctx, test_fill(test_tensor(test, GGML_TYPE_F32, 1, 1, 1, 1), 1), image, 1, 1, 0, 0, 1, 1);
    assert_matches_reference(test, result, TEST_F32_BOUND);
    ggml_mul_mat_set_prec(result, GGML_PREC_F32);
    assert_matches_reference(test, result, 0);
}

static void batch_items_of_any_size_keep_their_own_accuracy(void **state) {
    struct test *test = *state;
    const float scales[] = {1e-20F, 1, 1e20F, 1e36F};
    struct ggml_tensor *image = test_tensor(test, GGML_TYPE_F32, 10, 10, 32, LT_COUNT(scales));
    for (size_t i = 0; i < LT_COUNT(scales); i++) {
        test_fill_random(test, ggml_view_1d(test->ctx, image, 3200, i * image->nb[3]), -scales[i], scales[i]);
    }
    struct ggml_tensor *result = ggml_conv_2d_s1_ph(test->ctx, test_tensor(test, GGML_TYPE_F32, 3, 3, 32, 32), image);
    for (size_t i = 0; i < LT_COUNT(scales); i++) {
        assert_matches_reference(test, ggml_view_1d(test->ctx, result, 3200, i * result->nb[3]), TEST_F32_BOUND);
    }
}

static void nan_reaches_exactly_its_results(void **state) {
    struct test *test = *state;
    struct ggml_tensor *image = test_tensor(test, GGML_TYPE_F32, 16, 16, 32, 1);
    ggml_set_f32_nd(image, 5, 6, 7, 0, NAN);
    struct ggml_tensor *result = ggml_conv_2d_s1_ph(test->ctx, test_tensor(test, GGML_TYPE_F32, 3, 3, 32, 32), image);
    test->reuse_memory = true;
    assert_matches_reference(test, ggml_relu(test->ctx, result), TEST_F32_BOUND);
}

static void one_dimension(void **state) {
    struct test *test = *state;
    struct ggml_tensor *kernel = test_set(test_tensor(test, GGML_TYPE_F32, 1, 1, 2, 1), (float[]){1, 10});
    struct ggml_tensor *input = test_set(test_tensor(test, GGML_TYPE_F32, 2, 1, 2, 1), (float[]){1, 2, 3, 4});
    assert_computes(test, ggml_conv_1d(test->ctx, kernel, input, 1, 0, 1), 0, 1, 2, 10, 20, 3, 4, 30, 40);
    for (int i = 0; i < (test_is_quick() ? 6 : 30); i++) {
        test_clear(test);
        const struct conv_case c = random_case(test, 1 + i % 9, 1, 1 + i, 500);
        kernel = test_strided_tensor(test, GGML_TYPE_F32, c.kernel[0], c.channels, c.filters, 1);
        input = test_strided_tensor(test, GGML_TYPE_F32, c.image[0], c.channels, c.batch, 1);
        assert_matches_reference(test, ggml_conv_1d(test->ctx, kernel, input, c.stride[0], c.pad[0], c.dilation[0]),
                                 TEST_F32_BOUND);
    }
}

static void im2col_lists_the_patches(void **state) {
    struct test *test = *state;
    for (int i = 0; i < 18; i++) {
        const bool is_2d = i % 2;
        const struct conv_case c = random_case(test, 1 + i % 4, 3, 1 + i, is_2d ? 12 : 200);
        struct ggml_tensor *kernel =
            test_tensor(test, GGML_TYPE_F16, c.kernel[0], is_2d ? 3 : c.channels, is_2d ? c.channels : 2, 1);
        struct ggml_tensor *image = test_strided_tensor(
            test, GGML_TYPE_F32, c.image[0], is_2d ? c.image[1] : c.channels, is_2d ? c.channels : 2, is_2d ? 2 : 1);
        assert_matches_reference(test,
                                 ggml_im2col(test->ctx, kernel, image, c.stride[0], c.stride[1], c.pad[0], c.pad[1],
                                             c.dilation[0], c.dilation[1], is_2d, float_types[i % 3]),
                                 0);
        test_clear(test);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(exact_data_gives_exact_results),
        TEST(exact_data_in_deep_layers),
        TEST(random_shapes_types_and_strides),
        TEST(random_three_by_three_layers),
        TEST(extreme_proportions),
        TEST(a_one_by_one_kernel_keeps_any_value),
        TEST(batch_items_of_any_size_keep_their_own_accuracy),
        TEST(nan_reaches_exactly_its_results),
        TEST(one_dimension),
        TEST(im2col_lists_the_patches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
