// `lathe bench umap`
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "commands.h"
#include "common/text.h"
#include "common/timing.h"
#include "lathe.h"

#define CLUSTERS 20
#define LATENT 12
#define EPOCHS 200
#define CHECKED_ROWS 200
#define MAX_MATRIX_ROWS 16000
#define MAX_RUNS 51

static const char usage[] =
    "Usage: lathe bench umap [OPTION]...\n"
    "Times the distance matrix and the stages of UMAP (15 neighbours, 200 epochs) on clustered data, by default for\n"
    "500 to 100000 rows on each device. Times are in milliseconds.";

struct bench {
    ggml_backend_t backend;
    struct lathe_umap_params params;
    struct lathe_matrix data;
    struct ggml_tensor *input, *matrix;
    float *host_matrix;
    int32_t *indices;
    float *distances, *start, *embedding;
    struct lathe_graph graph;
    bool failed;
};

enum figure { RESIDENT, COPIED, ERROR, NEIGHBORS, RECALL, GRAPH, START, LAYOUT, UPDATES, WHOLE, N_FIGURES };

static const struct {
    const char *title, *key, *format;
} figures[N_FIGURES] = {
    {"distances", "distances_ms", "%11.3f"},
    {"to host", "distances_to_host_ms", "%11.2f"},
    {"error", "distance_error", "%11.1e"},
    {"neighbours", "neighbors_ms", "%11.1f"},
    {"recall", "recall", "%11.3f"},
    {"graph", "graph_ms", "%11.1f"},
    {"start", "spectral_ms", "%11.1f"},
    {"layout", "layout_ms", "%11.1f"},
    {"updates/s", "edge_updates_per_second", "%11.2e"},
    {"whole UMAP", "umap_ms", "%11.1f"},
};

// Overlapping clusters that each spread in a few directions of their own, with a little noise in all.
static bool fill_clusters(float *values, int64_t rows, int64_t columns) {
    const size_t count = (size_t)(LATENT + 1) * CLUSTERS * (size_t)columns;
    float *frames = malloc(count * sizeof *frames);
    if (!frames) {
        return false;
    }
    cli_fill_random(frames, count, 1);
    cli_fill_random(values, (size_t)(rows * columns), 2);
    for (int64_t row = 0; row < rows; row++) {
        float weights[2][LATENT + 1];
        cli_fill_random(weights[0], sizeof weights / sizeof(float), (uint64_t)row + 3);
        for (int64_t axis = 0; axis <= LATENT; axis++) {
            const float *frame = frames + (row % CLUSTERS * (LATENT + 1) + axis) * columns;
            const float weight = axis ? 40 * (weights[0][axis] + weights[1][axis]) / (float)(axis + 2) : 10;
            for (int64_t c = 0; c < columns; c++) {
                values[row * columns + c] += weight * frame[c];
            }
        }
    }
    free(frames);
    return true;
}

