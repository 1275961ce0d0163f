// Buffers and transfers, and graphs and tensors at the limits of a device's memory.
#include <stdlib.h>
#include <string.h>

#include "support/harness.h"
#include "support/heap.h"
#include "vulkan/device.h"

#define MIB ((size_t)1 << 20)

static struct lt_vk_device *device_of(const struct test *test) {
    return ggml_backend_get_device(test->backend)->state;
}

static size_t bytes_held(const struct test *test) {
    size_t held = 0;
    for (int kind = 0; kind < LT_VK_MEMORY_KINDS; kind++) {
        for (const struct lt_vk_block *block = device_of(test)->blocks[kind]; block; block = block->next) {
            held += block->size;
        }
    }
    return held;
}

static ggml_backend_buffer_t pinned_buffer(const struct test *test, size_t size) {
    return ggml_backend_buft_alloc_buffer(ggml_backend_dev_host_buffer_type(ggml_backend_get_device(test->backend)),
                                          size);
}

// The same seeded changes go to the device and to an array on the host. The longest go twice round the staging slots.
static void transfers_move_any_bytes(void **state) {
    struct test *test = *state;
    const size_t size = 17 * MIB + 3;
    struct ggml_tensor *bytes = ggml_new_tensor_1d(test->ctx, GGML_TYPE_I8, (int64_t)size);
    ggml_backend_buffer_t buffers[] = {ggml_backend_alloc_ctx_tensors(test->ctx, test->backend),
                                       pinned_buffer(test, size)};
    char *expected = calloc(2, size);
    char *hosts[] = {expected + size, ggml_backend_buffer_get_base(buffers[1])};
    ggml_backend_buffer_clear(buffers[0], 0);
    for (int round = 0; round < 120; round++) {
        const size_t length = round < 8 ? size - (size_t)round : (size_t)test_pick(test, 0, round % 3 ? 9 : 70000);
        const size_t offset = (size_t)test_pick(test, 0, (int64_t)(size - length));
        char *host = hosts[round / 4 % 2];
        if (round % 4 == 0) {
            for (size_t i = 0; i < length; i++) {
                expected[offset + i] = host[i] = (char)(i + i / 251 + (size_t)round);
            }
            ggml_backend_tensor_set(bytes, host, offset, length);
            memset(host, 0, length); // the call is done with it
        } else if (round % 4 == 1) {
            const size_t from = (size_t)lt_clamp((int64_t)offset + test_pick(test, -9, 9), 0, (int64_t)(size - length));
            struct ggml_tensor *views[] = {ggml_view_1d(test->ctx, bytes, (int64_t)length, from),
                                           ggml_view_1d(test->ctx, bytes, (int64_t)length, offset)};
            ggml_backend_tensor_copy(views[0], views[1]);
            memmove(expected + offset, expected + from, length);
        } else if (round % 4 == 2) {
            ggml_backend_tensor_get(bytes, host, offset, length);
            assert_int_equal(memcmp(host, expected + offset, length), 0);
        } else if (round > 8) {
            ggml_backend_tensor_memset(bytes, (uint8_t)round, offset, length);
            memset(expected + offset, round, length);
        }
    }
    ggml_backend_tensor_get(bytes, hosts[0], 0, size);
    assert_int_equal(memcmp(hosts[0], expected, size), 0);
    assert_string_equal(lathe_last_error(), "");
    free(expected);
    ggml_backend_buffer_free(buffers[0]);
    ggml_backend_buffer_free(buffers[1]);
}

static void asynchronous_work_keeps_its_order(void **state) {
    struct test *test = *state;
    enum { ROUNDS = 40, LENGTH = 1000 };
    struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, LENGTH, 1, 1, 1);
    struct ggml_tensor *y = ggml_neg(test->ctx, x);
    test_prepare(test, y);
    ggml_backend_buffer_t pinned = pinned_buffer(test, ROUNDS * ggml_nbytes(x));
    float(*rows)[LENGTH] = ggml_backend_buffer_get_base(pinned);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < LENGTH; i++) {
            rows[round][i] = (float)(round * LENGTH + i);
        }
        ggml_backend_tensor_set_async(test->backend, x, rows[round], 0, sizeof *rows);
        assert_int_equal(ggml_backend_graph_compute_async(test->backend, test->graph), GGML_STATUS_SUCCESS);
        ggml_backend_tensor_get_async(test->backend, y, rows[round], 0, sizeof *rows);
    }
    ggml_backend_synchronize(test->backend);
    for (int i = 0; i < ROUNDS * LENGTH; i++) {
        assert_true(rows[i / LENGTH][i % LENGTH] == (float)-i);
    }
    ggml_backend_buffer_free(pinned);
}

