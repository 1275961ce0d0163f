// The kernels of speech, image and language models give the same bits with any number of threads.
#include <stdlib.h>

#include "support/harness.h"

static struct ggml_tensor *floats(struct test *test, int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    return test_tensor(test, GGML_TYPE_F32, ne0, ne1, ne2, ne3);
}

static void assert_repeats(struct test *test, struct ggml_tensor *result) {
    double *values[2];
    for (int i = 0; i < 2; i++) {
        ggml_backend_cpu_set_n_threads(test->backend, i ? 5 : 1);
        assert_int_equal(test_compute(test, result), GGML_STATUS_SUCCESS);
        values[i] = test_read(result);
    }
    assert_memory_equal(values[0], values[1], (size_t)ggml_nelements(result) * sizeof(double));
    free(values[0]);
    free(values[1]);
    test_clear(test);
}

static void attention(void **state) {
    struct test *test = *state;
    for (int64_t queries = 1; queries <= 100; queries *= 100) {
        struct ggml_tensor *keys = test_tensor(test, GGML_TYPE_F16, 64, queries == 1 ? 2000 : 200, 1, 1);
        struct ggml_tensor *mask = test_tensor(test, GGML_TYPE_F16, keys->ne[1], queries, 1, 1);
        assert_repeats(test,
                       ggml_flash_attn_ext(test->ctx, floats(test, 64, queries, 4, 1), keys, keys, mask, 1, 0, 0));
    }
}

static void quantized_products(void **state) {
    struct test *test = *state;
    for (int64_t columns = 1; columns <= 40; columns *= 40) {
        struct ggml_tensor *weights = test_tensor(test, GGML_TYPE_Q5_0, 1024, 777, 1, 1);
        assert_repeats(test, ggml_mul_mat(test->ctx, weights, floats(test, 1024, columns, 1, 1)));
    }
}

static void images(void **state) {
    struct test *test = *state;
    for (int size = 3; size <= 5; size += 2) {
        struct ggml_tensor *filters = floats(test, size, size, 1, 32);
        assert_repeats(test, ggml_conv_2d_dw(test->ctx, filters, floats(test, 60, 50, 32, 1), 1, 1, 1, 1, 1, 1));
    }
    assert_repeats(test,
                   ggml_conv_transpose_2d_p0(test->ctx, floats(test, 4, 4, 16, 8), floats(test, 40, 40, 8, 1), 2));
    assert_repeats(test, ggml_upscale(test->ctx, floats(test, 80, 80, 8, 1), 2, GGML_SCALE_MODE_BICUBIC));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(attention), TEST(quantized_products), TEST(images)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
