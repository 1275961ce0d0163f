// Elementwise ops: their accuracy over the whole range of f32, tiling, types and fusion.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/gradient.h"
#include "support/reference.h"

typedef struct ggml_tensor *function_builder(struct ggml_context *, struct ggml_tensor *);
typedef struct ggml_tensor *binary_builder(struct ggml_context *, struct ggml_tensor *, struct ggml_tensor *);

static struct ggml_tensor *leaky(struct ggml_context *ctx, struct ggml_tensor *a) {
    return ggml_leaky_relu(ctx, a, 0.125F, false);
}

static struct ggml_tensor *clamped(struct ggml_context *ctx, struct ggml_tensor *a) {
    return ggml_clamp(ctx, a, -0.5F, 2);
}

static struct ggml_tensor *halved(struct ggml_context *ctx, struct ggml_tensor *a) {
    return ggml_scale(ctx, a, 0.5F);
}

static function_builder *const functions[] = {
    ggml_abs,       ggml_sgn,         ggml_neg,   ggml_step,       ggml_tanh,     ggml_elu,
    ggml_relu,      ggml_sigmoid,     ggml_gelu,  ggml_gelu_quick, ggml_gelu_erf, ggml_silu,
    ggml_hardswish, ggml_hardsigmoid, ggml_exp,   ggml_expm1,      ggml_softplus, ggml_floor,
    ggml_ceil,      ggml_round,       ggml_trunc, ggml_sqr,        ggml_sqrt,     ggml_log,
    ggml_sin,       ggml_cos,         leaky,      clamped,         halved};
static binary_builder *const binaries[] = {ggml_add, ggml_sub, ggml_mul, ggml_div};

// Every binade of normal numbers, the range where the functions bend, and the hard cases.
static struct ggml_tensor *whole_range(struct test *test) {
    enum { COUNT = 4096 };
    float values[COUNT] = {0,           NAN,         INFINITY,       -INFINITY, FLT_MAX, -FLT_MAX, 0.5F,
                           -2.5F,       0.49999997F, 8388609,        3,         -3,      1,        3.14159274F,
                           1.57079637F, 252.898209F, 0x1.f37c8ap+95F}; // the last four nearly whole quarter turns
    for (int i = 17; i < COUNT; i++) {
        const float unit = lt_random_unit(&test->random);
        values[i] = (i % 2 ? ldexpf(1 + unit, (int)test_pick(test, -126, 127)) : 12 * unit) *
                    (test_pick(test, 0, 1) ? 1.0F : -1.0F);
    }
    return test_set(test_tensor(test, GGML_TYPE_F32, COUNT, 1, 1, 1), values);
}

static void each_value_is_accurate_on_its_own(void **state) {
    struct test *test = *state;
    for (size_t f = 0; f < LT_COUNT(functions); f++, test_clear(test)) {
        struct ggml_tensor *x = whole_range(test);
        struct ggml_tensor *y = functions[f](test->ctx, x);
        assert_int_equal(test_compute(test, y), GGML_STATUS_SUCCESS);
        reference_run(test->graph);
        double *in = test_read(x), *out = test_read(y), *exact = reference_values(y);
        const bool has_gate =
            functions[f] == ggml_gelu || functions[f] == ggml_gelu_erf || functions[f] == ggml_gelu_quick;
        for (int64_t i = 0; i < x->ne[0]; i++) {
            // A gate's lower tail magnifies the rounding of its argument.
            const double bound = 6e-7 * (has_gate ? 1 + fabs(log(exact[i] / in[i] + 1e-40)) : 1);
            const bool same = out[i] == (float)exact[i] || (isnan(out[i]) && isnan(exact[i]));
            if (!same && !(fabs(out[i] - exact[i]) <= bound * fabs(exact[i]) + 1e-35)) {
                fail_msg("%s(%.9g) is %.9g, not %.9g", ggml_op_desc(y), in[i], out[i], exact[i]);
            }
        }
        free(in);
        free(out);
        free(exact);
    }
}

