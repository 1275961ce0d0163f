// The loop over epochs, and its progress bar.
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "train/opt.h"

enum { BAR_WIDTH = 20, REDRAW_US = 100000, DURATION_SIZE = 32 };

static const char *format_duration(int64_t microseconds, char text[DURATION_SIZE]) {
    const int64_t seconds = microseconds / 1000000;
    (void)snprintf(text, DURATION_SIZE, "%" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
                   (int)(seconds % 60));
    return text;
}

void ggml_opt_epoch_callback_progress_bar(bool train, ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset,
                                          ggml_opt_result_t result, int64_t ibatch, int64_t ibatch_max,
                                          int64_t t_start_us) {
    const int64_t now = ggml_time_us();
    const bool last = ibatch >= ibatch_max;
    if (!opt_ctx || ibatch < 1 || ibatch_max < 1 || (!last && now - opt_ctx->progress_drawn_us < REDRAW_US)) {
        return;
    }
    opt_ctx->progress_drawn_us = now;
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++) {
        bar[i] = i < ibatch * BAR_WIDTH / ibatch_max ? '=' : ' ';
    }
    const int64_t batch =
        dataset ? lt_dataset_batch_size(dataset, opt_ctx->model.inputs) : opt_ctx->model.inputs->ne[1];
    (void)fprintf(stderr, "\r%s [%s] %" PRId64 "/%" PRId64, train ? "train:" : "val:  ", bar, ibatch * batch,
                  ibatch_max * batch);
    double loss, accuracy;
    ggml_opt_result_loss(result, &loss, NULL);
    ggml_opt_result_accuracy(result, &accuracy, NULL);
    if (result) {
        (void)fprintf(stderr, " loss=%.5f", loss);
    }
    if (!isnan(accuracy)) {
        (void)fprintf(stderr, " acc=%.2f%%", 100 * accuracy);
    }
    char text[2][DURATION_SIZE];
    (void)fprintf(stderr, " t=%s ETA=%s %s", format_duration(now - t_start_us, text[0]),
                  format_duration((now - t_start_us) / ibatch * (ibatch_max - ibatch), text[1]), last ? "\n" : "");
    (void)fflush(stderr);
}

// The points to train on, or 0.
static int64_t training_points(int64_t n_points, int64_t batch, int64_t logical_batch, float held_out) {
    if (logical_batch < batch || logical_batch % batch != 0 || logical_batch / batch > INT32_MAX) {
        return lt_fail("ggml_opt_fit: nbatch_logical is %" PRId64 ", no multiple of the inputs' batch of %" PRId64,
                       logical_batch, batch);
    }
    const int64_t n_updates = n_points / logical_batch;
    const int64_t n_training = held_out >= 0 && held_out < 1 ? (int64_t)((1 - held_out) * (float)n_updates) : 0;
    if (n_training == 0) {
        return lt_fail("ggml_opt_fit: val_split %g leaves no batch of %" PRId64 " in %" PRId64 " points", held_out,
                       logical_batch, n_points);
    }
    return n_training >= n_updates ? n_points : n_training * logical_batch;
}

void ggml_opt_fit(ggml_backend_sched_t backend_sched, struct ggml_context *ctx_compute, struct ggml_tensor *inputs,
                  struct ggml_tensor *outputs, ggml_opt_dataset_t dataset, enum ggml_opt_loss_type loss_type,
                  enum ggml_opt_optimizer_type optimizer, ggml_opt_get_optimizer_params get_opt_pars, int64_t nepoch,
                  int64_t nbatch_logical, float val_split, bool silent) {
    const int64_t start = ggml_time_us();
    const int64_t n_points = ggml_opt_dataset_ndata(dataset);
    const int64_t batch = lt_dataset_batch_size(dataset, inputs);
    const int64_t split = batch ? training_points(n_points, batch, nbatch_logical, val_split) : 0;
    if (split == 0) {
        return;
    }
    int64_t epoch = 1;
    ggml_opt_context_t opt = ggml_opt_init(
        (struct ggml_opt_params){backend_sched, ctx_compute, inputs, outputs, loss_type, GGML_OPT_BUILD_TYPE_OPT,
                                 (int32_t)(nbatch_logical / batch), get_opt_pars, &epoch, optimizer});
    // Without a result to fill, a step need not be read back from the device.
    ggml_opt_result_t trained = silent ? NULL : ggml_opt_result_init();
    ggml_opt_result_t validated = silent ? NULL : ggml_opt_result_init();
    const ggml_opt_epoch_callback progress = silent ? NULL : ggml_opt_epoch_callback_progress_bar;
    ggml_opt_dataset_shuffle(opt, dataset, nbatch_logical < n_points ? n_points : 0);
    for (; epoch <= nepoch && lathe_opt_status(opt) == GGML_STATUS_SUCCESS; epoch++) {
        ggml_opt_dataset_shuffle(opt, dataset, nbatch_logical < split ? split : 0);
        ggml_opt_result_reset(trained);
        ggml_opt_result_reset(validated);
        if (!silent) {
            (void)fprintf(stderr, "epoch %" PRId64 "/%" PRId64 "\n", epoch, nepoch);
        }
        ggml_opt_epoch(opt, dataset, trained, validated, split, progress, progress);
    }
    if (!silent && lathe_opt_status(opt) == GGML_STATUS_SUCCESS) {
        char text[DURATION_SIZE];
        (void)fprintf(stderr, "training took %s\n", format_duration(ggml_time_us() - start, text));
    }
    ggml_opt_result_free(trained);
    ggml_opt_result_free(validated);
    ggml_opt_free(opt);
}
