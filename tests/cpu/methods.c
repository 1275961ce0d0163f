// Each of the CPU's ways to multiply and convolve runs where it should, is right, and gives the same bits with any
// number of threads.
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "cpu/cpu.h"
#include "support/harness.h"

#define CORES 7

struct product_case {
    const char *kernel;
    int64_t m, n, k, batch;
};

struct conv_case {
    const char *kernel;
    int64_t side, channels, filters, width, height, batch;
    int stride;
};

static void check(struct test *test, struct ggml_tensor *result, const char *kernel, double bound) {
    // With few lanes there is little to choose between methods that differ in what the lanes hold.
    kernel = strcmp(lathe_cpu_isa(), "scalar") == 0 && strstr(kernel, "direct") ? "conv.direct" : kernel;
    kernel = !strstr(lathe_cpu_isa(), "avx") && strstr(kernel, "small") ? "matmul" : kernel;
    ggml_backend_cpu_set_n_threads(test->backend, 1);
    assert_matches_reference(test, result, bound);
    if (test_kernel_runs(test, kernel) != 1) {
        fail_msg("%s did not run", kernel);
    }
    double *alone = test_read(result);
    for (int threads = 2; threads <= CORES; threads += threads - 1) {
        ggml_backend_cpu_set_n_threads(test->backend, threads);
        assert_int_equal(test_compute(test, result), GGML_STATUS_SUCCESS);
        double *together = test_read(result);
        assert_memory_equal(alone, together, (size_t)ggml_nelements(result) * sizeof *alone);
        free(together);
    }
    free(alone);
    test_clear(test);
}

static struct ggml_tensor *with_bias_and_relu(struct test *test, struct ggml_tensor *x, int axis) {
    int64_t ne[] = {1, 1, 1, 1};
    ne[axis] = x->ne[axis];
    return ggml_relu(test->ctx, ggml_add(test->ctx, x, test_tensor(test, GGML_TYPE_F32, ne[0], ne[1], ne[2], 1)));
}

static void products(void **state) {
    struct test *test = *state;
    const struct product_case cases[] = {
        {"matmul.thin", 301, 3, 4200, 1},  {"matmul.thin", 70, 13, 4500, 1},  {"matmul.thin", 9, 7, 12000, 1},
        {"matmul.thin", 2, 101, 4700, 2},  {"matmul.tiled", 601, 53, 300, 1}, {"matmul.tiled", 141, 141, 33, 3},
        {"matmul.tiled", 19, 21, 9000, 1}, {"matmul.small", 2, 2, 3, 1101},
    };
    test->reuse_memory = true;
    for (size_t i = 0; i < 2 * LT_COUNT(cases); i++) {
        const struct product_case *c = &cases[i / 2];
        const bool strided = i % 2 && c->k < 100;
        struct ggml_tensor *a = (strided ? test_strided_tensor : test_tensor)(
            test, i % 2 ? GGML_TYPE_F16 : GGML_TYPE_F32, c->k, c->m, c->batch, 1 + strided);
        struct ggml_tensor *b =
            (strided ? test_strided_tensor : test_tensor)(test, GGML_TYPE_F32, c->k, c->n, c->batch, strided ? 4 : 1);
        struct ggml_tensor *result = ggml_mul_mat(test->ctx, a, b);
        check(test, i % 2 ? with_bias_and_relu(test, result, 0) : result, c->kernel, TEST_F32_BOUND);
    }
}

// Long rows without gaps are read one after another. These end inside a vector, and some take several runs.
static void products_of_long_rows(void **state) {
    struct test *test = *state;
    const enum ggml_type types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16};
    const struct product_case cases[] = {
        {"matmul.thin", 301, 1, 1031, 1}, {"matmul.thin", 70, 2, 4103, 2}, {"matmul.thin", 90, 1, 9001, 1}};
    for (size_t i = 0; i < LT_COUNT(types) * LT_COUNT(cases); i++) {
        const struct product_case *c = &cases[i / LT_COUNT(types)];
        struct ggml_tensor *a = test_tensor(test, types[i % LT_COUNT(types)], c->k, c->m, c->batch, 1);
        struct ggml_tensor *b = test_tensor(test, GGML_TYPE_F32, c->k, c->n, c->batch, 1);
        check(test, ggml_mul_mat(test->ctx, a, b), c->kernel, TEST_F32_BOUND);
    }
}

