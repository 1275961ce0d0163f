// The ops of image models: the rarer convolutions, resizing and rearranging.
#include <math.h>

#include "base/common.h"
#include "support/gradient.h"

static int pick(struct test *test, int low, int high) {
    return (int)test_pick(test, low, high);
}

// Kernel sizes, strides, paddings and dilations for three axes, and the lengths of an input that they fit.
struct sliding {
    int k[3], s[3], p[3], d[3], n[3];
};

static struct sliding random_sliding(struct test *test, int spare) {
    struct sliding w;
    for (int axis = 0; axis < 3; axis++) {
        w.k[axis] = pick(test, 1, 3);
        w.s[axis] = pick(test, 1, 3);
        w.p[axis] = pick(test, 0, 2);
        w.d[axis] = pick(test, 1, 2);
        w.n[axis] = (w.k[axis] - 1) * w.d[axis] + pick(test, 1, spare);
    }
    return w;
}

static struct ggml_tensor *depthwise(struct test *test) {
    const struct sliding w = random_sliding(test, 20);
    const int channels = pick(test, 1, 19);
    const int batch = pick(test, 1, 2);
    switch (pick(test, 0, 3)) {
    case 0:
        return ggml_conv_1d_dw(test->ctx, test_param(test, w.k[0], 1, channels, 1),
                               test_param(test, w.n[0], channels, batch, 1), w.s[0], w.p[0], w.d[0]);
    case 1:
        return ggml_ssm_conv(test->ctx, test_param(test, w.n[0], channels, batch, 1),
                             test_param(test, w.k[0], channels, 1, 1));
    default:
        return ggml_conv_2d_dw_direct(test->ctx, test_param(test, w.k[0], w.k[1], 1, channels),
                                      test_param(test, w.n[0], w.n[1], channels, batch), w.s[0], w.s[1], w.p[0], w.p[1],
                                      w.d[0], w.d[1]);
    }
}

static void depthwise_convolutions(void **state) {
    test_values_and_gradients(*state, 60, TEST_F32_BOUND, depthwise);
}

static void large_depthwise_convolutions_fuse_in_either_layout(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    for (int i = 0; i < 4; i++, test_clear(test)) {
        const int64_t channels = i & 1 ? 150 : 3;
        const int64_t side = (i & 1 ? 40 : 200) / (test_is_quick() ? 4 : 1);
        struct ggml_tensor *image =
            i & 1 ? ggml_permute(test->ctx, test_tensor(test, GGML_TYPE_F32, channels, side, side, 1), 2, 0, 1, 3)
                  : test_tensor(test, GGML_TYPE_F16, side, side, channels, 1);
        struct ggml_tensor *kernel = test_tensor(test, GGML_TYPE_F16, 5, 3, 1, channels);
        struct ggml_tensor *result = ggml_conv_2d_dw_direct(test->ctx, kernel, image, 1 + i / 2, 1 + i / 2, 2, 1, 1, 1);
        assert_int_equal(ggml_is_contiguous_channels(result), i & 1);
        result = ggml_relu_inplace(
            test->ctx, ggml_add_inplace(test->ctx, result, test_tensor(test, GGML_TYPE_F32, 1, 1, channels, 1)));
        assert_matches_reference(test, result, TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "depthwise"), 1);
        assert_int_equal(test_kernel_runs(test, "map"), image->type != GGML_TYPE_F32);
    }
}

// The CPU takes eight rows of results and up to four of the filter at a time.
static void tall_filters_on_planes(void **state) {
    struct test *test = *state;
    for (int i = 0; i < (test_is_quick() ? 3 : 22); i++, test_clear(test)) {
        struct ggml_tensor *kernel = test_tensor(test, GGML_TYPE_F32, pick(test, 1, 9), 2 + i % 11, 1, 3);
        struct ggml_tensor *image =
            test_strided_tensor(test, GGML_TYPE_F32, pick(test, 30, 70), pick(test, 37, 60), 3, 2);
        assert_matches_reference(test,
                                 ggml_conv_2d_dw_direct(test->ctx, kernel, image, pick(test, 1, 3), 1 + i % 3 / 2,
                                                        pick(test, 0, 4), pick(test, 0, 4), pick(test, 1, 2),
                                                        pick(test, 1, 3)),
                                 TEST_F32_BOUND);
    }
}