static void every_function_has_its_gradient(void **state) {
    struct test *test = *state;
    for (size_t f = 0; f < LT_COUNT(functions); f++, test_clear(test)) {
        const bool positive = functions[f] == ggml_sqrt || functions[f] == ggml_log;
        struct ggml_tensor *x = test_fill_random(test, test_param(test, 21, 3, 2, 1), positive ? 0.1F : -5, 5);
        assert_gradients_match(test, functions[f](test->ctx, x));
    }
}

static void slopes_stay_finite_far_out(void **state) {
    struct test *test = *state;
    function_builder *const rectifiers[] = {ggml_gelu,     ggml_gelu_quick, ggml_gelu_erf, ggml_silu,
                                            ggml_softplus, ggml_elu,        ggml_hardswish};
    for (size_t f = 0; f < LT_COUNT(rectifiers); f++, test_clear(test)) {
        struct ggml_tensor *x =
            test_set(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), (float[]){-3e38F, 3e38F, -1e15F, 200});
        ggml_set_param(x);
        assert_int_equal(test_backward(test, ggml_sum(test->ctx, rectifiers[f](test->ctx, x))), GGML_STATUS_SUCCESS);
        assert_gradient_is(test, x, 0, 1);
    }
}

static void known_values(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    assert_computes(test, ggml_gelu(ctx, test_set(test_tensor(test, GGML_TYPE_F32, 2, 1, 1, 1), (float[]){1, 1.0003F})),
                    1e-6, 0.841192, 0.841517);
    assert_computes(
        test, ggml_gelu(ctx, test_set(test_tensor(test, GGML_TYPE_F32, 3, 1, 1, 1), (float[]){20.625F, -14, 1e5F})), 0,
        20.625, 0, 1e5);
    assert_computes(test, ggml_tanh(ctx, test_set(test_tensor(test, GGML_TYPE_F32, 2, 1, 1, 1), (float[]){150, -150})),
                    0, 1, -1);
    struct ggml_tensor *x = test_set(test_tensor(test, GGML_TYPE_F32, 3, 1, 1, 1), (float[]){-2, 0.5F, 3});
    assert_computes(test, ggml_add(ctx, ggml_clamp(ctx, x, 0, 1), x), 0, -2, 1, 4);
    assert_computes(test, ggml_fill(ctx, x, 7), 0, 7);
    assert_computes(test, ggml_silu_back(ctx, x, ggml_fill(ctx, x, 0)), 0, -1, 0.25, 1.5);
    assert_computes(test, ggml_arange(ctx, 1, 2.1F, 0.5F), 0, 1, 1.5, 2);
    assert_computes(test, ggml_scale_bias_inplace(ctx, x, 2, 1), 0, -3, 2, 7);
}

static void the_second_operand_is_tiled(void **state) {
    struct test *test = *state;
    for (int round = 0; round < (test_is_quick() ? 8 : 48); round++, test_clear(test)) {
        int64_t tile[GGML_MAX_DIMS], ne[GGML_MAX_DIMS];
        for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
            tile[axis] = test_pick(test, 0, 1) ? 1 : test_pick(test, 2, axis == 0 ? 19 : 3);
            ne[axis] = tile[axis] * test_pick(test, 1, 3);
        }
        struct ggml_tensor *a = test_param(test, ne[0], ne[1], ne[2], ne[3]);
        struct ggml_tensor *b = test_fill_random(test, test_param(test, tile[0], tile[1], tile[2], tile[3]), 0.5F, 2);
        struct ggml_tensor *result = binaries[round % 4](test->ctx, a, b);
        if (round / 4 % 2) {
            assert_matches_reference(test, result, TEST_ROUNDING_BOUND);
        } else {
            assert_gradients_match(test, result);
        }
    }
}

static void half_precision_operands_keep_their_type(void **state) {
    struct test *test = *state;
    struct ggml_tensor *sum = ggml_add(test->ctx, test_tensor(test, GGML_TYPE_F16, 37, 3, 1, 1),
                                       test_tensor(test, GGML_TYPE_BF16, 37, 1, 1, 1));
    struct ggml_tensor *result = ggml_silu(test->ctx, sum);
    assert_int_equal(result->type, GGML_TYPE_F16);
    assert_matches_reference(test, result, 1e-3);
}

