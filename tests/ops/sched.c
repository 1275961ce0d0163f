// The scheduler over three back ends: the device under test, one with foreign memory, and the CPU.
#include <math.h>
#include <stdlib.h>

#include "core/graph.h"
#include "support/remote.h"
#include "support/tangle.h"

enum { REMOTE, DEVICE, HOST, N_BACKENDS };

struct rig {
    struct test_remote remote;
    ggml_backend_t backends[N_BACKENDS];
    ggml_backend_sched_t sched;
};

static void open_rig(struct test *test, struct rig *rig, bool op_offload) {
    rig->backends[REMOTE] = test_open_remote(&rig->remote, 1 << 20);
    rig->backends[DEVICE] = test->backend;
    rig->backends[HOST] = ggml_backend_cpu_init();
    rig->sched = ggml_backend_sched_new(rig->backends, NULL, N_BACKENDS, 1, false, op_offload);
    assert_int_equal(ggml_backend_sched_get_n_backends(rig->sched), N_BACKENDS);
}

static void close_rig(struct rig *rig) {
    ggml_backend_free(rig->backends[REMOTE]);
    ggml_backend_free(rig->backends[HOST]);
    ggml_backend_sched_free(rig->sched);
}

static struct ggml_tensor *input(struct test *test, int64_t columns) {
    struct ggml_tensor *tensor = ggml_new_tensor_2d(test->ctx, GGML_TYPE_F32, 4, columns);
    ggml_set_input(tensor);
    return tensor;
}

// A 4x4 matrix of ones on that back end. The caller frees its buffer.
static struct ggml_tensor *weights_on(struct test *test, ggml_backend_t backend) {
    struct ggml_tensor *weights = ggml_new_tensor_2d(test->ctx, GGML_TYPE_F32, 4, 4);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_buffer(backend, ggml_nbytes(weights));
    ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    ggml_backend_tensor_alloc(buffer, weights, ggml_backend_buffer_get_base(buffer));
    return test_fill(weights, 1);
}

static float first_value(const struct ggml_tensor *tensor) {
    float value = 0;
    ggml_backend_tensor_get(tensor, &value, 0, sizeof value);
    return value;
}

static enum ggml_status run(struct test *test, struct rig *rig, struct ggml_tensor *x, struct ggml_tensor *result) {
    ggml_build_forward_expand(test->graph, result);
    assert_true(ggml_backend_sched_alloc_graph(rig->sched, test->graph));
    test_fill(x, 1);
    return ggml_backend_sched_graph_compute(rig->sched, test->graph);
}

static void nodes_follow_their_weights(void **state) {
    struct test *test = *state;
    struct rig rig;
    open_rig(test, &rig, false);
    struct ggml_tensor *near = weights_on(test, test->backend);
    struct ggml_tensor *far = weights_on(test, rig.backends[REMOTE]);
    struct ggml_tensor *x = input(test, 64);
    struct ggml_tensor *first = ggml_mul_mat(test->ctx, near, x);
    struct ggml_tensor *second = ggml_mul_mat(test->ctx, far, first);
    struct ggml_tensor *result = ggml_add(test->ctx, second, first);
    rig.remote.uploads = 0;
    assert_int_equal(run(test, &rig, x, result), GGML_STATUS_SUCCESS);
    assert_true(first_value(result) == 20);
    assert_true(ggml_backend_buffer_is_host(x->buffer));
    assert_ptr_equal(ggml_backend_sched_get_tensor_backend(rig.sched, first), test->backend);
    assert_ptr_equal(ggml_backend_sched_get_tensor_backend(rig.sched, result), rig.backends[REMOTE]);
    assert_int_equal(ggml_backend_sched_get_n_splits(rig.sched), 2);
    assert_int_equal(rig.remote.uploads, 1);
    assert_ptr_equal(second->src[1], first);
    close_rig(&rig);
    ggml_backend_buffer_free(near->buffer);
    ggml_backend_buffer_free(far->buffer);
}

static void only_wide_products_are_offloaded(void **state) {
    struct test *test = *state;
    struct rig rig;
    open_rig(test, &rig, true);
    struct ggml_tensor *weights = weights_on(test, rig.backends[HOST]);
    for (int columns = 31; columns <= 32; columns++) {
        struct ggml_tensor *x = input(test, columns);
        struct ggml_tensor *result = ggml_mul_mat(test->ctx, weights, x);
        ggml_graph_clear(test->graph);
        assert_int_equal(run(test, &rig, x, result), GGML_STATUS_SUCCESS);
        assert_true(first_value(result) == 4);
        assert_int_equal(rig.remote.runs, columns == 32);
    }
    close_rig(&rig);
    ggml_backend_buffer_free(weights->buffer);
}

static void an_update_that_the_holder_lacks_is_written_back(void **state) {
    struct test *test = *state;
    struct rig rig;
    open_rig(test, &rig, false);
    rig.remote.lacks = LT_STEP_MAP;
    struct ggml_tensor *weights = weights_on(test, rig.backends[REMOTE]);
    struct ggml_tensor *x = input(test, 1);
    struct ggml_tensor *left_half = ggml_view_2d(test->ctx, weights, 2, 4, weights->nb[1], 0);
    ggml_build_forward_expand(test->graph, ggml_scale_inplace(test->ctx, left_half, 10));
    struct ggml_tensor *result = ggml_mul_mat(test->ctx, weights, x);
    assert_int_equal(run(test, &rig, x, result), GGML_STATUS_SUCCESS);
    assert_true(first_value(result) == 22);
    close_rig(&rig);
    ggml_backend_buffer_free(weights->buffer);
}

