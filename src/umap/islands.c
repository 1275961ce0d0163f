// Where the components of a disconnected graph start: by the principal components of their means, then pushed apart.
#include <math.h>

#include "umap/spectral.h"

#define POWER_STEPS 20
#define MAX_PUSHED 256 // pushing takes quadratic time, and so many components are mostly small
#define PUSH_SWEEPS 100
#define CLEARANCE 1.2

float lt_island_radius(const struct lt_islands *islands, int32_t island) {
    return sqrtf((float)(islands->starts[island + 1] - islands->starts[island]) /
                 (float)islands->starts[islands->count]);
}

static void add_scaled(double *to, const double *from, double scale, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        to[i] += scale * from[i];
    }
}

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static void normalise(double *vector, int64_t count) {
    const double length = sqrt(dot(vector, vector, count));
    for (int64_t i = 0; length > 0 && i < count; i++) {
        vector[i] /= length;
    }
}

// The centred means, of unit length all together, followed by room for two more rows.
static double *island_means(struct lt_job *job, const struct lt_islands *islands, const struct lathe_matrix *data) {
    const int64_t columns = data->columns;
    double *means = lt_job_zeros(job, (islands->count + 2) * columns, sizeof *means);
    if (!means) {
        return NULL;
    }
    double *overall = means + islands->count * columns;
    for (int32_t island = 0; island < islands->count; island++) {
        double *mean = means + island * columns;
        const double share = 1.0 / (islands->starts[island + 1] - islands->starts[island]);
        for (int32_t at = islands->starts[island]; at < islands->starts[island + 1]; at++) {
            const float *row = data->data + islands->order[at] * columns;
            for (int64_t c = 0; c < columns; c++) {
                mean[c] += share * row[c];
            }
        }
        add_scaled(overall, mean, 1.0 / islands->count, columns);
    }
    for (int32_t island = 0; island < islands->count; island++) {
        add_scaled(means + island * columns, overall, -1, columns);
    }
    normalise(means, islands->count * columns);
    return means;
}

// Finds the direction of most variance by power iteration, adds the scores to one axis, and takes it off the means.
static void take_principal_axis(double *means, int64_t count, int64_t columns, struct lt_random *random, double *axis,
                                int64_t axis_stride) {
    double *direction = means + count * columns;
    double *next = direction + columns;
    for (int64_t c = 0; c < columns; c++) {
        direction[c] = lt_random_unit(random) - 0.5;
    }
    for (int step = 0; step < POWER_STEPS; step++) {
        memset(next, 0, (size_t)columns * sizeof *next);
        for (int64_t i = 0; i < count; i++) {
            add_scaled(next, means + i * columns, dot(means + i * columns, direction, columns), columns);
        }
        normalise(next, columns);
        memcpy(direction, next, (size_t)columns * sizeof *next);
    }
    for (int64_t i = 0; i < count; i++) {
        const double score = dot(means + i * columns, direction, columns);
        add_scaled(means + i * columns, direction, -score, columns);
        axis[i * axis_stride] += score * sqrt((double)count);
    }
}

static bool push_pair(double *a, double *b, int64_t n_components, double wanted) {
    double square = 0;
    for (int64_t c = 0; c < n_components; c++) {
        square += (a[c] - b[c]) * (a[c] - b[c]);
    }
    if (square == 0 || square >= 0.98 * wanted * wanted) {
        return false;
    }
    const double stretch = (wanted / sqrt(square) - 1) / 2;
    for (int64_t c = 0; c < n_components; c++) {
        const double move = (a[c] - b[c]) * stretch;
        a[c] += move;
        b[c] -= move;
    }
    return true;
}

static void push_apart(const struct lt_islands *islands, int64_t n_components, double *centres) {
    bool moved = islands->count <= MAX_PUSHED;
    for (int sweep = 0; moved && sweep < PUSH_SWEEPS; sweep++) {
        moved = false;
        for (int32_t i = 0; i < islands->count; i++) {
            for (int32_t j = 0; j < i; j++) {
                const double wanted = CLEARANCE * (lt_island_radius(islands, i) + lt_island_radius(islands, j));
                moved |= push_pair(centres + i * n_components, centres + j * n_components, n_components, wanted);
            }
        }
    }
}

double *lt_place_islands(struct lt_job *job, const struct lt_islands *islands, const struct lathe_matrix *data,
                         struct lt_random *random) {
    const int64_t n_components = job->params.n_components;
    double *centres = lt_job_zeros(job, islands->count * n_components, sizeof *centres);
    if (!centres || islands->count == 1) {
        return centres;
    }
    for (int64_t i = 0; i < islands->count * n_components; i++) {
        centres[i] = (lt_random_unit(random) - 0.5) * (data ? 0.01 : 2);
    }
    double *means = data ? island_means(job, islands, data) : NULL;
    for (int64_t axis = 0; means && axis < lt_min(n_components, islands->count - 1); axis++) {
        take_principal_axis(means, islands->count, data->columns, random, centres + axis, n_components);
    }
    push_apart(islands, n_components, centres);
    return data && !means ? NULL : centres;
}
