// From 28 MiB on, results are stored past the cache. They have the bits of a small case, which the reference checks.
#include "base/common.h"
#include "support/harness.h"

#define PERIOD 32
#define LARGE_FLOATS (29 << 18)

enum op { SOFTMAX, LAYER_NORM, GROUP_NORM, CHEAP, COSTLY, SPREAD, TURNED, PICKED, ROTATED, N_OPS };

struct operands {
    struct ggml_tensor *row, *column, *position;
};

// `x` is [length, PERIOD, 1, repeats]. The result repeats as it does.
static struct ggml_tensor *build(struct test *test, enum op op, struct ggml_tensor *x, const struct operands *o) {
    struct ggml_context *ctx = test->ctx;
    switch (op) {
    case SOFTMAX:
        return ggml_soft_max(ctx, x);
    case LAYER_NORM:
        return ggml_add_inplace(ctx, ggml_mul_inplace(ctx, ggml_norm(ctx, x, 1e-5F), o->row), o->row);
    case GROUP_NORM:
        return ggml_mul_inplace(ctx, ggml_group_norm(ctx, x, 1, 1e-5F), o->column);
    case CHEAP:
        return ggml_relu_inplace(ctx, ggml_add(ctx, x, o->row));
    case COSTLY:
        return ggml_gelu_inplace(ctx, ggml_add(ctx, x, o->row));
    case SPREAD:
        return ggml_mul(ctx, x, o->column);
    case TURNED:
        return ggml_cont(ctx, ggml_transpose(ctx, x));
    case PICKED: {
        struct ggml_tensor *indices = test_tensor(test, GGML_TYPE_I32, PERIOD * x->ne[3], 1, 1, 1);
        struct ggml_tensor *picked =
            ggml_get_rows(ctx, ggml_view_2d(ctx, x, x->ne[0], PERIOD, x->nb[1], 0), test_fill(indices, 7));
        return ggml_reshape(ctx, picked, x);
    }
    default:
        return ggml_rope(ctx, x, o->position, (int)x->ne[0], x->ne[0] % 4 ? 0 : GGML_ROPE_TYPE_NEOX);
    }
}

static void large_results_equal_small_ones(void **state) {
    struct test *test = *state;
    const int64_t lengths[] = {512, 334, 10};
    for (size_t round = 0; round < N_OPS * LT_COUNT(lengths); round += test_is_quick() ? 13 : 1, test_clear(test)) {
        struct ggml_context *ctx = test->ctx;
        const enum op op = (enum op)(round % N_OPS);
        const int64_t length = lengths[round / N_OPS];
        const struct operands operands = {test_tensor(test, GGML_TYPE_F32, length, 1, 1, 1),
                                          test_tensor(test, GGML_TYPE_F32, 1, PERIOD, 1, 1),
                                          test_fill(test_tensor(test, GGML_TYPE_I32, 1, 1, 1, 1), 77)};
        struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, length, PERIOD, 1, 8);
        struct ggml_tensor *small = build(test, op, x, &operands);
        assert_matches_reference(test, small, TEST_ROUNDING_BOUND);
        struct ggml_tensor *copies =
            ggml_repeat_4d(ctx, x, length, PERIOD, 1, 8 * lt_div_up(LARGE_FLOATS, ggml_nelements(x)));
        struct ggml_tensor *difference =
            ggml_sub_inplace(ctx, ggml_dup(ctx, build(test, op, copies, &operands)), small);
        assert_computes(test, ggml_sum(ctx, ggml_abs_inplace(ctx, difference)), 0, 0);
    }
}

static void narrow_products_and_copies_of_halves(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *weights = test_fill_cycle(test_tensor(test, GGML_TYPE_F32, 3, 10, 1, 1), 5, 32);
    struct ggml_tensor *x = test_fill_cycle(test_tensor(test, GGML_TYPE_F32, 3, PERIOD, 1, 1), 6, 16);
    struct ggml_tensor *small = ggml_mul_mat(ctx, weights, x);
    assert_matches_reference(test, small, 0);
    const int64_t columns = PERIOD * lt_div_up(2 * (int64_t)LARGE_FLOATS, ggml_nelements(small));
    struct ggml_tensor *large = ggml_mul_mat(ctx, weights, ggml_repeat_4d(ctx, x, 3, columns, 1, 1));
    struct ggml_tensor *halves = ggml_dup(ctx, ggml_cast(ctx, large, GGML_TYPE_F16));
    struct ggml_tensor *difference = ggml_sub_inplace(ctx, ggml_cast(ctx, halves, GGML_TYPE_F32), small);
    assert_computes(test, ggml_sum(ctx, ggml_abs_inplace(ctx, difference)), 0, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(large_results_equal_small_ones),
                                       TEST(narrow_products_and_copies_of_halves)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
