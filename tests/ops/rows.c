// Reductions, softmax, normalisations and cross-entropy, forward and backward.
#include <math.h>

#include "support/gradient.h"

static struct ggml_tensor *any_param(struct test *test, int64_t shortest) {
    const int64_t length = test_pick(test, shortest, test_pick(test, 0, 1) ? 20 : 150);
    const int64_t rows = test_pick(test, 1, length > 20 ? 4 : 19), heads = test_pick(test, 1, 6);
    return test_param(test, length, rows, heads, test_pick(test, 1, 2));
}

static int64_t any_divisor(struct test *test, int64_t number) {
    int64_t divisor = test_pick(test, 0, 1) ? 1 : test_pick(test, 1, number);
    while (number % divisor != 0) {
        divisor++;
    }
    return divisor;
}

static struct ggml_tensor *build_sum(struct test *test) {
    struct ggml_tensor *a = test_fill_random(test, any_param(test, 1), 0, 1);
    struct ggml_tensor tile = {.type = GGML_TYPE_F32};
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        tile.ne[axis] = any_divisor(test, a->ne[axis]);
    }
    const int64_t kind = test_pick(test, 0, 5);
    return kind == 0   ? ggml_sum(test->ctx, a)
           : kind == 1 ? ggml_sum_rows(test->ctx, a)
           : kind == 2 ? ggml_mean(test->ctx, a)
                       : ggml_repeat_back(test->ctx, a, &tile);
}

static void sums(void **state) {
    test_values_and_gradients(*state, 80, TEST_ROUNDING_BOUND, build_sum);
}

static void long_sums_lose_no_accuracy(void **state) {
    struct test *test = *state;
    struct ggml_tensor *a = test_fill(test_tensor(test, GGML_TYPE_F32, 70, 3001, 1, 1), 0.1F);
    assert_matches_reference(test, ggml_sum(test->ctx, a), TEST_ROUNDING_BOUND);
    assert_int_equal(test_kernel_runs(test, "rows.sum"), 2);
    assert_matches_reference(test, ggml_repeat_back(test->ctx, a, test_tensor(test, GGML_TYPE_F32, 70, 1, 1, 1)), 3e-6);
    assert_int_equal(test_kernel_runs(test, "column_sum"), 2);
}

static void known_sums(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *a = ggml_reshape_2d(ctx, ggml_arange(ctx, 0, 12, 1), 4, 3);
    struct ggml_tensor *columns = ggml_view_2d(ctx, a, 2, 3, a->nb[1], 0);
    assert_computes(test, ggml_sum(ctx, columns), 0, 27);
    assert_computes(test, ggml_sum(ctx, ggml_transpose(ctx, columns)), 0, 27);
    assert_computes(test, ggml_sum_rows(ctx, ggml_cast(ctx, a, GGML_TYPE_F16)), 0, 6, 22, 38);
    assert_computes(test, ggml_sum(ctx, test_tensor(test, GGML_TYPE_F32, 0, 3, 1, 1)), 0, 0);
}

static void argmax_and_count_equal(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    assert_matches_reference(test, ggml_argmax(ctx, test_strided_tensor(test, GGML_TYPE_F32, 777, 5, 2, 2)), 0);
    struct ggml_tensor *best = ggml_argmax(
        ctx, test_set(test_tensor(test, GGML_TYPE_F32, 3, 3, 1, 1), (float[]){-2, -2, -3, 1, NAN, 5, 4, 0, 0}));
    struct ggml_tensor *n_equal =
        ggml_count_equal(ctx, best, test_fill(test_strided_tensor(test, GGML_TYPE_I32, 3, 1, 1, 1), 1));
    assert_int_equal(test_compute(test, n_equal), GGML_STATUS_SUCCESS);
    int32_t positions[3];
    int64_t count = 0;
    ggml_backend_tensor_get(best, positions, 0, sizeof positions);
    ggml_backend_tensor_get(n_equal, &count, 0, sizeof count);
    assert_memory_equal(positions, ((int32_t[]){1, 1, 0}), sizeof positions);
    assert_int_equal(count, 2);
}