// Each shape of tile with ragged edges, with weights that items share, and with results stored across their rows.
static void short_products(void **state) {
    struct test *test = *state;
    const struct product_case cases[] = {
        {"matmul.short.pairs", 1, 1, 101, 1501}, {"matmul.short.dots", 37, 1, 70, 90},
        {"matmul.short.dots", 7, 2, 130, 302},   {"matmul.short.dots", 3, 3, 200, 302},
        {"matmul.short.dots", 2, 1303, 90, 2},   {"matmul.short.dots", 1, 301, 77, 6},
        {"matmul.short.tiles", 31, 40, 33, 18},  {"matmul.short.tiles", 4, 3001, 5, 2},
    };
    test->reuse_memory = true;
    for (size_t i = 0; i < 4 * LT_COUNT(cases); i++) {
        const struct product_case *c = &cases[i / 4];
        const int variant = (int)(i % 4);
        const enum ggml_type type = variant == 1 ? GGML_TYPE_F16 : variant == 2 ? GGML_TYPE_BF16 : GGML_TYPE_F32;
        const int64_t weight_items = variant == 2 && c->batch % 2 == 0 ? c->batch / 2 : c->batch;
        struct ggml_tensor *a = test_tensor(test, type, c->k, c->m, weight_items, 1);
        struct ggml_tensor *result =
            ggml_mul_mat(test->ctx, a, test_tensor(test, GGML_TYPE_F32, c->k, c->n, c->batch, 1 + variant % 2));
        result = variant == 3 ? ggml_cont(test->ctx, ggml_transpose(test->ctx, result)) : result;
        // With fewer lanes, the estimates choose otherwise.
        const bool knows_kernel = variant == 0 && strcmp(lathe_cpu_isa(), "avx512") == 0;
        check(test, variant ? with_bias_and_relu(test, result, variant - 1) : result,
              knows_kernel ? c->kernel : "matmul", TEST_F32_BOUND);
    }
}

// Wide weights whose rows run across the depth are read where they lie, up to their last element and no further.
static void transposed_weights(void **state) {
    struct test *test = *state;
    for (int64_t columns = 1; columns < 40; columns *= 6) {
        struct ggml_tensor *weights = ggml_transpose(test->ctx, test_tensor(test, GGML_TYPE_F32, 1001, 270, 1, 1));
        check(test, ggml_mul_mat(test->ctx, weights, test_tensor(test, GGML_TYPE_F32, 270, columns, 1, 1)),
              "matmul.tiled", TEST_F32_BOUND);
    }
}

static struct ggml_tensor *convolve(struct test *test, const struct conv_case *c, bool exact) {
    struct ggml_tensor *kernel = test_tensor(test, GGML_TYPE_F32, c->side, c->side, c->channels, c->filters);
    struct ggml_tensor *image = test_tensor(test, GGML_TYPE_F32, c->width, c->height, c->channels, c->batch);
    const int pad = (int)c->side / 2;
    return ggml_conv_2d(test->ctx, exact ? test_fill_cycle(kernel, 5, 32) : kernel,
                        exact ? test_fill_cycle(image, 6, 16) : image, c->stride, c->stride, pad, pad, 1, 1);
}

static void convolutions(void **state) {
    struct test *test = *state;
    const struct conv_case cases[] = {
        {"conv.pointwise", 1, 40, 50, 23, 21, 2, 1},
        {"conv.pointwise", 1, 90, 7, 5, 3, 41, 1},
        {"conv.direct.filters", 1, 130, 70, 3, 3, 20, 1},
        {"conv.winograd.few", 3, 150, 75, 8, 8, 1, 1},
        {"conv.winograd.stored", 3, 47, 79, 27, 19, 1, 1},
        {"conv.direct.filters", 3, 40, 128, 4, 4, 11, 2},
        {"conv.direct.pixels", 5, 13, 1, 150, 37, 1, 1},
        {"conv.direct.pixels", 7, 3, 7, 129, 30, 2, 2},
        // So many filters that the workers share them, or else the tiles.
        {"conv.winograd.stored", 3, 144, 144, 76, 68, 1, 1},
        {"conv.winograd.stored", 3, 150, 140, 20, 16, 1, 1},
    };
    test->reuse_memory = true;
    for (size_t i = 0; i < LT_COUNT(cases) - (test_is_quick() ? 2 : 0); i++) {
        check(test, with_bias_and_relu(test, convolve(test, &cases[i], false), 2), cases[i].kernel, TEST_F32_BOUND);
        if (i < LT_COUNT(cases) - 2) {
            check(test, convolve(test, &cases[i], true), cases[i].kernel, 0);
        }
    }
}

