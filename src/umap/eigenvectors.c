// Subspace iteration with Chebyshev filters. The device multiplies; the host separates the vectors between filters.
#include <math.h>

#include "umap/dense.h"
#include "umap/kernels/graph.h"
#include "umap/spectral.h"

#define SPARE_VECTORS 4 // beyond those wanted: they widen the gap that the filter works on
#define MAX_PRODUCTS 400
#define MAX_DEGREE 40
#define MAX_GAIN 1000.0 // of one filter, so that the weakest vector keeps enough bits
#define TOLERANCE 0.05  // on the change of an eigenvalue of the Laplacian in one round
#define MAX_TASKS 64
#define ROWS_PER_TASK 2048

struct subspace {
    int32_t rows, width;
    int64_t grain;
    size_t bytes;
    float *block, *product; // on the host
    float *twins[2];        // of the same two
    struct lt_filter_args filter;
    double *grams;  // block' block and block' product, for each task
    double *values; // followed by the vectors and by spare room
};

int32_t lt_block_width(const struct lt_job *job) {
    return (int32_t)lt_round_up(job->params.n_components + 1 + SPARE_VECTORS, LT_BLOCK_UNIT);
}

static void add_grams(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct subspace *space = work;
    const int64_t width = space->width;
    double *grams = space->grams + begin / space->grain * 2 * width * width;
    const float *block = space->block + begin * width;
    LT_KERNELS(lt_graph_kernels)->gram(block, block, end - begin, width, grams);
    LT_KERNELS(lt_graph_kernels)
        ->gram(block, space->product + begin * width, end - begin, width, grams + width * width);
}

static void rotate_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct subspace *space = work;
    LT_KERNELS(lt_graph_kernels)
        ->rotate(space->block + begin * space->width, end - begin, space->width, space->values + space->width);
}

// Rayleigh-Ritz: the block becomes the best eigenvectors within its span.
static void separate(struct lt_job *job, struct subspace *space) {
    const int64_t width = space->width;
    const int64_t area = width * width;
    lt_job_for(job, space->rows, space->grain, add_grams, space);
    for (int64_t task = 1; task < lt_div_up(space->rows, space->grain); task++) {
        for (int64_t i = 0; i < 2 * area; i++) {
            space->grams[i] += space->grams[task * 2 * area + i];
        }
    }
    double *h = space->grams + area;
    for (int64_t i = 0; i < width; i++) {
        for (int64_t j = 0; j < i; j++) {
            h[i * width + j] = h[j * width + i] = (h[i * width + j] + h[j * width + i]) / 2;
        }
    }
    double *vectors = space->values + width;
    lt_solve_eigenproblem(space->width, h, space->grams, vectors + area, space->values, vectors);
    lt_job_for(job, space->rows, space->grain, rotate_rows, space);
}

static bool step(struct lt_job *job, struct subspace *space, int from, double scale, double shift, float carry) {
    space->filter.current = space->twins[from];
    space->filter.previous = space->twins[1 - from];
    space->filter.scale = (float)scale;
    space->filter.shift = (float)shift;
    space->filter.carry = carry;
    return job->device->filter(job, &space->filter);
}

// Damps the eigenvalues from -1 to the cutoff. Returns the number of products, or 0 on failure.
static int run_round(struct lt_job *job, struct subspace *space, double cutoff) {
    const double scale = 2 / (1 + cutoff);
    const double shift = scale - 1; // maps the damped range onto [-1, 1]
    const int degree = 2 * (int)lt_clamp((int64_t)(acosh(MAX_GAIN) / acosh(scale + shift) / 2), 1, MAX_DEGREE / 2);
    bool ok = lt_device_write(job, space->twins[0], space->block, space->bytes) && step(job, space, 0, scale, shift, 0);
    for (int order = 1; ok && order < degree; order++) {
        ok = step(job, space, order % 2, 2 * scale, 2 * shift, 1);
    }
    if (!ok || !step(job, space, 0, 1, 0, 0) || !lt_device_read(job, space->twins[0], space->block, space->bytes) ||
        !lt_device_read(job, space->twins[1], space->product, space->bytes)) {
        return 0;
    }
    separate(job, space);
    return degree + 1;
}

static bool prepare(struct lt_job *job, const struct lt_adjacency *matrix, struct subspace *space) {
    const int64_t width = space->width;
    const size_t edge_bytes = (size_t)matrix->offsets[matrix->rows] * sizeof(float);
    space->grain = lt_max(ROWS_PER_TASK, lt_div_up(space->rows, MAX_TASKS));
    space->bytes = (size_t)(space->rows * width) * sizeof(float);
    space->product = lt_job_alloc(job, space->rows * width, sizeof(float));
    space->grams = lt_job_alloc(job, lt_div_up(space->rows, space->grain) * 2 * width * width, sizeof(double));
    space->values = lt_job_zeros(job, width * (2 * width + 1), sizeof(double));
    space->twins[0] = lt_device_twin(job, space->block, space->bytes);
    space->twins[1] = lt_device_twin(job, space->product, space->bytes);
    space->filter = (struct lt_filter_args){.rows = space->rows, .width = space->width};
    space->filter.offsets = lt_device_copy(job, matrix->offsets, (size_t)(space->rows + 1) * sizeof(int32_t));
    space->filter.columns = lt_device_copy(job, matrix->columns, edge_bytes);
    space->filter.values = lt_device_copy(job, matrix->weights, edge_bytes);
    return space->grams && space->values && space->twins[0] && space->twins[1] && space->filter.offsets &&
           space->filter.columns && space->filter.values;
}

bool lt_leading_eigenvectors(struct lt_job *job, const struct lt_adjacency *matrix, struct lt_portion portion,
                             float *block) {
    const size_t mark = job->n_blocks;
    struct subspace space = {.rows = matrix->rows, .width = lt_block_width(job), .block = block};
    bool ok = prepare(job, matrix, &space);
    double cutoff = 0.8;
    double gap_before = INFINITY;
    for (int products = 0; ok && products < MAX_PRODUCTS;) {
        const int taken = run_round(job, &space, cutoff);
        products += taken;
        const double gap = 1 - space.values[job->params.n_components];
        if (taken && fabs(gap_before - gap) <= TOLERANCE * gap) {
            break;
        }
        gap_before = gap;
        cutoff = fmin(fmax(space.values[space.width - 1], -0.5), 1 - 1e-4);
        ok = taken && lt_job_progress(job, lt_within(portion, fmin(1, 1.0 * products / MAX_PRODUCTS)));
    }
    lt_job_release(job, mark);
    return ok;
}
