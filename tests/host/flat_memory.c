// Memory must not grow with the number of graphs computed, nor with the number of shapes seen.
#include "support/harness.h"
#include "support/heap.h"

// Few calls share their shapes.
static void compute_another_shape(struct test *test, ggml_backend_sched_t sched, int64_t least) {
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    const int64_t width = test_pick(test, least, 8);
    const int64_t height = test_pick(test, least, 8);
    const int64_t in = test_pick(test, least, 8);
    const int64_t out = test_pick(test, least, 8);
    struct ggml_tensor *leaves[] = {
        ggml_new_tensor_4d(ctx, GGML_TYPE_F32, 3, 3, in, out),
        ggml_new_tensor_3d(ctx, GGML_TYPE_F32, width, height, in),
        ggml_new_tensor_2d(ctx, GGML_TYPE_F16, width, 4 * test_pick(test, least, 8)),
    };
    struct ggml_tensor *x = ggml_relu(ctx, ggml_conv_2d(ctx, leaves[0], leaves[1], 1, 1, 1, 1, 1, 1));
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 8, false);
    ggml_build_forward_expand(graph, ggml_soft_max(ctx, ggml_mul_mat(ctx, leaves[2], x)));
    ggml_backend_sched_reset(sched);
    assert_true(ggml_backend_sched_alloc_graph(sched, graph));
    for (int i = 0; i < 3; i++) {
        ggml_set_zero(leaves[i]);
    }
    assert_int_equal(ggml_backend_sched_graph_compute(sched, graph), GGML_STATUS_SUCCESS);
    ggml_free(ctx);
}

static void changing_shapes_hold_memory_flat(void **state) {
    struct test *test = *state;
    if (test_is_quick() || test_heap_bytes() == 0) {
        skip();
    }
    ggml_backend_sched_t sched = ggml_backend_sched_new(&test->backend, NULL, 1, 8, false, false);
    for (int call = 0; call < 2000; call++) {
        compute_another_shape(test, sched, call == 0 ? 8 : 1);
    }
    const size_t settled = test_heap_bytes();
    for (int call = 0; call < 100000; call++) {
        compute_another_shape(test, sched, 1);
    }
    // Under one byte a call, which leaves room for the blocks that malloc keeps at hand.
    assert_in_range(test_heap_bytes(), 0, settled + 65536);
    ggml_backend_sched_free(sched);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(changing_shapes_hold_memory_flat)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