// With one lane, the CPU's estimates have no reason to prefer any.
static const char *depthwise_kernel(const struct test *test, const char *on_cpu) {
    return test_on_cpu(test) && strcmp(lathe_cpu_isa(), "scalar") != 0 ? on_cpu : "depthwise";
}

static int check_depthwise(struct test *test, struct ggml_tensor *result, const char *cpu_kernel) {
    result = ggml_add(test->ctx, result, test_tensor(test, GGML_TYPE_F32, 1, 1, result->ne[2], 1));
    assert_matches_reference(test, result, TEST_F32_BOUND);
    return (int)test_kernel_runs(test, depthwise_kernel(test, cpu_kernel));
}

// Some filters are larger than the plane, and some results see only padding.
static void many_small_planes(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    const int rounds = test_is_quick() ? 4 : 60;
    int as_channels = 0;
    for (int i = 0; i < rounds; i++, test_clear(test)) {
        struct sliding w = random_sliding(test, 1);
        for (int axis = 0; axis < 2; axis++) {
            w.k[axis] = pick(test, 3, 7);
            w.p[axis] = (w.k[axis] - 1) * w.d[axis] / 2 + pick(test, 1, 2);
        }
        const int64_t channels = pick(test, 61, 64), height = pick(test, 1, i % 5 ? 20 : 300);
        struct ggml_tensor *kernel =
            test_tensor(test, i % 2 ? GGML_TYPE_F16 : GGML_TYPE_F32, w.k[0], w.k[1], 1, channels);
        struct ggml_tensor *image = test_tensor(test, GGML_TYPE_F32, pick(test, 1, 3), height, channels, 2);
        as_channels += check_depthwise(
            test, ggml_conv_2d_dw(test->ctx, kernel, image, w.s[0], w.s[1], w.p[0], w.p[1], w.d[0], w.d[1]),
            "depthwise.channels");
    }
    assert_true(4 * as_channels >= 3 * rounds);
}

static void filters_along_long_rows(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    for (int i = 0; i < (test_is_quick() ? 2 : 30); i++, test_clear(test)) {
        struct ggml_tensor *kernel =
            test_tensor(test, i % 2 ? GGML_TYPE_F16 : GGML_TYPE_F32, pick(test, 1, 9), 1, 1, 3);
        struct ggml_tensor *signal = test_tensor(test, GGML_TYPE_F32, pick(test, 2000, 9000), 1, 3, 2);
        struct ggml_tensor *result =
            ggml_conv_2d_dw(test->ctx, kernel, signal, 1, 1, pick(test, 0, 40), 0, pick(test, 1, 9), 1);
        assert_int_equal(check_depthwise(test, result, "depthwise.rows"), 1);
    }
}

// Views with gaps of NaN between their rows show a load that strays past an edge.
static void three_by_three_filters_on_planes(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    for (int i = 0; i < (test_is_quick() ? 4 : 48); i++, test_clear(test)) {
        const int stride = 1 + i % 2;
        const int gap = pick(test, 0, 1);
        const int width = pick(test, 36, 100);
        const int height = pick(test, 3, i % 8 ? 12 : 120);
        struct ggml_tensor *whole = test_fill(test_tensor(test, GGML_TYPE_F32, width + gap, height, 2, 2), NAN);
        struct ggml_tensor *image =
            ggml_view_4d(test->ctx, whole, width, height, 2, 2, whole->nb[1], whole->nb[2], whole->nb[3], 0);
        assert_int_equal(ggml_backend_view_init(image), GGML_STATUS_SUCCESS);
        struct ggml_tensor *result =
            ggml_conv_2d_dw(test->ctx, test_tensor(test, i % 3 ? GGML_TYPE_F32 : GGML_TYPE_F16, 3, 3, 1, 2),
                            test_fill_random(test, image, -1, 1), stride, stride, i / 2 % 2, pick(test, 0, 1), 1, 1);
        assert_matches_reference(test, i % 5 ? ggml_relu(test->ctx, result) : result, TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, depthwise_kernel(test, "depthwise.stencil")), 1);
    }
}

