// Concatenation, padding, placing, picking rows and pooling, forward and backward.
#include <math.h>

#include "support/gradient.h"

static struct ggml_tensor *small_param(struct test *test, int64_t widest) {
    const int64_t width = test_pick(test, 1, widest), height = test_pick(test, 1, 7), depth = test_pick(test, 1, 3);
    return test_param(test, width, height, depth, test_pick(test, 1, 2));
}

static struct ggml_tensor *build_concat(struct test *test) {
    struct ggml_tensor *a = small_param(test, 20);
    struct ggml_tensor b = *a;
    const int axis = (int)test_pick(test, 0, 3);
    b.ne[axis] = test_pick(test, 1, 5);
    return ggml_concat(test->ctx, a, test_pick(test, 0, 3) ? test_param(test, b.ne[0], b.ne[1], b.ne[2], b.ne[3]) : a,
                       axis);
}

static void concat(void **state) {
    test_values_and_gradients(*state, 24, 0, build_concat);
}

static struct ggml_tensor *build_pad(struct test *test) {
    int p[8];
    for (int i = 0; i < 8; i++) {
        p[i] = test_pick(test, 0, 1) ? 0 : (int)test_pick(test, 1, i < 4 ? 9 : 2);
    }
    struct ggml_tensor *a = small_param(test, 6);
    return (test_pick(test, 0, 1) ? ggml_pad_ext : ggml_pad_ext_circular)(test->ctx, a, p[0], p[1], p[2], p[3], p[4],
                                                                          p[5], p[6], p[7]);
}

static void pad(void **state) {
    test_values_and_gradients(*state, 32, 0, build_pad);
}

// The rows of a sum may overlap.
static struct ggml_tensor *build_place(struct test *test) {
    struct ggml_tensor *b = small_param(test, 5);
    const bool adds = test_pick(test, 0, 1);
    const size_t nb1 = sizeof(float) * (size_t)test_pick(test, adds ? 0 : 5, 6);
    const size_t offset = sizeof(float) * (size_t)test_pick(test, 0, 7);
    return (adds ? ggml_acc : ggml_set)(test->ctx, test_param(test, 7, 7, 4, 2), b, nb1, 49 * sizeof(float),
                                        196 * sizeof(float), offset);
}

static void acc_and_set(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 24, TEST_ROUNDING_BOUND, build_place);
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *a = test_set(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), (float[]){1, 2, 3, 4});
    assert_computes(test, ggml_set_1d_inplace(ctx, a, ggml_view_1d(ctx, a, 3, 0), sizeof(float)), 0, 1, 1, 2, 3);
    assert_true(lathe_tensor_failed(ggml_set_1d(ctx, a, a, sizeof(float))));
    assert_last_error("outside");
}

static struct ggml_tensor *build_get_rows(struct test *test) {
    struct ggml_tensor *table = small_param(test, 150);
    struct ggml_tensor *indices = test_strided_tensor(
        test, GGML_TYPE_I32, test_pick(test, 1, test_pick(test, 0, 3) ? 9 : 140), table->ne[2], table->ne[3], 1);
    struct ggml_tensor *rows =
        ggml_get_rows(test->ctx, table, test_fill_random(test, indices, 0, (float)table->ne[1] - 0.01F));
    return test_pick(test, 0, 2) ? rows : ggml_get_rows_back(test->ctx, rows, indices, table);
}

static void get_rows(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 20, 3e-6, build_get_rows);
    struct ggml_tensor *indices = test_set(test_tensor(test, GGML_TYPE_I32, 4, 1, 1, 1), (float[]){2, -1, 0, 3});
    assert_matches_reference(test, ggml_get_rows(test->ctx, test_tensor(test, GGML_TYPE_F16, 21, 3, 1, 1), indices), 0);
    struct ggml_tensor *table = test_set(test_tensor(test, GGML_TYPE_I32, 1, 3, 1, 1), (float[]){-1, 5, -4194305});
    assert_computes(
        test, ggml_get_rows(test->ctx, table, test_set(test_tensor(test, GGML_TYPE_I32, 2, 1, 1, 1), (float[]){2, 0})),
        0, -4194305, -1);
}

