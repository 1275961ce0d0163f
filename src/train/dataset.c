// Datasets in host memory, and the batches drawn from them.
#include <inttypes.h>

#include "base/error.h"
#include "base/memory.h"
#include "core/buffer.h"
#include "core/tensor.h"
#include "ggml-alloc.h"
#include "train/opt.h"

struct ggml_opt_dataset {
    struct ggml_context *ctx;
    ggml_backend_buffer_t buffer;
    struct ggml_tensor *data, *labels;
    int64_t n_points, shard_size;
    int64_t *order;            // of the shards; a last one that is not whole stays in place
    struct lt_scratch staging; // a batch on its way to a device, which takes it in one transfer
};

static void put_in_order(struct ggml_opt_dataset *dataset) {
    for (int64_t i = 0; i * dataset->shard_size < dataset->n_points; i++) {
        dataset->order[i] = i;
    }
}

static bool allocate(struct ggml_opt_dataset *dataset) {
    if (lt_has_mark(dataset->data, LT_MARK_FAILED) ||
        (dataset->labels && lt_has_mark(dataset->labels, LT_MARK_FAILED))) {
        return false;
    }
    const int64_t n_shards = lt_div_up(dataset->n_points, dataset->shard_size);
    dataset->buffer = ggml_backend_alloc_ctx_tensors_from_buft(dataset->ctx, ggml_backend_cpu_buffer_type());
    dataset->order = dataset->buffer ? lt_alloc((size_t)n_shards, sizeof *dataset->order) : NULL;
    return dataset->order != NULL;
}

ggml_opt_dataset_t ggml_opt_dataset_init(enum ggml_type type_data, enum ggml_type type_label, int64_t ne_datapoint,
                                         int64_t ne_label, int64_t ndata, int64_t ndata_shard) {
    if (ne_datapoint <= 0 || ne_label < 0 || ndata <= 0 || ndata_shard <= 0) {
        lt_error("ggml_opt_dataset_init: cannot hold %" PRId64 " points of %" PRId64 " values and %" PRId64
                 " labels in shards of %" PRId64,
                 ndata, ne_datapoint, ne_label, ndata_shard);
        return NULL;
    }
    struct ggml_opt_dataset *dataset = lt_alloc(1, sizeof *dataset);
    if (!dataset) {
        return NULL;
    }
    dataset->n_points = ndata;
    dataset->shard_size = lt_min(ndata_shard, ndata);
    dataset->ctx = ggml_init((struct ggml_init_params){2 * ggml_tensor_overhead(), NULL, true});
    if (dataset->ctx) {
        dataset->data = ggml_new_tensor_2d(dataset->ctx, type_data, ne_datapoint, ndata);
        dataset->labels = ne_label ? ggml_new_tensor_2d(dataset->ctx, type_label, ne_label, ndata) : NULL;
    }
    if (!dataset->ctx || !allocate(dataset)) {
        ggml_opt_dataset_free(dataset);
        return NULL;
    }
    put_in_order(dataset);
    return dataset;
}

void ggml_opt_dataset_free(ggml_opt_dataset_t dataset) {
    if (dataset) {
        ggml_backend_buffer_free(dataset->buffer);
        ggml_free(dataset->ctx);
        lt_free(dataset->order);
        lt_scratch_free(&dataset->staging);
        lt_free(dataset);
    }
}

int64_t ggml_opt_dataset_ndata(ggml_opt_dataset_t dataset) {
    return dataset ? dataset->n_points : 0;
}

struct ggml_tensor *ggml_opt_dataset_data(ggml_opt_dataset_t dataset) {
    return dataset ? dataset->data : lt_stand_in();
}

struct ggml_tensor *ggml_opt_dataset_labels(ggml_opt_dataset_t dataset) {
    return dataset ? dataset->labels : lt_stand_in();
}

void ggml_opt_dataset_shuffle(ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset, int64_t idata) {
    if (!opt_ctx || !dataset) {
        return;
    }
    if (idata > dataset->n_points) {
        lt_error("ggml_opt_dataset_shuffle: cannot shuffle %" PRId64 " of %" PRId64 " points", idata,
                 dataset->n_points);
        return;
    }
    if (idata < 0 || idata == dataset->n_points) {
        put_in_order(dataset); // the result then follows from the random state alone, which a checkpoint keeps
    }
    for (int64_t i = (idata < 0 ? dataset->n_points : idata) / dataset->shard_size - 1; i > 0; i--) {
        const int64_t other = lt_random_below(&opt_ctx->random, i + 1);
        const int64_t shard = dataset->order[i];
        dataset->order[i] = dataset->order[other];
        dataset->order[other] = shard;
    }
}

