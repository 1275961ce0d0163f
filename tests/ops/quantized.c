// Quantized tensors in products and copies.
#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/harness.h"
#include "support/reference.h"

// What rounding uniform activations to bytes costs.
#define BYTE_BOUND 1e-2

static const enum ggml_type types[] = {GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1, GGML_TYPE_Q8_0,
                                       GGML_TYPE_Q2_K, GGML_TYPE_Q3_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K, GGML_TYPE_Q6_K};

// Whole numbers with 127 in every run of 32, which rounding to bytes or halves leaves as they are.
static struct ggml_tensor *exact_columns(struct test *test, struct ggml_tensor *columns) {
    float *values = malloc((size_t)ggml_nelements(columns) * sizeof *values);
    for (int64_t i = 0; i < ggml_nelements(columns); i++) {
        values[i] = i % 32 == i / 32 % 32 ? -127 : (float)test_pick(test, -127, 127);
    }
    test_set(columns, values);
    free(values);
    return columns;
}

static void every_type_with_any_number_of_columns(void **state) {
    struct test *test = *state;
    const int64_t columns[] = {1, 5, 23, 8, 13, 300};
    for (size_t i = 0; i < LT_COUNT(types) * LT_COUNT(columns); i += test_is_quick() && !test_on_cpu(test) ? 7 : 1) {
        const enum ggml_type type = types[i % LT_COUNT(types)];
        const int64_t n = columns[i / LT_COUNT(types)];
        const int64_t depth = ggml_blck_size(type) == 32 ? 32 * test_pick(test, 1, 19) : 256 * test_pick(test, 1, 3);
        struct ggml_tensor *a = test_tensor(test, type, depth, test_pick(test, 1, 150), 1, 1);
        struct ggml_tensor *b = exact_columns(test, test_tensor(test, GGML_TYPE_F32, depth, n, 1, 1));
        assert_matches_reference(test, ggml_mul_mat(test->ctx, a, b),
                                 test_on_cpu(test) || n == 1 ? TEST_F32_BOUND : 1e-3);
        assert_true(test_kernel_runs(test, test_on_cpu(test) || n <= 8 ? "matmul.quant" : "matmul") > 0);
        test_clear(test);
    }
}

static void batches_strides_and_fused_work(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    for (size_t i = 0; i < 2 * LT_COUNT(types); i += test_is_quick() ? 7 : 1) {
        const bool marked = i % 2;
        const int64_t m = test_pick(test, 20, 70);
        const int64_t n = i % 3 ? test_pick(test, 1, 30) : 1;
        struct ggml_tensor *whole = test_tensor(test, types[i / 2], 768, m + 1, 2, 1);
        struct ggml_tensor *a =
            ggml_view_3d(test->ctx, whole, 512, m, 2, whole->nb[1], whole->nb[2], ggml_row_size(whole->type, 256));
        struct ggml_tensor *product =
            ggml_mul_mat(test->ctx, a, test_strided_tensor(test, i % 5 ? GGML_TYPE_F32 : GGML_TYPE_F16, 512, n, 4, 2));
        ggml_mul_mat_set_prec(product, marked ? GGML_PREC_F32 : GGML_PREC_DEFAULT);
        product = ggml_relu(test->ctx, ggml_add(test->ctx, product, test_tensor(test, GGML_TYPE_F32, m, 1, 1, 1)));
        assert_matches_reference(test, product, marked ? TEST_F32_BOUND : BYTE_BOUND);
        assert_int_equal(test_kernel_runs(test, "map"), 0);
        test_clear(test);
    }
}

static void each_column_keeps_its_own_range(void **state) {
    struct test *test = *state;
    const float sizes[] = {1e-36F, 1e-20F, 65536, 1e20F, 0, NAN, INFINITY};
    for (int i = 0; i < 4; i++) {
        const int64_t n = i & 1 ? 35 : LT_COUNT(sizes);
        struct ggml_tensor *a = test_tensor(test, i & 2 ? GGML_TYPE_Q4_K : GGML_TYPE_Q8_0, 256, 40, 1, 1);
        struct ggml_tensor *factors = test_tensor(test, GGML_TYPE_F32, 1, LT_COUNT(sizes), 1, 1);
        struct ggml_tensor *b =
            ggml_mul(test->ctx, test_tensor(test, GGML_TYPE_F32, 256, n, 1, 1), test_set(factors, sizes));
        struct ggml_tensor *product = ggml_mul_mat(test->ctx, a, b);
        test_error(test, product);
        double *values = test_read(product);
        double *expected = reference_values(product);
        for (int64_t column = test_on_cpu(test) ? 0 : 1; column < (int64_t)LT_COUNT(sizes); column++) {
            assert_true(isfinite(sizes[column])
                            ? test_compare(values + column * 40, expected + column * 40, 40) <= BYTE_BOUND
                            : !isfinite(values[column * 40]));
        }
        free(values);
        free(expected);
        test_clear(test);
    }
}

