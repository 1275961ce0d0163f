// Every way to cut up a product, whichever of them this device would choose, and the choices for other devices.
#include <stdlib.h>

#include "run/backend.h"
#include "support/harness.h"
#include "support/reference.h"
#include "vulkan/product/product.h"
#include "vulkan/recorder.h"

struct way {
    struct lt_vk_tile tile;
    bool patch;
    int splits;
};

static const struct way matrix_ways[] = {{{{2, 1}, {1, 2}, 1, 1, 1}, true, 1},  {{{2, 1}, {1, 1}, 3, 2, 0}, true, 2},
                                         {{{2, 1}, {2, 1}, 1, 1, 2}, false, 1}, {{{2, 1}, {1, 1}, 2, 3, 3}, false, 3},
                                         {{{4, 2}, {1, 1}, 1, 3, 0}, true, 1},  {{{2, 2}, {1, 2}, 2, 1, 1}, true, 1},
                                         {{{4, 3}, {1, 1}, 1, 1, 3}, false, 2}};
static const struct way plain_ways[] = {{{{1, 1}, {8, 8}, 1, 1, 0}, false, 3}, {{{2, 2}, {8, 16}, 1, 1, 0}, false, 1}};

struct job {
    struct lt_step step;
    size_t way;
    bool exists;
};

static void record(struct lt_vk_recorder *recorder, void *argument) {
    static struct lt_kernel kernel = {.name = "vulkan.test.tiles"};
    struct job *job = argument;
    const struct lt_vk_machine machine = {lt_vk_info(recorder), lt_vk_has_direct_fragments(recorder)};
    const struct lt_vk_product product = lt_vk_describe_product(&job->step, lt_vk_format_of(machine.info, &job->step));
    const bool plain = product.format == LT_VK_FORMAT_F32;
    job->exists = job->way < (plain ? LT_COUNT(plain_ways) : test_is_quick() ? 4 : LT_COUNT(matrix_ways));
    if (job->exists) {
        const struct way *way = plain ? &plain_ways[job->way] : &matrix_ways[job->way];
        struct lt_vk_tiling tiling;
        assert_true(lt_vk_fit_tile(&machine, &product, &way->tile, way->patch, &tiling));
        lt_vk_split_sums(&product, way->splits, &tiling);
        lt_vk_tiled_product(recorder, &job->step, &product, &tiling, &kernel);
    }
}

// The items of the second operand, each of which must be accurate by itself.
enum { ORDINARY, TINY, VAST, LATE_TINY, LATE_VAST, GROWING, ITEMS };

static float magnitude(int64_t item, int64_t channel, int64_t channels) {
    const bool late = channel >= channels - 3;
    const float magnitudes[ITEMS] = {1, 1e-20F, 1e20F, late ? 1e-12F : 0, late ? 1e9F : 1, (float)(1L << channel / 64)};
    return magnitudes[item] * (item == GROWING ? 100.0F : 1.0F);
}

static void fill_items(struct test *test, struct ggml_tensor *tensor, int64_t channel_stride, int64_t channels) {
    const int64_t count = ggml_nelements(tensor);
    float *values = malloc((size_t)count * sizeof *values);
    assert_non_null(values);
    for (int64_t i = 0; i < count; i++) {
        values[i] = (2 * lt_random_unit(&test->random) - 1) *
                    magnitude(i / (count / ITEMS), i / channel_stride % channels, channels);
    }
    test_set(tensor, values);
    free(values);
}

static void check_every_way(struct test *test, struct ggml_tensor *result, struct lt_step step) {
    test_prepare(test, result);
    reference_forget();
    reference_run(test->graph);
    double *reference = reference_values(result);
    const int64_t each = ggml_nelements(result) / ITEMS;
    step.dst = lt_view_of(result);
    step.src[0] = lt_view_of(result->src[0]);
    step.src[1] = lt_view_of(result->src[1]);
    for (struct job job = {.step = step, .exists = true}; job.exists; job.way++) {
        ggml_backend_tensor_memset(result, 255, 0, ggml_nbytes(result));
        assert_int_equal(lt_vk_run(test->backend, record, &job), GGML_STATUS_SUCCESS);
        assert_int_equal(lt_backend_wait(test->backend), GGML_STATUS_SUCCESS);
        double *values = test_read(result);
        for (int item = 0; item < ITEMS && job.exists; item++) {
            const double error = test_compare(values + item * each, reference + item * each, each);
            if (!(error <= test_product_bound(test, step.src[0].type, false))) {
                fail_msg("way %zu, item %d: error %g", job.way, item, error);
            }
        }
        free(values);
    }
    free(reference);
    test_clear(test);
}