static void cheap_formulas_on_rows_of_halves(void **state) {
    struct test *test = *state;
    for (int round = 0; round < (test_is_quick() ? 3 : 24); round++, test_clear(test)) {
        const int64_t length = test_pick(test, 1, 300), rows = test_pick(test, 1, 40);
        struct ggml_tensor *a = test_tensor(test, round % 2 ? GGML_TYPE_F16 : GGML_TYPE_F32, length, rows, 1, 1);
        struct ggml_tensor *b =
            test_tensor(test, GGML_TYPE_F16, round % 4 == 3 ? 1 : length, round % 4 == 2 ? 1 : rows, 1, 1);
        assert_matches_reference(test, binaries[round % 3](test->ctx, a, b), round % 2 ? 1e-3 : TEST_ROUNDING_BOUND);
    }
}

static void a_chain_runs_as_one_step(void **state) {
    struct test *test = *state;
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *row = test_tensor(test, GGML_TYPE_F32, 70, 1, 1, 1);
    test->reuse_memory = true;
    assert_matches_reference(
        test, ggml_gelu(ctx, ggml_add(ctx, ggml_mul(ctx, test_tensor(test, GGML_TYPE_F32, 70, 9, 1, 1), row), row)),
        TEST_ROUNDING_BOUND);
    assert_int_equal(test_kernel_runs(test, ""), 1);
}

// Cheap stages share a loop, and short rows are run as one.
static void chains_over_rows_of_any_length(void **state) {
    struct test *test = *state;
    for (int round = 0; round < (test_is_quick() ? 4 : 60); round++, test_clear(test)) {
        const int64_t length = test_pick(test, 1, round % 3 ? 70 : 300), rows = test_pick(test, 1, 300);
        struct ggml_tensor *x = ggml_scale(test->ctx, test_tensor(test, GGML_TYPE_F32, length, rows, 1, 1), 2);
        for (int stage = 0; stage < 4; stage++) {
            const int64_t ne0 = test_pick(test, 0, 1) ? length : 1, ne1 = test_pick(test, 0, 1) ? rows : 1;
            struct ggml_tensor *y =
                (test_pick(test, 0, 3) ? test_tensor : test_strided_tensor)(test, GGML_TYPE_F32, ne0, ne1, 1, 1);
            binary_builder *combine = binaries[test_pick(test, 0, 2)];
            x = ggml_are_same_shape(x, y) ? combine(test->ctx, y, x) : combine(test->ctx, x, y);
            x = stage == 1 ? (round % 2 ? ggml_relu : ggml_tanh)(test->ctx, x) : x;
        }
        test->reuse_memory = true;
        assert_matches_reference(test, x, TEST_ROUNDING_BOUND);
    }
}

static void misfits_are_refused(void **state) {
    struct test *test = *state;
    struct ggml_tensor *a = test_tensor(test, GGML_TYPE_F32, 4, 2, 1, 1);
    assert_true(lathe_tensor_failed(ggml_add(test->ctx, a, test_tensor(test, GGML_TYPE_F32, 3, 1, 1, 1))));
    assert_last_error("do not fill");
    assert_true(lathe_tensor_failed(ggml_unary(test->ctx, a, GGML_UNARY_OP_COUNT)));
    assert_true(lathe_tensor_failed(ggml_relu(test->ctx, test_tensor(test, GGML_TYPE_I32, 3, 1, 1, 1))));
    assert_true(lathe_tensor_failed(ggml_arange(test->ctx, 0, 1, 0)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_value_is_accurate_on_its_own), TEST(every_function_has_its_gradient),
        TEST(slopes_stay_finite_far_out),        TEST(known_values),
        TEST(the_second_operand_is_tiled),       TEST(half_precision_operands_keep_their_type),
        TEST(a_chain_runs_as_one_step),          TEST(misfits_are_refused),
        TEST(chains_over_rows_of_any_length),    TEST(cheap_formulas_on_rows_of_halves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
