// Copies, views and the state that they share.
#include <math.h>

#include "base/common.h"
#include "support/harness.h"

static const enum ggml_type float_types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16};

static void any_layout_and_type_to_any_other(void **state) {
    struct test *test = *state;
    for (int i = 0; i < (test_is_quick() ? 18 : 180); i++) {
        const int64_t ne[] = {test_pick(test, 1, 70), test_pick(test, 1, 40), test_pick(test, 1, 3),
                              test_pick(test, 1, 2)};
        struct ggml_tensor *from = test_strided_tensor(test, float_types[i % 3], ne[0], ne[1], ne[2], ne[3]);
        // Every other copy also changes the shape.
        struct ggml_tensor *to =
            test_strided_tensor(test, float_types[i / 3 % 3], ne[i % 2], ne[1 - i % 2], ne[2], ne[3]);
        assert_matches_reference(test, ggml_cpy(test->ctx, from, to), 0);
        test_clear(test);
    }
}

static void a_copy_onto_its_own_source_reads_it_first(void **state) {
    struct test *test = *state;
    struct ggml_tensor *square = test_set(test_tensor(test, GGML_TYPE_F32, 2, 2, 1, 1), (float[]){1, 2, 3, 4});
    assert_computes(test, ggml_cpy(test->ctx, ggml_transpose(test->ctx, square), square), 0, 1, 3, 2, 4);
    test_clear(test);
    struct ggml_tensor *row = test_set(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), (float[]){1, 2, 3, 4});
    assert_computes(
        test, ggml_cpy(test->ctx, ggml_view_1d(test->ctx, row, 3, 0), ggml_view_1d(test->ctx, row, 3, sizeof(float))),
        0, 1, 2, 3);
}

static void two_views_see_one_state_in_the_graphs_order(void **state) {
    struct test *test = *state;
    for (int reuse = 0; reuse < 2; reuse++) {
        test->reuse_memory = reuse;
        struct ggml_tensor *ones = test_fill(test_tensor(test, GGML_TYPE_F32, 64, 1, 1, 1), 1);
        struct ggml_tensor *fives = test_fill(test_tensor(test, GGML_TYPE_F32, 64, 1, 1, 1), 5);
        struct ggml_tensor *view = ggml_view_1d(test->ctx, ones, 64, 0);
        struct ggml_tensor *before = ggml_scale(test->ctx, view, 2);
        ggml_set_output(before);
        ggml_build_forward_expand(test->graph, before);
        ggml_build_forward_expand(test->graph, ggml_cpy(test->ctx, fives, ggml_view_1d(test->ctx, ones, 64, 0)));
        assert_computes(test, ggml_scale(test->ctx, view, 2), 0, 10);
        for (int i = 0; i < 64; i++) {
            assert_true(ggml_get_f32_1d(before, i) == 2);
        }
        test_clear(test);
    }
}

static void empty_copies_and_buffers_are_real(void **state) {
    struct test *test = *state;
    ggml_backend_buffer_t buffer = ggml_backend_alloc_buffer(test->backend, 0);
    assert_non_null(buffer);
    assert_int_equal(ggml_backend_buffer_get_size(buffer), 0);
    ggml_backend_buffer_clear(buffer, 0);
    ggml_backend_buffer_free(buffer);
    struct ggml_tensor *from = test_tensor(test, GGML_TYPE_F32, 4, 0, 1, 1);
    ggml_backend_tensor_set(from, NULL, 0, 0);
    assert_int_equal(test_compute(test, ggml_cpy(test->ctx, from, test_tensor(test, GGML_TYPE_F16, 0, 3, 1, 1))),
                     GGML_STATUS_SUCCESS);
    assert_string_equal(lathe_last_error(), "");
}

static void narrowing_rounds_to_even_and_keeps_what_is_not_finite(void **state) {
    struct test *test = *state;
    const float values[] = {1 + 0x1p-11F, 1 + 0x3p-11F, 65519, 65520, 0x1p-24F, 0x1p-25F, -INFINITY, NAN};
    struct ggml_tensor *from = test_set(test_tensor(test, GGML_TYPE_F32, LT_COUNT(values), 1, 1, 1), values);
    assert_computes(test, ggml_cast(test->ctx, from, GGML_TYPE_F16), 0, 1, 1 + 0x1p-9, 65504, INFINITY, 0x1p-24, 0,
                    -INFINITY, NAN);
    assert_computes(test, ggml_cast(test->ctx, from, GGML_TYPE_BF16), 0, 1, 1, 65536, 65536, 0x1p-24, 0x1p-25,
                    -INFINITY, NAN);
}

static void a_change_of_layout_folds_into_the_convolution(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    struct ggml_tensor *x = ggml_conv_2d_s1_ph(test->ctx, test_tensor(test, GGML_TYPE_F32, 3, 3, 8, 24),
                                               test_tensor(test, GGML_TYPE_F32, 13, 9, 8, 2));
    x = ggml_add(test->ctx, x, test_tensor(test, GGML_TYPE_F32, 1, 1, 24, 1));
    x = ggml_add(test->ctx, ggml_scale(test->ctx, x, 0.5F), test_tensor(test, GGML_TYPE_F32, 13, 9, 24, 2));
    assert_matches_reference(test, ggml_cont(test->ctx, ggml_permute(test->ctx, ggml_relu(test->ctx, x), 1, 2, 0, 3)),
                             TEST_F32_BOUND);
    assert_int_equal(test_kernel_runs(test, "map"), 0);
}

static void a_residual_does_not_overwrite_the_convolutions_input(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    struct ggml_tensor *x = ggml_scale(test->ctx, test_tensor(test, GGML_TYPE_F32, 40, 30, 16, 1), 2);
    struct ggml_tensor *y = ggml_conv_2d_s1_ph(test->ctx, test_tensor(test, GGML_TYPE_F32, 3, 3, 16, 16), x);
    assert_matches_reference(test, ggml_add(test->ctx, x, y), TEST_F32_BOUND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_layout_and_type_to_any_other),
        TEST(a_copy_onto_its_own_source_reads_it_first),
        TEST(two_views_see_one_state_in_the_graphs_order),
        TEST(empty_copies_and_buffers_are_real),
        TEST(narrowing_rounds_to_even_and_keeps_what_is_not_finite),
        TEST(a_change_of_layout_folds_into_the_convolution),
        TEST(a_residual_does_not_overwrite_the_convolutions_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
