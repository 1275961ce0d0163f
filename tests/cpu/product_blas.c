// Lathe, OpenBLAS and a naive loop agree element by element.
#include <cblas.h>
#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/harness.h"

#define NAIVE_ELEMENTS 2000

static float *random_floats(struct test *test, int64_t count) {
    float *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        values[i] = (float)test_pick(test, 0, (1 << 24) - 1) * 0x1p-24F;
    }
    return values;
}

static void check(struct test *test, int m, int n, int k, enum ggml_type type) {
    const int64_t count = (int64_t)m * n;
    const double bound = type == GGML_TYPE_F32 ? 1e-4 : 1e-2;
    float *a = random_floats(test, (int64_t)m * k);
    float *b = random_floats(test, (int64_t)n * k);
    float *blas = malloc((size_t)count * sizeof *blas);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, m, k, 1, b, k, a, k, 0, blas, m);
    struct ggml_tensor *product = ggml_mul_mat(test->ctx, test_set(test_tensor(test, type, k, m, 1, 1), a),
                                               test_set(test_tensor(test, GGML_TYPE_F32, k, n, 1, 1), b));
    assert_int_equal(test_compute(test, product), GGML_STATUS_SUCCESS);
    double *values = test_read(product);
    for (int64_t i = 0; i < count; i++) {
        assert_near(values[i], blas[i], bound * blas[i]);
    }
    // Every element of a small product, and a spread of a large one's.
    for (int64_t i = 0; i < count; i += count * k < 10000000 ? 1 : count / NAIVE_ELEMENTS + 1) {
        double sum = 0;
        for (int64_t j = 0; j < k; j++) {
            sum += (double)a[i % m * k + j] * b[i / m * k + j];
        }
        assert_near(values[i], sum, bound * sum);
        assert_near(blas[i], sum, 1e-4 * sum);
    }
    free(a);
    free(b);
    free(blas);
    free(values);
    test_clear(test);
}

static void random_sizes(void **state) {
    struct test *test = *state;
    for (int i = 0; i < 12; i++) {
        const int m = (int)test_pick(test, 1, 1000);
        const int n = (int)test_pick(test, 1, i % 3 ? 1000 : 20);
        check(test, m, n, (int)test_pick(test, 1, 1000), i % 2 ? GGML_TYPE_F16 : GGML_TYPE_F32);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(random_sizes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
