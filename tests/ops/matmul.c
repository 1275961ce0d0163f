#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/harness.h"
#include "support/reference.h"

static const enum ggml_type float_types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16};

static void check_product(struct test *test, struct ggml_tensor *product, bool marked) {
    ggml_mul_mat_set_prec(product, marked ? GGML_PREC_F32 : GGML_PREC_DEFAULT);
    assert_matches_reference(test, product, test_product_bound(test, product->src[0]->type, marked));
    assert_true(test_kernel_runs(test, "matmul") > 0);
    test_clear(test);
}

static void any_number_of_columns(void **state) {
    struct test *test = *state;
    const int64_t columns[] = {1, 8, 9, 16, 128, 2048};
    const int64_t depth = test_is_quick() ? 70 : 600;
    for (size_t i = 0; i < 2 * LT_COUNT(columns); i++) {
        struct ggml_tensor *a = test_tensor(test, GGML_TYPE_F32, depth, test_is_quick() ? 20 : 130, 1, 1);
        check_product(test, ggml_mul_mat(test->ctx, a, test_tensor(test, GGML_TYPE_F32, depth, columns[i / 2], 1, 1)),
                      i % 2);
    }
}

static void sizes_off_the_tile_grid(void **state) {
    struct test *test = *state;
    const int64_t sizes[][3] = {{37, 19, 53}, {1, 1, 1}, {65, 7, 257}, {3, 700, 600}, {300, 250, 300}};
    for (size_t i = 0; i < 4 * (LT_COUNT(sizes) - test_is_quick()); i++) {
        const int64_t *size = sizes[i / 4];
        struct ggml_tensor *a = test_tensor(test, GGML_TYPE_F32, size[2], size[0], 1, 1);
        struct ggml_tensor *b =
            i & 2 ? ggml_transpose(test->ctx, test_tensor(test, GGML_TYPE_F32, size[1], size[2], 1, 1))
                  : test_tensor(test, GGML_TYPE_F32, size[2], size[1], 1, 1);
        check_product(test, ggml_mul_mat(test->ctx, a, b), i & 1);
    }
}

static void random_shapes_types_and_strides(void **state) {
    struct test *test = *state;
    for (int i = 0; i < (test_is_quick() ? 40 : 300); i++) {
        const int64_t m = test_pick(test, 1, i % 3 ? 80 : 5);
        const int64_t n = test_pick(test, 1, i % 4 ? 80 : 5);
        const int64_t k = test_pick(test, 1, i % 5 ? 70 : 600);
        const int64_t batch[] = {test_pick(test, 1, 2), test_pick(test, 1, 2)};
        const int64_t served[] = {batch[0] * test_pick(test, 1, 3), batch[1] * test_pick(test, 1, 2)};
        const bool outer = i % 2;
        struct ggml_tensor *a = test_strided_tensor(test, float_types[test_pick(test, 0, 2)], outer ? m : k,
                                                    outer ? k : m, batch[0], batch[1]);
        struct ggml_tensor *b = test_strided_tensor(test, float_types[i % 7 ? 0 : test_pick(test, 1, 2)], outer ? n : k,
                                                    outer ? k : n, served[0], served[1]);
        check_product(test, (outer ? ggml_out_prod : ggml_mul_mat)(test->ctx, a, b), test_pick(test, 0, 1));
    }
}

static void long_sums_of_one_sign_stay_accurate(void **state) {
    struct test *test = *state;
    const int64_t depth = test_is_quick() ? 20000 : 300000;
    for (int i = 0; i < 4; i++) {
        const int64_t side = i & 1 ? 17 : 2;
        struct ggml_tensor *a = test_fill_random(test, test_tensor(test, GGML_TYPE_F32, depth, side, 1, 1), 0, 1);
        struct ggml_tensor *b = test_fill_random(test, test_tensor(test, GGML_TYPE_F32, depth, side, 1, 1), 0, 1);
        check_product(test,
                      i & 2 ? ggml_mul_mat(test->ctx, test_fill(a, 0.1F), test_fill(b, 0.7F))
                            : ggml_mul_mat(test->ctx, a, b),
                      false);
    }
}

// Equal terms are rounded alike, so their errors add up. Many results keep a device from splitting their sums.
static void sums_of_equal_terms_stay_accurate(void **state) {
    struct test *test = *state;
    const int64_t side = test_is_quick() ? 40 : test_on_cpu(test) ? 200 : 1024;
    const int64_t depths[] = {192, 784, 4096};
    for (size_t i = 0; i < 2 * LT_COUNT(depths); i++) {
        const int64_t depth = depths[i / 2];
        struct ggml_tensor *rows = test_fill_random(test, test_tensor(test, GGML_TYPE_F32, 1, side, 1, 1), 0.1F, 1);
        struct ggml_tensor *equal = ggml_repeat_4d(test->ctx, rows, depth, side, 1, 1);
        struct ggml_tensor *product = ggml_mul_mat(test->ctx, equal, equal);
        ggml_mul_mat_set_prec(product, i % 2 ? GGML_PREC_F32 : GGML_PREC_DEFAULT);
        assert_int_equal(test_compute(test, product), GGML_STATUS_SUCCESS);
        double *factors = test_read(rows);
        double *sums = test_read(product);
        double worst = 0;
        for (int64_t at = 0; at < side * side; at++) {
            const double error = fabs(sums[at] / (factors[at % side] * factors[at / side] * (double)depth) - 1);
            worst = isnan(error) ? INFINITY : fmax(worst, error);
        }
        free(factors);
        free(sums);
        assert_true(worst < TEST_F32_BOUND);
        test_clear(test);
    }
}

