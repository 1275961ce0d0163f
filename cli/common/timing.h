#pragma once

#include "ggml-backend.h"

// A monotonic clock, in seconds.
double cli_now(void);

struct cli_timing {
    double first;  // the seconds of the first run
    double median; // of the warm runs
};

// Runs an allocated graph once, warms up, and then repeats it for about that long. False when a run fails.
bool cli_time_graph(ggml_backend_t backend, struct ggml_cgraph *graph, double seconds, struct cli_timing *timing);
// Seeded values in [-1, 1).
void cli_fill_random(float *values, size_t count, uint64_t seed);
