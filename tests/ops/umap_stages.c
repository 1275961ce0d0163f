// The fuzzy graph, the curve, the spectral start and the layout, each alone.
#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/points.h"
#include "umap/sampling.h"

#define MAX_EDGES 6000

struct edges {
    struct lathe_graph graph;
    int32_t from[MAX_EDGES], to[MAX_EDGES];
    float weights[MAX_EDGES];
};

static struct edges *new_edges(int64_t n_vertices) {
    struct edges *edges = calloc(1, sizeof *edges);
    assert_non_null(edges);
    edges->graph = (struct lathe_graph){n_vertices, 0, edges->from, edges->to, edges->weights};
    return edges;
}

static void add_edge(struct edges *edges, int32_t from, int32_t to, float weight) {
    const int64_t at = edges->graph.n_edges++;
    edges->from[at] = from;
    edges->to[at] = to;
    edges->weights[at] = weight;
}

// `upper` holds the weights above the diagonal, by rows.
static void check_graph(struct test *test, float local_connectivity, float mix, const float upper[28]) {
    static const float points[] = {0, 0, 1, 0, 0, 2, 3, 1, 4, 4.5F, 6, 4, 6, 4, 9, 1.5F};
    struct lathe_umap_params params = lathe_umap_default_params();
    params.n_neighbors = 5;
    params.local_connectivity = local_connectivity;
    params.set_op_mix_ratio = mix;
    int32_t indices[40];
    float distances[40];
    struct lathe_graph graph;
    assert_succeeds(lathe_nearest_neighbors(test->backend, &(struct lathe_matrix){points, 8, 2}, NULL, &params, indices,
                                            distances));
    assert_succeeds(lathe_umap_graph(test->backend, indices, distances, 8, &params, &graph));
    int64_t edge = 0;
    for (int i = 0; i < 64; i++) {
        const int64_t low = lt_min(i / 8, i % 8);
        const int64_t high = lt_max(i / 8, i % 8);
        const float expected = low == high ? 0 : upper[low * (15 - low) / 2 + high - low - 1];
        if (expected > 0) {
            assert_true(edge < graph.n_edges && graph.from[edge] == i / 8 && graph.to[edge] == i % 8);
            assert_near(graph.weights[edge], expected, 3e-5F);
            edge++;
        }
    }
    assert_int_equal(graph.n_edges, edge);
    lathe_graph_free(&graph);
    indices[7] = 8;
    assert_refuses(lathe_umap_graph(test->backend, indices, distances, 8, &params, &graph),
                   "row 2, column 3 of the indices");
}

// The weights here and the curves below are those of umap-learn 0.5.12.
static void graph_matches_umap_learn(void **state) {
    check_graph(*state, 1, 1, (float[]){1, 1, 0.72486F, 0.16441F, 0, 0, 0, 0.92761F, 1,        0.14906F, 0,
                                        0, 0, 0.68832F, 0.18694F, 0, 0, 0, 0.49495F, 0.13634F, 0.13634F, 0.14716F,
                                        1, 1, 0.17477F, 1,        1, 1});
    check_graph(*state, 1.5F, 0.25F,
                (float[]){1,        0.83470F, 0.35552F, 0.02632F, 0,        0, 0,        0.66105F, 0.72341F, 0.01488F,
                          0,        0,        0,        0.31385F, 0.04425F, 0, 0,        0,        0.15810F, 0.02892F,
                          0.02892F, 0.03679F, 1,        1,        0.04369F, 1, 0.40468F, 0.40468F});
}

static void curve_matches_umap_learn(void **state) {
    (void)state;
    static const float cases[][4] = {{0.1F, 1, 1.576943F, 0.895061F},    {0, 1, 1.932808F, 0.790495F},
                                     {0.5F, 1, 0.583030F, 1.334167F},    {1, 1, 0.114976F, 1.929237F},
                                     {0.3F, 2.5F, 0.281640F, 0.916496F}, {0.001F, 0.5F, 5.776299F, 0.792515F}};
    float a = 0;
    float b = 0;
    for (size_t i = 0; i < LT_COUNT(cases); i++) {
        assert_succeeds(lathe_umap_fit_curve(cases[i][0], cases[i][1], &a, &b));
        assert_near(a, cases[i][2], 1e-4F);
        assert_near(b, cases[i][3], 1e-4F);
    }
    assert_refuses(lathe_umap_fit_curve(2, 1, &a, &b), "min_dist is 2");
}

