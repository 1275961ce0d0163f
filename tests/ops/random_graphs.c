// Seeded graphs of views, in-place ops and chains that can fuse, against the reference, with fusion on and off.
#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/harness.h"
#include "support/reference.h"
#include "support/rounds.h"

#define MAX_OPS 24
#define MAX_ELEMENTS 6000

enum mode {
    NODE_BY_NODE,  // nothing can fuse
    OWN_STORAGE,   // only _inplace ops can
    REUSED_MEMORY, // the allocator's reuse lets every chain fuse
    MODE_COUNT
};

struct pool {
    struct test *test;
    struct ggml_tensor *tensors[MAX_OPS + 1];
    int count;
};

static int pick(const struct pool *pool, int64_t low, int64_t high) {
    return (int)test_pick(pool->test, low, high);
}

static struct ggml_tensor *leaf(const struct pool *pool, int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    return (pick(pool, 0, 3) ? test_tensor : test_strided_tensor)(pool->test, GGML_TYPE_F32, ne0, ne1, ne2, ne3);
}

// An earlier result of the same shape, as in a residual connection, or else a bias along some axes.
static struct ggml_tensor *partner(const struct pool *pool, const struct ggml_tensor *x, bool same_shape) {
    for (int tries = pick(pool, 0, 1) * 8; tries > 0; tries--) {
        struct ggml_tensor *other = pool->tensors[pick(pool, 0, pool->count - 1)];
        if (ggml_are_same_shape(other, x)) {
            return other;
        }
    }
    int64_t ne[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        ne[axis] = same_shape || pick(pool, 0, 1) ? x->ne[axis] : 1;
    }
    return leaf(pool, ne[0], ne[1], ne[2], ne[3]);
}

// Weights are scaled so that values stay near 1.
static struct ggml_tensor *weights(const struct pool *pool, struct ggml_tensor *tensor, int64_t terms) {
    const float bound = 1 / sqrtf((float)terms);
    return test_fill_random(pool->test, tensor, -bound, bound);
}

static struct ggml_tensor *product(const struct pool *pool, struct ggml_tensor *x) {
    struct ggml_context *ctx = pool->test->ctx;
    const bool keeps_shape = pick(pool, 0, 1);
    if (pick(pool, 0, 1)) {
        const int64_t rows = keeps_shape ? x->ne[0] : pick(pool, 1, 20);
        return ggml_mul_mat(ctx, weights(pool, leaf(pool, x->ne[0], rows, 1, 1), x->ne[0]), x);
    }
    const int64_t pad = pick(pool, 0, 1);
    const int64_t side = 2 * pad + 1;
    struct ggml_tensor *kernel = leaf(pool, side, side, x->ne[2], keeps_shape ? x->ne[2] : pick(pool, 1, 20));
    const int stride = keeps_shape ? 1 : pick(pool, 1, 2);
    return ggml_conv_2d(ctx, weights(pool, kernel, side * side * x->ne[2]), x, stride, 1, (int)pad, (int)pad, 1, 1);
}

static struct ggml_tensor *elementwise(const struct pool *pool, struct ggml_tensor *x) {
    static const enum ggml_unary_op functions[] = {GGML_UNARY_OP_RELU, GGML_UNARY_OP_TANH, GGML_UNARY_OP_SILU};
    struct ggml_context *ctx = pool->test->ctx;
    const bool in_place = pick(pool, 0, 2) == 0;
    switch (pick(pool, 0, 5)) {
    case 0:
    case 1:
        return (in_place ? ggml_add_inplace : ggml_add)(ctx, x, partner(pool, x, false));
    case 2:
        return ggml_sub(ctx, partner(pool, x, true), x);
    case 3:
        return (in_place ? ggml_mul_inplace : ggml_mul)(ctx, x, partner(pool, x, false));
    case 4:
        return (in_place ? ggml_scale_bias_inplace : ggml_scale_bias)(ctx, x, -0.7F, 0.1F);
    default:
        return (in_place ? ggml_unary_inplace : ggml_unary)(ctx, x, functions[pick(pool, 0, 2)]);
    }
}

static struct ggml_tensor *along_rows(const struct pool *pool, struct ggml_tensor *x) {
    struct ggml_context *ctx = pool->test->ctx;
    const bool in_place = pick(pool, 0, 2) == 0;
    switch (pick(pool, 0, 4)) {
    case 0:
        return (in_place ? ggml_soft_max_inplace : ggml_soft_max)(ctx, x);
    case 1:
        return (in_place ? ggml_norm_inplace : ggml_norm)(ctx, x, 0.5F);
    case 2:
        return (in_place ? ggml_rms_norm_inplace : ggml_rms_norm)(ctx, x, 0.5F);
    case 3:
        return (in_place ? ggml_group_norm_inplace : ggml_group_norm)(ctx, x, 1, 0.5F);
    default:
        return ggml_pool_2d(ctx, x, pick(pool, 0, 1) ? GGML_OP_POOL_MAX : GGML_OP_POOL_AVG, 3, 3, 1, 1, 1, 1);
    }
}

static struct ggml_tensor *permuted(const struct pool *pool, struct ggml_tensor *x) {
    static const int orders[][GGML_MAX_DIMS] = {{1, 0, 2, 3}, {1, 2, 0, 3}, {2, 0, 1, 3}, {0, 2, 1, 3}, {0, 1, 3, 2}};
    const int *order = orders[pick(pool, 0, LT_COUNT(orders) - 1)];
    return ggml_permute(pool->test->ctx, x, order[0], order[1], order[2], order[3]);
}

