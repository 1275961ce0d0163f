#include "umap/points.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "umap/kernels/graph.h"

#define VALUES_PER_TASK 65536
// Squares of differences below 2^48 add up to less than FLT_MAX over any number of columns.
#define TOP_EXPONENT 47
#define LOWEST_PLAIN_EXPONENT (-10)
#define CENTRE_ROWS 256

struct survey {
    const float *data;
    atomic_int_least32_t largest; // the bits of an absolute value, which put NaN above infinity
};

static void survey_values(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    struct survey *survey = work;
    const int32_t largest = LT_KERNELS(lt_graph_kernels)->largest_bits(survey->data + begin, end - begin);
    int_least32_t seen = atomic_load(&survey->largest);
    while (seen < largest && !atomic_compare_exchange_weak(&survey->largest, &seen, largest)) {
    }
}

bool lt_check_matrix(struct lt_job *job, const struct lathe_matrix *matrix, const char *name, float *magnitude) {
    if (!lt_job_require(job, matrix, name)) {
        return false;
    }
    if (matrix->rows < 1 || matrix->columns < 1 || lt_max(matrix->rows, matrix->columns) > LT_MAX_COUNT) {
        return lt_job_fail(job, "%s has %" PRId64 " rows and %" PRId64 " columns, and each must be from 1 to %d", name,
                           matrix->rows, matrix->columns, LT_MAX_COUNT);
    }
    if (!lt_job_require(job, matrix->data, name)) {
        return false;
    }
    struct survey survey = {matrix->data, 0};
    lt_job_for(job, matrix->rows * matrix->columns, VALUES_PER_TASK, survey_values, &survey);
    *magnitude = lt_bits_float(atomic_load(&survey.largest));
    if (isfinite(*magnitude)) {
        return true;
    }
    int64_t at = 0;
    while (isfinite(matrix->data[at])) {
        at++;
    }
    return lt_job_fail(job, "row %" PRId64 ", column %" PRId64 " of %s is %s", at / matrix->columns + 1,
                       at % matrix->columns + 1, name, isnan(matrix->data[at]) ? "missing (NaN)" : "infinite");
}

struct conversion {
    const struct lt_points *from;
    float *to;
    double scale;
    const double *centre; // for the cosine metric
};

static void scale_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct conversion *conversion = work;
    const struct lt_points *from = conversion->from;
    for (int64_t i = begin * from->columns; i < end * from->columns; i++) {
        conversion->to[i] = (float)(from->host[i] * conversion->scale);
    }
}

static double inverse_norm(const float *row, int64_t columns) {
    double sum = 0;
    for (int64_t c = 0; c < columns; c++) {
        sum += (double)row[c] * row[c];
    }
    return sum > 0 ? 1 / sqrt(sum) : 0;
}

// 1 - cos is half the squared distance between unit vectors. Taking their centre off before they are rounded keeps
// small angles accurate. A row of zeros becomes the unit vector along one more axis.
static void normalise_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct conversion *conversion = work;
    const int64_t columns = conversion->from->columns;
    for (int64_t i = begin; i < end; i++) {
        const float *row = conversion->from->host + i * columns;
        float *unit = conversion->to + i * (columns + 1);
        const double scale = inverse_norm(row, columns);
        for (int64_t c = 0; c < columns; c++) {
            unit[c] = (float)(row[c] * scale - conversion->centre[c]);
        }
        unit[columns] = scale == 0 ? 1 : 0;
    }
}

static const double *mean_direction(struct lt_job *job, const struct lt_points *points) {
    double *centre = lt_job_zeros(job, points->columns, sizeof *centre);
    const int64_t count = lt_min(points->rows, CENTRE_ROWS);
    for (int64_t i = 0; centre && i < count; i++) {
        const float *row = points->host + i * points->rows / count * points->columns;
        const double scale = inverse_norm(row, points->columns) / (double)count;
        for (int64_t c = 0; c < points->columns; c++) {
            centre[c] += row[c] * scale;
        }
    }
    return centre;
}