static struct ggml_tensor *build_softmax(struct test *test) {
    struct ggml_tensor *a = any_param(test, 2);
    const int64_t *ne = a->ne;
    struct ggml_tensor *mask = NULL;
    if (test_pick(test, 0, 3)) {
        const int64_t rows = ne[1] + test_pick(test, 0, 1), heads = any_divisor(test, ne[2]);
        mask = test_pick(test, 0, 2) ? test_param(test, ne[0], rows, heads, 1)
                                     : test_tensor(test, GGML_TYPE_F16, ne[0], rows, heads, ne[3]);
    }
    struct ggml_tensor *logits =
        test_pick(test, 0, 2) ? a : ggml_diag_mask_inf(test->ctx, a, (int)test_pick(test, 1, 3));
    struct ggml_tensor *result = ggml_soft_max_ext(test->ctx, logits, mask, 3, mask && test_pick(test, 0, 1) ? 8 : 0);
    // The gradient of a sink with next to no share would be all rounding.
    ggml_soft_max_add_sinks(
        result, test_pick(test, 0, 1) ? test_fill_random(test, test_param(test, ne[2], 1, 1, 1), 2, 5) : NULL);
    return result;
}

static void softmax(void **state) {
    test_values_and_gradients(*state, 60, TEST_ROUNDING_BOUND, build_softmax);
}

static void softmax_of_long_and_extreme_rows(void **state) {
    struct test *test = *state;
    assert_matches_reference(test, ggml_soft_max(test->ctx, test_tensor(test, GGML_TYPE_F32, 51865, 2, 1, 1)),
                             TEST_ROUNDING_BOUND);
    assert_int_equal(test_kernel_runs(test, "rows.softmax") + test_kernel_runs(test, "rows.partition"), 1);
    const float rows[] = {3e38F, 3e38F, -3e38F, -INFINITY, -1e30F, -INFINITY, 1, NAN, 2};
    assert_computes(test,
                    ggml_soft_max_inplace(test->ctx, test_set(test_tensor(test, GGML_TYPE_F32, 3, 3, 1, 1), rows)), 0,
                    0.5, 0.5, 0, 0, 1, 0, NAN, NAN, NAN);
}

static void softmax_gradient_may_overwrite_either_input(void **state) {
    struct test *test = *state;
    for (int over = 0; over < 2; over++, test_clear(test)) {
        struct ggml_tensor *inputs[] = {
            test_set(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), (float[]){1, 2, 3, 4}),
            test_set(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), (float[]){0.1F, 0.2F, 0.3F, 0.4F})};
        struct ggml_tensor *result = ggml_soft_max_ext_back(test->ctx, inputs[0], inputs[1], 1, 0);
        assert_int_equal(ggml_backend_tensor_alloc(inputs[over]->buffer, result, inputs[over]->data),
                         GGML_STATUS_SUCCESS);
        assert_computes(test, result, TEST_ROUNDING_BOUND, -0.2, -0.2, 0, 0.4);
    }
}

static struct ggml_tensor *build_norm(struct test *test) {
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *a = any_param(test, 4);
    const int64_t kind = test_pick(test, 0, 4);
    struct ggml_tensor *normal = kind == 0   ? ggml_norm(ctx, a, 1e-5F)
                                 : kind == 1 ? ggml_rms_norm(ctx, a, 1e-2F)
                                 : kind == 2 ? ggml_l2_norm(ctx, a, 2)
                                             : ggml_group_norm(ctx, a, (int)test_pick(test, 1, 4), 1e-6F);
    return ggml_mul(ctx, normal, kind > 2 ? test_param(test, 1, 1, a->ne[2], 1) : test_param(test, a->ne[0], 1, 1, 1));
}

static void norms(void **state) {
    test_values_and_gradients(*state, 60, TEST_ROUNDING_BOUND, build_norm);
}

static void norm_keeps_small_differences_of_large_values(void **state) {
    struct test *test = *state;
    struct ggml_tensor *a =
        test_set(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), (float[]){10000, 10001, 10002, 10003});
    assert_computes(test, ggml_norm(test->ctx, a, 1e-5F), 1e-5, -1.34164, -0.44721, 0.44721, 1.34164);
    assert_matches_reference(
        test,
        ggml_norm(test->ctx, test_fill_random(test, test_tensor(test, GGML_TYPE_F32, 333, 2, 1, 1), 9999, 10001),
                  1e-5F),
        TEST_ROUNDING_BOUND);
    assert_matches_reference(
        test,
        ggml_norm(test->ctx, test_fill_random(test, test_tensor(test, GGML_TYPE_F32, 33333, 2, 1, 1), 9999, 10001),
                  1e-5F),
        TEST_ROUNDING_BOUND);
}