// Large kernels in parts, strides and dilations, on any layout and with a residual.
static void winograd_beyond_three_by_three(void **state) {
    struct test *test = *state;
    const struct {
        int64_t size[2];
        int stride[2], dilation[2];
    } cases[] = {
        {{5, 5}, {1, 1}, {1, 1}}, {{7, 3}, {1, 1}, {1, 1}}, {{3, 3}, {1, 1}, {2, 3}},
        {{6, 5}, {2, 2}, {1, 1}}, {{3, 6}, {1, 2}, {2, 1}}, {{5, 6}, {1, 1}, {2, 1}},
    };
    test->reuse_memory = true;
    for (size_t i = 0; i < LT_COUNT(cases) * (test_is_quick() ? 1 : 2); i++) {
        const bool exact = i >= LT_COUNT(cases);
        const int64_t *size = cases[i % LT_COUNT(cases)].size;
        const int *stride = cases[i % LT_COUNT(cases)].stride;
        const int *dilation = cases[i % LT_COUNT(cases)].dilation;
        struct ggml_tensor *kernel = test_strided_tensor(test, GGML_TYPE_F32, size[0], size[1], 94, 80);
        struct ggml_tensor *image = test_strided_tensor(test, GGML_TYPE_F32, test_pick(test, 25, 30) * stride[0],
                                                        test_pick(test, 18, 22) * stride[1], 94, 1);
        struct ggml_tensor *result = ggml_conv_2d(test->ctx, exact ? test_fill_cycle(kernel, 5, 32) : kernel,
                                                  exact ? test_fill_cycle(image, 6, 16) : image, stride[0], stride[1],
                                                  3, 4, dilation[0], dilation[1]);
        struct ggml_tensor *residual = test_tensor(test, GGML_TYPE_F32, result->ne[0], result->ne[1], 80, 1);
        check(test, exact ? result : ggml_add(test->ctx, result, residual), "conv.winograd",
              exact ? 0 : TEST_F32_BOUND);
    }
}

static struct ggml_tensor *convolve_along_x(struct test *test, size_t which, struct ggml_tensor **image, int variant) {
    static const struct {
        int64_t size[2], channels, filters, width, height, batch;
        int stride, dilation;
    } cases[] = {
        {{7, 7}, 3, 64, 91, 70, 1, 2, 1},    {{3, 1}, 90, 95, 401, 1, 1, 1, 1}, {{7, 1}, 50, 64, 333, 1, 2, 1, 3},
        {{11, 11}, 3, 48, 100, 91, 1, 4, 1}, {{5, 1}, 100, 95, 23, 9, 2, 1, 1}, {{11, 1}, 40, 48, 700, 1, 1, 1, 13},
    };
    if (which >= (test_is_quick() ? 1 : LT_COUNT(cases))) {
        return NULL;
    }
    const int64_t *size = cases[which].size, channels = cases[which].channels;
    const int stride = cases[which].stride;
    struct ggml_tensor *kernel = (variant == 1 ? test_strided_tensor : test_tensor)(
        test, variant == 1 ? GGML_TYPE_F16 : GGML_TYPE_F32, size[0], size[1], channels, cases[which].filters);
    *image = (variant == 1 ? test_strided_tensor : test_tensor)(test, GGML_TYPE_F32, cases[which].width,
                                                                cases[which].height, channels, cases[which].batch);
    if (variant == 2) {
        test_fill_cycle(kernel, 5, 32);
        test_fill_cycle(*image, 6, 16);
    }
    return ggml_conv_2d(test->ctx, kernel, *image, stride, stride, (int)size[0] / 2, (int)size[1] / 2,
                        cases[which].dilation, 1);
}

// Plain, on any layout with a program, and with exact data.
static void winograd_along_x_alone(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    struct ggml_tensor *image, *result;
    for (size_t i = 0; (result = convolve_along_x(test, test_is_quick() ? i : i / 3, &image, (int)(i % 3))); i++) {
        check(test, i % 3 == 1 ? with_bias_and_relu(test, result, 2) : result, "conv.winograd.pairs",
              i % 3 == 2 ? 0 : TEST_F32_BOUND);
    }
}