static enum ggml_status run_stage(struct bench *b, enum figure stage) {
    switch (stage) {
    case RESIDENT:
        return lathe_tensor_distances(b->backend, b->input, NULL, b->params.metric, b->matrix);
    case COPIED:
        return lathe_distances(b->backend, &b->data, NULL, &b->params, b->host_matrix);
    case NEIGHBORS:
        return lathe_nearest_neighbors(b->backend, &b->data, NULL, &b->params, b->indices, b->distances);
    case GRAPH:
        lathe_graph_free(&b->graph);
        return lathe_umap_graph(b->backend, b->indices, b->distances, b->data.rows, &b->params, &b->graph);
    case START:
        return lathe_umap_spectral(b->backend, &b->graph, &b->data, &b->params, b->start);
    case LAYOUT:
        memcpy(b->embedding, b->start, (size_t)b->data.rows * 2 * sizeof(float));
        return lathe_umap_layout(b->backend, &b->graph, &b->params, b->embedding);
    default:
        return lathe_umap(b->backend, &b->data, &b->params, b->embedding);
    }
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median of the runs after the first, or the first alone if it took a second.
static double time_stage(struct bench *bench, enum figure stage) {
    double times[MAX_RUNS + 1] = {0};
    double total = 0;
    size_t count = 0;
    while (!bench->failed && count <= MAX_RUNS && (count < 2 ? times[0] < 1 : total < 0.1)) {
        const double start = cli_now();
        bench->failed = run_stage(bench, stage) != GGML_STATUS_SUCCESS;
        times[count] = cli_now() - start;
        total += count ? times[count] : 0;
        count++;
    }
    qsort(times + 1, count ? count - 1 : 0, sizeof *times, compare_times);
    return bench->failed ? NAN : 1e3 * times[count / 2];
}

static double true_distance(const struct lathe_matrix *data, int64_t i, int64_t j) {
    double square = 0;
    for (int64_t c = 0; c < data->columns; c++) {
        const double difference = (double)data->data[i * data->columns + c] - data->data[j * data->columns + c];
        square += difference * difference;
    }
    return sqrt(square);
}

// The largest relative error of any distance from a sample of the rows.
static double matrix_error(const struct bench *bench) {
    const int64_t rows = bench->data.rows;
    double largest = 0;
    for (int64_t i = 0; i < rows; i += rows / CHECKED_ROWS + 1) {
        for (int64_t j = 0; j < rows; j++) {
            const double truth = true_distance(&bench->data, i, j);
            const double error = fabs(bench->host_matrix[i * rows + j] - truth) / (truth > 0 ? truth : 1);
            largest = error > largest || isnan(error) ? error : largest;
        }
    }
    return largest;
}

static void measure_matrix(struct bench *bench, double *results) {
    const int64_t rows = bench->data.rows;
    struct ggml_context *context = ggml_init((struct ggml_init_params){2 * ggml_tensor_overhead(), NULL, true});
    bench->input = ggml_new_tensor_2d(context, GGML_TYPE_F32, bench->data.columns, rows);
    bench->matrix = ggml_new_tensor_2d(context, GGML_TYPE_F32, rows, rows);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, bench->backend);
    bench->failed = !buffer;
    if (buffer) {
        ggml_backend_tensor_set(bench->input, bench->data.data, 0, ggml_nbytes(bench->input));
        results[RESIDENT] = time_stage(bench, RESIDENT);
        ggml_backend_tensor_get(bench->matrix, bench->host_matrix, 0, ggml_nbytes(bench->matrix));
        results[ERROR] = matrix_error(bench);
        results[COPIED] = time_stage(bench, COPIED);
    }
    ggml_backend_buffer_free(buffer);
    ggml_free(context);
}

// The share of the first rows' true neighbours, themselves aside, that the search found.
static double measure_recall(struct bench *bench) {
    enum { K = 15, QUERIES = 500 };
    static int32_t indices[QUERIES * K];
    static float distances[QUERIES * K];
    struct lathe_umap_params exact = bench->params;
    exact.search = LATHE_SEARCH_EXACT;
    const struct lathe_matrix queries = {bench->data.data, lt_min(QUERIES, bench->data.rows), bench->data.columns};
    if (bench->failed || lathe_nearest_neighbors(bench->backend, &bench->data, &queries, &exact, indices, distances) !=
                             GGML_STATUS_SUCCESS) {
        return NAN;
    }
    int64_t found = 0;
    for (int64_t i = 0; i < queries.rows * K; i++) {
        for (int64_t j = 1; j < K; j++) {
            found += bench->indices[i / K * K + j] == indices[i];
        }
    }
    return (double)found / (double)(queries.rows * (K - 1));
}

// An edge is updated in the share of the epochs that its weight gives.
static void measure_umap(struct bench *bench, double *results) {
    static const enum figure stages[] = {NEIGHBORS, GRAPH, START, LAYOUT, WHOLE};
    for (size_t i = 0; i < LT_COUNT(stages); i++) {
        results[stages[i]] = time_stage(bench, stages[i]);
    }
    results[RECALL] = measure_recall(bench);
    double updates = 0;
    for (int64_t e = 0; e < bench->graph.n_edges; e++) {
        updates += floor((double)bench->graph.weights[e] * EPOCHS);
    }
    results[UPDATES] = 1e3 * updates / results[LAYOUT];
    lathe_graph_free(&bench->graph);
}

