#include <math.h>
#include <stdlib.h>

#include "support/points.h"
#include "support/reference.h"

#define BOUND 3e-6 // on the relative error of each distance

static struct lathe_umap_params with_metric(enum lathe_metric metric) {
    struct lathe_umap_params params = lathe_umap_default_params();
    params.metric = metric;
    return params;
}

static void assert_distance(double value, double truth, enum lathe_metric metric) {
    // Unit vectors are rounded to f32, which counts for more the smaller their angle is.
    const double rounding = metric == LATHE_METRIC_COSINE ? 3e-7 * sqrt(truth) : 0;
    if (!(fabs(value - truth) <= BOUND * truth + rounding)) {
        fail_msg("%.9g, not %.9g, with metric %d", value, truth, metric);
    }
}

static void check_matrix(struct test *test, const struct lathe_matrix *a, const struct lathe_matrix *b,
                         enum lathe_metric metric) {
    const struct lathe_umap_params params = with_metric(metric);
    const int64_t width = b ? b->rows : a->rows;
    float *values = calloc((size_t)(a->rows * width), sizeof *values);
    assert_succeeds(lathe_distances(test->backend, a, b, &params, values));
    for (int64_t i = 0; i < a->rows; i++) {
        for (int64_t j = 0; j < width; j++) {
            assert_distance(values[i * width + j], points_distance(a, i, b ? b : a, j, metric), metric);
            assert_true(b || values[i * width + j] == values[j * width + i]);
        }
    }
    free(values);
}

static void match_brute_force(void **state) {
    struct test *test = *state;
    lathe_reset_kernel_stats();
    for (int i = 0; i < (test_is_quick() ? 6 : 24); i++) {
        const int64_t columns = test_pick(test, 1, i % 4 ? 70 : 300);
        const int64_t rows[2] = {test_pick(test, 1, 280), test_pick(test, 1, 280)};
        float *values = points_in_clusters(test, rows[0] + rows[1], columns, 3, 2);
        const struct lathe_matrix b = {values + rows[0] * columns, rows[1], columns};
        check_matrix(test, &(struct lathe_matrix){values, rows[0], columns}, i % 2 ? &b : NULL,
                     (enum lathe_metric)(i % 3));
        free(values);
    }
    assert_true(test_kernel_runs(test, "umap.distances") > 0);
}

static void long_rows_stay_accurate(void **state) {
    const int64_t columns = getenv("LATHE_TEST_OLD_LAVAPIPE") ? 1001 : 30001;
    float *values = points_in_clusters(*state, 9, columns, 2, 1);
    check_matrix(*state, &(struct lathe_matrix){values, 9, columns}, NULL, LATHE_METRIC_SQUARED_EUCLIDEAN);
    free(values);
}

static void near_duplicates_far_from_the_origin(void **state) {
    struct test *test = *state;
    float distances[9];
    assert_succeeds(lathe_distances(test->backend, &(struct lathe_matrix){(float[]){512695, 512804, 512695}, 3, 1},
                                    NULL, NULL, distances));
    assert_memory_equal(distances, ((float[]){0, 109, 0, 109, 0, 109, 0, 109, 0}), sizeof distances);

    float *values = points_in_clusters(test, 20, 16, 1, 1e5F);
    const struct lathe_matrix data = {values, 20, 16};
    const struct lathe_umap_params cosine = with_metric(LATHE_METRIC_COSINE);
    float angles[400];
    check_matrix(test, &data, NULL, LATHE_METRIC_EUCLIDEAN);
    assert_succeeds(lathe_distances(test->backend, &data, NULL, &cosine, angles));
    for (int i = 0; i < 400; i++) {
        const double truth = points_distance(&data, i / 20, &data, i % 20, LATHE_METRIC_COSINE);
        assert_true(fabs(angles[i] - truth) <= BOUND * truth);
    }
    free(values);
}

