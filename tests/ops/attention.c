#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/gradient.h"
#include "support/harness.h"

#define HALF_BOUND 1e-3

struct problem {
    int64_t depth, width, queries, keys, heads, shared_heads, batch;
    enum ggml_type type;
    bool masked, sinks, marked, strided;
    float max_bias, softcap;
};

// Each query sees the keys up to its own place, counted from the end, and some rows see none.
static struct ggml_tensor *causal_mask(struct test *test, const struct problem *p) {
    struct ggml_tensor *mask = test_tensor(test, GGML_TYPE_F16, p->keys, p->queries + 3, p->heads % 2 ? 1 : 2, 1);
    float *values = malloc((size_t)ggml_nelements(mask) * sizeof *values);
    for (int64_t i = 0; i < ggml_nelements(mask); i++) {
        const int64_t query = i / p->keys % mask->ne[1];
        const bool hidden = i % p->keys > query + p->keys - p->queries || query == 7;
        values[i] = hidden ? -INFINITY : -2 * lt_random_unit(&test->random);
    }
    test_set(mask, values);
    free(values);
    return mask;
}

static struct ggml_tensor *attend(struct test *test, const struct problem *p) {
    struct ggml_tensor *(*make)(struct test *, enum ggml_type, int64_t, int64_t, int64_t, int64_t) =
        p->strided ? test_strided_tensor : test_tensor;
    struct ggml_tensor *q = make(test, GGML_TYPE_F32, p->depth, p->queries, p->heads, p->batch);
    struct ggml_tensor *k = make(test, p->type, p->depth, p->keys, p->shared_heads, p->batch);
    struct ggml_tensor *v = make(test, p->type, p->width, p->keys, p->shared_heads, p->batch);
    struct ggml_tensor *node = ggml_flash_attn_ext(test->ctx, q, k, v, p->masked ? causal_mask(test, p) : NULL,
                                                   3 / sqrtf((float)p->depth), p->max_bias, p->softcap);
    ggml_flash_attn_ext_add_sinks(node, p->sinks ? test_tensor(test, GGML_TYPE_F32, p->heads, 1, 1, 1) : NULL);
    ggml_flash_attn_ext_set_prec(node, p->marked ? GGML_PREC_F32 : GGML_PREC_DEFAULT);
    return node;
}

static bool has_matrix_units(const struct test *test) {
    struct lathe_vulkan_info info;
    return lathe_vulkan_device_info(ggml_backend_get_device(test->backend), &info) && info.cooperative_matrix;
}

static void check(struct test *test, const struct problem *p) {
    const bool rounds = !p->marked && (has_matrix_units(test) || ggml_is_quantized(p->type));
    assert_matches_reference(test, attend(test, p), rounds ? HALF_BOUND : TEST_F32_BOUND);
    assert_true(test_kernel_runs(test, "attention") > 0);
}

static void the_shapes_of_models(void **state) {
    struct test *test = *state;
    const struct problem problems[] = {
        {64, 64, 100, 300, 2, 2, 1, GGML_TYPE_F16, .masked = false},
        {64, 64, 1, 700, 3, 3, 1, GGML_TYPE_F16, .masked = false},
        {64, 64, 5, 9, 2, 2, 1, GGML_TYPE_F16, .masked = true},
        {64, 64, 5, 300, 2, 2, 1, GGML_TYPE_F16, .masked = false},
        {40, 40, 70, 77, 2, 2, 2, GGML_TYPE_F16, .masked = false},
        {128, 128, 35, 330, 4, 2, 1, GGML_TYPE_F16, .masked = true, .sinks = true},
        {96, 64, 20, 20, 3, 1, 1, GGML_TYPE_F16, .masked = true, .max_bias = 8, .softcap = 2},
        {64, 32, 30, 90, 2, 1, 1, GGML_TYPE_Q8_0, .masked = true},
        {32, 32, 3, 90, 2, 1, 1, GGML_TYPE_Q4_0, .marked = true},
        {520, 520, 10, 20, 1, 1, 1, GGML_TYPE_F16, .masked = false},
    };
    for (size_t i = 0; i < LT_COUNT(problems); i += test_is_quick() && i > 0 ? 2 : 1) {
        const struct problem *p = &problems[i];
        const bool is_wide = p->queries * p->heads / p->shared_heads > 8;
        check(test, p);
        if (test_on_cpu(test) && (is_wide || (p->queries == 1 && strcmp(lathe_cpu_isa(), "scalar") != 0))) {
            assert_int_equal(test_kernel_runs(test, is_wide ? "attention.wide" : "attention.narrow"), 1);
        }
        if (is_wide || p->queries == 1) {
            assert_int_equal(test_kernel_runs(test, "attention.coopmat"),
                             has_matrix_units(test) && is_wide && p->depth <= 256);
        }
        test_clear(test);
    }
}

// Enough rows for each subgroup of a large GPU to take several bands.
static void many_queries(void **state) {
    check(*state, &(struct problem){16, 24, test_is_quick() ? 130 : 1100, 40, 4, 2, 1, GGML_TYPE_F16, .masked = true});
}