static void weights_may_exceed_the_range_of_halves(void **state) {
    struct test *test = *state;
    for (int64_t n = 4; n <= 40; n *= 10, test_clear(test)) {
        struct ggml_tensor *a = test_fill_random(test, test_tensor(test, GGML_TYPE_Q8_0, 256, 40, 1, 1), -1e6F, 1e6F);
        assert_matches_reference(test, ggml_mul_mat(test->ctx, a, test_tensor(test, GGML_TYPE_F32, 256, n, 1, 1)),
                                 BYTE_BOUND);
    }
}

static void rows_and_copies_decode_exactly(void **state) {
    struct test *test = *state;
    for (size_t i = 0; i < LT_COUNT(types); i += test_is_quick() ? 3 : 1) {
        struct ggml_tensor *table = test_tensor(test, types[i], i % 2 ? 4608 : 256, 5, 2, 1);
        struct ggml_tensor *indices = test_fill_random(test, test_tensor(test, GGML_TYPE_I32, 7, 2, 1, 1), 0, 5);
        assert_matches_reference(test, ggml_get_rows(test->ctx, table, indices), 0);
        assert_int_equal(test_kernel_runs(test, "decode"), 1);
        assert_matches_reference(test, ggml_cast(test->ctx, table, GGML_TYPE_F16), 0);
        assert_matches_reference(test, ggml_cont(test->ctx, ggml_permute(test->ctx, table, 0, 2, 1, 3)), 0);
        assert_matches_reference(
            test, ggml_cpy(test->ctx, table, test_strided_tensor(test, GGML_TYPE_F32, 5, table->ne[0] / 2, 4, 1)), 0);
        test_clear(test);
    }
}

static void copies_quantize_as_the_host_does(void **state) {
    struct test *test = *state;
    for (size_t i = test_is_quick() ? 2 : 0; i < LT_COUNT(types); i += test_is_quick() ? 3 : 1) {
        struct ggml_tensor *source = test_strided_tensor(test, i % 2 ? GGML_TYPE_F16 : GGML_TYPE_F32, 64, 8, 3, 1);
        struct ggml_tensor *copy = ggml_cpy(test->ctx, source, test_tensor(test, types[i], 512, 3, 1, 1));
        assert_int_equal(test_compute(test, copy), GGML_STATUS_SUCCESS);
        assert_int_equal(test_kernel_runs(test, "quantize"), 1);
        double *exact = test_read(source);
        double *values = test_read(copy);
        float floats[512 * 3];
        for (size_t k = 0; k < LT_COUNT(floats); k++) {
            floats[k] = (float)exact[k];
        }
        double *on_host = test_read(test_set(copy, floats));
        double excess = 0;
        double shrinkage = 0;
        double squares = 0;
        for (size_t k = 0; k < LT_COUNT(floats); k++) {
            excess += pow(values[k] - exact[k], 2) - 1.02 * pow(on_host[k] - exact[k], 2);
            shrinkage += (on_host[k] - values[k]) * exact[k];
            squares += exact[k] * exact[k];
        }
        assert_true(excess <= 0);
        assert_near(shrinkage / squares, 0, 2e-3);
        free(exact);
        free(values);
        free(on_host);
        test_clear(test);
    }
}

static void types_without_a_decoder_are_refused_by_name(void **state) {
    struct test *test = *state;
    struct ggml_tensor *a = ggml_new_tensor_2d(test->ctx, GGML_TYPE_IQ4_XS, 256, 4);
    assert_true(lathe_tensor_failed(ggml_mul_mat(test->ctx, a, ggml_new_tensor_1d(test->ctx, GGML_TYPE_F32, 256))));
    assert_last_error("iq4_xs");
    assert_true(lathe_tensor_failed(ggml_cast(test->ctx, a, GGML_TYPE_F32)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_type_with_any_number_of_columns),
        TEST(batches_strides_and_fused_work),
        TEST(each_column_keeps_its_own_range),
        TEST(rows_and_copies_decode_exactly),
        TEST(weights_may_exceed_the_range_of_halves),
        TEST(copies_quantize_as_the_host_does),
        TEST(types_without_a_decoder_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