static struct ggml_tensor *build_pool(struct test *test) {
    struct ggml_tensor *a = small_param(test, 70);
    int size[2], stride[2], pad[2];
    for (int axis = 0; axis < 2; axis++) {
        size[axis] = (int)test_pick(test, 1, a->ne[axis] < 5 ? a->ne[axis] : 5);
        stride[axis] = test_pick(test, 0, 1) ? 2 : (int)test_pick(test, 1, 5);
        pad[axis] = (int)test_pick(test, 0, size[axis] / 2);
    }
    const enum ggml_op_pool kind = test_pick(test, 0, 1) ? GGML_OP_POOL_MAX : GGML_OP_POOL_AVG;
    switch (test_pick(test, 0, 5)) {
    case 0:
        return ggml_pool_1d(test->ctx, a, kind, size[0], stride[0], pad[0]);
    case 1:
        return ggml_pool_2d(test->ctx, a, kind, (int)a->ne[0], (int)a->ne[1], 1, 1, 0, 0);
    case 2: // whole tiles, with a gradient that is fused into the pooling's
        a = ggml_relu(test->ctx, test_param(test, a->ne[0] * size[0], a->ne[1] * size[1], 2, 1));
        return ggml_pool_2d(test->ctx, a, kind, size[0], size[1], size[0], size[1], 0, 0);
    default:
        return ggml_pool_2d(test->ctx, a, kind, size[0], size[1], stride[0], stride[1], (float)pad[0], (float)pad[1]);
    }
}

static void pooling(void **state) {
    test_values_and_gradients(*state, 100, 2e-6, build_pool);
}

static struct ggml_tensor *build_tiles(struct test *test) {
    struct ggml_tensor *a = test_tensor(test, GGML_TYPE_F32, 2 * test_pick(test, 2, 40), 6, 7, 2);
    ggml_set_param(a);
    return ggml_pool_2d(test->ctx, ggml_relu(test->ctx, a), test_pick(test, 0, 2) ? GGML_OP_POOL_MAX : GGML_OP_POOL_AVG,
                        2, 2, 2, 2, 0, 0);
}

static void pooling_of_2x2_tiles(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 16, TEST_ROUNDING_BOUND, build_tiles);
    assert_gradients_match(test, build_tiles(test));
    assert_int_equal(test_kernel_runs(test, "pool_back.tiles"), 1);
}

static void known_poolings(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *a = test_set(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), (float[]){-3, -1, NAN, -2});
    assert_computes(test, ggml_pool_2d(ctx, a, GGML_OP_POOL_MAX, 2, 1, 1, 1, 0.5F, 0), 0, -1, NAN, NAN, -2);
    assert_int_equal(test_kernel_runs(test, "pool"), 1);
    // Of equal maxima, only the first has a gradient.
    struct ggml_tensor *equal = test_fill(test_tensor(test, GGML_TYPE_F32, 2, 2, 1, 1), 1);
    struct ggml_tensor *grad = test_fill(test_tensor(test, GGML_TYPE_F32, 1, 1, 1, 1), 5);
    assert_computes(test, ggml_pool_2d_back(ctx, grad, equal, GGML_OP_POOL_MAX, 2, 2, 2, 2, 0, 0), 0, 5, 0, 0, 0);
    assert_true(lathe_tensor_failed(ggml_pool_2d(ctx, a, GGML_OP_POOL_MAX, 2, 2, 0, 1, 0, 0)));
    assert_last_error("stride");
}

// The CPU writes a result this large past its caches, by whole lines and the ends of each row.
static void large_results_stay_in_bounds(void **state) {
    struct test *test = *state;
    if (test_is_quick()) {
        skip();
    }
    struct ggml_tensor *row = test_tensor(test, GGML_TYPE_F32, 1029, 1, 1, 1);
    assert_matches_reference(test, ggml_repeat_4d(test->ctx, row, 1029, 7200, 1, 1), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(concat),         TEST(pad),
        TEST(acc_and_set),    TEST(get_rows),
        TEST(pooling),        TEST(pooling_of_2x2_tiles),
        TEST(known_poolings), TEST(large_results_stay_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