static void check_convolution(struct test *test, enum ggml_type type, int64_t channels, int64_t width, int stride) {
    struct ggml_tensor *image = test_tensor(test, GGML_TYPE_F32, width, 5, channels, ITEMS);
    fill_items(test, image, width * 5, channels);
    struct ggml_tensor *kernel = test_tensor(test, type, 3, 3, channels, 37);
    check_every_way(
        test, ggml_conv_2d_direct(test->ctx, kernel, image, stride, 1, 1, 1, 1, 1),
        (struct lt_step){.kind = LT_STEP_CONV, .window = {.stride = {stride, 1}, .pad = {1, 1}, .dilation = {1, 1}}});
}

static void check_product(struct test *test, enum ggml_type type, int64_t depth, int64_t rows, int64_t batches) {
    struct ggml_tensor *columns = test_tensor(test, GGML_TYPE_F32, depth, 7, ITEMS, 1);
    fill_items(test, columns, 1, depth);
    check_every_way(test, ggml_mul_mat(test->ctx, test_tensor(test, type, depth, rows, batches, 1), columns),
                    (struct lt_step){.kind = LT_STEP_MATMUL});
}

static void convolutions_of_several_chunks(void **state) {
    check_convolution(*state, GGML_TYPE_F32, 100, 12, 1);
    if (!test_is_quick()) {
        check_convolution(*state, GGML_TYPE_F16, 320, 13, 2);
        check_convolution(*state, GGML_TYPE_F32, 7, 16, 2);
    }
}

static void products_of_several_chunks(void **state) {
    check_product(*state, GGML_TYPE_F16, 1500, 41, 1);
    if (!test_is_quick()) {
        check_product(*state, GGML_TYPE_F32, 2048, 72, 1);
        check_product(*state, GGML_TYPE_F32, 1001, 40, 3);
    }
}

// With the lowest limits, the packed filters of these do not fit in scratch.
static void sums_too_long_for_scratch_are_cut(void **state) {
    struct test *test = *state;
    struct lathe_vulkan_info info;
    assert_true(lathe_vulkan_device_info(ggml_backend_get_device(test->backend), &info));
    if (info.max_buffer > (size_t)64 << 20) {
        skip();
    }
    for (int i = 0; i < 3; i++) {
        test->reuse_memory = true;
        struct ggml_tensor *sums =
            i == 0 ? ggml_conv_2d(test->ctx, test_tensor(test, GGML_TYPE_F32, 70, 64, 16, 3),
                                  test_tensor(test, GGML_TYPE_F32, 139, 64, 16, 2), 1, 1, 1, 1, 2, 1)
                   : ggml_mul_mat(test->ctx, test_tensor(test, GGML_TYPE_F32, 70001, 14, 1, 1),
                                  test_tensor(test, GGML_TYPE_F32, 70001, 13, 1, 1));
        // Rounded to F16, a result cannot hold its sums between their pieces.
        struct ggml_tensor *result = i < 2 ? ggml_relu(test->ctx, ggml_scale_bias(test->ctx, sums, -2, 30))
                                           : ggml_cast(test->ctx, sums, GGML_TYPE_F16);
        assert_matches_reference(test, result, i < 2 ? TEST_F32_BOUND : 1e-3);
        assert_int_equal(test_kernel_runs(test, "matmul.long") + test_kernel_runs(test, "conv.long"), i == 2);
        assert_true(i == 2 || test_kernel_runs(test, "matmul") + test_kernel_runs(test, "conv") > 1);
        test_clear(test);
    }
}

struct overflow {
    struct lt_range weights;
    int calls;
};

