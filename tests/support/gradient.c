#include "support/gradient.h"

#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/reference.h"

// Small enough that few differences cross a kink, and large enough for double precision.
#define STEP 1e-6

enum { PROBES = 12 };

struct ggml_tensor *test_param(struct test *test, int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    struct ggml_tensor *tensor =
        (test_pick(test, 0, 1) ? test_strided_tensor : test_tensor)(test, GGML_TYPE_F32, ne0, ne1, ne2, ne3);
    ggml_set_param(tensor->view_src ? tensor->view_src : tensor);
    return tensor;
}

enum ggml_status test_backward(struct test *test, struct ggml_tensor *loss) {
    ggml_set_loss(loss);
    test->graph = ggml_new_graph_custom(test->ctx, 64, true);
    ggml_build_forward_expand(test->graph, loss);
    struct ggml_tensor **accumulators = calloc((size_t)ggml_graph_n_nodes(test->graph), sizeof(struct ggml_tensor *));
    accumulators[ggml_graph_n_nodes(test->graph) - 1] = test_fill(test_tensor(test, GGML_TYPE_F32, 1, 1, 1, 1), 1);
    ggml_build_backward_expand(test->ctx, test->graph, accumulators);
    free(accumulators);
    test->reuse_memory = true;
    return test_compute(test, loss);
}

static double *read_gradient(const struct test *test, const struct ggml_tensor *param) {
    const struct ggml_tensor *grad = ggml_graph_get_grad(test->graph, param);
    assert_true(!grad || (ggml_are_same_shape(grad, param) && ggml_is_contiguous(grad) && grad->type == GGML_TYPE_F32));
    return grad ? test_read(grad) : reference_new(ggml_nelements(param));
}

// The loss of the reference, with the parameter moved along a direction.
static double loss_at(struct ggml_cgraph *forward, double *param, const double *start, const double *direction,
                      int64_t count, double distance) {
    for (int64_t i = 0; i < count; i++) {
        param[i] = start[i] + distance * direction[i];
    }
    reference_run(forward);
    return *reference_at(ggml_graph_node(forward, -1), 0, 0, 0, 0);
}

// Half of the probes move one element, and the others all of them, so that no wrong element goes unseen.
static double parameter_error(struct test *test, struct ggml_cgraph *forward, const struct ggml_tensor *param) {
    const int64_t count = ggml_nelements(param);
    double *gradient = read_gradient(test, param);
    double *start = reference_values(param);
    double *direction = reference_new(count);
    double *shadow = reference_at(param, 0, 0, 0, 0);
    double worst = 0;
    double largest = 1e-3; // differences of the loss are noise below a millionth of this
    for (int probe = 0; count > 0 && probe < PROBES; probe++) {
        const int64_t only = probe % 2 ? test_pick(test, 0, count - 1) : -1;
        double slope = 0;
        for (int64_t i = 0; i < count; i++) {
            direction[i] = only >= 0 ? i == only : (test_pick(test, 0, 1) ? 1 : -1) / sqrt((double)count);
            slope += direction[i] * gradient[i];
            largest = fmax(largest, fabs(gradient[i]));
        }
        const double above = loss_at(forward, shadow, start, direction, count, STEP);
        const double error =
            fabs(slope - (above - loss_at(forward, shadow, start, direction, count, -STEP)) / (2 * STEP));
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    memcpy(shadow, start, (size_t)count * sizeof *start);
    free(gradient);
    free(start);
    free(direction);
    return worst / largest;
}

double test_gradient_error(struct test *test, struct ggml_tensor *result) {
    const int64_t *ne = result->ne;
    struct ggml_tensor *weights = test_tensor(test, GGML_TYPE_F32, ne[0], ne[1], ne[2], ne[3]);
    struct ggml_tensor *loss = ggml_sum(test->ctx, ggml_mul(test->ctx, weights, result));
    struct ggml_cgraph *forward = ggml_new_graph(test->ctx);
    ggml_build_forward_expand(forward, loss);
    double worst = test_backward(test, loss) == GGML_STATUS_SUCCESS ? 0 : INFINITY;
    for (int i = 0; worst < INFINITY && i < ggml_graph_n_nodes(forward); i++) {
        const struct ggml_tensor *node = ggml_graph_node(forward, i);
        worst = node->flags & GGML_TENSOR_FLAG_PARAM ? fmax(worst, parameter_error(test, forward, node)) : worst;
    }
    reference_forget();
    return worst;
}

void test_assert_gradients(struct test *test, struct ggml_tensor *result, double bound, const char *file, int line) {
    lathe_clear_error();
    const double error = test_gradient_error(test, result);
    if (!(error <= bound)) {
        print_error("the gradient of %s [%d, %d, %d, %d] has an error of %g %s\n", ggml_op_desc(result),
                    (int)result->ne[0], (int)result->ne[1], (int)result->ne[2], (int)result->ne[3], error,
                    lathe_last_error());
        _fail(file, line);
    }
}

void test_assert_gradient_values(struct test *test, const struct ggml_tensor *param, const double *expected,
                                 size_t n_expected) {
    double *gradient = read_gradient(test, param);
    for (int64_t i = 0; i < ggml_nelements(param); i++) {
        assert_near(gradient[i], expected[(size_t)i % n_expected], 1e-6);
    }
    free(gradient);
}

void test_values_and_gradients(struct test *test, int rounds, double bound,
                               struct ggml_tensor *(*build)(struct test *)) {
    for (int round = 0; round < (test_is_quick() ? 2 + rounds / 8 : rounds); round++, test_clear(test)) {
        test->reuse_memory = round % 4 == 0;
        struct ggml_tensor *result = build(test);
        if (round % 2) {
            assert_gradients_match(test, result);
        } else {
            assert_matches_reference(test, result, bound);
        }
    }
}
