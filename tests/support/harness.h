// What tests of graphs share: a back end, seeded tensors with guard bytes, and comparison with the reference.
//
// LATHE_TEST_DEVICE names the device (CPU by default); a missing one fails the test. LATHE_TEST_QUICK=1 asks for
// fewer and smaller cases, where the code runs under a sanitizer or an emulator.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml-cpu.h"
#include "lathe.h"

// The bound on the error of F32 products, and a bound for ops that round only a few times.
#define TEST_F32_BOUND 1e-5
#define TEST_ROUNDING_BOUND 1e-6

struct test {
    ggml_backend_t backend;
    struct ggml_context *ctx; // no_alloc
    struct ggml_cgraph *graph;
    struct lt_random random;
    // Place results with a graph allocator, which reuses memory and lets steps fuse. Only outputs can then be read.
    bool reuse_memory;
    ggml_gallocr_t allocator;
    struct test_storage *storage;
};

// For cmocka: *state becomes a struct test. Errors are not printed; lathe_last_error() has them.
int test_setup(void **state);
int test_teardown(void **state);
#define TEST(function) cmocka_unit_test_setup_teardown(function, test_setup, test_teardown)
// Drops all tensors and the graph, between the cases of one test.
void test_clear(struct test *test);

bool test_is_quick(void);
bool test_on_cpu(const struct test *test);
// What docs/numerics.md promises for a product or convolution with float weights. The CPU meets the F32 bound always.
double test_product_bound(const struct test *test, enum ggml_type weights, bool marked_f32);
// From low to high, both included.
int64_t test_pick(struct test *test, int64_t low, int64_t high);

// A tensor on the device, in a buffer of its own between guard bytes, with values drawn from [-1, 1).
struct ggml_tensor *test_tensor(struct test *test, enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2,
                                int64_t ne3);
// The same as a view with a seeded offset, gaps and order of axes. What lies in the gaps is NaN.
struct ggml_tensor *test_strided_tensor(struct test *test, enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2,
                                        int64_t ne3);
// Values count in axis order, whatever the strides. Each returns the tensor.
struct ggml_tensor *test_set(struct ggml_tensor *tensor, const float *values);
struct ggml_tensor *test_fill(struct ggml_tensor *tensor, float value);
struct ggml_tensor *test_fill_random(struct test *test, struct ggml_tensor *tensor, float low, float high);
// Cycles through -half/divisor ... half/divisor.
struct ggml_tensor *test_fill_cycle(struct ggml_tensor *tensor, int half, float divisor);
// The values in axis order; the caller frees them.
double *test_read(const struct ggml_tensor *tensor);

// Adds the result to the graph as an output, and gives every tensor storage.
void test_prepare(struct test *test, struct ggml_tensor *result);
// Prepares the graph, runs it and checks the guards.
enum ggml_status test_compute(struct test *test, struct ggml_tensor *result);
// Computes the result on the device and in the reference, and gives max|difference| / max|reference|. Where either
// is not finite they must agree, or the error is infinite.
double test_error(struct test *test, struct ggml_tensor *result);
double test_compare(const double *values, const double *reference, int64_t count);

void test_assert_error(struct test *test, struct ggml_tensor *result, double bound, const char *file, int line);
void test_assert_values(struct test *test, struct ggml_tensor *result, const double *expected, int64_t n_expected,
                        double bound, const char *file, int line);
void test_assert_near(double value, double expected, double bound, const char *file, int line);
void test_assert_message(const char *part, const char *file, int line);
// A bound of 0 asks for the exact answer.
#define assert_matches_reference(test, result, bound) test_assert_error(test, result, bound, __FILE__, __LINE__)
// The values given repeat until the result ends.
#define assert_computes(test, result, bound, ...)                   \
    test_assert_values(test, result, (const double[]){__VA_ARGS__}, \
                       sizeof((const double[]){__VA_ARGS__}) / sizeof(double), bound, __FILE__, __LINE__)
// In place of cmocka's assert_float_equal, which NaN and infinity pass.
#undef assert_float_equal
#define assert_near(value, expected, bound) test_assert_near(value, expected, bound, __FILE__, __LINE__)
#define assert_last_error(part) test_assert_message(part, __FILE__, __LINE__)

// Runs, since the latest test_compute began, of this device's kernels whose names go on with `rest` after the family's
// name and a dot: "conv", or "conv.winograd".
uint64_t test_kernel_runs(const struct test *test, const char *rest);