static void gather(const struct ggml_opt_dataset *dataset, const struct ggml_tensor *from, char *to, int64_t first,
                   int64_t count) {
    const int64_t shard = dataset->shard_size;
    const size_t point_bytes = from->nb[1];
    for (int64_t i = first; i < first + count;) {
        const int64_t run = lt_min(shard - i % shard, first + count - i);
        const int64_t source = dataset->order[i / shard] * shard + i % shard;
        memcpy(to + (size_t)(i - first) * point_bytes, (const char *)from->data + (size_t)source * point_bytes,
               (size_t)run * point_bytes);
        i += run;
    }
}

static bool check_batch(const struct ggml_opt_dataset *dataset, int64_t first, int64_t count, bool wants_labels) {
    if (first < 0 || count > dataset->n_points - first) {
        return lt_fail("a batch of %" PRId64 " points lies outside the dataset's %" PRId64, count, dataset->n_points);
    }
    return !wants_labels || dataset->labels || lt_fail("the batch needs labels, and the dataset has none");
}

// How many columns of `all` the batch holds, or 0.
static int64_t columns_in(const struct ggml_tensor *all, const struct ggml_tensor *batch) {
    if (!batch) {
        return lt_fail("a batch needs a tensor, not NULL");
    }
    if (batch->type != all->type || !ggml_is_contiguous(batch) || ggml_is_empty(batch) ||
        ggml_nelements(batch) % all->ne[0] != 0) {
        char text[2][LT_DESCRIPTION_SIZE];
        return lt_fail("%s is no contiguous batch of the dataset's %s", lt_describe(batch, text[0]),
                       lt_describe(all, text[1]));
    }
    return ggml_nelements(batch) / all->ne[0];
}

int64_t lt_dataset_batch_size(const struct ggml_opt_dataset *dataset, const struct ggml_tensor *inputs) {
    return dataset ? columns_in(dataset->data, inputs) : lt_fail("the dataset is NULL");
}

static bool deliver(struct ggml_opt_dataset *dataset, const struct ggml_tensor *from, struct ggml_tensor *to,
                    int64_t first, int64_t count, ggml_backend_t backend, char *pinned) {
    if (columns_in(from, to) != count) {
        char text[2][LT_DESCRIPTION_SIZE];
        return lt_fail("%s does not hold %" PRId64 " points of the dataset's %s", lt_describe(to, text[0]), count,
                       lt_describe(from, text[1]));
    }
    const size_t bytes = ggml_nbytes(to);
    if (!lt_check_range("ggml_opt_dataset_get_batch", to, 0, bytes)) {
        return false;
    }
    if (backend) {
        gather(dataset, from, pinned, first, count);
        ggml_backend_tensor_set_async(backend, to, pinned, 0, bytes);
        return true;
    }
    char *memory = lt_is_host_buffer(lt_buffer_of(to)) ? to->data : lt_scratch_reserve(&dataset->staging, bytes);
    if (memory) {
        gather(dataset, from, memory, first, count);
    }
    return memory && (memory == to->data || lt_tensor_set(to, memory, 0, bytes));
}

bool lt_dataset_copy(struct ggml_opt_dataset *dataset, struct ggml_tensor *inputs, struct ggml_tensor *labels,
                     int64_t first, ggml_backend_t backend, char *pinned) {
    const int64_t count = lt_dataset_batch_size(dataset, inputs);
    return count > 0 && check_batch(dataset, first, count, labels != NULL) &&
           deliver(dataset, dataset->data, inputs, first, count, backend, pinned) &&
           (!labels || deliver(dataset, dataset->labels, labels, first, count, backend,
                               backend ? pinned + ggml_nbytes(inputs) : NULL));
}

// Negative for a batch that cannot lie in the dataset.
static int64_t first_point(const struct ggml_opt_dataset *dataset, int64_t batch, int64_t count) {
    return batch >= 0 && batch <= dataset->n_points / count ? batch * count : -1;
}

void ggml_opt_dataset_get_batch(ggml_opt_dataset_t dataset, struct ggml_tensor *data_batch,
                                struct ggml_tensor *labels_batch, int64_t ibatch) {
    const int64_t count = lt_dataset_batch_size(dataset, data_batch);
    if (count > 0) {
        lt_dataset_copy(dataset, data_batch, labels_batch, first_point(dataset, ibatch, count), NULL, NULL);
    }
}

void ggml_opt_dataset_get_batch_host(ggml_opt_dataset_t dataset, void *data_batch, size_t nb_data_batch,
                                     void *labels_batch, int64_t ibatch) {
    if (!dataset || !data_batch || nb_data_batch == 0 || nb_data_batch % dataset->data->nb[1] != 0) {
        lt_error("ggml_opt_dataset_get_batch_host: needs a dataset and room for whole points, not %zu bytes",
                 nb_data_batch);
        return;
    }
    const int64_t count = (int64_t)(nb_data_batch / dataset->data->nb[1]);
    const int64_t first = first_point(dataset, ibatch, count);
    if (check_batch(dataset, first, count, labels_batch != NULL)) {
        gather(dataset, dataset->data, data_batch, first, count);
        if (labels_batch) {
            gather(dataset, dataset->labels, labels_batch, first, count);
        }
    }
}
