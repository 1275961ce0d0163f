// Distances, neighbours and UMAP. The frame holds the fields of lathe_umap_params by name, and double matrices.
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "numbers.h"
#include "session.h"

#define TILE 64
#define RANDOM_EXTENT 10
#define REPORT_INTERVAL_MS 1000

struct job {
    ggml_backend_t backend;
    struct lathe_umap_params params;
    double next_report; // in milliseconds
};

static bool report(const char *stage, float fraction, void *data) {
    struct job *job = data;
    if ((double)ggml_time_ms() >= job->next_report) {
        REprintf("%s: %.0f%%\n", stage, 100.0 * fraction);
        job->next_report = (double)ggml_time_ms() + REPORT_INTERVAL_MS;
    }
    return !interrupted(NULL);
}

static bool is_given(SEXP frame, const char *name) {
    return !Rf_isNull(field(frame, name));
}

#define TAKE(name, AS) (is_given(frame, #name) ? (void)(params->name = AS(name)) : (void)0)

static struct job *new_job(SEXP frame) {
    struct job *job = (struct job *)R_alloc(1, sizeof *job);
    job->backend = session_backend(place_named(ARGUMENT(device)));
    job->next_report = (double)ggml_time_ms() + 1000 * real_argument(frame, "quiet_seconds");
    job->params = lathe_umap_default_params();
    struct lathe_umap_params *params = &job->params;
    TAKE(n_neighbors, INT), TAKE(metric, INT), TAKE(search, INT), TAKE(n_components, INT), TAKE(init, INT);
    TAKE(n_epochs, INT), TAKE(negative_sample_rate, INT), TAKE(seed, INT);
    TAKE(local_connectivity, FLOAT), TAKE(set_op_mix_ratio, FLOAT), TAKE(min_dist, FLOAT), TAKE(spread, FLOAT);
    TAKE(a, FLOAT), TAKE(b, FLOAT), TAKE(learning_rate, FLOAT), TAKE(repulsion_strength, FLOAT);
    params->progress = report;
    params->progress_data = job;
    return job;
}

static void require_finite(SEXP matrix, const char *name) {
    refuse_unfit(matrix, name, 0);
    const double *values = REAL_RO(matrix);
    double largest = 0;
    for (R_xlen_t i = 0; i < XLENGTH(matrix) && largest < FLT_MIN / FLT_EPSILON; i++) {
        largest = fmax(largest, fabs(values[i]));
    }
    if (largest > 0 && largest < FLT_MIN / FLT_EPSILON) {
        Rf_error("the values of `%s`, at most %g, are too small for single precision", name, largest);
    }
}

// For each column, the value of its range that is nearest to 0. Taking it off in double precision changes no Euclidean
// distance, and saves the digits that f32 would spend on an offset.
static const double *offsets_for(const struct job *job, SEXP matrix) {
    if (job->params.metric == LATHE_METRIC_COSINE || Rf_nrows(matrix) == 0) {
        return NULL;
    }
    const R_xlen_t rows = Rf_nrows(matrix);
    double *offsets = (double *)R_alloc(Rf_ncols(matrix), sizeof *offsets);
    for (int j = 0; j < Rf_ncols(matrix); j++) {
        const double *column = REAL_RO(matrix) + j * rows;
        double low = INFINITY, high = -INFINITY;
        for (R_xlen_t i = 0; i < rows && !(low <= 0 && high >= 0); i++) {
            low = column[i] < low ? column[i] : low;
            high = column[i] > high ? column[i] : high;
        }
        const double nearest = fmax(low, fmin(high, 0));
        offsets[j] = isfinite(nearest) ? nearest : 0;
    }
    return offsets;
}

static struct lathe_matrix by_rows(SEXP matrix, const double *offsets) {
    const int64_t rows = Rf_nrows(matrix), columns = Rf_ncols(matrix);
    const double *from = REAL_RO(matrix);
    float *to = (float *)R_alloc(rows * columns, sizeof *to);
    for (int64_t first = 0; first < rows; first += TILE) {
        for (int64_t j = 0; j < columns; j++) {
            const double offset = offsets ? offsets[j] : 0;
            for (int64_t i = first; i < first + TILE && i < rows; i++) {
                to[i * columns + j] = (float)(from[j * rows + i] - offset);
            }
        }
    }
    return (struct lathe_matrix){to, rows, columns};
}

// From floats, or else from indices, which then count from 1.
static SEXP by_columns(const float *floats, const int32_t *indices, int64_t rows, int64_t columns) {
    SEXP matrix = Rf_allocMatrix(indices ? INTSXP : REALSXP, (int)rows, (int)columns);
    int *integers = indices ? INTEGER(matrix) : NULL;
    double *reals = indices ? NULL : REAL(matrix);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j++) {
            if (indices) {
                integers[j * rows + i] = indices[i * columns + j] + 1;
            } else {
                reals[j * rows + i] = floats[i * columns + j];
            }
        }
    }
    return matrix;
}

static struct lathe_matrix observations(SEXP frame, const struct job *job, const char *name) {
    return by_rows(argument(frame, name), offsets_for(job, ARGUMENT(X)));
}

static SEXP distances(SEXP frame, const struct job *job) {
    const struct lathe_matrix data = observations(frame, job, "X");
    // Not on huge pages: they pay when reused, and a virtual machine may take six times as long over fresh ones.
    SEXP result = PROTECT(Rf_allocVector(REALSXP, data.rows * (data.rows - 1) / 2));
    if (XLENGTH(result) > 0) {
        require_success(lathe_condensed_distances(job->backend, &data, &job->params, REAL(result)));
    }
    UNPROTECT(1);
    return result;
}

