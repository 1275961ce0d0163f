// Nodes that run the client's own code.
#include <stdatomic.h>

#include "support/harness.h"

#define LENGTH 5

// dst = the sum of the sources, plus 100; `userdata` counts the calls.
static void add_sources(struct ggml_tensor *dst, int ith, int nth, void *userdata) {
    atomic_fetch_add((atomic_int *)userdata, 1);
    for (int i = ith; i < LENGTH; i += nth) {
        float sum = 100;
        for (int s = 0; s < GGML_MAX_SRC && dst->src[s]; s++) {
            sum += ggml_get_f32_1d(dst->src[s], i);
        }
        ggml_set_f32_1d(dst, i, sum);
    }
}

static void of_three(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b,
                     const struct ggml_tensor *c, int ith, int nth, void *userdata) {
    if (a == dst->src[0] && b == dst->src[1] && c == dst->src[2]) {
        add_sources(dst, ith, nth, userdata);
    }
}

static void of_two(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b, int ith, int nth,
                   void *userdata) {
    of_three(dst, a, b, NULL, ith, nth, userdata);
}

static void of_one(struct ggml_tensor *dst, const struct ggml_tensor *a, int ith, int nth, void *userdata) {
    of_three(dst, a, NULL, NULL, ith, nth, userdata);
}

static void functions_run_in_order_with_their_sources(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    atomic_int calls = 0;
    atomic_int single_calls = 0;
    test->reuse_memory = true;
    ggml_backend_cpu_set_n_threads(test->backend, 7);
    struct ggml_tensor *x = test_set(test_tensor(test, GGML_TYPE_F32, LENGTH, 1, 1, 1), (float[]){0, 1, 2, 3, 4});
    struct ggml_tensor *y = ggml_map_custom1(ctx, ggml_scale(ctx, x, 2), of_one, 1, &single_calls);
    y = ggml_map_custom2_inplace(ctx, y, x, of_two, GGML_N_TASKS_MAX, &calls);
    y = ggml_map_custom3(ctx, y, x, x, of_three, 64, &calls);
    y = ggml_custom_inplace(ctx, y, &x, 1, add_sources, 2, &calls);
    y = ggml_custom_4d(ctx, GGML_TYPE_F16, LENGTH, 1, 1, 1, (struct ggml_tensor *[]){x, y}, 2, add_sources, 1,
                       &single_calls);
    assert_computes(test, y, 0, 500, 507, 514, 521, 528);
    assert_int_equal(single_calls, 2);
    assert_int_equal(calls, 7 + 7 + 2);
    assert_int_equal(test_kernel_runs(test, "custom"), 5);
}

static void impossible_calls_are_refused(void **state) {
    struct test *test = *state;
    struct ggml_tensor *x = ggml_new_tensor_1d(test->ctx, GGML_TYPE_F32, LENGTH);
    assert_true(lathe_tensor_failed(ggml_map_custom1(test->ctx, x, NULL, 1, NULL)));
    assert_true(lathe_tensor_failed(ggml_map_custom1(test->ctx, x, of_one, 0, NULL)));
    assert_true(lathe_tensor_failed(ggml_map_custom2(test->ctx, x, NULL, of_two, 1, NULL)));
    assert_true(lathe_tensor_failed(ggml_custom_inplace(test->ctx, x, &x, GGML_MAX_SRC, add_sources, 1, NULL)));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(functions_run_in_order_with_their_sources),
                                       TEST(impossible_calls_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