static void scale_shift_and_activation_are_fused(void **state) {
    struct test *test = *state;
    for (int grouped = 0; grouped < 2; grouped++, test_clear(test)) {
        struct ggml_context *ctx = test->ctx;
        struct ggml_tensor *a = test_tensor(test, GGML_TYPE_F32, 101, 90, 4, 2);
        struct ggml_tensor *weights = test_tensor(test, GGML_TYPE_F32, grouped ? 1 : 101, 1, grouped ? 4 : 1, 1);
        struct ggml_tensor *normal = grouped ? ggml_group_norm(ctx, a, 2, 1e-6F) : ggml_norm(ctx, a, 1e-6F);
        test->reuse_memory = true;
        assert_matches_reference(test, ggml_silu(ctx, ggml_add(ctx, ggml_mul(ctx, normal, weights), weights)),
                                 TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, ""), grouped ? 3 : 1);
    }
}

// Groups that are no longer than a row may be: the program has dst's own shape, in which a group spans several rows.
static void small_groups_are_fused_too(void **state) {
    struct test *test = *state;
    for (int round = 0; round < (test_is_quick() ? 3 : 12); round++, test_clear(test)) {
        struct ggml_context *ctx = test->ctx;
        const int64_t groups = test_pick(test, 2, 9), channels = groups * test_pick(test, 2, 5),
                      width = test_pick(test, 2, round % 3 ? 30 : 3);
        struct ggml_tensor *a = test_tensor(test, GGML_TYPE_F32, width, test_pick(test, 2, 20), channels, 3);
        struct ggml_tensor *weights = test_tensor(test, GGML_TYPE_F32, round % 2 ? width : 1, 1, channels, 1);
        struct ggml_tensor *normal = ggml_group_norm(ctx, a, (int)groups, 1e-6F);
        test->reuse_memory = true;
        assert_matches_reference(test, ggml_silu(ctx, ggml_add(ctx, ggml_mul(ctx, normal, weights), weights)),
                                 TEST_ROUNDING_BOUND);
        assert_true(!test_on_cpu(test) || test_kernel_runs(test, "") == 1);
    }
}

static void short_rows_share_vectors(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *a = test_tensor(test, GGML_TYPE_F32, 19, 37, 3, 1);
    struct ggml_tensor *shares = ggml_soft_max_ext(ctx, ggml_diag_mask_inf(ctx, ggml_norm(ctx, a, 1e-5F), 2),
                                                   test_tensor(test, GGML_TYPE_F32, 19, 37, 1, 1), 1, 8);
    assert_matches_reference(test, shares, TEST_ROUNDING_BOUND);
    assert_matches_reference(test, ggml_argmax(ctx, a), 0);
    for (int i = 0; test_on_cpu(test) && i < 3; i++) {
        assert_int_equal(
            test_kernel_runs(test, (const char *[]){"rows.norm.short", "rows.softmax.short", "rows.argmax.short"}[i]),
            1);
    }
}

// Longer rows run in batches whose size follows their length. One far from zero sends its batch through two more
// passes.
static void a_row_does_not_depend_on_its_neighbours(void **state) {
    struct test *test = *state;
    for (int round = 0; round < (test_is_quick() ? 4 : 40); round++, test_clear(test)) {
        struct ggml_context *ctx = test->ctx;
        const int64_t length = test_pick(test, 32, round % 4 < 2 ? 140 : 1100), rows = test_pick(test, 2, 40);
        struct ggml_tensor *offsets = test_fill_random(test, test_tensor(test, GGML_TYPE_F32, 1, rows, 1, 1), -2, 2);
        struct ggml_tensor *a = ggml_add(ctx, test_tensor(test, GGML_TYPE_F32, length, rows, 1, 1), offsets);
        const int64_t row = test_pick(test, 0, rows - 1);
        struct ggml_tensor *one = ggml_view_1d(ctx, a, length, (size_t)row * a->nb[1]);
        struct ggml_tensor *all = round % 2 ? ggml_norm(ctx, a, 1e-5F) : ggml_soft_max(ctx, a);
        assert_matches_reference(test, all, 1e-5);
        struct ggml_tensor *alone = round % 2 ? ggml_norm(ctx, one, 1e-5F) : ggml_soft_max(ctx, one);
        struct ggml_tensor *difference = ggml_sub(ctx, alone, ggml_view_1d(ctx, all, length, (size_t)row * all->nb[1]));
        if (test_on_cpu(test)) {
            assert_computes(test, difference, 0, 0);
        }
    }
}

