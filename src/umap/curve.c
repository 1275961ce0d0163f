// The least-squares fit of 1 / (1 + a * d^(2b)) to a curve that is 1 up to min_dist and then falls exponentially.
#include <math.h>

#include "base/error.h"
#include "lathe-umap.h"

#define N_SAMPLES 300
#define N_STEPS 200

// The fit is made for a spread of 1, and on log a, where it is well conditioned from one start.
struct fit {
    double log_a, b;
    double error;
    double gradient[2];
    double normal[3]; // the upper half of J'J
};

static struct fit evaluate(double log_a, double b, double min_dist) {
    struct fit fit = {.log_a = log_a, .b = b};
    for (int i = 1; i < N_SAMPLES; i++) {
        const double distance = 3.0 * i / (N_SAMPLES - 1);
        const double log_square = 2 * log(distance);
        const double value = 1 / (1 + exp(log_a + b * log_square));
        const double residual = value - fmin(1, exp(min_dist - distance));
        const double by_log_a = value * (value - 1);
        const double by_b = by_log_a * log_square;
        fit.error += residual * residual;
        fit.gradient[0] += by_log_a * residual;
        fit.gradient[1] += by_b * residual;
        fit.normal[0] += by_log_a * by_log_a;
        fit.normal[1] += by_log_a * by_b;
        fit.normal[2] += by_b * by_b;
    }
    return fit;
}

// Gauss-Newton, with shorter steps after one that made things worse.
static struct fit solve(double min_dist) {
    struct fit fit = evaluate(0, 1, min_dist);
    double length = 1;
    for (int step = 0; step < N_STEPS; step++) {
        const double *normal = fit.normal;
        const double scale = length / (normal[0] * normal[2] - normal[1] * normal[1]);
        const double step_a = scale * (normal[2] * fit.gradient[0] - normal[1] * fit.gradient[1]);
        const double step_b = scale * (normal[0] * fit.gradient[1] - normal[1] * fit.gradient[0]);
        if (fabs(step_a) + fabs(step_b) < 1e-8) {
            break;
        }
        const struct fit next = evaluate(fit.log_a - step_a, fit.b - step_b, min_dist);
        length = next.error < fit.error ? 1 : length / 4;
        fit = next.error < fit.error ? next : fit;
    }
    return fit;
}

enum ggml_status lathe_umap_fit_curve(float min_dist, float spread, float *a, float *b) {
    if (!a || !b) {
        lt_error("umap: `a` or `b` is NULL");
    } else if (!(spread >= 0.01F && spread <= 1000)) {
        lt_error("umap: spread is %g, and must be from 0.01 to 1000", spread);
    } else if (!(min_dist >= 0 && min_dist <= spread)) {
        lt_error("umap: min_dist is %g, and must be from 0 to spread, which is %g", min_dist, spread);
    } else {
        const struct fit fit = solve((double)min_dist / spread);
        *a = (float)(exp(fit.log_a) / pow(spread, 2 * fit.b));
        *b = (float)fit.b;
        return GGML_STATUS_SUCCESS;
    }
    return GGML_STATUS_FAILED;
}
