#include "support/points.h"

#include <math.h>
#include <stdlib.h>

#include "support/reference.h"

void points_assert_status(enum ggml_status status, enum ggml_status expected, const char *message, const char *file,
                          int line) {
    if (status != expected) {
        print_error("status %d, not %d: %s\n", status, expected, lathe_last_error());
        _fail(file, line);
    }
    test_assert_message(message, file, line);
}

float *points_in_clusters(struct test *test, int64_t rows, int64_t columns, int n_clusters, float reach) {
    float *values = calloc((size_t)(rows * columns), sizeof *values);
    assert_non_null(values);
    const uint64_t seed = lt_random_bits(&test->random);
    for (int64_t row = 0; row < rows; row++) {
        struct lt_random centre = {seed + (uint64_t)(row % n_clusters)};
        for (int64_t c = 0; c < columns; c++) {
            values[row * columns + c] =
                reach * (2 * lt_random_unit(&centre) - 1) + 2 * lt_random_unit(&test->random) - 1;
        }
    }
    return values;
}

static double norm(const float *row, int64_t columns) {
    double square = 0;
    for (int64_t c = 0; c < columns; c++) {
        square += (double)row[c] * row[c];
    }
    return sqrt(square);
}

double points_distance(const struct lathe_matrix *a, int64_t i, const struct lathe_matrix *b, int64_t j,
                       enum lathe_metric metric) {
    const float *x = a->data + i * a->columns;
    const float *y = b->data + j * b->columns;
    const bool cosine = metric == LATHE_METRIC_COSINE;
    const double norms[2] = {cosine ? norm(x, a->columns) : 1, cosine ? norm(y, b->columns) : 1};
    if (norms[0] == 0 || norms[1] == 0) {
        return norms[0] != norms[1];
    }
    double square = 0;
    for (int64_t c = 0; c < a->columns; c++) {
        const double difference = cosine ? x[c] / norms[0] - y[c] / norms[1] : (double)x[c] - y[c];
        square += difference * difference;
    }
    return cosine ? square / 2 : metric == LATHE_METRIC_EUCLIDEAN ? sqrt(square) : square;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double *points_sorted_distances(const struct lathe_matrix *queries, int64_t query, const struct lathe_matrix *data,
                                enum lathe_metric metric) {
    double *distances = reference_new(data->rows);
    for (int64_t row = 0; row < data->rows; row++) {
        distances[row] = points_distance(queries, query, data, row, metric);
    }
    qsort(distances, (size_t)data->rows, sizeof *distances, compare);
    return distances;
}

double points_cluster_accuracy(const struct lathe_matrix *queries, const struct lathe_matrix *data, int n_clusters) {
    int64_t right = 0;
    for (int64_t query = 0; query < queries->rows; query++) {
        int64_t nearest = -1;
        double least = INFINITY;
        for (int64_t row = 0; row < data->rows; row++) {
            const double distance = points_distance(queries, query, data, row, LATHE_METRIC_EUCLIDEAN);
            if (distance < least && (queries->data != data->data || row != query)) {
                least = distance;
                nearest = row;
            }
        }
        right += nearest % n_clusters == query % n_clusters;
    }
    return (double)right / (double)queries->rows;
}

double points_trustworthiness(const struct lathe_matrix *data, const struct lathe_matrix *embedding, int k) {
    const int64_t rows = data->rows;
    double penalty = 0;
    for (int64_t i = 0; i < rows; i++) {
        double *original = points_sorted_distances(data, i, data, LATHE_METRIC_EUCLIDEAN);
        double *embedded = points_sorted_distances(embedding, i, embedding, LATHE_METRIC_EUCLIDEAN);
        for (int64_t j = 0; j < rows; j++) {
            if (points_distance(embedding, i, embedding, j, LATHE_METRIC_EUCLIDEAN) <= embedded[k]) {
                const double distance = points_distance(data, i, data, j, LATHE_METRIC_EUCLIDEAN);
                for (int64_t rank = k; original[rank] < distance; rank++) {
                    penalty++;
                }
            }
        }
        free(original);
        free(embedded);
    }
    return 1 - 2 * penalty / ((double)rows * k * (double)(2 * rows - 3 * (int64_t)k - 1));
}
