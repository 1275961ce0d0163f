// Checks the device's gradients against finite differences of the double-precision reference.
#pragma once

#include "support/harness.h"

#define TEST_GRADIENT_BOUND 2e-5

// A test_tensor of F32 that is a parameter or, by a seeded choice, a test_strided_tensor that views one.
struct ggml_tensor *test_param(struct test *test, int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3);
// Differentiates a randomly weighted sum of the result, with the graph allocator reusing memory. Gives the largest
// error, as test_error measures it, of any parameter's gradient. Call test_clear before the next case.
double test_gradient_error(struct test *test, struct ggml_tensor *result);
void test_assert_gradients(struct test *test, struct ggml_tensor *result, double bound, const char *file, int line);
#define assert_gradients_match(test, result) \
    test_assert_gradients(test, result, TEST_GRADIENT_BOUND, __FILE__, __LINE__)

// Makes test->graph that of a loss and its backward pass, and runs it.
enum ggml_status test_backward(struct test *test, struct ggml_tensor *loss);
// The values given repeat until the gradient ends.
#define assert_gradient_is(test, param, ...)                                \
    test_assert_gradient_values(test, param, (const double[]){__VA_ARGS__}, \
                                sizeof((const double[]){__VA_ARGS__}) / sizeof(double))
void test_assert_gradient_values(struct test *test, const struct ggml_tensor *param, const double *expected,
                                 size_t n_expected);

// Builds a seeded case for each of `rounds`, and checks its values, or its gradients in every other round.
void test_values_and_gradients(struct test *test, int rounds, double bound,
                               struct ggml_tensor *(*build)(struct test *));