// A view takes the first stride of a contiguous tensor.
static struct ggml_tensor *sliced(const struct pool *pool, struct ggml_tensor *x) {
    if (x->nb[0] != sizeof(float)) {
        return ggml_cont(pool->test->ctx, x);
    }
    const int axis = pick(pool, 0, 2);
    const int first = pick(pool, 0, x->ne[axis] / 2);
    int64_t ne[] = {x->ne[0], x->ne[1], x->ne[2], x->ne[3]};
    ne[axis] = pick(pool, 1, ne[axis] - first);
    return ggml_view_4d(pool->test->ctx, x, ne[0], ne[1], ne[2], ne[3], x->nb[1], x->nb[2], x->nb[3],
                        (size_t)first * x->nb[axis]);
}

static struct ggml_tensor *rearranged(const struct pool *pool, struct ggml_tensor *x) {
    struct ggml_context *ctx = pool->test->ctx;
    switch (pick(pool, 0, 6)) {
    case 0:
        return permuted(pool, x);
    case 1:
        return ggml_cont(ctx, permuted(pool, x));
    case 2:
        return sliced(pool, x);
    case 3:
        return ggml_reshape_4d(ctx, ggml_is_contiguous(x) ? x : ggml_cont(ctx, x), x->ne[1], x->ne[0],
                               x->ne[2] * x->ne[3], 1);
    case 4:
        return ggml_concat(ctx, x, partner(pool, x, true), pick(pool, 0, 2));
    case 5:
        return ggml_pad(ctx, x, pick(pool, 0, 2), pick(pool, 0, 1), 0, 0);
    default:
        return ggml_cpy(ctx, x, partner(pool, x, true));
    }
}

static void build(struct pool *pool) {
    static struct ggml_tensor *(*const kinds[])(const struct pool *, struct ggml_tensor *) = {
        product, product, elementwise, elementwise, elementwise, elementwise, along_rows, rearranged, rearranged};
    int64_t ne[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        ne[axis] = pick(pool, 1, axis == 3 ? 2 : 18 - 4 * axis);
    }
    pool->tensors[pool->count++] = leaf(pool, ne[0], ne[1], ne[2], ne[3]);
    for (int left = pick(pool, 2, MAX_OPS); left > 0; left--) {
        struct ggml_tensor *x = pool->tensors[pick(pool, 0, 3) ? pool->count - 1 : pick(pool, 0, pool->count - 1)];
        x = (ggml_nelements(x) > MAX_ELEMENTS ? sliced : kinds[pick(pool, 0, LT_COUNT(kinds) - 1)])(pool, x);
        assert_false(lathe_tensor_failed(x));
        if (pick(pool, 0, 7) == 0) {
            ggml_set_output(x);
        }
        ggml_build_forward_expand(pool->test->graph, x);
        pool->tensors[pool->count++] = x;
    }
}

static void compute_node_by_node(struct test *test) {
    struct ggml_cgraph *single = ggml_new_graph_custom(test->ctx, 1, false);
    lathe_reset_kernel_stats();
    for (int i = 0; i < ggml_graph_n_nodes(test->graph); i++) {
        ggml_graph_clear(single);
        ggml_graph_add_node(single, ggml_graph_node(test->graph, i));
        assert_int_equal(ggml_backend_graph_compute(test->backend, single), GGML_STATUS_SUCCESS);
    }
}

static double error_of(const struct ggml_tensor *tensor) {
    double *values = test_read(tensor);
    double *expected = reference_values(tensor);
    double largest = 1;
    double error = 0;
    for (int64_t i = 0; i < ggml_nelements(tensor); i++) {
        largest = fmax(largest, fabs(expected[i]));
        error = isfinite(values[i]) ? fmax(error, fabs(values[i] - expected[i])) : INFINITY;
    }
    free(values);
    free(expected);
    return error / largest;
}

// Returns how many kernels ran.
static uint64_t check_graph(struct test *test, int seed, enum mode mode) {
    struct pool pool = {.test = test};
    test_clear(test);
    test->random = (struct lt_random){(uint64_t)seed};
    test->reuse_memory = mode == REUSED_MEMORY;
    build(&pool);
    test_prepare(test, pool.tensors[pool.count - 1]);
    reference_run(test->graph);
    if (mode == NODE_BY_NODE) {
        compute_node_by_node(test);
    } else {
        assert_int_equal(test_compute(test, pool.tensors[pool.count - 1]), GGML_STATUS_SUCCESS);
    }
    for (int i = 1; i < pool.count; i++) {
        const struct ggml_tensor *tensor = pool.tensors[i];
        if ((mode != REUSED_MEMORY || tensor->flags & GGML_TENSOR_FLAG_OUTPUT) && !(error_of(tensor) < 5e-5)) {
            ggml_graph_print(test->graph);
            fail_msg("seed %d, mode %d: result %d (%s) is off by %g", seed, mode, i, ggml_op_desc(tensor),
                     error_of(tensor));
        }
    }
    return test_kernel_runs(test, "");
}

static void graphs_match_the_reference_fused_or_not(void **state) {
    struct test *test = *state;
    const int usual = test_on_cpu(test) ? 200 : 50;
    uint64_t runs[MODE_COUNT] = {0};
    for (int seed = 1; seed <= test_rounds(test_is_quick() ? usual / 8 : usual); seed++) {
        for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
            runs[mode] += check_graph(test, seed, mode);
        }
    }
    assert_true(runs[REUSED_MEMORY] < runs[OWN_STORAGE] && runs[OWN_STORAGE] < runs[NODE_BY_NODE]);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(graphs_match_the_reference_fused_or_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