static void each_item_of_a_batch_is_convolved_alone(void **state) {
    struct test *test = *state;
    struct ggml_tensor *kernel = test_set(test_tensor(test, GGML_TYPE_F16, 2, 1, 2, 1), (float[]){1, 1, 10, 0});
    struct ggml_tensor *input =
        test_set(test_tensor(test, GGML_TYPE_F32, 2, 2, 2, 1), (float[]){1, 2, 3, 4, 5, 6, 7, 8});
    assert_computes(test, ggml_conv_1d_dw(test->ctx, kernel, input, 1, 0, 1), 0, 3, 30, 11, 70);
    kernel = test_fill(test_tensor(test, GGML_TYPE_F16, 2, 2, 1, 1), 1);
    input = test_set(test_tensor(test, GGML_TYPE_F32, 1, 1, 1, 2), (float[]){1, 2});
    assert_computes(test, ggml_conv_transpose_2d_p0(test->ctx, kernel, input, 2), 0, 1, 1, 1, 1, 2, 2, 2, 2);
}

static struct ggml_tensor *transposed(struct test *test) {
    const struct sliding w = random_sliding(test, 7);
    const int in = pick(test, 1, 15);
    const int out = pick(test, 1, 9);
    if (pick(test, 0, 1)) {
        return ggml_conv_transpose_1d(test->ctx, test_param(test, w.k[0], out, in, 1),
                                      test_param(test, w.n[0] + 4, in, 2, 1), w.s[0], w.p[0], w.d[0]);
    }
    return ggml_conv_transpose_2d_p0(test->ctx, test_param(test, w.k[0], w.k[1], out, in),
                                     test_param(test, w.n[0], w.n[1], in, 2), w.s[0]);
}

static void transposed_convolutions(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 24, TEST_F32_BOUND, transposed);
    // A vocoder's strides, on signals longer than one task's share.
    test->reuse_memory = true;
    for (int stride = 2; stride <= 20; stride += test_is_quick() ? 6 : 1, test_clear(test)) {
        const int64_t channels = stride % 3 ? 8 : 20; // as phases, or as patches
        struct ggml_tensor *wave = ggml_conv_transpose_1d(
            test->ctx, test_tensor(test, GGML_TYPE_F32, 2L * stride, 3, channels, 1),
            test_tensor(test, GGML_TYPE_F32, 9000 / stride + 11, channels, 1, 1), stride, stride / 2, 1);
        wave = ggml_add(test->ctx, wave, test_tensor(test, GGML_TYPE_F32, 1, 3, 1, 1));
        assert_matches_reference(test, wave, TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "fold"), 1);
        assert_int_equal(test_kernel_runs(test, "conv"), channels == 8 && test_on_cpu(test) ? stride : 1);
        assert_int_equal(test_kernel_runs(test, "map"), 0);
    }
    if (test_is_quick()) {
        return;
    }
    // More patches than are stored at once. Away from the edges, 16 of them meet at each result.
    struct ggml_tensor *image =
        ggml_conv_transpose_2d_p0(test->ctx, test_fill(test_tensor(test, GGML_TYPE_F32, 8, 8, 70, 8), 1),
                                  test_fill(test_tensor(test, GGML_TYPE_F32, 128, 128, 8, 2), 1), 2);
    image = ggml_view_4d(test->ctx, image, 250, 250, 70, 2, image->nb[1], image->nb[2], image->nb[3],
                         6 * (image->nb[0] + image->nb[1]));
    assert_computes(test, ggml_cont(test->ctx, image), 0, 16 * 8);
    assert_int_equal(test_kernel_runs(test, "fold"), test_on_cpu(test) ? 10 : 2);
}