static void reserving_measures_and_places_nothing(void **state) {
    struct test *test = *state;
    struct rig rig;
    open_rig(test, &rig, false);
    struct ggml_tensor *x = input(test, 64);
    struct ggml_tensor *result = ggml_exp(test->ctx, x);
    ggml_build_forward_expand(test->graph, result);
    size_t sizes[N_BACKENDS];
    ggml_backend_sched_reserve_size(rig.sched, test->graph, sizes);
    assert_int_equal(sizes[DEVICE] + sizes[HOST], 1024);
    assert_true(ggml_backend_sched_reserve(rig.sched, test->graph));
    assert_int_equal(ggml_backend_sched_get_buffer_size(rig.sched, rig.backends[REMOTE]), sizes[REMOTE]);
    assert_true(!x->data && !result->data && result->src[0] == x);
    close_rig(&rig);
}

struct watch {
    const struct ggml_tensor *wanted;
    float seen, seen_source;
    bool go_on;
};

static bool observe(struct ggml_tensor *tensor, bool ask, void *data) {
    struct watch *watch = data;
    if (ask) {
        return tensor == watch->wanted;
    }
    watch->seen = first_value(tensor);
    watch->seen_source = first_value(tensor->src[0]);
    return watch->go_on;
}

static void the_callback_sees_what_would_be_fused_away(void **state) {
    struct test *test = *state;
    struct rig rig;
    open_rig(test, &rig, false);
    struct ggml_tensor *x = input(test, 4);
    struct ggml_tensor *product = ggml_mul_mat(test->ctx, x, x);
    struct ggml_tensor *copy = ggml_cont(test->ctx, ggml_transpose(test->ctx, ggml_scale(test->ctx, product, 3)));
    struct watch watch = {.wanted = copy, .go_on = true};
    ggml_backend_sched_set_eval_callback(rig.sched, observe, &watch);
    assert_int_equal(run(test, &rig, x, copy), GGML_STATUS_SUCCESS);
    assert_true(watch.seen == 12 && watch.seen_source == 12);

    watch = (struct watch){.wanted = product};
    test_fill(x, 2);
    rig.remote.runs = 0;
    assert_int_equal(ggml_backend_sched_graph_compute(rig.sched, test->graph), GGML_STATUS_SUCCESS);
    assert_true(watch.seen == 16 && rig.remote.runs == 1);
    close_rig(&rig);
}

static void a_failure_changes_no_state_and_gives_nan(void **state) {
    struct test *test = *state;
    struct rig rig;
    open_rig(test, &rig, false);
    struct ggml_tensor *weights = weights_on(test, rig.backends[REMOTE]);
    struct ggml_tensor *x = input(test, 3);
    struct ggml_tensor *good = ggml_mul_mat(test->ctx, ggml_scale_inplace(test->ctx, weights, 5), x);
    assert_int_equal(run(test, &rig, x, ggml_add(test->ctx, good, input(test, 2))), GGML_STATUS_FAILED);
    assert_true(isnan(first_value(good)) && first_value(weights) == 1);
    assert_int_equal(ggml_backend_sched_graph_compute(NULL, test->graph), GGML_STATUS_FAILED);
    assert_null(ggml_backend_sched_new(rig.backends, NULL, 0, 1, false, false));
    close_rig(&rig);
    ggml_backend_buffer_free(weights->buffer);
}

static void seeded_graphs_match_the_reference_wherever_nodes_run(void **state) {
    static const enum lt_step_kind lacking[] = {LT_STEP_KIND_COUNT, LT_STEP_MAP, LT_STEP_MATMUL};
    struct test *test = *state;
    struct rig rig;
    open_rig(test, &rig, false);
    for (int round = 0; round < (test_is_quick() ? 12 : 600); round++) {
        struct tangle tangle;
        test_clear(test);
        tangle_build(test, &tangle);
        rig.remote.lacks = lacking[round % 3];
        ggml_backend_sched_reset(rig.sched);
        for (int i = 0; i < tangle.count; i++) {
            if (test_pick(test, 0, 3) == 0) {
                ggml_backend_sched_set_tensor_backend(rig.sched, tangle.tensors[i],
                                                      rig.backends[test_pick(test, 0, 2)]);
            }
        }
        assert_true(ggml_backend_sched_alloc_graph(rig.sched, test->graph));
        for (int again = 0; again < 2; again++) {
            tangle_prepare(test, &tangle);
            assert_int_equal((again ? ggml_backend_sched_graph_compute
                                    : ggml_backend_sched_graph_compute_async)(rig.sched, test->graph),
                             GGML_STATUS_SUCCESS);
            ggml_backend_sched_synchronize(rig.sched);
            tangle_assert_outputs(&tangle);
        }
    }
    close_rig(&rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(nodes_follow_their_weights),
        TEST(only_wide_products_are_offloaded),
        TEST(an_update_that_the_holder_lacks_is_written_back),
        TEST(reserving_measures_and_places_nothing),
        TEST(the_callback_sees_what_would_be_fused_away),
        TEST(a_failure_changes_no_state_and_gives_nan),
        TEST(seeded_graphs_match_the_reference_wherever_nodes_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
