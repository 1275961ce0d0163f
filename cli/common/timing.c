#define _POSIX_C_SOURCE 200809L

#include "common/timing.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/random.h"

#define MIN_RUNS 3
#define MAX_RUNS 2001
#define GPU_WARM_UP 0.6

double cli_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

// The median of at least `fewest` runs over about that long, or -1.
static double repeat(ggml_backend_t backend, struct ggml_cgraph *graph, double seconds, size_t fewest) {
    double times[MAX_RUNS];
    size_t count = 0;
    for (const double end = cli_now() + seconds; count < fewest || (count < MAX_RUNS && cli_now() < end); count++) {
        const double start = cli_now();
        if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS) {
            return -1;
        }
        times[count] = cli_now() - start;
    }
    qsort(times, count, sizeof *times, ascending);
    return times[count / 2];
}

// A GPU that was idle, as it is while shaders compile, needs half a second of work to raise its clock.
static bool warm_up(ggml_backend_t backend, struct ggml_cgraph *graph, double seconds) {
    const bool on_cpu = ggml_backend_dev_type(ggml_backend_get_device(backend)) == GGML_BACKEND_DEVICE_TYPE_CPU;
    const double end = cli_now() + (on_cpu ? seconds / 4 : fmin(3 * seconds, GPU_WARM_UP));
    bool ran = true;
    do {
        ran = ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS;
    } while (ran && cli_now() < end);
    return ran;
}

bool cli_time_graph(ggml_backend_t backend, struct ggml_cgraph *graph, double seconds, struct cli_timing *timing) {
    timing->first = repeat(backend, graph, 0, 1);
    const bool warm = timing->first >= 0 && warm_up(backend, graph, seconds);
    timing->median = warm ? repeat(backend, graph, seconds, MIN_RUNS) : -1;
    return timing->median >= 0;
}

void cli_fill_random(float *values, size_t count, uint64_t seed) {
    struct lt_random random = {seed};
    for (size_t i = 0; i < count; i++) {
        values[i] = 2 * lt_random_unit(&random) - 1;
    }
}
