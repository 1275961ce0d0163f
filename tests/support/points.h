// Seeded point sets, and brute force in double arithmetic, for the tests of distances, neighbours and UMAP.
#pragma once

#include "support/harness.h"

#define assert_succeeds(call) points_assert_status(call, GGML_STATUS_SUCCESS, "", __FILE__, __LINE__)
#define assert_refuses(call, message) points_assert_status(call, GGML_STATUS_FAILED, message, __FILE__, __LINE__)
void points_assert_status(enum ggml_status status, enum ggml_status expected, const char *message, const char *file,
                          int line);

// Row i lies in cluster i % n_clusters, within 1 of its centre on every axis. The centres lie within `reach` of 0.
// The caller frees the values, here and below.
float *points_in_clusters(struct test *test, int64_t rows, int64_t columns, int n_clusters, float reach);
double points_distance(const struct lathe_matrix *a, int64_t i, const struct lathe_matrix *b, int64_t j,
                       enum lathe_metric metric);
// The distances from one query to every row, rising.
double *points_sorted_distances(const struct lathe_matrix *queries, int64_t query, const struct lathe_matrix *data,
                                enum lathe_metric metric);
// The share of the queries whose nearest other row has the same index modulo n_clusters.
double points_cluster_accuracy(const struct lathe_matrix *queries, const struct lathe_matrix *data, int n_clusters);
// scikit-learn's measure: 1 when an embedding brings no far rows among the k nearest, and about 0.5 for a random one.
double points_trustworthiness(const struct lathe_matrix *data, const struct lathe_matrix *embedding, int k);
