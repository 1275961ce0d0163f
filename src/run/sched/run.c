// Runs the routed nodes. Only one back end at a time has work queued.
#include "core/tensor.h"
#include "run/sched/sched.h"

enum ggml_status lt_sched_wait(struct ggml_backend_sched *sched) {
    const int working = sched->working;
    sched->working = LT_NO_BACKEND;
    return working == LT_NO_BACKEND ? GGML_STATUS_SUCCESS : lt_backend_wait(sched->backends[working]);
}

static enum ggml_status turn_to(struct ggml_backend_sched *sched, int backend) {
    const enum ggml_status status = backend == sched->working ? GGML_STATUS_SUCCESS : lt_sched_wait(sched);
    sched->working = backend;
    return status;
}

static bool transfer(ggml_backend_t backend, const struct ggml_tensor *from, struct ggml_tensor *to, bool may_queue) {
    const struct lt_device_methods *methods = backend->device->methods;
    ggml_backend_buffer_t buffer = lt_buffer_of(to);
    const size_t size = ggml_nbytes(to);
    if (may_queue && size > 0 && methods->write_async && lt_is_host_buffer(lt_buffer_of(from)) && buffer &&
        buffer->type == backend->device->buffer_type) {
        return lt_check_range("copy", from, 0, size) &&
               methods->write_async(backend, buffer, to->data, from->data, size);
    }
    return lt_tensor_copy(from, to);
}

// Whether the node at `index` can be computed in one call with those of the back end before it.
static bool continues(const struct ggml_backend_sched *sched, size_t index, int backend) {
    return index < sched->nodes.tensors.count && !sched->copied_from.items[index] &&
           (sched->nodes.backends.items[index] == backend || sched->nodes.tensors.items[index]->op == GGML_OP_NONE);
}

static bool is_wanted(const struct ggml_backend_sched *sched, struct ggml_tensor *node) {
    return sched->callback && lt_tensor_table_find(&sched->tensors, node) >= 0 &&
           sched->callback(node, true, sched->callback_data);
}

// Runs one transfer, or the nodes of one back end up to the first that the callback wants, and moves past them.
static enum ggml_status run_some(struct ggml_backend_sched *sched, size_t *next, bool inputs_stay, bool *wanted) {
    struct ggml_tensor **nodes = sched->nodes.tensors.items;
    const size_t first = (*next)++;
    const int backend = sched->nodes.backends.items[first];
    const struct ggml_tensor *from = sched->copied_from.items[first];
    const enum ggml_status status = turn_to(sched, backend);
    if (status != GGML_STATUS_SUCCESS) {
        return status;
    }
    *wanted = is_wanted(sched, nodes[first]);
    if (from) {
        return transfer(sched->backends[backend], from, nodes[first], inputs_stay) ? GGML_STATUS_SUCCESS
                                                                                   : GGML_STATUS_FAILED;
    }
    while (!*wanted && continues(sched, *next, backend)) {
        *wanted = is_wanted(sched, nodes[(*next)++]);
    }
    return lt_compute_nodes(sched->backends[backend], nodes + first, (int)(*next - first));
}

// Splits are checked as they start, which is too late for one that follows another's update of the client's state.
static bool check_all(const struct ggml_backend_sched *sched) {
    for (size_t i = 0; i < sched->graph_nodes.count; i++) {
        if (!lt_check_node(sched->graph_nodes.items[i], true)) {
            return false;
        }
    }
    return true;
}

// The callback may read a node's sources, so every result must be stored.
static void store_everything(const struct ggml_backend_sched *sched) {
    for (size_t i = 0; i < sched->graph_nodes.count; i++) {
        if (lt_has_mark(sched->graph_nodes.items[i], LT_MARK_ONLY_COPIED)) {
            lt_set_mark(sched->graph_nodes.items[i], LT_MARK_ONLY_COPIED, false);
        }
    }
}

enum ggml_status lt_sched_run(struct ggml_backend_sched *sched, bool inputs_stay) {
    if ((sched->n_splits > 1 || sched->callback) && !check_all(sched)) {
        return GGML_STATUS_FAILED;
    }
    if (sched->callback) {
        store_everything(sched);
    }
    lt_sched_exchange_sources(sched);
    enum ggml_status status = GGML_STATUS_SUCCESS;
    for (size_t next = 0; status == GGML_STATUS_SUCCESS && next < sched->nodes.tensors.count;) {
        bool wanted = false;
        status = run_some(sched, &next, inputs_stay, &wanted);
        if (status == GGML_STATUS_SUCCESS && wanted) {
            status = lt_sched_wait(sched);
            struct ggml_tensor *node = sched->nodes.tensors.items[next - 1];
            if (status == GGML_STATUS_SUCCESS && !sched->callback(node, false, sched->callback_data)) {
                break;
            }
        }
    }
    lt_sched_exchange_sources(sched);
    return status;
}