// The leading eigenvectors of a ring are a sine and a cosine.
static void spectral_start_draws_a_ring_as_a_circle(void **state) {
    struct test *test = *state;
    enum { COUNT = 2100 };
    static float start[COUNT][2];
    struct edges *ring = new_edges(COUNT);
    for (int32_t i = 0; i < COUNT; i++) {
        add_edge(ring, i, (i + 23) % COUNT, 1);
        add_edge(ring, i, (i + 47) % COUNT, 1);
    }
    lathe_reset_kernel_stats();
    assert_succeeds(lathe_umap_spectral(test->backend, &ring->graph, NULL, NULL, start[0]));
    assert_true(test_kernel_runs(test, "umap.laplacian") > 0);
    for (int i = 0; i < COUNT; i++) {
        assert_near(hypotf(start[i][0] - 5, start[i][1] - 5), 5, 0.1F);
    }
    free(ring);
}

static void spectral_start_keeps_components_apart(void **state) {
    struct test *test = *state;
    enum { PARTS = 5, COUNT = PARTS * 40 + 1 }; // the last vertex is alone
    float start[COUNT * 2];
    struct edges *parts = new_edges(COUNT);
    for (int32_t i = 0; i + PARTS < COUNT - 1; i++) {
        add_edge(parts, i, i + PARTS, 0.5F);
    }
    float *values = points_in_clusters(test, COUNT, 6, PARTS, 50);
    for (int with_data = 0; with_data < 2; with_data++) {
        const struct lathe_matrix data = {values, COUNT, 6};
        assert_succeeds(lathe_umap_spectral(test->backend, &parts->graph, with_data ? &data : NULL, NULL, start));
        const struct lathe_matrix placed = {start, COUNT - 1, 2};
        assert_true(points_cluster_accuracy(&placed, &placed, PARTS) == 1);
        for (int i = 0; i < COUNT * 2; i++) {
            assert_true(start[i] >= 0 && start[i] <= 10);
        }
    }
    free(values);
    free(parts);
}

static double pulled(double gap, double a, double b, double rate) {
    const double gradient = -2 * a * b * pow(gap * gap, b - 1) / (a * pow(gap * gap, b) + 1) * gap;
    return gap + rate * fmax(-4, fmin(4, gradient));
}

// Without repulsion, each end of one edge is pulled twice an epoch towards where the other end was.
static void attraction_follows_the_clipped_gradient_at_a_falling_rate(void **state) {
    struct test *test = *state;
    static const float cases[][3] = {{1.5F, 0.9F, 3}, {400, 1, 0.1F}}; // a, b and the gap; the second is clipped
    struct edges *pair = new_edges(2);
    add_edge(pair, 1, 0, 0.3F);
    lathe_reset_kernel_stats();
    for (int i = 0; i < 8; i++) {
        const float *values = cases[i % 2];
        struct lathe_umap_params params = lathe_umap_default_params();
        params.a = values[0];
        params.b = values[1];
        params.n_components = 1 + i / 2;
        params.n_epochs = 2;
        params.learning_rate = values[2] / 50;
        params.negative_sample_rate = 0;
        float positions[8] = {values[2]};
        assert_succeeds(lathe_umap_layout(test->backend, &pair->graph, &params, positions));
        double gap = values[2];
        for (int epoch = 0; epoch < 2; epoch++) {
            const double rate = params.learning_rate * (1 - epoch / 2.0);
            gap = 2 * pulled(pulled(gap, params.a, params.b, rate), params.a, params.b, rate) - gap;
        }
        assert_true(fabs(positions[0] - positions[params.n_components] - gap) < 2e-3 * (values[2] - gap));
    }
    assert_int_equal(test_kernel_runs(test, "umap.epoch"), 16);
    free(pair);
}

