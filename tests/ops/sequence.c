// The ops of sequence models: positions, gates, experts and sorting.
#include <math.h>

#include "base/common.h"
#include "support/gradient.h"

static struct ggml_tensor *indices(struct test *test, int64_t ne0, int64_t ne1, float limit) {
    return test_fill_random(test, test_strided_tensor(test, GGML_TYPE_I32, ne0, ne1, 1, 1), 0, limit);
}

// Positions this large leave a float's angles with two digits.
static struct ggml_tensor *rotated(struct test *test) {
    const int modes[] = {GGML_ROPE_TYPE_NORMAL, GGML_ROPE_TYPE_NEOX, GGML_ROPE_TYPE_MROPE, GGML_ROPE_TYPE_VISION,
                         GGML_ROPE_TYPE_IMROPE};
    const int mode = modes[test_pick(test, 0, 4)];
    const int n_dims = 2 * (int)test_pick(test, 4, 20);
    const int64_t tokens = test_pick(test, 1, 4);
    const bool yarn = test_pick(test, 0, 1);
    int sections[GGML_MROPE_SECTIONS] = {3, 2, (int)test_pick(test, 0, 2), (int)test_pick(test, 0, 1)};
    struct ggml_tensor *a =
        test_param(test, mode == GGML_ROPE_TYPE_VISION ? 2L * n_dims : n_dims + test_pick(test, 0, 3), 3, tokens, 2);
    struct ggml_tensor *positions = indices(test, tokens * (mode & GGML_ROPE_TYPE_MROPE ? 4 : 1), 1, 100000);
    struct ggml_tensor *factors =
        test_pick(test, 0, 1) ? test_fill_random(test, test_tensor(test, GGML_TYPE_F32, n_dims, 1, 1, 1), 1, 8) : NULL;
    return (test_pick(test, 0, 3) ? ggml_rope_multi : ggml_rope_multi_back)(
        test->ctx, a, positions, factors, n_dims, sections, mode, 4096, 10000, yarn ? 0.3F : 1, yarn ? 0.7F : 0,
        yarn ? 1.2F : 1, 32, 1);
}

static void rotary_positions(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 60, TEST_ROUNDING_BOUND, rotated);
    struct ggml_tensor *halves = test_tensor(test, GGML_TYPE_F16, 130, 9, 5, 1);
    assert_matches_reference(
        test, ggml_rope_inplace(test->ctx, halves, indices(test, 5, 1, 99), 128, GGML_ROPE_TYPE_NEOX), 1e-3);
    assert_int_equal(test_kernel_runs(test, "indexed.rotate"), 1);
    test_clear(test);
    struct ggml_tensor *row = test_set(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), (float[]){1, 0, 0, 1});
    struct ggml_tensor *position = test_fill(test_tensor(test, GGML_TYPE_I32, 1, 1, 1, 1), 2);
    assert_computes(test, ggml_rope_inplace(test->ctx, row, position, 4, GGML_ROPE_TYPE_NORMAL), TEST_ROUNDING_BOUND,
                    cos(2), sin(2), -sin(0.02), cos(0.02));
}

static struct ggml_tensor *embedded(struct test *test) {
    struct ggml_tensor *times = test_fill_random(test, test_param(test, test_pick(test, 1, 5), 1, 1, 1), 0, 999);
    return ggml_timestep_embedding(test->ctx, times, (int)test_pick(test, 1, 70), 10000);
}

static void timestep_embeddings(void **state) {
    test_values_and_gradients(*state, 12, TEST_ROUNDING_BOUND, embedded);
}

static struct ggml_tensor *gated(struct test *test) {
    const enum ggml_glu_op gate = (enum ggml_glu_op)test_pick(test, 0, GGML_GLU_OP_COUNT - 1);
    struct ggml_tensor *a = test_fill_random(test, test_param(test, test_pick(test, 2, 60), 3, 2, 1), -4, 4);
    if (gate == GGML_GLU_OP_SWIGLU_OAI) {
        return ggml_swiglu_oai(test->ctx, a, test_pick(test, 0, 1) ? test_param(test, a->ne[0], 3, 2, 1) : NULL, 1.7F,
                               0.8F);
    }
    return test_pick(test, 0, 2) ? ggml_glu(test->ctx, a, gate, test_pick(test, 0, 1))
                                 : ggml_glu_split(test->ctx, a, test_param(test, a->ne[0], 3, 2, 1), gate);
}

static void gated_units(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 80, TEST_ROUNDING_BOUND, gated);
    struct ggml_tensor *row = test_set(test_tensor(test, GGML_TYPE_F16, 4, 1, 1, 1), (float[]){-1, 2, 3, -4});
    assert_computes(test, ggml_reglu(test->ctx, row), 0, 0, -8);
    assert_computes(test, ggml_reglu_swapped(test->ctx, row), 0, -3, 0);
    assert_string_equal(ggml_op_desc(ggml_geglu_erf_split(test->ctx, row, row)), "GEGLU_ERF");
}