static SEXP neighbors(SEXP frame, const struct job *job) {
    const struct lathe_matrix data = observations(frame, job, "X");
    const bool has_queries = is_given(frame, "query");
    const struct lathe_matrix queries = has_queries ? observations(frame, job, "query") : data;
    const int64_t k = whole_argument(frame, "n_neighbors", 1, LATHE_MAX_NEIGHBORS);
    int32_t *indices = (int32_t *)R_alloc(queries.rows * k + 1, sizeof *indices);
    float *lengths = (float *)R_alloc(queries.rows * k + 1, sizeof *lengths);
    require_success(
        lathe_nearest_neighbors(job->backend, &data, has_queries ? &queries : NULL, &job->params, indices, lengths));
    SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"idx", "dist", ""}));
    SET_VECTOR_ELT(result, 0, by_columns(NULL, indices, queries.rows, k));
    SET_VECTOR_ELT(result, 1, by_columns(lengths, NULL, queries.rows, k));
    UNPROTECT(1);
    return result;
}

static SEXP edge_list(void *data) {
    const struct lathe_graph *graph = data;
    SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"from", "to", "weight", ""}));
    int *from = INTEGER(SET_VECTOR_ELT(result, 0, Rf_allocVector(INTSXP, graph->n_edges)));
    int *to = INTEGER(SET_VECTOR_ELT(result, 1, Rf_allocVector(INTSXP, graph->n_edges)));
    double *weights = REAL(SET_VECTOR_ELT(result, 2, Rf_allocVector(REALSXP, graph->n_edges)));
    for (int64_t i = 0; i < graph->n_edges; i++) {
        from[i] = graph->from[i] + 1;
        to[i] = graph->to[i] + 1;
        weights[i] = graph->weights[i];
    }
    UNPROTECT(1);
    return result;
}

static void free_graph(void *graph) {
    lathe_graph_free(graph);
}

// `idx` is an integer matrix that counts from 0, with one column to an observation.
static SEXP fuzzy_graph(SEXP frame, const struct job *job) {
    const struct lathe_matrix lengths = by_rows(ARGUMENT(dist), NULL);
    struct lathe_graph graph = {0};
    require_success(
        lathe_umap_graph(job->backend, INTEGER(ARGUMENT(idx)), lengths.data, lengths.rows, &job->params, &graph));
    return R_ExecWithCleanup(edge_list, &graph, free_graph, &graph);
}

// The start that the frame gives, or room for one.
static float *embedding_for(SEXP frame, int64_t rows) {
    if (is_given(frame, "start")) {
        if (Rf_ncols(ARGUMENT(start)) != INT(n_components)) {
            Rf_error("`init` must have `n_components` columns");
        }
        return (float *)by_rows(ARGUMENT(start), NULL).data;
    }
    return (float *)R_alloc(rows * whole_argument(frame, "n_components", 1, LATHE_MAX_COMPONENTS), sizeof(float));
}

// `from` and `to` are integers that count from 0.
static SEXP layout(SEXP frame, const struct job *job) {
    const struct lathe_graph graph = {SIZE(n_vertices), XLENGTH(ARGUMENT(from)), INTEGER(ARGUMENT(from)),
                                      INTEGER(ARGUMENT(to)), (float *)by_rows(ARGUMENT(weight), NULL).data};
    float *embedding = embedding_for(frame, graph.n_vertices);
    if (job->params.init == LATHE_UMAP_INIT_RANDOM) {
        struct lt_random random = {~job->params.seed};
        for (int64_t i = 0; i < graph.n_vertices * job->params.n_components; i++) {
            embedding[i] = RANDOM_EXTENT * lt_random_unit(&random);
        }
    } else if (!is_given(frame, "start")) {
        require_success(lathe_umap_spectral(job->backend, &graph, NULL, &job->params, embedding));
    }
    require_success(lathe_umap_layout(job->backend, &graph, &job->params, embedding));
    return by_columns(embedding, NULL, graph.n_vertices, job->params.n_components);
}

static SEXP embed(SEXP frame, const struct job *job) {
    const struct lathe_matrix data = observations(frame, job, "X");
    float *embedding = embedding_for(frame, data.rows);
    require_success(lathe_umap(job->backend, &data, &job->params, embedding));
    return by_columns(embedding, NULL, data.rows, job->params.n_components);
}

static SEXP embed_more(SEXP frame, const struct job *job) {
    const struct lathe_matrix data = observations(frame, job, "X"), new_rows = observations(frame, job, "newdata");
    float *embedding = embedding_for(frame, new_rows.rows);
    require_success(lathe_umap_transform(job->backend, &data, by_rows(ARGUMENT(embedding), NULL).data, &new_rows,
                                         &job->params, embedding));
    return by_columns(embedding, NULL, new_rows.rows, job->params.n_components);
}

// clang-format off
#define UMAP_BINDINGS(X) \
    X(require_finite, NOTHING(require_finite(ARGUMENT(x), TEXT(name)))) \
    X(dist, distances(frame, new_job(frame))) \
    X(knn, neighbors(frame, new_job(frame))) \
    X(umap_graph, fuzzy_graph(frame, new_job(frame))) \
    X(umap_layout, layout(frame, new_job(frame))) \
    X(umap, embed(frame, new_job(frame))) \
    X(umap_transform, embed_more(frame, new_job(frame)))
// clang-format on

DEFINE_BINDINGS(umap_bindings, UMAP_BINDINGS, DEFINE_BINDING);
