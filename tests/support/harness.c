#include "support/harness.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "core/graph.h"
#include "core/tensor.h"
#include "support/reference.h"

#define GUARD_SIZE 256
// NaN in every float type, so that reading a guard or an unwritten result shows too.
#define GUARD_BYTE 0xff

struct test_storage {
    struct test_storage *next;
    ggml_backend_buffer_t buffer;
    struct ggml_tensor *guards[2];
};

static void log_all_but_errors(enum ggml_log_level level, const char *text, void *user_data) {
    (void)user_data;
    if (level != GGML_LOG_LEVEL_ERROR) {
        (void)fputs(text, stderr);
    }
}

int test_setup(void **state) {
    const char *device = getenv("LATHE_TEST_DEVICE");
    ggml_log_set(NULL, NULL);
    ggml_backend_t backend = ggml_backend_init_by_name(device ? device : "CPU", NULL);
    const char *isa = getenv("LATHE_ISA");
    if (!backend || (isa && strcmp(isa, lathe_cpu_isa()) != 0)) {
        ggml_backend_free(backend);
        return -1;
    }
    ggml_log_set(log_all_but_errors, NULL);
    struct test *test = calloc(1, sizeof *test);
    *test = (struct test){.backend = backend, .random = {1}};
    test_clear(test);
    *state = test;
    return 0;
}

static void release(struct test *test) {
    while (test->storage) {
        struct test_storage *next = test->storage->next;
        ggml_backend_buffer_free(test->storage->buffer);
        free(test->storage);
        test->storage = next;
    }
    reference_forget();
    ggml_gallocr_free(test->allocator);
    test->allocator = NULL;
    ggml_free(test->ctx);
}

int test_teardown(void **state) {
    struct test *test = *state;
    release(test);
    ggml_backend_free(test->backend);
    free(test);
    return 0;
}

void test_clear(struct test *test) {
    release(test);
    test->ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    test->graph = ggml_new_graph_custom(test->ctx, 64, true);
    lathe_clear_error();
}

bool test_is_quick(void) {
    return lt_env_flag("LATHE_TEST_QUICK");
}

bool test_on_cpu(const struct test *test) {
    return ggml_backend_is_cpu(test->backend);
}

double test_product_bound(const struct test *test, enum ggml_type weights, bool marked_f32) {
    if (weights == GGML_TYPE_F32 || marked_f32 || test_on_cpu(test)) {
        return TEST_F32_BOUND;
    }
    return weights == GGML_TYPE_F16 ? 5e-4 : 4e-3;
}

int64_t test_pick(struct test *test, int64_t low, int64_t high) {
    return low + lt_random_below(&test->random, high - low + 1);
}

static void place_between_guards(struct test *test, struct ggml_tensor *tensor) {
    const size_t size = ggml_nbytes(tensor);
    struct test_storage *storage = calloc(1, sizeof *storage);
    *storage = (struct test_storage){.next = test->storage,
                                     .buffer = ggml_backend_alloc_buffer(test->backend, size + (size_t)2 * GUARD_SIZE)};
    test->storage = storage;
    assert_non_null(storage->buffer);
    ggml_backend_buffer_clear(storage->buffer, GUARD_BYTE);
    char *base = ggml_backend_buffer_get_base(storage->buffer);
    assert_int_equal(ggml_backend_tensor_alloc(storage->buffer, tensor, base + GUARD_SIZE), GGML_STATUS_SUCCESS);
    for (size_t side = 0; side < 2; side++) {
        storage->guards[side] = ggml_new_tensor_1d(test->ctx, GGML_TYPE_I8, GUARD_SIZE);
        ggml_backend_tensor_alloc(storage->buffer, storage->guards[side], base + side * (GUARD_SIZE + size));
    }
}

static void check_guards(const struct test *test) {
    unsigned char intact[GUARD_SIZE];
    memset(intact, GUARD_BYTE, sizeof intact);
    for (const struct test_storage *storage = test->storage; storage; storage = storage->next) {
        for (int side = 0; side < 2; side++) {
            unsigned char guard[GUARD_SIZE];
            ggml_backend_tensor_get(storage->guards[side], guard, 0, sizeof guard);
            assert_memory_equal(guard, intact, sizeof guard);
        }
    }
}

struct ggml_tensor *test_tensor(struct test *test, enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2,
                                int64_t ne3) {
    struct ggml_tensor *tensor = ggml_new_tensor_4d(test->ctx, type, ne0, ne1, ne2, ne3);
    assert_false(lathe_tensor_failed(tensor));
    place_between_guards(test, tensor);
    return test_fill_random(test, tensor, -1, 1);
}

struct ggml_tensor *test_strided_tensor(struct test *test, enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2,
                                        int64_t ne3) {
    const int64_t ne[] = {ne0, ne1, ne2, ne3};
    int order[] = {0, 1, 2, 3};
    for (int i = 3; i > 0 && test_pick(test, 0, 2) > 0; i--) {
        const int64_t other = test_pick(test, 0, i);
        const int axis = order[i];
        order[i] = order[other];
        order[other] = axis;
    }
    size_t nb[GGML_MAX_DIMS];
    const size_t unit = ggml_type_size(type);
    size_t stride = unit * (test_pick(test, 0, 7) == 0 ? 2 : 1);
    for (int i = 0; i < GGML_MAX_DIMS; i++) {
        nb[order[i]] = stride;
        stride = stride * (size_t)ne[order[i]] + unit * (size_t)(test_pick(test, 0, 1) * test_pick(test, 1, 3));
    }
    const size_t offset = unit * (size_t)test_pick(test, 0, 3);
    struct ggml_tensor *owner = ggml_new_tensor_1d(test->ctx, type, (int64_t)((offset + stride) / unit));
    place_between_guards(test, owner);
    struct ggml_tensor *view = ggml_view_4d(test->ctx, owner, ne0, ne1, ne2, ne3, nb[1], nb[2], nb[3], offset);
    assert_false(lathe_tensor_failed(view));
    view->nb[0] = nb[0];
    return test_fill_random(test, view, -1, 1);
}