static void both_ends_of_an_edge_are_treated_alike(void **state) {
    struct test *test = *state;
    enum { COUNT = 90 };
    struct edges *lists[3] = {new_edges(COUNT), new_edges(COUNT), new_edges(COUNT)};
    for (int32_t i = 0; i < 3 * COUNT; i++) {
        const int32_t ends[2] = {i % COUNT, (int32_t)test_pick(test, 0, COUNT - 1)};
        const float weight = lt_random_unit(&test->random);
        for (int way = 0; way < 2; way++) {
            add_edge(lists[way], ends[way], ends[1 - way], weight);
            add_edge(lists[2], ends[way], ends[1 - way], weight);
        }
    }
    struct lathe_umap_params params = lathe_umap_default_params();
    params.n_epochs = 20;
    float results[3][COUNT * 2];
    float *start = points_in_clusters(test, COUNT, 2, 1, 0);
    for (int i = 0; i < 3; i++) {
        assert_succeeds(
            lathe_umap_layout(test->backend, &lists[i]->graph, &params, memcpy(results[i], start, sizeof results[i])));
        assert_memory_equal(results[i], results[0], sizeof results[0]);
    }
    assert_memory_not_equal(results[0], start, sizeof results[0]);

    lists[0]->to[4] = COUNT;
    assert_refuses(lathe_umap_layout(test->backend, &lists[0]->graph, &params, start), "edge 5 has an end outside");
    lists[1]->weights[0] = -1;
    assert_refuses(lathe_umap_layout(test->backend, &lists[1]->graph, &params, start), "the weight of edge 1 is -1");
    start[3] = NAN;
    assert_refuses(lathe_umap_layout(test->backend, &lists[2]->graph, &params, start), "row 2, column 2 of the start");
    for (int i = 0; i < 3; i++) {
        free(lists[i]);
    }
    free(start);
}

// The hub's row is long enough to be sorted in parts and sampled. umap-learn leaves the farthest leaf at about 9.
static void a_hub_stays_among_its_leaves_however_often_an_edge_is_listed(void **state) {
    struct test *test = *state;
    enum { COUNT = 1000 };
    static float positions[2][COUNT][2];
    struct lathe_umap_params params = lathe_umap_default_params();
    params.n_epochs = 50;
    float *start = points_in_clusters(test, COUNT, 2, 1, 0);
    struct edges *star = new_edges(COUNT);
    for (int repeated = 0; repeated < 2; repeated++) {
        for (int32_t i = 1; i < COUNT; i++) {
            add_edge(star, repeated ? 5 : i * 7 % COUNT, 0, 1);
        }
        assert_succeeds(lathe_umap_layout(test->backend, &star->graph, &params,
                                          memcpy(positions[repeated], start, sizeof positions[0])));
    }
    assert_memory_equal(positions[0], positions[1], sizeof positions[0]);
    for (int i = 1; i < COUNT; i++) {
        assert_true(hypotf(positions[0][i][0] - positions[0][0][0], positions[0][i][1] - positions[0][0][1]) < 12);
    }
    free(start);
    free(star);
}

// Past LT_CACHED_VERTICES, the layout sorts the vertices into regions and pools its draws.
static void many_vertices_find_their_partners_and_spread(void **state) {
    struct test *test = *state;
    enum { PAIRS = LT_CACHED_VERTICES / 2 + 999 };
    static int32_t ends[2][PAIRS];
    static float weights[PAIRS];
    for (int32_t i = 0; i < PAIRS; i++) {
        ends[0][i] = i;
        ends[1][i] = PAIRS + i;
        weights[i] = 1;
    }
    const struct lathe_graph graph = {(int64_t)2 * PAIRS, PAIRS, ends[0], ends[1], weights};
    struct lathe_umap_params params = lathe_umap_default_params();
    params.n_epochs = 12;
    params.learning_rate = 0.5F;
    float(*at)[2] = (float(*)[2])points_in_clusters(test, graph.n_vertices, 2, 1, 0);
    assert_succeeds(lathe_umap_layout(test->backend, &graph, &params, at[0]));
    double partners = 0;
    double strangers = 0;
    for (int i = 1; i < PAIRS; i++) {
        partners += hypotf(at[i][0] - at[PAIRS + i][0], at[i][1] - at[PAIRS + i][1]) / PAIRS;
        strangers += hypotf(at[i][0] - at[i - 1][0], at[i][1] - at[i - 1][1]) / PAIRS;
    }
    assert_true(strangers > 2.5 && partners < 0.4); // both start near 1
    free(at);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(graph_matches_umap_learn),
        TEST(curve_matches_umap_learn),
        TEST(spectral_start_draws_a_ring_as_a_circle),
        TEST(spectral_start_keeps_components_apart),
        TEST(attraction_follows_the_clipped_gradient_at_a_falling_rate),
        TEST(both_ends_of_an_edge_are_treated_alike),
        TEST(a_hub_stays_among_its_leaves_however_often_an_edge_is_listed),
        TEST(many_vertices_find_their_partners_and_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