static struct ggml_tensor *mixture(struct test *test) {
    const int64_t depth = test_pick(test, 1, 70);
    const int64_t rows = test_pick(test, 1, 20);
    const int64_t tokens = test_pick(test, 1, 6);
    struct ggml_tensor *ids = indices(test, 4, tokens, 5);
    struct ggml_tensor *columns = test_param(test, depth, 1 << test_pick(test, 0, 2), tokens, 1);
    struct ggml_tensor *product = ggml_mul_mat_id(test->ctx, test_param(test, depth, rows, 5, 1), columns, ids);
    return ggml_add_id(test->ctx, product, test_param(test, rows, 5, 1, 1), ids);
}

static void experts(void **state) {
    struct test *test = *state;
    test_values_and_gradients(test, 24, TEST_F32_BOUND, mixture);
    // More columns for each expert than are gathered at once, and some for an expert that does not exist.
    struct ggml_tensor *matrices = test_tensor(test, GGML_TYPE_Q4_K, 256, 9, 2, 1);
    struct ggml_tensor *columns = test_tensor(test, GGML_TYPE_F32, 256, 1, 160, 1);
    assert_matches_reference(test, ggml_mul_mat_id(test->ctx, matrices, columns, indices(test, 2, 160, 2.1F)), 1e-2);
    assert_int_equal(test_kernel_runs(test, "routed"), 1);
}

static void sorting_is_stable(void **state) {
    struct test *test = *state;
    const int64_t lengths[] = {1, 7, 64, 65, 200, 1500};
    for (size_t i = 0; i < 2 * LT_COUNT(lengths); i++, test_clear(test)) {
        struct ggml_tensor *keys =
            test_strided_tensor(test, i % 3 ? GGML_TYPE_BF16 : GGML_TYPE_F32, lengths[i / 2], 2, 1, 2);
        assert_matches_reference(test,
                                 ggml_argsort(test->ctx, keys, i % 2 ? GGML_SORT_ORDER_ASC : GGML_SORT_ORDER_DESC), 0);
    }
    struct ggml_tensor *row =
        test_set(test_tensor(test, GGML_TYPE_F32, 6, 1, 1, 1), (float[]){-0.0F, -INFINITY, NAN, 0, 5, -1});
    assert_computes(test, ggml_argsort_top_k(test->ctx, row, 4), 0, 2, 4, 0, 3);
    assert_computes(test, ggml_top_k(test->ctx, ggml_reshape_2d(test->ctx, row, 3, 2), 2), 0, 2, 0, 1, 0);
}

// Rising keys displace every candidate, and BF16 has many equal ones.
static void top_k_of_long_rows(void **state) {
    struct test *test = *state;
    for (int round = 0; round < (test_is_quick() ? 3 : 24); round++, test_clear(test)) {
        const int64_t length = test_pick(test, 1, 900);
        struct ggml_tensor *keys = round % 3 == 2
                                       ? ggml_arange(test->ctx, 0, (float)length, 1)
                                       : test_tensor(test, round % 3 ? GGML_TYPE_BF16 : GGML_TYPE_F32, length, 2, 1, 1);
        assert_matches_reference(
            test, ggml_top_k(test->ctx, keys, (int)test_pick(test, 1, 1 + length / (round % 2 ? 4 : 50))), 0);
        assert_true(test_kernel_runs(test, "sort") > 0);
    }
}

static struct ggml_tensor *diagonal(struct test *test) {
    return ggml_diag(test->ctx, ggml_dup_inplace(test->ctx, test_param(test, test_pick(test, 1, 20), 1, 2, 3)));
}

static void diagonal_matrices(void **state) {
    test_values_and_gradients(*state, 8, 0, diagonal);
}

static void misfits_are_refused(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *a = ggml_new_tensor_3d(ctx, GGML_TYPE_F32, 5, 4, 3);
    struct ggml_tensor *ids = ggml_new_tensor_1d(ctx, GGML_TYPE_I32, 3);
    struct ggml_tensor *refused[] = {
        ggml_rope(ctx, a, ids, 6, GGML_ROPE_TYPE_NEOX),
        ggml_rope(ctx, a, ids, 4, 1),
        ggml_rope(ctx, a, ids, 4, GGML_ROPE_TYPE_MROPE),
        ggml_timestep_embedding(ctx, a, 8, 100),
        ggml_swiglu(ctx, ids),
        ggml_glu_split(ctx, a, a, GGML_GLU_OP_COUNT),
        ggml_mul_mat_id(ctx, a, a, ids),
        ggml_add_id(ctx, a, a, ids),
        ggml_argsort_top_k(ctx, a, 6),
        ggml_argsort_top_k(ctx, NULL, 1),
        ggml_top_k(ctx, a, 6),
        ggml_top_k(ctx, a, -1),
        ggml_diag(ctx, a),
    };
    for (size_t i = 0; i < LT_COUNT(refused); i++) {
        assert_true(lathe_tensor_failed(refused[i]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(rotary_positions),  TEST(timestep_embeddings), TEST(gated_units),       TEST(experts),
        TEST(sorting_is_stable), TEST(top_k_of_long_rows),  TEST(diagonal_matrices), TEST(misfits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
