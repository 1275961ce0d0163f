#include <math.h>

#include "core/graph.h"
#include "core/tensor.h"
#include "support/remote.h"
#include "support/tangle.h"

static struct ggml_tensor *vector(struct test *test, int64_t length) {
    return ggml_new_tensor_1d(test->ctx, GGML_TYPE_F32, length);
}

static struct ggml_tensor *matrix(struct test *test) {
    return ggml_new_tensor_2d(test->ctx, GGML_TYPE_F32, 16, 16);
}

static void allocate(struct test *test, struct ggml_tensor *result) {
    if (!test->allocator) {
        test->allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(test->backend));
    }
    ggml_build_forward_expand(test->graph, result);
    assert_true(ggml_gallocr_alloc_graph(test->allocator, test->graph));
}

static float computed(struct test *test, const struct ggml_tensor *result) {
    assert_int_equal(ggml_backend_graph_compute(test->backend, test->graph), GGML_STATUS_SUCCESS);
    return ggml_get_f32_1d(result, (int)ggml_nelements(result) - 1);
}

static void tensors_fill_a_buffer_and_no_more(void **state) {
    struct test *test = *state;
    ggml_backend_buffer_t buffer = ggml_backend_alloc_buffer(test->backend, 68);
    struct ggml_tallocr talloc = ggml_tallocr_new(buffer);
    struct ggml_tensor *tensors[] = {vector(test, 3), vector(test, 1), vector(test, 1)};
    assert_int_equal(ggml_tallocr_alloc(&talloc, tensors[0]), GGML_STATUS_SUCCESS);
    assert_int_equal(ggml_tallocr_alloc(&talloc, tensors[1]), GGML_STATUS_SUCCESS);
    assert_ptr_equal(tensors[1]->data, (char *)ggml_backend_buffer_get_base(buffer) + 64);
    assert_int_equal(ggml_tallocr_alloc(&talloc, tensors[2]), GGML_STATUS_ALLOC_FAILED);
    assert_last_error("needs 4 bytes");
    assert_null(tensors[2]->data);
    ggml_backend_buffer_free(buffer);
}

static void a_context_spreads_over_parts(void **state) {
    struct test *test = *state;
    struct test_remote remote;
    ggml_backend_t backend = test_open_remote(&remote, 1024);
    struct ggml_tensor *tensors[9];
    for (int i = 0; i < 9; i++) {
        tensors[i] = vector(test, i == 4 ? 0 : 100);
    }
    struct ggml_tensor *view = ggml_view_1d(test->ctx, tensors[8], 2, 8);
    assert_int_equal(ggml_backend_alloc_ctx_tensors_from_buft_size(test->ctx, &remote.memory), 8 * 448);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(test->ctx, backend);
    assert_int_equal(ggml_backend_buffer_get_size(buffer), 8 * 448);
    for (int i = 0; i < 9; i++) {
        assert_true(lt_buffer_holds(tensors[i]->buffer, tensors[i]->data, ggml_nbytes(tensors[i])));
    }
    assert_ptr_not_equal(tensors[8]->buffer, buffer);
    assert_ptr_equal(view->data, (char *)tensors[8]->data + 8);
    assert_null(ggml_backend_alloc_ctx_tensors(test->ctx, backend));

    struct ggml_tensor *small = vector(test, 1);
    vector(test, 1000);
    assert_null(ggml_backend_alloc_ctx_tensors(test->ctx, backend));
    assert_null(small->data);
    ggml_backend_buffer_free(buffer);
    ggml_backend_free(backend);
}

static void a_chain_runs_in_place_and_spares_leaves_and_outputs(void **state) {
    struct test *test = *state;
    struct ggml_tensor *x = vector(test, 16);
    struct ggml_tensor *first = ggml_scale(test->ctx, x, 2);
    struct ggml_tensor *output = ggml_relu(test->ctx, ggml_reshape_2d(test->ctx, first, 4, 4));
    struct ggml_tensor *last = ggml_scale(test->ctx, output, 3);
    ggml_set_output(output);
    allocate(test, last);
    assert_ptr_equal(output->data, first->data);
    assert_int_equal(ggml_gallocr_get_buffer_size(test->allocator, 0), 3 * 64);
    test_fill(x, 1);
    assert_true(computed(test, last) == 6 && computed(test, last) == 6 && computed(test, output) == 2);
}

static void a_sum_lands_on_its_latest_operand(void **state) {
    struct test *test = *state;
    struct ggml_tensor *shortcut = ggml_relu(test->ctx, matrix(test));
    struct ggml_tensor *product = ggml_mul_mat(test->ctx, matrix(test), shortcut);
    struct ggml_tensor *sum = ggml_add(test->ctx, shortcut, product);
    struct ggml_tensor *symmetric = ggml_add(test->ctx, sum, ggml_transpose(test->ctx, sum));
    allocate(test, symmetric);
    assert_ptr_equal(sum->data, product->data);
    assert_ptr_not_equal(symmetric->data, sum->data);
}

static void only_what_one_copy_reads_is_marked(void **state) {
    struct test *test = *state;
    struct ggml_tensor *source = ggml_relu(test->ctx, matrix(test));
    struct ggml_tensor *product = ggml_mul_mat(test->ctx, matrix(test), source);
    struct ggml_tensor *biased = ggml_add(test->ctx, product, vector(test, 16));
    struct ggml_tensor *copy = ggml_cont(test->ctx, ggml_transpose(test->ctx, ggml_relu_inplace(test->ctx, biased)));
    allocate(test, copy);
    for (int i = 0; i < test->graph->n_nodes; i++) {
        assert_int_equal(lt_has_mark(test->graph->nodes[i], LT_MARK_ONLY_COPIED), test->graph->nodes[i] == biased);
    }
    assert_ptr_not_equal(copy->data, source->data);

    ggml_set_output(biased);
    allocate(test, copy);
    assert_false(lt_has_mark(biased, LT_MARK_ONLY_COPIED));
    biased->flags = 0;
    allocate(test, ggml_add(test->ctx, copy, biased));
    assert_false(lt_has_mark(biased, LT_MARK_ONLY_COPIED));
}

