#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/points.h"

#define BOUND 5e-6
#define CHECKED_QUERIES 150

struct found {
    int32_t *indices;
    float *distances;
};

static struct lathe_umap_params params_for(int k, enum lathe_search search) {
    struct lathe_umap_params params = lathe_umap_default_params();
    params.n_neighbors = k;
    params.search = search;
    return params;
}

// Every list is sorted, without repeats, and true to its indices. Returns the share that is among the true nearest.
static double check_list(const struct lathe_matrix *data, const struct lathe_matrix *queries, int64_t query,
                         const struct lathe_umap_params *params, struct found list) {
    const int k = params->n_neighbors;
    const double slack = params->metric == LATHE_METRIC_COSINE ? 1e-7 : 0;
    double *sorted = points_sorted_distances(queries, query, data, params->metric);
    int right = 0;
    assert_true(queries != data || list.indices[0] == query);
    for (int i = 0; i < k; i++) {
        assert_in_range(list.indices[i], 0, data->rows - 1);
        const double truth = points_distance(queries, query, data, list.indices[i], params->metric);
        assert_true(fabs(list.distances[i] - truth) <= BOUND * truth + slack);
        assert_true(i == 0 || list.distances[i] >= list.distances[i - 1]);
        for (int j = 0; j < i; j++) {
            assert_int_not_equal(list.indices[i], list.indices[j]);
        }
        right += truth <= sorted[k - 1] * (1 + BOUND) + slack;
    }
    free(sorted);
    return (double)right / k;
}

static struct found search(struct test *test, const struct lathe_matrix *data, const struct lathe_matrix *queries,
                           const struct lathe_umap_params *params) {
    const size_t count = (size_t)((queries ? queries : data)->rows * params->n_neighbors);
    const struct found found = {calloc(count, sizeof(int32_t)), calloc(count, sizeof(float))};
    assert_succeeds(lathe_nearest_neighbors(test->backend, data, queries, params, found.indices, found.distances));
    return found;
}

static double recall(struct test *test, const struct lathe_matrix *data, const struct lathe_matrix *queries,
                     struct lathe_umap_params params) {
    const struct found found = search(test, data, queries, &params);
    queries = queries ? queries : data;
    const int64_t count = lt_min(queries->rows, CHECKED_QUERIES);
    double sum = 0;
    for (int64_t i = 1; i <= count; i++) {
        const int64_t query = i * queries->rows / count - 1;
        const int64_t at = query * params.n_neighbors;
        sum += check_list(data, queries, query, &params, (struct found){found.indices + at, found.distances + at});
    }
    free(found.indices);
    free(found.distances);
    return sum / (double)count;
}

static void exact_search_matches_brute_force(void **state) {
    struct test *test = *state;
    static const struct {
        int64_t rows, queries, columns;
        int k;
    } cases[] = {{1, 0, 1, 1},        {15, 0, 3, 15},      {333, 0, 50, 15},   {1300, 0, 9, 2},    {700, 1, 2, 41},
                 {4500, 131, 28, 15}, {1100, 70, 61, 130}, {1030, 3, 1100, 5}, {1024, 5, 4, 1024}, {52, 3, 8201, 4}};
    lathe_reset_kernel_stats();
    for (size_t i = 0; i < LT_COUNT(cases); i++) {
        if ((cases[i].k > 1000 || cases[i].columns > 1000) && getenv("LATHE_TEST_OLD_LAVAPIPE")) {
            continue;
        }
        const int64_t columns = cases[i].columns;
        float *values = points_in_clusters(test, cases[i].rows + cases[i].queries, columns, 4, 1);
        const struct lathe_matrix queries = {values + cases[i].rows * columns, cases[i].queries, columns};
        struct lathe_umap_params params = params_for(cases[i].k, LATHE_SEARCH_EXACT);
        params.metric = (enum lathe_metric)(i % 3);
        assert_true(recall(test, &(struct lathe_matrix){values, cases[i].rows, columns}, queries.rows ? &queries : NULL,
                           params) == 1);
        free(values);
    }
    assert_true(test_kernel_runs(test, "umap.scan") > 0);
    struct lathe_vulkan_info info;
    if (lathe_vulkan_device_info(ggml_backend_get_device(test->backend), &info)) {
        const bool has_room = info.shared_memory >= 32768;
        assert_int_equal(test_kernel_runs(test, "umap.scan.coopmat") > 0, info.cooperative_matrix && has_room);
    }
}

