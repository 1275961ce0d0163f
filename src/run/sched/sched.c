#include "run/sched/sched.h"

#include "base/error.h"
#include "base/memory.h"

#define OWN_TENSOR_BYTES (64 * sizeof(struct ggml_tensor))

static bool check_backends(ggml_backend_t *backends, ggml_backend_buffer_type_t *bufts, int n_backends) {
    if (!backends || n_backends < 1 || n_backends > LT_MAX_BACKENDS) {
        return lt_fail("ggml_backend_sched_new: it takes 1 to %d back ends, not %d", LT_MAX_BACKENDS,
                       backends ? n_backends : 0);
    }
    for (int i = 0; i < n_backends; i++) {
        if (!backends[i]) {
            return lt_fail("ggml_backend_sched_new: back end %d is NULL", i);
        }
        if (bufts && bufts[i] && !ggml_backend_supports_buft(backends[i], bufts[i])) {
            return lt_fail("ggml_backend_sched_new: %s cannot use %s memory", ggml_backend_name(backends[i]),
                           bufts[i]->name);
        }
    }
    return true;
}

ggml_backend_sched_t ggml_backend_sched_new(ggml_backend_t *backends, ggml_backend_buffer_type_t *bufts, int n_backends,
                                            size_t graph_size, bool parallel, bool op_offload) {
    (void)graph_size;
    (void)parallel;
    struct ggml_backend_sched *sched = check_backends(backends, bufts, n_backends) ? lt_alloc(1, sizeof *sched) : NULL;
    if (!sched) {
        return NULL;
    }
    *sched = (struct ggml_backend_sched){.n_backends = n_backends,
                                         .op_offload = op_offload,
                                         .working = LT_NO_BACKEND,
                                         .chosen.row_size = sizeof(struct lt_choice),
                                         .tensors.row_size = sizeof(struct lt_assignment)};
    for (int i = 0; i < n_backends; i++) {
        sched->backends[i] = backends[i];
        sched->memories[i] = bufts && bufts[i] ? bufts[i] : ggml_backend_get_default_buffer_type(backends[i]);
    }
    sched->galloc = ggml_gallocr_new_n(sched->memories, n_backends);
    sched->own_tensors = sched->galloc ? ggml_init((struct ggml_init_params){OWN_TENSOR_BYTES, NULL, true}) : NULL;
    if (!sched->own_tensors) {
        ggml_backend_sched_free(sched);
        return NULL;
    }
    return sched;
}

// Clients free their back ends first, so this must not touch them.
void ggml_backend_sched_free(ggml_backend_sched_t sched) {
    if (!sched) {
        return;
    }
    void *arrays[] = {sched->graph_nodes.items,    sched->wishes.items,        sched->leafs.tensors.items,
                      sched->leafs.backends.items, sched->nodes.tensors.items, sched->nodes.backends.items,
                      sched->copied_from.items,    sched->replicas.items,      sched->patches.items};
    for (size_t i = 0; i < LT_COUNT(arrays); i++) {
        lt_free(arrays[i]);
    }
    lt_tensor_table_free(&sched->chosen);
    lt_tensor_table_free(&sched->tensors);
    ggml_gallocr_free(sched->galloc);
    ggml_free(sched->own_tensors);
    lt_free(sched);
}

static bool present(const struct ggml_backend_sched *sched) {
    return sched || lt_fail("the scheduler is NULL");
}

void ggml_backend_sched_reset(ggml_backend_sched_t sched) {
    if (present(sched)) {
        sched->allocated = false;
        sched->choice_lost = false;
        lt_tensor_table_clear(&sched->chosen);
        lt_tensor_table_clear(&sched->tensors);
    }
}

static bool split(struct ggml_backend_sched *sched, const struct ggml_cgraph *graph) {
    if (!present(sched)) {
        return false;
    }
    sched->allocated = false;
    if (sched->choice_lost) {
        return lt_fail("memory ran out while a tensor's back end was being set; reset the scheduler");
    }
    return lt_graph_usable(graph) && lt_sched_assign(sched, graph) && lt_sched_route(sched, graph);
}

void ggml_backend_sched_split_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    split(sched, graph);
}

static struct lt_tensor_list list_of(const struct lt_route *route) {
    return (struct lt_tensor_list){route->tensors.items, route->backends.items, (int)route->tensors.count};
}

enum allocation { MEASURE, RESERVE, PLACE };

static bool allocate(struct ggml_backend_sched *sched, const struct ggml_cgraph *graph, enum allocation kind,
                     size_t *sizes) {
    if (!split(sched, graph) || lt_sched_wait(sched) != GGML_STATUS_SUCCESS) {
        return false;
    }
    const struct lt_alloc_request request = {list_of(&sched->nodes), list_of(&sched->leafs)};
    lt_sched_exchange_sources(sched);
    const bool done = kind == MEASURE   ? lt_gallocr_measure(sched->galloc, &request, sizes)
                      : kind == RESERVE ? lt_gallocr_reserve(sched->galloc, &request)
                                        : lt_gallocr_place(sched->galloc, &request);
    lt_sched_exchange_sources(sched);
    return done;
}

void ggml_backend_sched_reserve_size(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph, size_t *sizes) {
    if (present(sched) && sizes) {
        memset(sizes, 0, (size_t)sched->n_backends * sizeof *sizes);
        allocate(sched, measure_graph, MEASURE, sizes);
    }
}