static void pairs_give_way_to_infinity(void **state) {
    struct test *test = *state;
    struct ggml_tensor *image, *result = convolve_along_x(test, 0, &image, 0);
    ggml_backend_tensor_set(image, &(float){INFINITY}, 1000 * sizeof(float), sizeof(float));
    check(test, result, "conv.direct", TEST_F32_BOUND);
}

// Without padding the image is read where it lies, and so are weights that have their filters side by side.
static void operands_in_place(void **state) {
    struct test *test = *state;
    for (int i = 0; i < (test_is_quick() ? 2 : 8); i++) {
        const int64_t channels = i < 4 ? 130 : 300, filters = i % 2 ? 32 : 39;
        struct ggml_tensor *kernel =
            ggml_permute(test->ctx, test_tensor(test, GGML_TYPE_F32, filters, channels, 2, 3), 3, 2, 0, 1);
        struct ggml_tensor *image =
            test_strided_tensor(test, GGML_TYPE_F32, test_pick(test, 6, 9), test_pick(test, 7, 9), channels, 5);
        const int pad = i % 4 == 3;
        check(test, ggml_conv_2d(test->ctx, kernel, image, 2, 3, pad, pad, 1 + i % 3, 1),
              pad ? "conv" : "conv.direct.filters", TEST_F32_BOUND);
    }
}

// Windows pick their pixels from whole vectors, and read nothing past the end of the image.
static void windows_of_every_stride(void **state) {
    struct test *test = *state;
    for (int stride = 1; stride <= 10; stride++) {
        for (int64_t width = 3; width < 400; width *= 11) {
            const int64_t side = test_pick(test, 1, stride + 1);
            const struct conv_case c = {NULL, side, 3, 2, width * stride / 2 + side, 2 * side + 3, 2, stride};
            check(test, convolve(test, &c, true), "conv", 0);
        }
    }
}

static void marked_f32_weights_take_no_transforms(void **state) {
    struct test *test = *state;
    struct ggml_tensor *result = convolve(test, &(struct conv_case){NULL, 3, 47, 79, 27, 19, 1, 1}, false);
    ggml_mul_mat_set_prec(result, GGML_PREC_F32);
    check(test, result, "conv.direct", TEST_F32_BOUND);
}

static void scratch_does_not_grow_with_the_image(void **state) {
    struct test *test = *state;
    const int64_t height = test_is_quick() ? 6 : 200;
    const struct conv_case cases[] = {{NULL, 3, 24, 24, 700, height, 1, 1},
                                      {NULL, 7, 3, 16, 700, height, 2, 2},
                                      {NULL, 1, 16, 16, 700, height, 1, 1}};
    for (size_t i = 0; i < LT_COUNT(cases); i++) {
        assert_int_equal(test_compute(test, convolve(test, &cases[i], false)), GGML_STATUS_SUCCESS);
        test_clear(test);
    }
    const struct lt_cpu *cpu = test->backend->state;
    assert_in_range(cpu->shared.capacity + cpu->worker_bytes, 1, 3 << 20);
}

static void taps_in_the_padding_are_left_out(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    for (int i = 0; i < 2; i++) {
        struct ggml_tensor *kernel =
            (i ? test_strided_tensor : test_tensor)(test, i ? GGML_TYPE_F16 : GGML_TYPE_F32, 3, 3, 70, 50);
        struct ggml_tensor *image = test_tensor(test, GGML_TYPE_F32, 25, 21, 70, 2);
        struct ggml_tensor *result = ggml_conv_2d(test->ctx, kernel, image, 1 + i, 1, 15, 14, 15, 14);
        check(test, with_bias_and_relu(test, result, i ? 0 : 2), "conv.regions", TEST_F32_BOUND);
    }
}

int main(void) {
    // More threads than this machine may have cores.
    static char cores[] = {'0' + CORES, 0};
    if (setenv("LATHE_CORES", cores, 1) != 0) {
        return 1;
    }
    const struct CMUnitTest tests[] = {TEST(taps_in_the_padding_are_left_out),
                                       TEST(products),
                                       TEST(short_products),
                                       TEST(products_of_long_rows),
                                       TEST(windows_of_every_stride),
                                       TEST(transposed_weights),
                                       TEST(convolutions),
                                       TEST(scratch_does_not_grow_with_the_image),
                                       TEST(winograd_beyond_three_by_three),
                                       TEST(winograd_along_x_alone),
                                       TEST(pairs_give_way_to_infinity),
                                       TEST(operands_in_place),
                                       TEST(marked_f32_weights_take_no_transforms)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