static void any_magnitude_and_zero_rows(void **state) {
    static const float scales[] = {1e-30F, 1, 1e30F};
    for (size_t i = 0; i < sizeof scales / sizeof *scales; i++) {
        float *values = points_in_clusters(*state, 12, 5, 1, 0);
        for (int at = 0; at < 60; at++) {
            values[at] *= at < 10 ? 0 : scales[i];
        }
        check_matrix(*state, &(struct lathe_matrix){values, 12, 5}, NULL, LATHE_METRIC_EUCLIDEAN);
        check_matrix(*state, &(struct lathe_matrix){values, 12, 5}, NULL, LATHE_METRIC_COSINE);
        free(values);
    }
}

static void condensed_order_is_that_of_dist(void **state) {
    struct test *test = *state;
    static const int64_t sizes[] = {1, 2, 1600};
    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++) {
        const int64_t rows = sizes[size];
        float *values = points_in_clusters(test, rows, 3, 2, 4);
        const struct lathe_matrix data = {values, rows, 3};
        double *condensed = reference_new(rows * (rows - 1) / 2 + 1);
        assert_succeeds(lathe_condensed_distances(test->backend, &data, NULL, condensed));
        const double *next = condensed;
        for (int64_t i = 0; i < rows; i++) {
            for (int64_t j = i + 1; j < rows; j++) {
                assert_distance(*next++, points_distance(&data, i, &data, j, LATHE_METRIC_EUCLIDEAN),
                                LATHE_METRIC_EUCLIDEAN);
            }
        }
        assert_true(*next == 0);
        free(condensed);
        free(values);
    }
}

static void tensors_stay_on_the_device(void **state) {
    struct test *test = *state;
    float *values = points_in_clusters(test, 200, 7, 1, 1);
    const struct lathe_matrix data = {values, 200, 7};
    struct ggml_tensor *all = test_set(test_tensor(test, GGML_TYPE_F32, 7, 200, 1, 1), values);
    struct ggml_tensor *some = test_set(test_tensor(test, GGML_TYPE_F32, 7, 37, 1, 1), values);
    for (int i = 0; i < 6; i++) {
        const enum lathe_metric metric = (enum lathe_metric)(i % 3);
        const int64_t width = i % 2 ? 37 : 200;
        struct ggml_tensor *result = test_tensor(test, GGML_TYPE_F32, width, 200, 1, 1);
        assert_succeeds(lathe_tensor_distances(test->backend, all, i % 2 ? some : NULL, metric, result));
        double *distances = test_read(result);
        for (int64_t at = 0; at < 200 * width; at++) {
            assert_distance(distances[at], points_distance(&data, at / width, &data, at % width, metric), metric);
        }
        free(distances);
    }
    struct ggml_tensor *square = test_tensor(test, GGML_TYPE_F32, 7, 7, 1, 1);
    assert_refuses(lathe_tensor_distances(test->backend, all, some, LATHE_METRIC_EUCLIDEAN, square),
                   "do not give [7, 7]");
    assert_refuses(lathe_tensor_distances(test->backend, square, NULL, LATHE_METRIC_EUCLIDEAN, square), "overlaps");
    free(values);
}

static void bad_input_is_named(void **state) {
    struct test *test = *state;
    float values[6] = {0, 1, 2, 3, 4, NAN};
    float out[9];
    const struct lathe_matrix data = {values, 3, 2};
    assert_refuses(lathe_distances(test->backend, &data, NULL, NULL, out), "row 3, column 2 of the data is missing");
    values[2] = -INFINITY;
    assert_refuses(lathe_distances(test->backend, &data, NULL, NULL, out), "row 2, column 1 of the data is infinite");
    assert_refuses(lathe_distances(test->backend, &(struct lathe_matrix){values, 2, 1},
                                   &(struct lathe_matrix){values, 1, 2}, NULL, out),
                   "has 1 columns, but the second matrix has 2");
    assert_refuses(lathe_distances(test->backend, &(struct lathe_matrix){values, 0, 2}, NULL, NULL, out), "has 0 rows");
    assert_refuses(lathe_distances(NULL, &data, NULL, NULL, out), "`backend` is NULL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(match_brute_force),
        TEST(long_rows_stay_accurate),
        TEST(near_duplicates_far_from_the_origin),
        TEST(any_magnitude_and_zero_rows),
        TEST(condensed_order_is_that_of_dist),
        TEST(tensors_stay_on_the_device),
        TEST(bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