// More than the 4096 allocations that Vulkan guarantees.
static void buffers_share_the_drivers_allocations(void **state) {
    struct test *test = *state;
    static ggml_backend_buffer_t buffers[5000];
    for (size_t i = 0; i < LT_COUNT(buffers); i++) {
        buffers[i] = ggml_backend_alloc_buffer(test->backend, i % 1000);
        assert_non_null(ggml_backend_buffer_get_base(buffers[i]));
    }
    const struct lt_vk_block *block = device_of(test)->blocks[LT_VK_MEMORY_DEVICE];
    assert_null(block->next);
    for (size_t i = 0; i < LT_COUNT(buffers); i++) {
        ggml_backend_buffer_free(buffers[i]);
    }
    ggml_backend_buffer_t again = ggml_backend_alloc_buffer(test->backend, 32 * MIB);
    assert_ptr_equal(device_of(test)->blocks[LT_VK_MEMORY_DEVICE], block);
    ggml_backend_buffer_free(again);
}

static void too_large_a_buffer_is_refused(void **state) {
    struct test *test = *state;
    assert_null(ggml_backend_alloc_buffer(test->backend, ggml_backend_get_max_size(test->backend) + 1));
    assert_last_error("a buffer holds at most");
    assert_null(ggml_backend_alloc_buffer(test->backend, SIZE_MAX));
    assert_matches_reference(test, ggml_neg(test->ctx, test_tensor(test, GGML_TYPE_F32, 8, 1, 1, 1)), 0);
}

static void assert_ends_are(const struct ggml_tensor *tensor, float first, float last) {
    float ends[2];
    ggml_backend_tensor_get(tensor, &ends[0], 0, sizeof(float));
    ggml_backend_tensor_get(tensor, &ends[1], ggml_nbytes(tensor) - sizeof(float), sizeof(float));
    assert_near(ends[0], first, 0);
    assert_near(ends[1], last, 0);
}

static void set_last(struct ggml_tensor *tensor, float value) {
    ggml_backend_tensor_set(tensor, &value, ggml_nbytes(tensor) - sizeof value, sizeof value);
}

static void a_graph_may_be_larger_than_a_buffer(void **state) {
    struct test *test = *state;
    const size_t most = ggml_backend_get_max_size(test->backend);
    if (most > 64 * MIB) {
        skip();
    }
    struct ggml_tensor *a = ggml_new_tensor_1d(test->ctx, GGML_TYPE_F32, (int64_t)(most / 7));
    struct ggml_tensor *b = ggml_dup_tensor(test->ctx, a);
    ggml_backend_buffer_t inputs = ggml_backend_alloc_ctx_tensors(test->ctx, test->backend);
    ggml_backend_buffer_clear(inputs, 0);
    set_last(a, 3);
    set_last(b, 5);
    struct ggml_tensor *sum = ggml_add(test->ctx, a, b);
    struct ggml_tensor *product = ggml_mul(test->ctx, sum, b);
    ggml_set_output(sum);
    test->reuse_memory = true;
    assert_int_equal(test_compute(test, product), GGML_STATUS_SUCCESS);
    assert_true(ggml_backend_buffer_get_size(inputs) > most && ggml_gallocr_get_buffer_size(test->allocator, 0) > most);
    assert_ends_are(sum, 0, 8);
    assert_ends_are(product, 0, 40);
    ggml_backend_buffer_free(inputs);
}

