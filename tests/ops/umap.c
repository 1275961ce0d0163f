// The whole of UMAP.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "support/points.h"

static struct lathe_umap_params quick_params(void) {
    struct lathe_umap_params params = lathe_umap_default_params();
    params.n_epochs = 60;
    return params;
}

// The caller frees the values.
static float *embed(ggml_backend_t backend, const struct lathe_matrix *data, const struct lathe_umap_params *params) {
    float *embedding = calloc((size_t)(data->rows * params->n_components), sizeof *embedding);
    assert_succeeds(lathe_umap(backend, data, params, embedding));
    for (int64_t i = 0; i < data->rows * params->n_components; i++) {
        assert_true(fabsf(embedding[i]) < 1000);
    }
    return embedding;
}

static void clusters_come_apart_in_any_number_of_components(void **state) {
    struct test *test = *state;
    static const int32_t components[] = {1, 2, 3, 11};
    float *values = points_in_clusters(test, 300, 20, 6, 2);
    for (size_t i = 0; i < LT_COUNT(components); i++) {
        struct lathe_umap_params params = quick_params();
        params.n_components = components[i];
        params.init = i == 2 ? LATHE_UMAP_INIT_RANDOM : LATHE_UMAP_INIT_SPECTRAL;
        params.metric = i == 3 ? LATHE_METRIC_COSINE : LATHE_METRIC_EUCLIDEAN;
        float *embedding = embed(test->backend, &(struct lathe_matrix){values, 300, 20}, &params);
        const struct lathe_matrix placed = {embedding, 300, components[i]};
        // On a line, points cannot pass a cluster that is in their way.
        assert_true(points_cluster_accuracy(&placed, &placed, 6) > (components[i] == 1 ? 0.9 : 0.99));
        free(embedding);
    }
    free(values);
}

static void check_repeatable(struct test *test, const struct lathe_matrix *data, struct lathe_umap_params params) {
    float *results[3];
    for (int i = 0; i < 3; i++) {
        if (test_on_cpu(test)) {
            ggml_backend_cpu_set_n_threads(test->backend, i == 0 ? 1 : 4);
        }
        params.seed = i == 2 ? 8 : 7;
        results[i] = embed(test->backend, data, &params);
    }
    assert_memory_equal(results[0], results[1], (size_t)data->rows * 2 * sizeof(float));
    assert_memory_not_equal(results[0], results[2], (size_t)data->rows * 2 * sizeof(float));
    for (int i = 0; i < 3; i++) {
        free(results[i]);
    }
}

static void one_seed_gives_the_same_bits_with_any_threads(void **state) {
    float *values = points_in_clusters(*state, 5000, 3, 3, 1);
    memcpy(values + (ptrdiff_t)150 * 3, values, (size_t)50 * 3 * sizeof *values);
    struct lathe_umap_params params = quick_params();
    check_repeatable(*state, &(struct lathe_matrix){values, 200, 3}, params);
    params.n_epochs = 5;
    params.search = LATHE_SEARCH_APPROXIMATE;
    if (!test_is_quick()) {
        check_repeatable(*state, &(struct lathe_matrix){values, 5000, 3}, params);
    }
    free(values);
}

static void reversed_rows_give_the_same_quality(void **state) {
    struct test *test = *state;
    enum { ROWS = 400 };
    static float sheets[2][ROWS][3];
    for (int row = 0; row < ROWS; row++) { // a rolled sheet, sorted along its length
        const float angle = 4 + 8.0F * (float)row / ROWS;
        const float point[3] = {angle * cosf(angle), angle * sinf(angle), 12 * lt_random_unit(&test->random)};
        memcpy(sheets[0][row], point, sizeof point);
        memcpy(sheets[1][ROWS - 1 - row], point, sizeof point);
    }
    const struct lathe_umap_params params = quick_params();
    double trust[2];
    for (int i = 0; i < 2; i++) {
        const struct lathe_matrix data = {sheets[i][0], ROWS, 3};
        float *embedding = embed(test->backend, &data, &params);
        trust[i] = points_trustworthiness(&data, &(struct lathe_matrix){embedding, ROWS, 2}, 10);
        free(embedding);
    }
    assert_true(trust[0] > 0.98 && fabs(trust[0] - trust[1]) < 0.005);
}

static void new_rows_land_in_their_clusters(void **state) {
    struct test *test = *state;
    const struct lathe_umap_params params = quick_params();
    float *values = points_in_clusters(test, 400, 10, 5, 3);
    const struct lathe_matrix data = {values, 300, 10};
    float *embedding = embed(test->backend, &data, &params);
    float placed[200];
    for (int64_t rows = 1; rows <= 100; rows += 99) {
        assert_succeeds(lathe_umap_transform(test->backend, &data, embedding,
                                             &(struct lathe_matrix){values + 3000, rows, 10}, &params, placed));
        assert_true(points_cluster_accuracy(&(struct lathe_matrix){placed, rows, 2},
                                            &(struct lathe_matrix){embedding, 300, 2}, 5) == 1);
    }
    assert_refuses(
        lathe_umap_transform(test->backend, &data, embedding, &(struct lathe_matrix){values, 5, 9}, &params, placed),
        "the new data has 9 columns, but the data has 10");
    free(embedding);
    free(values);
}