static bool convert(struct lt_job *job, struct lt_points *points, double scale, const double *centre) {
    if (centre || scale != 1) {
        const int64_t columns = points->columns + (centre != NULL);
        struct conversion conversion = {points, lt_job_alloc(job, points->rows * columns, sizeof(float)), scale,
                                        centre};
        if (!conversion.to) {
            return false;
        }
        lt_job_for(job, points->rows, VALUES_PER_TASK / columns, centre ? normalise_rows : scale_rows, &conversion);
        *points = (struct lt_points){conversion.to, NULL, points->rows, columns,
                                     centre ? 2 : (float)(points->magnitude * scale)};
    }
    points->device = lt_device_copy(job, points->host, lt_points_bytes(points));
    return points->device;
}

static bool take_matrix(struct lt_job *job, const struct lathe_matrix *matrix, const char *name,
                        struct lt_points *points) {
    float magnitude = 0;
    if (!lt_check_matrix(job, matrix, name, &magnitude)) {
        return false;
    }
    *points = (struct lt_points){matrix->data, NULL, matrix->rows, matrix->columns, magnitude};
    return true;
}

// A power of two that keeps squares within range, and is 1 for ordinary data so that it needs no copy.
static double range_scale(float magnitude) {
    int exponent = 0;
    frexpf(magnitude, &exponent);
    return exponent > TOP_EXPONENT || exponent < LOWEST_PLAIN_EXPONENT
               ? ldexp(1, exponent > 0 ? TOP_EXPONENT - exponent : -exponent)
               : 1;
}

bool lt_prepare_space(struct lt_job *job, const struct lathe_matrix *base, const char *base_name,
                      const struct lathe_matrix *queries, const char *queries_name, struct lt_space *space) {
    *space = (struct lt_space){.root = job->params.metric == LATHE_METRIC_EUCLIDEAN};
    if (!take_matrix(job, base, base_name, &space->base) ||
        (queries && !take_matrix(job, queries, queries_name, &space->queries))) {
        return false;
    }
    if (queries && queries->columns != base->columns) {
        return lt_job_fail(job, "%s has %" PRId64 " columns, but %s has %" PRId64, queries_name, queries->columns,
                           base_name, base->columns);
    }
    const bool cosine = job->params.metric == LATHE_METRIC_COSINE;
    const double scale = range_scale(fmaxf(space->base.magnitude, space->queries.magnitude));
    const double *centre = cosine ? mean_direction(job, &space->base) : NULL;
    if ((cosine && !centre) || !convert(job, &space->base, scale, centre) ||
        (queries && !convert(job, &space->queries, scale, centre))) {
        return false;
    }
    if (!queries) {
        space->queries = space->base;
    }
    space->factor = cosine ? 0.5 : 1 / (space->root ? scale : scale * scale);
    return true;
}

struct lt_points lt_slice_points(const struct lt_points *points, int64_t first, int64_t count) {
    const int64_t offset = first * points->columns;
    return (struct lt_points){points->host + offset, points->device + offset, count, points->columns,
                              points->magnitude};
}

bool lt_gather_points(struct lt_job *job, const struct lt_points *points, const int32_t *ids, int64_t count,
                      struct lt_points *gathered) {
    const int64_t columns = points->columns;
    float *rows = lt_job_alloc(job, count * columns, sizeof *rows);
    for (int64_t i = 0; rows && i < count; i++) {
        memcpy(rows + i * columns, points->host + ids[i] * columns, (size_t)columns * sizeof *rows);
    }
    *gathered = (struct lt_points){rows, NULL, count, columns, points->magnitude};
    gathered->device = lt_device_copy(job, rows, lt_points_bytes(gathered));
    return gathered->device;
}

int32_t *lt_shuffled(struct lt_job *job, int64_t count, int64_t n_drawn, uint64_t stream) {
    int32_t *order = lt_job_alloc(job, count, sizeof *order);
    if (!order) {
        return NULL;
    }
    for (int64_t i = 0; i < count; i++) {
        order[i] = (int32_t)i;
    }
    struct lt_random random = {job->params.seed ^ stream << 56};
    for (int64_t i = 0; i < n_drawn && i < count; i++) {
        const int64_t other = i + lt_random_below(&random, count - i);
        const int32_t drawn = order[other];
        order[other] = order[i];
        order[i] = drawn;
    }
    return order;
}
