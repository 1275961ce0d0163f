// Calls every builder with seeded arguments, most of them wrong. It must refuse them with a message, or give a node
// whose value and gradient can be asked for. Storage has its exact size, so that a sanitizer sees any stray access.
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/graph.h"
#include "core/tensor.h"
#include "support/harness.h"
#include "support/rounds.h"

#define MAX_COMPUTED_ELEMENTS 20000
#define MAX_STORED 512

static struct test *test;
// The arguments of one call vary a shared shape, and the odds of a wild one differ between calls. So some calls fit.
static int64_t usual_shape[GGML_MAX_DIMS];
static int64_t tameness;

#define ONE_OF(type, ...) \
    ((const type[]){__VA_ARGS__})[test_pick(test, 0, sizeof((const type[]){__VA_ARGS__}) / sizeof(type) - 1)]

static bool is_wild(void) {
    return test_pick(test, 0, tameness) == 0;
}

static int any_int(void) {
    return is_wild() ? ONE_OF(int, -1, -3, 4, 7, 100, 1 << 16, 1 << 24, 1 << 30, INT_MAX, INT_MIN)
                     : ONE_OF(int, 0, 1, 1, 1, 2, 3);
}

static int64_t any_length(void) {
    return is_wild() ? ONE_OF(int64_t, 0, 0, -1, 32, 256, 1 << 20, INT_MAX, 1LL << 32, 1LL << 45, INT64_MAX, INT64_MIN)
                     : ONE_OF(int64_t, 1, 1, 2, 3, 4, usual_shape[0], usual_shape[1]);
}

static size_t any_size(void) {
    return is_wild() ? ONE_OF(size_t, 1, 2, 6, (size_t)1 << 31, SIZE_MAX / 2 + 1, SIZE_MAX - 3, SIZE_MAX)
                     : sizeof(float) * ONE_OF(size_t, 0, 0, 1, 2, (size_t)usual_shape[0]);
}

static float any_float(void) {
    return is_wild() ? ONE_OF(float, -1, -0.5F, 1e-40F, 3e9F, -3e9F, 3e38F, INFINITY, -INFINITY, NAN)
                     : ONE_OF(float, 0, 0.5F, 1, 2);
}

static unsigned any_enumerator(void) {
    return is_wild()
               ? ONE_OF(unsigned, (unsigned)test_pick(test, 0, 45), (unsigned)test_pick(test, 0, 45), 1000, UINT_MAX)
               : (unsigned)test_pick(test, 0, 2);
}

static int64_t *any_lengths(void) {
    static int64_t lengths[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        lengths[axis] = is_wild() ? any_length() : usual_shape[axis];
    }
    return test_pick(test, 0, 2 * tameness) == 0 ? NULL : lengths;
}

static int *any_ints(void) {
    static int ints[4];
    for (int i = 0; i < 4; i++) {
        ints[i] = any_int();
    }
    return test_pick(test, 0, 2 * tameness) == 0 ? NULL : ints;
}

static struct ggml_tensor *any_tensor(void) {
    const int64_t n_axes = test_pick(test, 0, 2) ? GGML_MAX_DIMS : test_pick(test, 0, 3);
    const int64_t first = test_pick(test, 0, 7) ? 0 : test_pick(test, 1, 3);
    int64_t ne[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        const int64_t usual = axis < n_axes ? usual_shape[(axis + first) % GGML_MAX_DIMS] : 1;
        ne[axis] = is_wild() ? any_length() : usual;
    }
    const enum ggml_type usual = ONE_OF(enum ggml_type, GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_I32, GGML_TYPE_I32,
                                        GGML_TYPE_Q4_0, GGML_TYPE_Q8_0, (enum ggml_type)test_pick(test, 0, 42));
    struct ggml_tensor *tensor = ggml_new_tensor(test->ctx, test_pick(test, 0, 2) ? GGML_TYPE_F32 : usual, 4, ne);
    if (tensor->type == GGML_TYPE_F32 && !lathe_tensor_failed(tensor)) {
        ggml_set_param(tensor);
    }
    if (!is_wild()) {
        return tensor;
    }
    return ONE_OF(bool, true, false, false, false) ? NULL : ggml_transpose(test->ctx, tensor);
}