static void argmax_counts_past_the_bits_of_a_mantissa(void **state) {
    struct test *test = *state;
    if (test_is_quick() || !test_on_cpu(test)) {
        skip();
    }
    const int64_t length = (1 << 23) + 3;
    assert_computes(test, ggml_argmax(test->ctx, test_fill(test_tensor(test, GGML_TYPE_F32, length, 1, 1, 1), 1)), 0,
                    (double)(length - 1));
}

static void permuted_sums_need_no_copy(void **state) {
    struct test *test = *state;
    struct ggml_tensor *image = test_fill_random(test, test_tensor(test, GGML_TYPE_F32, 2100, 5, 3, 2), 0, 1);
    struct ggml_tensor channels = {.type = GGML_TYPE_F32, .ne = {1, 1, 2100, 1}};
    assert_matches_reference(test, ggml_repeat_back(test->ctx, ggml_permute(test->ctx, image, 2, 0, 1, 3), &channels),
                             TEST_ROUNDING_BOUND);
    assert_int_equal(test_kernel_runs(test, ""), 1);
}

static struct ggml_tensor *build_cross_entropy(struct test *test) {
    struct ggml_tensor *logits = test_fill_random(test, any_param(test, 2), -8, 8);
    const int64_t *ne = logits->ne;
    return ggml_cross_entropy_loss(test->ctx, logits,
                                   test_fill_random(test, test_param(test, ne[0], ne[1], ne[2], ne[3]), 0, 1));
}

static void cross_entropy(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 12, TEST_ROUNDING_BOUND, build_cross_entropy);
    struct ggml_tensor *logits = test_set(test_tensor(test, GGML_TYPE_F32, 3, 1, 1, 1), (float[]){1000, 0, -INFINITY});
    assert_computes(test,
                    ggml_cross_entropy_loss(test->ctx, logits,
                                            test_set(test_tensor(test, GGML_TYPE_F32, 3, 1, 1, 1), (float[]){0, 1, 0})),
                    0, 1000);
}

// Such rows are cut into pieces, of which one may hold nothing but minus infinity.
static void few_long_rows(void **state) {
    struct test *test = *state;
    enum { LENGTH = 40001 };
    static float values[2 * LENGTH];
    for (int i = 0; i < 2 * LENGTH; i++) {
        values[i] = i > 8000 && i < 17000 ? -INFINITY : (float)test_pick(test, -4000, 4000) / 256;
    }
    for (int i = 0; i < 2; i++, test_clear(test)) {
        struct ggml_tensor *x = test_set(test_tensor(test, GGML_TYPE_F32, LENGTH, 2, 1, 1), values);
        assert_matches_reference(test, i ? ggml_argmax(test->ctx, x) : ggml_soft_max_ext(test->ctx, x, NULL, 0.5F, 0),
                                 i ? 0 : TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, i ? "rows.best" : "rows.partition"), i || !test_on_cpu(test));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(few_long_rows),
        TEST(sums),
        TEST(long_sums_lose_no_accuracy),
        TEST(known_sums),
        TEST(argmax_and_count_equal),
        TEST(softmax),
        TEST(softmax_of_long_and_extreme_rows),
        TEST(softmax_gradient_may_overwrite_either_input),
        TEST(norms),
        TEST(norm_keeps_small_differences_of_large_values),
        TEST(scale_shift_and_activation_are_fused),
        TEST(small_groups_are_fused_too),
        TEST(short_rows_share_vectors),
        TEST(a_row_does_not_depend_on_its_neighbours),
        TEST(argmax_counts_past_the_bits_of_a_mantissa),
        TEST(permuted_sums_need_no_copy),
        TEST(cross_entropy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