static struct ggml_tensor *volume(struct test *test) {
    const struct sliding w = random_sliding(test, 3);
    const int64_t in = pick(test, 1, 3);
    struct ggml_tensor *input = test_param(test, w.n[0], w.n[1], w.n[2], in * pick(test, 1, 2));
    struct ggml_tensor *kernel = test_param(test, w.k[0], w.k[1], w.k[2], in * pick(test, 1, 3));
    return pick(test, 0, 2) ? ggml_conv_3d(test->ctx, kernel, input, in, w.s[0], w.s[1], w.s[2], w.p[0], w.p[1], w.p[2],
                                           w.d[0], w.d[1], w.d[2])
                            : ggml_im2col_3d(test->ctx, kernel, input, in, w.s[0], w.s[1], w.s[2], w.p[0], w.p[1],
                                             w.p[2], w.d[0], w.d[1], w.d[2], GGML_TYPE_F32);
}

static void three_dimensions(void **state) {
    test_values_and_gradients(*state, 24, TEST_F32_BOUND, volume);
}

static struct ggml_tensor *resized(struct test *test) {
    const uint32_t modes[] = {GGML_SCALE_MODE_NEAREST, GGML_SCALE_MODE_BILINEAR, GGML_SCALE_MODE_BICUBIC,
                              GGML_SCALE_MODE_BILINEAR | GGML_SCALE_FLAG_ANTIALIAS};
    const uint32_t mode = modes[pick(test, 0, 3)] | (pick(test, 0, 2) ? 0 : GGML_SCALE_FLAG_ALIGN_CORNERS);
    struct ggml_tensor *a = test_param(test, pick(test, 1, 19), pick(test, 1, 9), 2, pick(test, 1, 2));
    return pick(test, 0, 3)
               ? ggml_interpolate(test->ctx, a, pick(test, 1, 19), pick(test, 1, 9), pick(test, 1, 3), 2, mode)
               : ggml_upscale(test->ctx, a, pick(test, 1, 3), (enum ggml_scale_mode)mode);
}

static void resizing(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 100, 2 * TEST_ROUNDING_BOUND, resized);
    assert_matches_reference(test,
                             ggml_interpolate(test->ctx, test_tensor(test, GGML_TYPE_F16, 700, 40, 1, 1), 300, 70, 1, 1,
                                              GGML_SCALE_MODE_BILINEAR | GGML_SCALE_FLAG_ANTIALIAS),
                             2 * TEST_ROUNDING_BOUND);
    assert_int_equal(test_kernel_runs(test, "resample"), 2);
    test_clear(test);
    struct ggml_tensor *ramp = test_set(test_tensor(test, GGML_TYPE_F32, 2, 1, 1, 1), (float[]){0, 4});
    assert_computes(test, ggml_interpolate(test->ctx, ramp, 4, 1, 1, 1, GGML_SCALE_MODE_BILINEAR), 0, 0, 1, 3, 4);
    assert_computes(test, ggml_upscale(test->ctx, ramp, 2, GGML_SCALE_MODE_NEAREST), 0, 0, 0, 4, 4);
}