bool ggml_backend_sched_reserve(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph) {
    const bool reserved = allocate(sched, measure_graph, RESERVE, NULL);
    ggml_backend_sched_reset(sched);
    return reserved;
}

bool ggml_backend_sched_alloc_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    if (!allocate(sched, graph, PLACE, NULL) || !LT_ARRAY_RESERVE(sched->graph_nodes, (size_t)graph->n_nodes)) {
        return false;
    }
    for (int i = 0; i < graph->n_nodes; i++) {
        sched->graph_nodes.items[i] = graph->nodes[i];
    }
    sched->graph_nodes.count = (size_t)graph->n_nodes;
    sched->allocated = true;
    return true;
}

// A graph that was built again in the same memory has the same nodes, but without storage.
static bool is_allocated(const struct ggml_backend_sched *sched, const struct ggml_cgraph *graph) {
    bool same = sched->allocated && sched->graph_nodes.count == (size_t)graph->n_nodes;
    for (int i = 0; same && i < graph->n_nodes; i++) {
        same = graph->nodes[i] == sched->graph_nodes.items[i] && graph->nodes[i]->data;
    }
    return same;
}

static enum ggml_status compute(struct ggml_backend_sched *sched, struct ggml_cgraph *graph, bool wait) {
    enum ggml_status status = GGML_STATUS_FAILED;
    if (present(sched) && lt_graph_usable(graph)) {
        const bool ready = is_allocated(sched, graph) || ggml_backend_sched_alloc_graph(sched, graph);
        if (!ready) {
            status = GGML_STATUS_ALLOC_FAILED;
        } else if (lt_graph_sound(graph)) {
            status = lt_sched_run(sched, wait);
        }
        if (wait || status != GGML_STATUS_SUCCESS) {
            const enum ggml_status finished = lt_sched_wait(sched);
            status = status == GGML_STATUS_SUCCESS ? finished : status;
        }
    }
    if (status < GGML_STATUS_SUCCESS) {
        lt_poison_results(graph);
    }
    return status;
}

enum ggml_status ggml_backend_sched_graph_compute(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    return compute(sched, graph, true);
}

enum ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t sched, struct ggml_cgraph *graph) {
    return compute(sched, graph, false);
}

void ggml_backend_sched_synchronize(ggml_backend_sched_t sched) {
    for (int i = 0; present(sched) && i < sched->n_backends; i++) {
        ggml_backend_synchronize(sched->backends[i]);
        sched->working = LT_NO_BACKEND;
    }
}

static int index_of(const struct ggml_backend_sched *sched, const struct ggml_backend *backend) {
    for (int i = 0; sched && i < sched->n_backends; i++) {
        if (sched->backends[i] == backend) {
            return i;
        }
    }
    lt_error("the back end is not one of the scheduler's");
    return LT_NO_BACKEND;
}

void ggml_backend_sched_set_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node,
                                           ggml_backend_t backend) {
    const int index = index_of(sched, backend);
    if (index == LT_NO_BACKEND || !node) {
        return;
    }
    // A view lies wherever its storage does.
    const int row = lt_tensor_table_add(&sched->chosen, node->view_src && !lt_computes(node) ? node->view_src : node);
    if (row < 0) {
        sched->choice_lost = true;
    } else {
        ((struct lt_choice *)sched->chosen.rows)[row].backend = index;
    }
}

ggml_backend_t ggml_backend_sched_get_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node) {
    if (!present(sched)) {
        return NULL;
    }
    const bool assigned = lt_tensor_table_find(&sched->tensors, node) >= 0;
    const int backend = assigned ? lt_assignment_of(sched, node)->backend : lt_sched_choice(sched, node);
    return backend == LT_NO_BACKEND ? NULL : sched->backends[backend];
}

void ggml_backend_sched_set_eval_callback(ggml_backend_sched_t sched, ggml_backend_sched_eval_callback callback,
                                          void *user_data) {
    if (present(sched)) {
        sched->callback = callback;
        sched->callback_data = user_data;
    }
}

int ggml_backend_sched_get_n_backends(ggml_backend_sched_t sched) {
    return present(sched) ? sched->n_backends : 0;
}

ggml_backend_t ggml_backend_sched_get_backend(ggml_backend_sched_t sched, int i) {
    if (i < 0 || i >= ggml_backend_sched_get_n_backends(sched)) {
        lt_error("the scheduler has no back end %d", i);
        return NULL;
    }
    return sched->backends[i];
}

int ggml_backend_sched_get_n_splits(ggml_backend_sched_t sched) {
    return present(sched) ? sched->n_splits : 0;
}

int ggml_backend_sched_get_n_copies(ggml_backend_sched_t sched) {
    return present(sched) ? 1 : 0;
}

ggml_backend_buffer_type_t ggml_backend_sched_get_buffer_type(ggml_backend_sched_t sched, ggml_backend_t backend) {
    const int index = index_of(sched, backend);
    return index == LT_NO_BACKEND ? NULL : sched->memories[index];
}

size_t ggml_backend_sched_get_buffer_size(ggml_backend_sched_t sched, ggml_backend_t backend) {
    const int index = index_of(sched, backend);
    return index == LT_NO_BACKEND ? 0 : ggml_gallocr_get_buffer_size(sched->galloc, index);
}
