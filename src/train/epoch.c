// One pass over a dataset. A device is given batches in runs, so that it never waits for the host to gather the next.
#include <inttypes.h>

#include "base/error.h"
#include "core/buffer.h"
#include "train/opt.h"

// A run is long enough to hide the wait at its end, and short enough for a progress bar.
enum { RUN_US = 20000, MAX_RUN_BATCHES = 32, MAX_RUN_BYTES = 8 << 20 };

// The part of an epoch that trains, or that evaluates.
struct stretch {
    bool train;
    int64_t first, end; // points
    ggml_opt_result_t result;
    ggml_opt_epoch_callback callback;
};

// Where the batches of a run lie on their way: each has its exchange, followed by its data if that is queued too.
struct slots {
    ggml_backend_t backend; // NULL where the data is copied at once
    char *memory;
    size_t data_offset, size;
    int64_t count;
};

static bool lies_on(ggml_backend_t backend, const struct ggml_tensor *tensor) {
    ggml_backend_buffer_t buffer = lt_buffer_of(tensor);
    return !lt_is_host_buffer(buffer) && buffer->type == ggml_backend_get_default_buffer_type(backend);
}

static struct slots make_slots(struct ggml_opt_context *opt, ggml_opt_epoch_callback callback) {
    const struct lt_model *model = &opt->model;
    ggml_backend_t backend = ggml_backend_sched_get_backend(opt->settings.backend_sched, 0);
    struct slots slots = {.data_offset = GGML_PAD(lt_opt_exchange_bytes(opt), LT_CACHE_LINE), .count = 1};
    slots.size = slots.data_offset;
    if (lies_on(backend, model->inputs)) {
        slots.backend = backend;
        slots.size +=
            GGML_PAD(ggml_nbytes(model->inputs) + (model->labels ? ggml_nbytes(model->labels) : 0), LT_CACHE_LINE);
        // A client's callback may read the tensors of its batch, or change the next.
        if (!callback || callback == ggml_opt_epoch_callback_progress_bar) {
            slots.count = lt_clamp(MAX_RUN_BYTES / (int64_t)slots.size, 1, MAX_RUN_BATCHES);
        }
    }
    slots.memory = lt_opt_pinned(opt, (size_t)slots.count * slots.size);
    return slots;
}

static struct lt_exchange *exchange_at(const struct slots *slots, int64_t slot) {
    return (struct lt_exchange *)(slots->memory + (size_t)slot * slots->size);
}

static bool queue_batch(struct ggml_opt_context *opt, ggml_opt_dataset_t dataset, const struct stretch *stretch,
                        const struct slots *slots, int64_t slot, int64_t first_point) {
    struct lt_exchange *exchange = exchange_at(slots, slot);
    ggml_opt_alloc(opt, stretch->train);
    if (opt->ready && !lt_dataset_copy(dataset, opt->model.inputs, opt->model.labels, first_point, slots->backend,
                                       (char *)exchange + slots->data_offset)) {
        opt->ready = false;
        opt->status = GGML_STATUS_FAILED;
    }
    return opt->ready && lt_opt_queue(opt, exchange, stretch->result != NULL);
}

static bool run_stretch(struct ggml_opt_context *opt, ggml_opt_dataset_t dataset, int64_t batch,
                        struct stretch stretch) {
    const int64_t start = ggml_time_us();
    const int64_t n_batches = (stretch.end - stretch.first) / batch;
    for (int64_t done = 0, wanted = 1; done < n_batches;) {
        const int64_t run_start = ggml_time_us();
        const struct slots slots = make_slots(opt, stretch.callback);
        const int64_t count = lt_min(lt_min(wanted, slots.count), n_batches - done);
        bool ok = slots.memory != NULL;
        for (int64_t i = 0; ok && i < count; i++) {
            ok = queue_batch(opt, dataset, &stretch, &slots, i, stretch.first + (done + i) * batch);
        }
        if (!lt_opt_wait(opt)) {
            lt_opt_report(opt, NULL, stretch.result);
            return false;
        }
        wanted = 1 + count * RUN_US / (ggml_time_us() - run_start + 1);
        for (int64_t i = 0; i < count; i++) {
            lt_opt_report(opt, exchange_at(&slots, i), stretch.result);
            if (opt->status != GGML_STATUS_SUCCESS) {
                return false;
            }
            done++;
            if (stretch.callback) {
                stretch.callback(stretch.train, opt, dataset, stretch.result, done, n_batches, start);
            }
        }
    }
    return true;
}

// The size of a batch, or 0.
static int64_t check_epoch(const struct ggml_opt_context *opt, ggml_opt_dataset_t dataset, int64_t split) {
    if (!opt->is_static) {
        return lt_fail("ggml_opt_epoch: the context needs a static graph");
    }
    const int64_t batch = lt_dataset_batch_size(dataset, opt->model.inputs);
    const int64_t n_points = ggml_opt_dataset_ndata(dataset);
    if (batch > 0 && (split > n_points || (split > 0 && split < batch) || n_points < batch)) {
        return lt_fail("ggml_opt_epoch: cannot train on %" PRId64 " of %" PRId64 " points in batches of %" PRId64,
                       split, n_points, batch);
    }
    return batch;
}

void ggml_opt_epoch(ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset, ggml_opt_result_t result_train,
                    ggml_opt_result_t result_eval, int64_t idata_split, ggml_opt_epoch_callback callback_train,
                    ggml_opt_epoch_callback callback_eval) {
    if (!opt_ctx) {
        return;
    }
    const int64_t n_points = ggml_opt_dataset_ndata(dataset);
    const int64_t split = idata_split < 0 ? n_points : idata_split;
    const int64_t batch = check_epoch(opt_ctx, dataset, split);
    if (batch == 0) {
        opt_ctx->status = GGML_STATUS_FAILED;
    } else if (run_stretch(opt_ctx, dataset, batch, (struct stretch){true, 0, split, result_train, callback_train})) {
        run_stretch(opt_ctx, dataset, batch, (struct stretch){false, split, n_points, result_eval, callback_eval});
    }
}