static struct ggml_tensor *rearranged(struct test *test) {
    const int side = pick(test, 1, 4);
    const int width = pick(test, 1, 9);
    const int height = pick(test, 1, 9);
    switch (pick(test, 0, 4)) {
    case 0:
        return ggml_roll(test->ctx, test_param(test, width, height, 3, 2), pick(test, -12, 12), pick(test, -3, 3),
                         pick(test, -1, 1), pick(test, 0, 1));
    case 1:
        return ggml_pad_reflect_1d(test->ctx, test_param(test, width, height, 2, 1), pick(test, 0, width - 1),
                                   pick(test, 0, width - 1));
    case 2:
        return ggml_win_part(test->ctx, test_param(test, 3, width, height, 1), side);
    case 3:
        return ggml_win_unpart(test->ctx,
                               test_param(test, 3, side, side, lt_div_up(width, side) * lt_div_up(height, side)), width,
                               height, side);
    default:
        return ggml_add_rel_pos(test->ctx, test_param(test, (int64_t)side * side, (int64_t)width * height, 2, 1),
                                test_param(test, side, width, height, 2), test_param(test, side, width, height, 2));
    }
}

static void rearranging(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 80, TEST_ROUNDING_BOUND, rearranged);
    struct ggml_tensor *table = test_tensor(test, GGML_TYPE_F32, 1, 5, 1, 1);
    ggml_set_param(test_set(table, (float[]){0, 1, 2, 3, 4}));
    struct ggml_tensor *square = ggml_get_rel_pos(test->ctx, table, 3, 3);
    assert_computes(test, square, 0, 2, 1, 0, 3, 2, 1, 4, 3, 2);
    assert_int_equal(test_backward(test, ggml_sum(test->ctx, ggml_cast(test->ctx, square, GGML_TYPE_F32))),
                     GGML_STATUS_SUCCESS);
    assert_gradient_is(test, table, 1, 2, 3, 2, 1);
}

static void misfits_are_refused(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *a = ggml_new_tensor_4d(ctx, GGML_TYPE_F32, 4, 4, 3, 2);
    struct ggml_tensor *refused[] = {
        ggml_conv_2d_dw(ctx, a, a, 1, 1, 0, 0, 1, 1),
        ggml_conv_1d_dw_ph(ctx, NULL, a, 1, 1),
        ggml_ssm_conv(ctx, a, a),
        ggml_conv_transpose_2d_p0(ctx, a, a, 1),
        ggml_conv_transpose_1d(ctx, a, a, 0, 0, 1),
        ggml_conv_3d(ctx, a, a, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1),
        ggml_conv_3d_direct(ctx, a, a, 1, 1, 1, 0, 0, 0, 1, 1, 1, 2, 2, 1),
        ggml_im2col_3d(ctx, a, a, 2, 1, 1, 0, 0, 0, 0, 1, 1, 1, GGML_TYPE_F16),
        ggml_upscale(ctx, a, 0, GGML_SCALE_MODE_NEAREST),
        ggml_upscale(ctx, NULL, 2, GGML_SCALE_MODE_NEAREST),
        ggml_interpolate(ctx, a, 2, 2, 2, 2, GGML_SCALE_MODE_BICUBIC | GGML_SCALE_FLAG_ANTIALIAS),
        ggml_pad_reflect_1d(ctx, a, 4, 0),
        ggml_win_part(ctx, a, 2),
        ggml_win_unpart(ctx, a, 9, 9, 0),
        ggml_get_rel_pos(ctx, a, 2, 2),
        ggml_add_rel_pos(ctx, a, a, a),
    };
    for (size_t i = 0; i < LT_COUNT(refused); i++) {
        assert_true(lathe_tensor_failed(refused[i]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(depthwise_convolutions),
        TEST(large_depthwise_convolutions_fuse_in_either_layout),
        TEST(three_by_three_filters_on_planes),
        TEST(each_item_of_a_batch_is_convolved_alone),
        TEST(tall_filters_on_planes),
        TEST(many_small_planes),
        TEST(filters_along_long_rows),
        TEST(transposed_convolutions),
        TEST(three_dimensions),
        TEST(resizing),
        TEST(rearranging),
        TEST(misfits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