enum ggml_status test_compute(struct test *test, struct ggml_tensor *result) {
    test_prepare(test, result);
    lathe_reset_kernel_stats();
    const enum ggml_status status = ggml_backend_graph_compute(test->backend, test->graph);
    check_guards(test);
    return status;
}

void test_prepare(struct test *test, struct ggml_tensor *result) {
    ggml_set_output(result);
    ggml_build_forward_expand(test->graph, result);
    if (test->reuse_memory) {
        test->allocator =
            test->allocator ? test->allocator : ggml_gallocr_new(ggml_backend_get_default_buffer_type(test->backend));
        ggml_gallocr_alloc_graph(test->allocator, test->graph);
        return;
    }
    for (int i = -test->graph->n_leafs; i < test->graph->n_nodes; i++) {
        struct ggml_tensor *tensor = i < 0 ? test->graph->leafs[test->graph->n_leafs + i] : test->graph->nodes[i];
        struct ggml_tensor *owner = tensor->view_src ? tensor->view_src : tensor;
        if (!owner->data) {
            place_between_guards(test, owner);
        }
        if (tensor->view_src) {
            ggml_backend_view_init(tensor);
        }
    }
}

double test_compare(const double *values, const double *reference, int64_t count) {
    double difference = 0;
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(values[i]) && isfinite(reference[i])) {
            difference = fmax(difference, fabs(values[i] - reference[i]));
            largest = fmax(largest, fabs(reference[i]));
        } else if (values[i] != reference[i] && !(isnan(values[i]) && isnan(reference[i]))) {
            return INFINITY;
        }
    }
    return largest > 0 ? difference / largest : difference;
}

static double compute_and_compare(struct test *test, struct ggml_tensor *result, double *expected) {
    if (test_compute(test, result) != GGML_STATUS_SUCCESS) {
        print_error("the graph failed: %s\n", lathe_last_error());
        free(expected);
        return INFINITY;
    }
    double *values = test_read(result);
    const double error = test_compare(values, expected, ggml_nelements(result));
    free(values);
    free(expected);
    return error;
}

double test_error(struct test *test, struct ggml_tensor *result) {
    if (lathe_tensor_failed(result)) {
        print_error("a builder failed: %s\n", lathe_last_error());
        return INFINITY;
    }
    test_prepare(test, result);
    reference_forget();
    reference_run(test->graph);
    return compute_and_compare(test, result, reference_values(result));
}

static void assert_within(const struct ggml_tensor *result, double error, double bound, const char *file, int line) {
    if (error <= bound) {
        return;
    }
    char text[LT_DESCRIPTION_SIZE];
    print_error("%s: error %g is above %g\n", ggml_op_desc(result), error, bound);
    for (int i = -1; i < GGML_MAX_SRC; i++) {
        const struct ggml_tensor *tensor = i < 0 ? result : result->src[i];
        if (tensor) {
            print_error("  %s, strides %zu %zu %zu %zu\n", lt_describe(tensor, text), tensor->nb[0], tensor->nb[1],
                        tensor->nb[2], tensor->nb[3]);
        }
    }
    const int32_t *params = result->op_params;
    print_error("  parameters %d %d %d %d %d %d %d\n", params[0], params[1], params[2], params[3], params[4], params[5],
                params[6]);
    _fail(file, line);
}

void test_assert_error(struct test *test, struct ggml_tensor *result, double bound, const char *file, int line) {
    assert_within(result, test_error(test, result), bound, file, line);
}

void test_assert_values(struct test *test, struct ggml_tensor *result, const double *expected, int64_t n_expected,
                        double bound, const char *file, int line) {
    assert_true(ggml_nelements(result) >= n_expected);
    double *repeated = reference_new(ggml_nelements(result));
    for (int64_t i = 0; i < ggml_nelements(result); i++) {
        repeated[i] = expected[i % n_expected];
    }
    assert_within(result, compute_and_compare(test, result, repeated), bound, file, line);
}

void test_assert_near(double value, double expected, double bound, const char *file, int line) {
    if (!(fabs(value - expected) <= bound)) {
        print_error("%.9g is not within %g of %.9g\n", value, bound, expected);
        _fail(file, line);
    }
}

void test_assert_message(const char *part, const char *file, int line) {
    if (!strstr(lathe_last_error(), part)) {
        print_error("the last error, \"%s\", does not say \"%s\"\n", lathe_last_error(), part);
        _fail(file, line);
    }
}

uint64_t test_kernel_runs(const struct test *test, const char *rest) {
    char prefix[128];
    (void)snprintf(prefix, sizeof prefix, "%s.%s",
                   ggml_backend_reg_name(ggml_backend_dev_backend_reg(ggml_backend_get_device(test->backend))), rest);
    for (char *letter = prefix; *letter != '.'; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    return lathe_kernel_runs(prefix);
}