static void few_rows_and_constant_data_give_finite_coordinates(void **state) {
    struct test *test = *state;
    static const float zeros[300];
    const struct lathe_umap_params params = quick_params();
    float *values = points_in_clusters(test, 17, 3, 1, 0);
    for (int64_t rows = 1; rows <= 17; rows += rows < 4 ? 1 : 5) {
        free(embed(test->backend, &(struct lathe_matrix){values, rows, 3}, &params));
        free(embed(test->backend, &(struct lathe_matrix){zeros, rows, 3}, &params));
    }
    free(embed(test->backend, &(struct lathe_matrix){zeros, 100, 3}, &params));
    free(values);
}

static void bad_parameters_are_named(void **state) {
    const struct test *test = *state;
    const struct lathe_matrix data = {(float[]){1, 2, 4}, 3, 1};
    float embedding[6];
    struct lathe_umap_params params[4] = {quick_params(), quick_params(), quick_params(), quick_params()};
    params[0].n_neighbors = 1;
    params[1].n_components = 0;
    params[2].learning_rate = NAN;
    params[3].a = 1;
    static const char *const messages[] = {"n_neighbors", "n_components is 0", "learning_rate is nan",
                                           "both or neither"};
    for (size_t i = 0; i < LT_COUNT(messages); i++) {
        assert_refuses(lathe_umap(test->backend, &data, &params[i], embedding), messages[i]);
    }
}

static bool count_down(const char *stage, float fraction, void *calls_left) {
    assert_true(stage && fraction >= 0 && fraction <= 1);
    assert_true(*(int *)calls_left > 0);
    return --*(int *)calls_left > 0;
}

static void every_report_can_cancel(void **state) {
    struct test *test = *state;
    float *values = points_in_clusters(test, 60, 2, 2, 30);
    const struct lathe_matrix data = {values, 60, 2};
    float embedding[120];
    struct lathe_umap_params params = quick_params();
    params.n_epochs = 3;
    params.search = LATHE_SEARCH_APPROXIMATE;
    int calls_left = 0;
    params.progress = count_down;
    params.progress_data = &calls_left;
    for (int calls = 1; calls_left == 0; calls++) {
        calls_left = calls;
        const enum ggml_status status = lathe_umap(test->backend, &data, &params, embedding);
        assert_int_equal(status, calls_left == 0 ? GGML_STATUS_ABORTED : GGML_STATUS_SUCCESS);
        assert_true(calls_left == 0 || calls > 4);
    }
    free(values);
}

#define STAGE_ROWS 40

// Every function that allocates, until one fails.
static enum ggml_status run_stages(ggml_backend_t backend, const struct lathe_matrix *data,
                                   float results[3][STAGE_ROWS * 2]) {
    static float distances[STAGE_ROWS * STAGE_ROWS];
    static double condensed[STAGE_ROWS * STAGE_ROWS];
    static int32_t indices[STAGE_ROWS * STAGE_ROWS];
    struct lathe_umap_params params = quick_params();
    params.n_epochs = 3;
    params.metric = LATHE_METRIC_COSINE;
    struct lathe_graph graph = {0};
    enum ggml_status status = lathe_distances(backend, data, data, &params, distances);
    status = status ? status : lathe_condensed_distances(backend, data, &params, condensed);
    status = status ? status : lathe_nearest_neighbors(backend, data, NULL, &params, indices, distances);
    status = status ? status : lathe_umap_graph(backend, indices, distances, data->rows, &params, &graph);
    status = status ? status : lathe_umap_spectral(backend, &graph, data, &params, results[0]);
    status = status ? status : lathe_umap_layout(backend, &graph, &params, results[0]);
    status = status ? status : lathe_umap_transform(backend, data, results[0], data, &params, results[1]);
    params.search = LATHE_SEARCH_APPROXIMATE;
    status = status ? status : lathe_umap(backend, data, &params, results[2]);
    lathe_graph_free(&graph);
    return status;
}

static void every_allocation_can_fail(void **state) {
    struct test *test = *state;
    float *values = points_in_clusters(test, STAGE_ROWS, 2, 2, 30);
    const struct lathe_matrix data = {values, STAGE_ROWS, 2};
    float expected[3][STAGE_ROWS * 2];
    assert_succeeds(run_stages(test->backend, &data, expected));
    const long step = test_on_cpu(test) || !test_is_quick() ? 1 : 11;
    for (long count = 0, left = -1; left < 0; count += step) {
        float results[3][STAGE_ROWS * 2];
        lathe_clear_error();
        lt_fail_allocation_after(count);
        const enum ggml_status status = run_stages(test->backend, &data, results);
        left = lt_fail_allocation_after(-1);
        if (status == GGML_STATUS_SUCCESS) {
            assert_memory_equal(results, expected, sizeof results);
        } else {
            assert_true(left < 0);
            assert_refuses(status, "memory");
        }
    }
    free(values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(clusters_come_apart_in_any_number_of_components),
        TEST(one_seed_gives_the_same_bits_with_any_threads),
        TEST(reversed_rows_give_the_same_quality),
        TEST(new_rows_land_in_their_clusters),
        TEST(few_rows_and_constant_data_give_finite_coordinates),
        TEST(bad_parameters_are_named),
        TEST(every_report_can_cancel),
        TEST(every_allocation_can_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