static void half_weights_do_not_limit_the_range(void **state) {
    struct test *test = *state;
    struct ggml_tensor *sixteens = test_fill(test_tensor(test, GGML_TYPE_F16, 256, 64, 1, 1), 16);
    assert_computes(test,
                    ggml_mul_mat(test->ctx, sixteens, test_fill(test_tensor(test, GGML_TYPE_F32, 256, 64, 1, 1), 32)),
                    0, 131072);

    float identity[32 * 32] = {0};
    for (size_t i = 0; i < 32; i++) {
        identity[33 * i] = 1.0F / 1024;
    }
    const int64_t columns[] = {1, 8, 9, 64};
    for (size_t i = 0; i < LT_COUNT(columns); i++) {
        struct ggml_tensor *a = test_set(test_tensor(test, GGML_TYPE_F16, 32, 32, 1, 1), identity);
        assert_computes(
            test, ggml_mul_mat(test->ctx, a, test_fill(test_tensor(test, GGML_TYPE_F32, 32, columns[i], 1, 1), 102400)),
            0, 100);
    }
}

static void f32_weights_keep_their_bits(void **state) {
    struct test *test = *state;
    struct ggml_tensor *a = test_fill(test_tensor(test, GGML_TYPE_F32, 64, 64, 1, 1), 1 + 0x1p-12F);
    assert_computes(test, ggml_mul_mat(test->ctx, a, test_fill(test_tensor(test, GGML_TYPE_F32, 64, 64, 1, 1), 1)), 0,
                    64.015625);
}

static void columns_of_any_size_keep_their_own_accuracy(void **state) {
    struct test *test = *state;
    enum { DEPTH = 96, ROWS = 40, COLUMNS = 40 };
    const float scales[] = {1e-20F, 1, 65536, 1e20F};
    float values[DEPTH * COLUMNS];
    for (int i = 0; i < DEPTH * COLUMNS; i++) {
        values[i] = (lt_random_unit(&test->random) - 0.5F) * scales[i / DEPTH % 4];
    }
    for (int i = 0; i < 2; i++) {
        struct ggml_tensor *b = test_set(test_tensor(test, GGML_TYPE_F32, DEPTH, COLUMNS, 1, 1), values);
        struct ggml_tensor *product = ggml_mul_mat(test->ctx, test_tensor(test, float_types[i], DEPTH, ROWS, 1, 1), b);
        for (size_t column = 0; column < LT_COUNT(scales); column++) {
            assert_matches_reference(test, ggml_view_1d(test->ctx, product, ROWS, column * product->nb[1]),
                                     test_product_bound(test, float_types[i], false));
        }
        test_clear(test);
    }
}

static void nan_reaches_exactly_its_results(void **state) {
    struct test *test = *state;
    for (int64_t columns = 2; columns < 100; columns *= 20) {
        struct ggml_tensor *b = test_tensor(test, GGML_TYPE_F32, 70, columns, 1, 1);
        ggml_set_f32_nd(b, 69, 1, 0, 0, NAN);
        check_product(test, ggml_mul_mat(test->ctx, test_tensor(test, GGML_TYPE_F32, 70, 33, 1, 1), b), false);
    }
}

static void millions_of_columns(void **state) {
    struct test *test = *state;
    struct ggml_tensor *a = test_fill(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), 1);
    struct ggml_tensor *b = test_fill(test_tensor(test, GGML_TYPE_F32, 4, test_is_quick() ? 70000 : 2703360, 1, 1), 1);
    assert_computes(test, ggml_mul_mat(test->ctx, a, b), 0, 4);
}

static void an_empty_sum_is_zero(void **state) {
    struct test *test = *state;
    struct ggml_tensor *a = test_tensor(test, GGML_TYPE_F32, 0, 3, 1, 1);
    assert_computes(test, ggml_mul_mat(test->ctx, a, test_tensor(test, GGML_TYPE_F32, 0, 2, 1, 1)), 0, 0);
}

static void new_weights_are_seen(void **state) {
    struct test *test = *state;
    struct ggml_tensor *a = test_tensor(test, GGML_TYPE_F32, 100, 90, 1, 1);
    ggml_backend_buffer_set_usage(a->buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    struct ggml_tensor *product = ggml_mul_mat(test->ctx, a, test_tensor(test, GGML_TYPE_F32, 100, 80, 1, 1));
    for (int run = 0; run < 3; run++) {
        assert_matches_reference(test, product, TEST_F32_BOUND);
        ggml_set_f32_1d(a, 4321, 50.0F + (float)run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_number_of_columns),
        TEST(sizes_off_the_tile_grid),
        TEST(random_shapes_types_and_strides),
        TEST(long_sums_of_one_sign_stay_accurate),
        TEST(sums_of_equal_terms_stay_accurate),
        TEST(half_weights_do_not_limit_the_range),
        TEST(f32_weights_keep_their_bits),
        TEST(columns_of_any_size_keep_their_own_accuracy),
        TEST(nan_reaches_exactly_its_results),
        TEST(millions_of_columns),
        TEST(an_empty_sum_is_zero),
        TEST(new_weights_are_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