static bool measure(struct bench *bench, double *results) {
    const size_t rows = (size_t)bench->data.rows;
    const size_t k = (size_t)bench->params.n_neighbors;
    const size_t n_values = rows * (size_t)bench->data.columns;
    float *values = malloc((n_values + rows * (k + 4) + (rows <= MAX_MATRIX_ROWS ? rows * rows : 0)) * sizeof *values);
    bench->indices = malloc(rows * k * sizeof *bench->indices);
    bench->failed = !values || !bench->indices || !fill_clusters(values, bench->data.rows, bench->data.columns);
    if (bench->failed) {
        cli_error(CLI_FAILED, "out of memory");
    } else {
        bench->data.data = values;
        bench->distances = values + n_values;
        bench->start = bench->distances + rows * k;
        bench->embedding = bench->start + 2 * rows;
        bench->host_matrix = bench->embedding + 2 * rows;
        if (rows <= MAX_MATRIX_ROWS) {
            measure_matrix(bench, results);
        }
        measure_umap(bench, results);
    }
    free(bench->indices);
    free(values);
    return !bench->failed;
}

static void print_results(const struct bench *bench, const char *device, const double *results, bool json) {
    static const char *separator = "";
    if (json) {
        printf("%s\n {\"device\": \"%s\", \"rows\": %d, \"columns\": %d", separator, device, (int)bench->data.rows,
               (int)bench->data.columns);
        separator = ",";
    } else {
        printf("%8d", (int)bench->data.rows);
    }
    for (int i = 0; i < N_FIGURES; i++) {
        if (json) {
            printf(", \"%s\": ", figures[i].key);
            cli_json_number(results[i], 4);
        } else if (isnan(results[i])) {
            printf("%11s", "-");
        } else {
            printf(figures[i].format, results[i]);
        }
    }
    putchar(json ? '}' : '\n');
    fflush(stdout);
}

static bool run_device(struct bench *bench, ggml_backend_dev_t device, const struct cli_common *common,
                       const int *sizes) {
    bench->backend = cli_open(device, common->threads);
    if (bench->backend && !common->json) {
        printf("%s (%s), %d columns\n%8s", ggml_backend_dev_name(device), ggml_backend_dev_description(device),
               (int)bench->data.columns, "rows");
        for (int i = 0; i < N_FIGURES; i++) {
            printf("%11s%s", figures[i].title, i + 1 < N_FIGURES ? "" : "\n");
        }
    }
    bool ok = bench->backend;
    for (; ok && *sizes; sizes++) {
        double results[N_FIGURES] = {NAN, NAN, NAN};
        bench->data.rows = *sizes;
        ok = measure(bench, results);
        if (ok) {
            print_results(bench, ggml_backend_dev_name(device), results, common->json);
        }
    }
    ggml_backend_free(bench->backend);
    return ok;
}

int cli_bench_umap(int argc, char **argv) {
    static const int standard_sizes[] = {500, 1000, 2000, 4000, 10000, 100000, 0};
    struct cli_common common = {0};
    int own_size[2] = {0};
    int columns = 50;
    bool exact = false;
    const struct cli_option options[] = {
        {"rows", "N", "one size in place of the standard ones", .integer = own_size, .low = 16, .high = 2e7},
        {"columns", "N", "(default: 50)", .integer = &columns, .low = 1, .high = 1e5},
        {"exact", NULL, "search for neighbours exactly at every size", .flag = &exact},
        CLI_DEVICE_OPTION(common, "one device (default: each)"),
        CLI_THREADS_OPTION(common),
        CLI_JSON_OPTION(common),
        {0}};
    cli_parse(&argc, &argv, usage, options);
    if (argc > 0) {
        return cli_error(CLI_MISUSED, "cannot use '%s'; see `lathe bench umap --help`", argv[0]);
    }
    struct bench bench = {.params = lathe_umap_default_params(), .data.columns = columns};
    bench.params.n_epochs = EPOCHS;
    bench.params.search = exact ? LATHE_SEARCH_EXACT : LATHE_SEARCH_AUTO;
    bool ok = true;
    fputs(common.json ? "[" : "", stdout);
    for (size_t i = 0; i < (common.device ? 1 : ggml_backend_dev_count()); i++) {
        ggml_backend_dev_t device = common.device ? cli_find_device(common.device) : ggml_backend_dev_get(i);
        ok = run_device(&bench, device, &common, own_size[0] ? own_size : standard_sizes) && ok;
    }
    fputs(common.json ? "\n]\n" : "", stdout);
    return ok ? CLI_OK : CLI_FAILED;
}