// Half precision cannot tell the rows of these clusters apart, nor hold the outlier.
static void exact_search_on_hard_data(void **state) {
    static const float reaches[] = {30, 1e3F, 1e6F};
    for (size_t i = 0; i < LT_COUNT(reaches); i++) {
        float *values = points_in_clusters(*state, 1500, 10, 2, reaches[i]);
        values[17] = 1e12F;
        const struct lathe_matrix data = {values, 1500, 10};
        assert_true(recall(*state, &data, &(struct lathe_matrix){values, 140, 10}, params_for(6, LATHE_SEARCH_EXACT)) ==
                    1);
        free(values);
    }
}

static void ties_go_to_the_lower_index(void **state) {
    enum { ROWS = 1500, COLUMNS = 8, K = 5 };
    static float values[ROWS][COLUMNS];
    for (int row = 0; row < ROWS; row++) {
        values[row][0] = (float)(row % 2);
    }
    const struct lathe_umap_params params = params_for(K, LATHE_SEARCH_EXACT);
    const struct found found = search(*state, &(struct lathe_matrix){values[0], ROWS, COLUMNS}, NULL, &params);
    assert_memory_equal(found.indices + (ptrdiff_t)2 * K, ((int32_t[]){2, 0, 4, 6, 8}), K * sizeof(int32_t));
    assert_memory_equal(found.indices + (ptrdiff_t)1499 * K, ((int32_t[]){1499, 1, 3, 5, 7}), K * sizeof(int32_t));
    free(found.indices);
    free(found.distances);
}

static void approximate_search_keeps_its_recall(void **state) {
    struct test *test = *state;
    const int64_t rows = test_is_quick() ? 3000 : 6000;
    const struct lathe_umap_params params = params_for(15, LATHE_SEARCH_APPROXIMATE);
    float *values = points_in_clusters(test, rows, 12, 70, 6);
    const struct lathe_matrix data = {values, rows - 500, 12};
    lathe_reset_kernel_stats();
    assert_true(recall(test, &data, NULL, params) >= 0.95);
    assert_true(recall(test, &data, &(struct lathe_matrix){values + data.rows * 12, 500, 12}, params) >= 0.95);
    assert_int_equal(lathe_kernel_runs("umap.search.cells"), 2);
    free(values);

    values = points_in_clusters(test, 1200, 40, 1, 0); // no structure to exploit
    assert_true(recall(test, &(struct lathe_matrix){values, 1200, 40}, NULL, params) >= 0.95);
    assert_true(recall(test, &(struct lathe_matrix){values, 15, 40}, NULL, params) == 1);
    for (int64_t i = 0; i < 3; i++) { // a cell with fewer than k rows
        values[i * 2] += 1e4F;
    }
    assert_true(recall(test, &(struct lathe_matrix){values, 150, 2}, NULL, params_for(4, LATHE_SEARCH_APPROXIMATE)) >=
                0.9);
    free(values);
}

static void approximate_search_copes_with_many_copies(void **state) {
    enum { ROWS = 4000, COLUMNS = 2 };
    float *values = points_in_clusters(*state, ROWS, COLUMNS, 500, 300);
    for (int64_t row = 0; row < ROWS; row += 2) {
        memset(values + row * COLUMNS, 0, COLUMNS * sizeof *values);
    }
    lathe_reset_kernel_stats();
    assert_true(recall(*state, &(struct lathe_matrix){values, ROWS, COLUMNS}, NULL,
                       params_for(5, LATHE_SEARCH_APPROXIMATE)) >= 0.95);
    assert_int_equal(lathe_kernel_runs("umap.search.cells"), 1);
    free(values);
}

static void too_few_rows_are_refused(void **state) {
    const struct test *test = *state;
    int32_t indices[45];
    float distances[45];
    assert_refuses(lathe_nearest_neighbors(test->backend, &(struct lathe_matrix){(float[]){1, 2, 3}, 3, 1}, NULL, NULL,
                                           indices, distances),
                   "15 were asked for, but the data has only 3 rows");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(exact_search_matches_brute_force),
        TEST(exact_search_on_hard_data),
        TEST(ties_go_to_the_lower_index),
        TEST(approximate_search_keeps_its_recall),
        TEST(approximate_search_copes_with_many_copies),
        TEST(too_few_rows_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