// A first recording that outgrows the scratch is thrown away, and its addresses may lie on anything.
static void overflow_scratch(struct lt_vk_recorder *recorder, void *argument) {
    static struct lt_kernel kernel = {.name = "vulkan.test.overflow"};
    struct overflow *overflow = argument;
    if (overflow->calls++ == 0) {
        char *scratch = lt_vk_scratch(recorder, recorder->device->scratch_size + 1);
        lt_vk_dispatch(recorder, &(struct lt_vk_dispatch){.shader = "count_equal",
                                                          .kernel = &kernel,
                                                          .groups = {1},
                                                          .params = &scratch,
                                                          .params_size = sizeof scratch,
                                                          .writes = {overflow->weights}});
    }
}

static void weights_stay_packed_when_scratch_grows(void **state) {
    struct test *test = *state;
    struct ggml_tensor *weights = test_tensor(test, GGML_TYPE_F32, 32, 32, 1, 1);
    ggml_backend_buffer_set_usage(weights->buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    struct ggml_tensor *product = ggml_mul_mat(test->ctx, weights, test_tensor(test, GGML_TYPE_F32, 32, 16, 1, 1));
    assert_matches_reference(test, product, TEST_F32_BOUND);
    struct overflow overflow = {.weights = lt_vk_range(weights->data, ggml_nbytes(weights))};
    assert_int_equal(lt_vk_run(test->backend, overflow_scratch, &overflow), GGML_STATUS_SUCCESS);
    assert_int_equal(overflow.calls, 2);
    assert_matches_reference(test, product, TEST_F32_BOUND);
    assert_matches_reference(test, product, TEST_F32_BOUND);
    assert_int_equal(test_kernel_runs(test, "pack.filters"), 0);
}

static struct lt_view dense(int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    static _Alignas(16) char never_read[16];
    return (struct lt_view){.data = never_read,
                            .ne = {ne0, ne1, ne2, ne3},
                            .nb = {4, 4 * ne0, 4 * ne0 * ne1, 4 * ne0 * ne1 * ne2},
                            .type = GGML_TYPE_F32,
                            .unit = 4};
}

static struct lt_step random_layer(struct test *test) {
    const int64_t side = test_pick(test, 1, 1L << test_pick(test, 0, 7));
    const int64_t size = test_pick(test, 1, 7);
    const int64_t in = test_pick(test, 1, 1L << test_pick(test, 0, 10));
    const int64_t out = test_pick(test, 1, 1L << test_pick(test, 0, 10));
    const int64_t batch = test_pick(test, 1, 4);
    return (struct lt_step){.kind = LT_STEP_CONV,
                            .dst = dense(side, side, out, batch),
                            .src = {dense(size, size, in, out), dense(side + size - 1, side + size - 1, in, batch)},
                            .window = {.stride = {1, 1}, .dilation = {1, 1}}};
}

static void every_device_gets_tiles_within_its_limits(void **state) {
    const struct lathe_vulkan_info devices[] = {
        {.cores = 132, .subgroup_size = 32, .shared_memory = 49152, .max_invocations = 1024},
        {.cores = 96, .subgroup_size = 64, .shared_memory = 32768, .max_invocations = 1024},
        {.cores = 32, .subgroup_size = 16, .shared_memory = 65536, .max_invocations = 1024},
        {.cores = 1, .subgroup_size = 32, .shared_memory = 16384, .max_invocations = 128},
        {.cores = 8, .subgroup_size = 128, .shared_memory = 16384, .max_invocations = 128}};
    for (size_t i = 0; i < 3000; i++) {
        const struct lathe_vulkan_info *info = &devices[i % LT_COUNT(devices)];
        const struct lt_step step = random_layer(*state);
        const struct lt_vk_product product = lt_vk_describe_product(&step, (enum lt_vk_format)(i % 3));
        const struct lt_vk_machine machine = {info, info->subgroup_size == 32 && i % 2};
        const struct lt_vk_tiling tiling = lt_vk_choose_tiling(&machine, &product);
        assert_in_range(tiling.group_size, 1, info->max_invocations);
        assert_in_range(tiling.workspace * 16, 0, info->shared_memory);
        assert_in_range(product.steps, (tiling.splits - 1) * tiling.steps_per_split + 1,
                        tiling.splits * tiling.steps_per_split);
        assert_in_range(tiling.steps_per_chunk, 1, tiling.steps_per_split);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(convolutions_of_several_chunks),
        TEST(products_of_several_chunks),
        TEST(sums_too_long_for_scratch_are_cut),
        TEST(weights_stay_packed_when_scratch_grows),
        TEST(every_device_gets_tiles_within_its_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
