// Mistakes give a message and a status, and the program goes on.
#include <math.h>
#include <stdlib.h>

#include "support/harness.h"

static struct ggml_tensor *ones(struct ggml_context *ctx, int64_t ne0, int64_t ne1) {
    return ggml_set_f32(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, ne0, ne1), 1);
}

static enum ggml_status compute(struct ggml_context *ctx, struct ggml_tensor *result) {
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, result);
    return ggml_graph_compute_with_ctx(ctx, graph, 2);
}

static void a_failed_builder_fails_its_graph_and_no_other(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20});
    struct ggml_tensor *sum = ggml_add(ctx, ggml_mul_mat(ctx, ones(ctx, 3, 2), ones(ctx, 4, 2)), ones(ctx, 2, 2));
    assert_true(lathe_tensor_failed(sum));
    lathe_clear_error();
    assert_int_equal(compute(ctx, sum), GGML_STATUS_FAILED);
    assert_last_error("mul_mat");
    assert_last_error("[3, 2]");
    assert_last_error("[4, 2]");
    assert_true(isnan(ggml_get_f32_1d(sum, 3)));

    struct ggml_tensor *valid = ggml_mul_mat(ctx, ones(ctx, 3, 2), ones(ctx, 3, 2));
    assert_int_equal(compute(ctx, valid), GGML_STATUS_SUCCESS);
    assert_true(ggml_get_f32_1d(valid, 3) == 3);
    ggml_free(ctx);
}

static void a_full_context_grows_and_nothing_moves(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 64});
    struct ggml_tensor *first = ones(ctx, 1000, 1);
    const void *data = first->data;
    struct ggml_tensor *sum = first;
    for (int i = 0; i < 99; i++) {
        sum = ggml_add(ctx, sum, first);
    }
    assert_int_equal(compute(ctx, sum), GGML_STATUS_SUCCESS);
    assert_ptr_equal(first->data, data);
    assert_true(ggml_get_f32_1d(sum, 999) == 100);
    ggml_free(ctx);
}

static void the_callers_memory_runs_out_with_a_message(void **state) {
    (void)state;
    static _Alignas(64) char memory[4096];
    struct ggml_context *small = ggml_init((struct ggml_init_params){sizeof memory, memory, false});
    struct ggml_tensor *x = ones(small, 16, 1);
    for (int i = 0; i < 100; i++) {
        x = ggml_set_name(ggml_add(small, x, x), "sum");
        assert_non_null(x);
    }
    assert_true(lathe_tensor_failed(x));
    assert_last_error("full");
    assert_int_equal(compute(small, x), GGML_STATUS_FAILED);
    ggml_free(small);
}

static void a_node_edited_into_nonsense_is_refused(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20});
    struct ggml_tensor *product = ggml_mul_mat(ctx, ones(ctx, 3, 2), ones(ctx, 3, 2));
    product->src[1] = ones(ctx, 3, 50);
    assert_int_equal(compute(ctx, product), GGML_STATUS_FAILED);
    assert_last_error("mul_mat");
    product->src[1] = ones(ctx, 3, 2);
    product->src[1]->data = NULL;
    assert_int_equal(compute(ctx, product), GGML_STATUS_FAILED);
    assert_last_error("has no storage");
    ggml_free(ctx);
}

static void transfers_past_the_end_touch_nothing(void **state) {
    struct test *test = *state;
    struct ggml_tensor *x = test_fill(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), 1);
    const float values[5] = {0};
    ggml_backend_tensor_set(x, values, 0, sizeof values);
    assert_string_not_equal(lathe_last_error(), "");
    assert_computes(test, ggml_dup(test->ctx, x), 0, 1);
}

static bool stop_on_second_call(void *calls) {
    return ++*(int *)calls >= 2;
}

static void the_abort_callback_stops_a_graph(void **state) {
    struct test *test = *state;
    int calls = 0;
    struct ggml_tensor *x = test_fill(test_tensor(test, GGML_TYPE_F32, 2, 2, 1, 1), 1);
    x = ggml_mul_mat(test->ctx, x, ggml_mul_mat(test->ctx, x, x));
    ggml_backend_cpu_set_abort_callback(test->backend, stop_on_second_call, &calls);
    assert_int_equal(test_compute(test, x), GGML_STATUS_ABORTED);
    ggml_backend_cpu_set_abort_callback(test->backend, NULL, NULL);
    assert_computes(test, x, 0, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_failed_builder_fails_its_graph_and_no_other), TEST(a_full_context_grows_and_nothing_moves),
        TEST(the_callers_memory_runs_out_with_a_message),    TEST(a_node_edited_into_nonsense_is_refused),
        TEST(transfers_past_the_end_touch_nothing),          TEST(the_abort_callback_stops_a_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
