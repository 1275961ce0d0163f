// Losses and predictions, totalled over batches.
#include <math.h>

#include "base/memory.h"
#include "train/opt.h"

struct ggml_opt_result {
    int64_t n_batches, n_points;
    int64_t n_correct; // negative once a batch had no predictions
    bool loss_is_mean;
    // The weighted total of the losses, and Welford's sum of their squared deviations. A batch weighs as its points
    // if its loss is their mean.
    double weight, total, deviations;
    int32_t *predictions;
    size_t capacity;
};

ggml_opt_result_t ggml_opt_result_init(void) {
    return lt_alloc(1, sizeof(struct ggml_opt_result));
}

void ggml_opt_result_free(ggml_opt_result_t result) {
    if (result) {
        lt_free(result->predictions);
        lt_free(result);
    }
}

void ggml_opt_result_reset(ggml_opt_result_t result) {
    if (result) {
        *result = (struct ggml_opt_result){.predictions = result->predictions, .capacity = result->capacity};
    }
}

static double mean_loss(const struct ggml_opt_result *result) {
    return result->weight > 0 ? result->total / result->weight : 0;
}

static bool keep_predictions(struct ggml_opt_result *result, const struct lt_batch_result *batch) {
    const size_t needed = (size_t)(result->n_points + batch->n_points) + 1;
    if (!lt_reserve(&result->predictions, &result->capacity, needed, sizeof *result->predictions)) {
        return false;
    }
    memcpy(result->predictions + result->n_points, batch->predictions,
           (size_t)batch->n_points * sizeof *result->predictions);
    return true;
}

bool lt_result_add(struct ggml_opt_result *result, const struct lt_batch_result *batch) {
    const bool kept = batch->predictions && keep_predictions(result, batch);
    const double weight = batch->loss_is_mean ? (double)lt_max(batch->n_points, 1) : 1;
    const double step = batch->loss - mean_loss(result);
    result->weight += weight;
    result->total += batch->loss * weight;
    result->deviations += weight * step * (batch->loss - mean_loss(result));
    result->loss_is_mean = batch->loss_is_mean;
    result->n_batches++;
    result->n_points += batch->n_points;
    result->n_correct = kept && result->n_correct >= 0 ? result->n_correct + batch->n_correct : -1;
    return kept || !batch->predictions;
}

void ggml_opt_result_ndata(ggml_opt_result_t result, int64_t *ndata) {
    *ndata = result ? result->n_points : 0;
}

void ggml_opt_result_loss(ggml_opt_result_t result, double *loss, double *unc) {
    const double n = result ? (double)result->n_batches : 0;
    const double scale = result && result->loss_is_mean ? 1 : sqrt(n);
    *loss = !result ? NAN : result->loss_is_mean ? mean_loss(result) : result->total;
    if (unc) {
        *unc = result && n >= 2 ? sqrt(fabs(result->deviations) / result->weight / (n - 1)) * scale : NAN;
    }
}

void ggml_opt_result_pred(ggml_opt_result_t result, int32_t *pred) {
    if (result && result->n_correct >= 0 && result->n_points > 0) {
        memcpy(pred, result->predictions, (size_t)result->n_points * sizeof *pred);
    }
}

void ggml_opt_result_accuracy(ggml_opt_result_t result, double *accuracy, double *unc) {
    const double n = result ? (double)result->n_points : 0;
    *accuracy = result && result->n_correct >= 0 && n > 0 ? (double)result->n_correct / n : NAN;
    if (unc) {
        *unc = n >= 2 ? sqrt(*accuracy * (1 - *accuracy) / (n - 1)) : NAN;
    }
}