static void smaller_graphs_fit_what_was_reserved(void **state) {
    struct test *test = *state;
    struct ggml_tensor *largest = ggml_exp(test->ctx, vector(test, 1024));
    ggml_build_forward_expand(test->graph, largest);
    test->allocator = ggml_gallocr_new(ggml_backend_cpu_buffer_type());
    size_t needed = 0;
    ggml_gallocr_reserve_n_size(test->allocator, test->graph, NULL, NULL, &needed);
    assert_int_equal(needed, 8192);
    assert_int_equal(ggml_gallocr_get_buffer_size(test->allocator, 0), 0);
    assert_true(ggml_gallocr_reserve(test->allocator, test->graph));
    assert_null(largest->data);
    for (int length = 0; length <= 1024; length += 256) {
        ggml_graph_clear(test->graph);
        allocate(test, ggml_exp(test->ctx, vector(test, length)));
        assert_int_equal(ggml_gallocr_get_buffer_size(test->allocator, 0), 8192);
    }
}

static void shared_leaves_keep_their_values_as_the_buffer_grows(void **state) {
    struct test *test = *state;
    struct ggml_tensor *x = vector(test, 4);
    struct ggml_tensor *doubled = ggml_scale(test->ctx, x, 2);
    allocate(test, doubled);
    test_fill(x, 3);
    assert_true(computed(test, doubled) == 6);

    ggml_graph_clear(test->graph);
    struct ggml_tensor *large = vector(test, 1 << 16);
    struct ggml_tensor *sum = ggml_add(test->ctx, ggml_add(test->ctx, large, x), ggml_view_tensor(test->ctx, doubled));
    allocate(test, sum);
    test_fill(large, 10);
    assert_true(computed(test, sum) == 19);
}

static void buffer_ids_choose_the_memory(void **state) {
    struct test *test = *state;
    struct test_remote remote;
    ggml_backend_free(test_open_remote(&remote, SIZE_MAX));
    ggml_backend_buffer_type_t types[] = {ggml_backend_cpu_buffer_type(), &remote.memory, &remote.memory};
    ggml_gallocr_t allocator = ggml_gallocr_new_n(types, 3);
    struct ggml_tensor *x = vector(test, 16);
    struct ggml_tensor *y = ggml_relu(test->ctx, x);
    ggml_build_forward_expand(test->graph, y);
    assert_false(ggml_gallocr_reserve_n(allocator, test->graph, (const int[]){3}, NULL));
    assert_true(ggml_gallocr_reserve_n(allocator, test->graph, (const int[]){2}, NULL));
    assert_true(ggml_gallocr_alloc_graph(allocator, test->graph));
    assert_true(x->buffer->type == types[0] && y->buffer->type == types[1]);
    assert_true(ggml_gallocr_get_buffer_size(allocator, 1) == 64 && ggml_gallocr_get_buffer_size(allocator, 2) == 0);
    ggml_build_forward_expand(test->graph, ggml_relu(test->ctx, y));
    assert_false(ggml_gallocr_alloc_graph(allocator, test->graph));
    ggml_gallocr_free(allocator);
}

static void a_failed_graph_is_placed_and_gives_nan(void **state) {
    struct test *test = *state;
    struct ggml_tensor *good = ggml_relu(test->ctx, vector(test, 4));
    allocate(test, ggml_add(test->ctx, good, vector(test, -1)));
    assert_int_equal(ggml_backend_graph_compute(test->backend, test->graph), GGML_STATUS_FAILED);
    assert_true(isnan(ggml_get_f32_1d(good, 0)));
    assert_false(ggml_gallocr_alloc_graph(test->allocator, NULL));
    assert_false(ggml_gallocr_alloc_graph(NULL, test->graph));
}

static void seeded_graphs_match_the_reference(void **state) {
    struct test *test = *state;
    struct test_remote remote;
    ggml_backend_t backend = test_open_remote(&remote, 2048);
    ggml_gallocr_t allocator = ggml_gallocr_new(&remote.memory);
    for (int round = 0; round < (test_is_quick() ? 100 : 1000); round++) {
        struct tangle tangle;
        test_clear(test);
        tangle_build(test, &tangle);
        for (int again = 0; again < 2; again++) {
            assert_true(ggml_gallocr_alloc_graph(allocator, test->graph));
            tangle_prepare(test, &tangle);
            assert_int_equal(ggml_backend_graph_compute(backend, test->graph), GGML_STATUS_SUCCESS);
            tangle_assert_outputs(&tangle);
        }
    }
    ggml_gallocr_free(allocator);
    ggml_backend_free(backend);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(tensors_fill_a_buffer_and_no_more),
        TEST(a_context_spreads_over_parts),
        TEST(a_chain_runs_in_place_and_spares_leaves_and_outputs),
        TEST(a_sum_lands_on_its_latest_operand),
        TEST(only_what_one_copy_reads_is_marked),
        TEST(smaller_graphs_fit_what_was_reserved),
        TEST(shared_leaves_keep_their_values_as_the_buffer_grows),
        TEST(buffer_ids_choose_the_memory),
        TEST(a_failed_graph_is_placed_and_gives_nan),
        TEST(seeded_graphs_match_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
