// Lists a graph's nodes in splits, each after the transfers that bring its operands to its back end.
#include "base/memory.h"
#include "core/tensor.h"
#include "run/sched/sched.h"

static bool append(struct lt_route *route, struct ggml_tensor *tensor, int backend) {
    return LT_ARRAY_PUSH(route->tensors, tensor) && LT_ARRAY_PUSH(route->backends, backend);
}

static bool append_node(struct ggml_backend_sched *sched, struct ggml_tensor *node, int backend,
                        struct ggml_tensor *copied_from) {
    return append(&sched->nodes, node, backend) && LT_ARRAY_PUSH(sched->copied_from, copied_from);
}

static struct ggml_tensor *clone_unplaced(struct ggml_backend_sched *sched, const struct ggml_tensor *tensor) {
    struct ggml_tensor *copy = ggml_new_buffer(sched->own_tensors, sizeof *copy);
    if (copy) {
        *copy = *tensor;
        copy->buffer = NULL;
        copy->data = NULL;
        copy->view_src = NULL;
        copy->view_offs = 0;
        copy->flags = 0;
    }
    return copy;
}

// Lists a transfer into a new tensor with the same layout. The allocator sees a node that reads `keep_alive`.
static struct ggml_tensor *append_transfer(struct ggml_backend_sched *sched, struct ggml_tensor *from,
                                           struct ggml_tensor *keep_alive, int backend) {
    struct ggml_tensor *copy = clone_unplaced(sched, from);
    if (!copy) {
        return NULL;
    }
    memset(copy->src, 0, sizeof copy->src);
    copy->op = GGML_OP_CUSTOM;
    copy->src[0] = keep_alive;
    return append_node(sched, copy, backend, from) ? copy : NULL;
}

// A copy on that back end that has the source's values as they are at this point of the graph.
static struct ggml_tensor *replica_of(struct ggml_backend_sched *sched, struct ggml_tensor *source, int backend) {
    struct lt_assignment *entry = lt_assignment_of(sched, source);
    const int writes = lt_storage_of(sched, source)->writes;
    for (int i = entry->latest_replica; i > 0 && sched->replicas.items[i - 1].writes == writes;) {
        const struct lt_replica *replica = &sched->replicas.items[i - 1];
        if (replica->backend == backend) {
            return replica->copy;
        }
        i = replica->previous;
    }
    struct ggml_tensor *copy = append_transfer(sched, source, source, backend);
    if (!copy || !LT_ARRAY_PUSH(sched->replicas, (struct lt_replica){copy, writes, backend, entry->latest_replica})) {
        return NULL;
    }
    entry->latest_replica = (int)sched->replicas.count;
    return copy;
}

static bool fetch_sources(struct ggml_backend_sched *sched, struct ggml_tensor *node, int backend) {
    for (int s = 0; s < GGML_MAX_SRC; s++) {
        struct ggml_tensor *source = node->src[s];
        if (!source || lt_is_stand_in(source) || lt_reaches(sched, backend, lt_storage_of(sched, source)->memory)) {
            continue;
        }
        struct ggml_tensor *copy = replica_of(sched, source, backend);
        if (!copy || !LT_ARRAY_PUSH(sched->patches, (struct lt_patch){&node->src[s], copy})) {
            return false;
        }
    }
    return true;
}

static bool writes_out_of_reach(const struct ggml_backend_sched *sched, const struct ggml_tensor *node) {
    return lt_computes(node) &&
           !lt_reaches(sched, lt_assignment_of(sched, node)->backend, lt_storage_of(sched, node)->memory);
}

// A twin of the node works on a copy of the result's storage, which is then transferred back.
static bool route_by_twin(struct ggml_backend_sched *sched, struct ggml_tensor *node) {
    const int backend = lt_assignment_of(sched, node)->backend;
    struct ggml_tensor *storage = append_transfer(sched, node, node->view_src, backend);
    struct ggml_tensor *twin = storage ? clone_unplaced(sched, node) : NULL;
    if (!twin) {
        return false;
    }
    twin->view_src = storage;
    const bool routed = fetch_sources(sched, twin, backend) && append_node(sched, twin, backend, NULL) &&
                        append_node(sched, node, backend, twin);
    lt_storage_of(sched, node)->writes++;
    return routed;
}

// Routes the nodes from `first` on that one back end can run together. Returns the index after them, or -1.
static int route_split(struct ggml_backend_sched *sched, const struct ggml_cgraph *graph, int first) {
    int backend = LT_NO_BACKEND;
    int end = first;
    for (; end < graph->n_nodes && !writes_out_of_reach(sched, graph->nodes[end]); end++) {
        struct ggml_tensor *node = graph->nodes[end];
        if (!lt_computes(node)) {
            continue;
        }
        const int wanted = lt_assignment_of(sched, node)->backend;
        if (backend != LT_NO_BACKEND && wanted != backend) {
            break;
        }
        backend = wanted;
        if (!fetch_sources(sched, node, backend)) {
            return -1;
        }
        lt_storage_of(sched, node)->writes++;
    }
    sched->n_splits += backend != LT_NO_BACKEND;
    for (int i = first; i < end; i++) {
        // The id of a node without an op says where its storage is to be.
        struct ggml_tensor *node = graph->nodes[i];
        const bool own_id = backend == LT_NO_BACKEND || node->op == GGML_OP_NONE;
        const int id = own_id ? lt_assignment_of(sched, node)->backend : backend;
        if (!append_node(sched, node, id == LT_NO_BACKEND ? 0 : id, NULL)) {
            return -1;
        }
    }
    return end;
}

static bool list_leafs(struct ggml_backend_sched *sched) {
    const struct lt_assignment *entries = sched->tensors.rows;
    for (const struct lt_assignment *entry = entries; entry < entries + sched->tensors.count; entry++) {
        if (!entry->is_node && !append(&sched->leafs, entry->tensor, (int)lt_max(0, entry->backend))) {
            return false;
        }
    }
    return true;
}

bool lt_sched_route(struct ggml_backend_sched *sched, const struct ggml_cgraph *graph) {
    sched->leafs.tensors.count = sched->leafs.backends.count = 0;
    sched->nodes.tensors.count = sched->nodes.backends.count = sched->copied_from.count = 0;
    sched->replicas.count = sched->patches.count = 0;
    sched->n_splits = 0;
    ggml_reset(sched->own_tensors);
    int next = 0;
    while (next >= 0 && next < graph->n_nodes) {
        if (writes_out_of_reach(sched, graph->nodes[next])) {
            sched->n_splits++;
            next = route_by_twin(sched, graph->nodes[next]) ? next + 1 : -1;
        } else {
            next = route_split(sched, graph, next);
        }
    }
    return next >= 0 && list_leafs(sched);
}

void lt_sched_exchange_sources(struct ggml_backend_sched *sched) {
    for (size_t i = 0; i < sched->patches.count; i++) {
        struct lt_patch *patch = &sched->patches.items[i];
        struct ggml_tensor *current = *patch->source;
        *patch->source = patch->other;
        patch->other = current;
    }
}