// Any other pointer is NULL.
#define ANY(type) \
    _Generic((type){0}, struct ggml_tensor *: any_tensor(), const struct ggml_tensor *: any_tensor(),           \
             int: any_int(), unsigned: any_enumerator(), int64_t: any_length(), size_t: any_size(),             \
             float: any_float(), bool: test_pick(test, 0, 1), int64_t *: any_lengths(),                         \
             const int64_t *: any_lengths(), int *: any_ints(), default: (type){0})

#define BUILDER(name, ...)                         \
    static struct ggml_tensor *call_##name(void) { \
        return name(test->ctx, __VA_ARGS__);       \
    }
#include "builders.inc"
#undef BUILDER

static const struct builder {
    const char *name;
    struct ggml_tensor *(*call)(void);
} builders[] = {
#define BUILDER(name, ...) {#name, call_##name},
#include "builders.inc"
};

static void fill(struct ggml_tensor *tensor) {
    memset(tensor->data, 0, ggml_nbytes(tensor));
    for (int i = 0; i < 64 && i < ggml_nelements(tensor); i++) {
        if (tensor->type == GGML_TYPE_I32) {
            ggml_set_i32_1d(tensor, i, any_int());
        } else if (lt_is_float_type(tensor->type)) {
            ggml_set_f32_1d(tensor, i, any_float());
        }
    }
}

static bool is_small(void) {
    int count = 0;
    for (struct ggml_tensor *t = ggml_get_first_tensor(test->ctx); t; t = ggml_get_next_tensor(test->ctx, t)) {
        double span = 1;
        for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
            span *= (double)lt_max(t->ne[axis], 1);
        }
        if (++count > MAX_STORED || (span > MAX_COMPUTED_ELEMENTS && !ggml_is_empty(t))) {
            return false;
        }
    }
    return true;
}

static enum ggml_status compute(void) {
    void *stored[MAX_STORED];
    int count = 0;
    for (struct ggml_tensor *t = ggml_get_first_tensor(test->ctx); t; t = ggml_get_next_tensor(test->ctx, t)) {
        if (t->view_src) {
            t->data = ggml_is_empty(t) ? t->view_src->data : (char *)t->view_src->data + t->view_offs;
        } else {
            t->data = stored[count++] = malloc((size_t)lt_max((int64_t)ggml_nbytes(t), 1));
            fill(t);
        }
    }
    lathe_clear_error();
    const enum ggml_status status = ggml_backend_graph_compute(test->backend, test->graph);
    while (count > 0) {
        free(stored[--count]);
    }
    return status;
}

// Returns whether the builder took its arguments.
static bool try_once(const struct builder *builder) {
    test_clear(test);
    tameness = ONE_OF(int64_t, 2, 8, 8, 30, 1000);
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        usual_shape[axis] = axis == 0 ? ONE_OF(int64_t, 1, 2, 3, 4, 7, 32) : ONE_OF(int64_t, 1, 1, 2, 3, 4);
    }
    struct ggml_tensor *result = builder->call();
    const bool refused = lathe_tensor_failed(result);
    if (!result || (refused && !lathe_last_error()[0])) {
        fail_msg("%s failed without a marked tensor and a message", builder->name);
    }
    ggml_build_forward_expand(test->graph, result);
    if (!refused && test_pick(test, 0, 1)) {
        struct ggml_tensor *loss = ggml_sum(test->ctx, result);
        ggml_set_loss(loss);
        ggml_build_forward_expand(test->graph, loss);
        ggml_build_backward_expand(test->ctx, test->graph, NULL);
    }
    if (is_small() && (compute() == GGML_STATUS_SUCCESS ? refused : !lathe_last_error()[0])) {
        fail_msg("%s: a refused node was computed, or a graph failed without a message", builder->name);
    }
    return !refused;
}

static void every_builder_survives(void **state) {
    test = *state;
    const long rounds = test_rounds(300);
    size_t satisfied = 0;
    for (size_t i = 0; i < LT_COUNT(builders); i++) {
        long taken = 0;
        test->random = (struct lt_random){1};
        for (long round = 0; round < rounds; round++) {
            taken += try_once(&builders[i]);
        }
        satisfied += taken > 0;
        if (taken == rounds) {
            fail_msg("%s refuses nothing", builders[i].name);
        }
    }
    assert_true(LT_COUNT(builders) > 150 && satisfied > LT_COUNT(builders) * 9 / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(every_builder_survives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