// A GPU runs these as products, the last in pieces.
static void large_ones_in_full_precision(void **state) {
    struct test *test = *state;
    const struct problem problems[] = {
        {8, 128, 201, 331, 4, 2, 2, GGML_TYPE_F16, .masked = true, .marked = true, .max_bias = 4},
        {40, 120, 150, 650, 6, 6, 1, GGML_TYPE_F32, .sinks = true, .strided = true, .softcap = 1.5F},
        {4, 4, 1100, 4001, 4, 1, 2, GGML_TYPE_F32, .masked = true},
    };
    for (size_t i = 0; i < (test_is_quick() ? 1 : LT_COUNT(problems)); i++, test_clear(test)) {
        assert_matches_reference(test, attend(test, &problems[i]), TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "rows.softmax"), test_on_cpu(test) ? 0 : i < 2 ? 1 : 4);
    }
}

static struct problem random_problem(struct test *test, int64_t size) {
    const enum ggml_type types[] = {GGML_TYPE_F16, GGML_TYPE_F16, GGML_TYPE_F32, GGML_TYPE_BF16};
    int64_t picks[12];
    for (size_t i = 0; i < LT_COUNT(picks); i++) {
        picks[i] = test_pick(test, 0, 9999);
    }
    const int64_t unit = picks[0] % 2 ? 8 : 1;
    const int64_t shared_heads = 1 + picks[1] % 2;
    return (struct problem){unit * (1 + picks[2] % 5),
                            unit * (1 + picks[3] % 5),
                            1 + picks[4] % (picks[5] % 2 ? 3 : size),
                            1 + picks[6] % (4 * size),
                            shared_heads * (1 + picks[7] % 3),
                            shared_heads,
                            1 + picks[8] % 2,
                            types[picks[9] % 4],
                            picks[10] & 1,
                            picks[10] & 2,
                            picks[10] & 4,
                            picks[10] & 8,
                            (picks[10] & 1) && (picks[11] & 1) ? 4 : 0,
                            picks[11] % 3 ? 0 : 1.5F};
}

static void random_shapes_types_and_options(void **state) {
    struct test *test = *state;
    for (int i = 0; i < (test_is_quick() ? 4 : 80); i++) {
        const struct problem problem = random_problem(test, 80);
        check(test, &problem);
        test_clear(test);
    }
}

static void many_equal_keys_give_their_value(void **state) {
    struct test *test = *state;
    for (int64_t queries = 1; queries <= 17; queries += 16) {
        struct ggml_tensor *node =
            attend(test, &(struct problem){64, 64, queries, 4096, 1, 1, 1, .type = GGML_TYPE_F16});
        test_fill(node->src[0], 0);
        test_fill(node->src[1], 0);
        test_fill(node->src[2], 100);
        assert_computes(test, node, TEST_ROUNDING_BOUND, 100);
        test_clear(test);
    }
}

// Keys that grow along the sequence make every tile raise the peak.
static void huge_queries_and_rising_scores(void **state) {
    struct test *test = *state;
    enum { DEPTH = 16, KEYS = 500, QUERIES = 20 };
    static float keys[DEPTH * KEYS];
    const float sizes[] = {1e20F, 1, 1e-20F, 70000, NAN};
    float queries[DEPTH * QUERIES] = {0};
    for (int64_t i = 0; i < KEYS; i++) {
        keys[i * DEPTH] = (float)i / 4;
        queries[i % QUERIES * DEPTH] = sizes[i % QUERIES % LT_COUNT(sizes)];
    }
    for (int64_t count = LT_COUNT(sizes); count <= QUERIES; count *= 4) {
        struct ggml_tensor *q = test_set(test_tensor(test, GGML_TYPE_F32, DEPTH, count, 1, 1), queries);
        struct ggml_tensor *k = test_set(test_tensor(test, GGML_TYPE_F16, DEPTH, KEYS, 1, 1), keys);
        struct ggml_tensor *v = test_tensor(test, GGML_TYPE_F16, DEPTH, KEYS, 1, 1);
        assert_matches_reference(test, ggml_flash_attn_ext(test->ctx, q, k, v, NULL, 1, 0, 0), HALF_BOUND);
        test_clear(test);
    }
}

static void gradients(void **state) {
    struct test *test = *state;
    for (int i = test_is_quick() ? 5 : 0; i < 6; i++) {
        struct problem problem = random_problem(test, 4);
        problem.type = GGML_TYPE_F32;
        problem.strided = false;
        problem.masked = i % 2;
        problem.max_bias *= (float)problem.masked;
        problem.queries = lt_min(problem.queries, problem.keys);
        struct ggml_tensor *node = attend(test, &problem);
        for (int source = 0; source < 5; source++) {
            if (node->src[source] && node->src[source]->type == GGML_TYPE_F32) {
                ggml_set_param(node->src[source]);
            }
        }
        assert_gradients_match(test, node);
        test_clear(test);
    }
}

static void misfits_are_refused(void **state) {
    struct test *test = *state;
    struct ggml_tensor *q = ggml_new_tensor_3d(test->ctx, GGML_TYPE_F32, 8, 4, 3);
    struct ggml_tensor *k = ggml_new_tensor_3d(test->ctx, GGML_TYPE_F16, 8, 5, 2);
    assert_true(lathe_tensor_failed(ggml_flash_attn_ext(test->ctx, q, k, k, NULL, 1, 0, 0)));
    assert_last_error("heads");
    assert_true(lathe_tensor_failed(ggml_flash_attn_ext(test->ctx, q, q, q, k, 1, 0, 0)));
    assert_last_error("mask");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_shapes_of_models),
        TEST(many_queries),
        TEST(large_ones_in_full_precision),
        TEST(random_shapes_types_and_options),
        TEST(many_equal_keys_give_their_value),
        TEST(huge_queries_and_rising_scores),
        TEST(gradients),
        TEST(misfits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