// Its elements outnumber an int as well.
static void a_tensor_may_be_over_four_gibibytes(void **state) {
    struct test *test = *state;
    enum { WIDTH = 1024, HEIGHT = (1 << 21) + 64 };
    if (device_of(test)->is_software || ggml_backend_get_max_size(test->backend) < 65536 * MIB) {
        skip();
    }
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *x = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, WIDTH, HEIGHT);
    ggml_backend_buffer_t input = ggml_backend_alloc_ctx_tensors(ctx, test->backend);
    ggml_backend_buffer_clear(input, 0);
    set_last(x, 2);
    struct ggml_tensor *y = ggml_scale_bias(ctx, x, 1, 1); // ones, and a last 3
    struct ggml_tensor *ones = test_fill(test_tensor(test, GGML_TYPE_F32, WIDTH, 64, 1, 1), 1);
    struct ggml_tensor *rows = ggml_new_tensor_1d(ctx, GGML_TYPE_I32, 2);
    ggml_backend_buffer_t indices = ggml_backend_alloc_buffer(test->backend, ggml_nbytes(rows));
    ggml_backend_tensor_alloc(indices, rows, ggml_backend_buffer_get_base(indices));
    ggml_backend_tensor_set(rows, (const int32_t[]){0, HEIGHT - 1}, 0, ggml_nbytes(rows));
    struct ggml_tensor *images = ggml_reshape_4d(ctx, y, 32, 32, 64, HEIGHT / 64);
    struct ggml_tensor *kernels = ggml_reshape_4d(ctx, ggml_view_1d(ctx, ones, 4096, 0), 2, 2, 64, 16);
    const struct {
        struct ggml_tensor *result;
        float first, last;
    } cases[] = {
        {y, 1, 3},
        {ggml_cont(ctx, ggml_transpose(ctx, y)), 1, 3},
        {ggml_sum_rows(ctx, y), WIDTH, WIDTH + 2},
        {ggml_repeat_back(ctx, y, ggml_view_1d(ctx, ones, WIDTH, 0)), HEIGHT, HEIGHT + 2},
        {ggml_diag_mask_zero(ctx, y, 0), 1, 3},
        {ggml_get_rows(ctx, y, rows), 1, 3},
        {ggml_pool_2d(ctx, images, GGML_OP_POOL_MAX, 2, 2, 2, 2, 0, 0), 1, 3},
        {ggml_im2col(ctx, kernels, images, 2, 2, 0, 0, 1, 1, true, GGML_TYPE_F32), 1, 3},
        {ggml_mul_mat(ctx, ones, y), WIDTH, WIDTH + 2},
        {ggml_mul_mat(ctx, y, ggml_view_1d(ctx, ones, WIDTH, 0)), WIDTH, WIDTH + 2},
        {ggml_conv_2d(ctx, kernels, images, 2, 2, 0, 0, 1, 1), 256, 258},
    };
    test->reuse_memory = true;
    for (size_t i = 0; i < LT_COUNT(cases); i++) {
        ggml_set_output(cases[i].result);
        ggml_build_forward_expand(test->graph, cases[i].result);
    }
    assert_int_equal(test_compute(test, y), GGML_STATUS_SUCCESS);
    for (size_t i = 0; i < LT_COUNT(cases); i++) {
        assert_ends_are(cases[i].result, cases[i].first, cases[i].last);
    }
    ggml_backend_buffer_free(input);
    ggml_backend_buffer_free(indices);
}

// A new view of the same weights, and a new buffer, on every call.
static void compute_another_shape(struct test *test, struct ggml_tensor *weights) {
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    const int64_t depth = 4 * test_pick(test, 9, 16);
    struct ggml_tensor *some = ggml_view_2d(ctx, weights, depth, 4 * test_pick(test, 9, 16), weights->nb[1],
                                            weights->nb[1] * (size_t)test_pick(test, 0, 63));
    struct ggml_tensor *x = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, depth, test_pick(test, 33, 48));
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 8, false);
    ggml_build_forward_expand(graph, ggml_soft_max(ctx, ggml_mul_mat(ctx, some, x)));
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, test->backend);
    ggml_set_zero(x);
    assert_int_equal(ggml_backend_graph_compute(test->backend, graph), GGML_STATUS_SUCCESS);
    ggml_backend_buffer_free(buffer);
    ggml_free(ctx);
}

static void changing_shapes_hold_memory_flat(void **state) {
    struct test *test = *state;
    struct ggml_tensor *weights = test_tensor(test, GGML_TYPE_F32, 64, 128, 1, 1);
    ggml_backend_buffer_set_usage(weights->buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    const int calls = test_is_quick() ? 300 : 100000;
    for (int call = 0; call < 300 + calls / 50; call++) {
        compute_another_shape(test, weights);
    }
    const size_t held = bytes_held(test);
    const size_t forms = device_of(test)->n_forms;
    const size_t heap = test_heap_bytes();
    for (int call = 0; call < calls; call++) {
        compute_another_shape(test, weights);
    }
    assert_int_equal(bytes_held(test), held);
    assert_int_equal(device_of(test)->n_forms, forms);
    // The heap is also the driver's, and that of any layers.
    assert_in_range(test_heap_bytes(), 0, heap + MIB);
}

static void the_last_back_end_gives_all_memory_back(void **state) {
    assert_int_equal(test_setup(state), 0);
    struct test *test = *state;
    const struct lt_vk_device *device = device_of(test);
    compute_another_shape(test, test_tensor(test, GGML_TYPE_F32, 64, 128, 1, 1));
    test_teardown(state);
    for (int kind = 0; kind < LT_VK_MEMORY_KINDS; kind++) {
        assert_null(device->blocks[kind]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(transfers_move_any_bytes),
        TEST(asynchronous_work_keeps_its_order),
        TEST(buffers_share_the_drivers_allocations),
        TEST(too_large_a_buffer_is_refused),
        TEST(a_graph_may_be_larger_than_a_buffer),
        TEST(a_tensor_may_be_over_four_gibibytes),
        TEST(changing_shapes_hold_memory_flat),
        cmocka_unit_test(the_last_back_end_gives_all_memory_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
