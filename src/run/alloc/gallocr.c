#include "run/alloc/gallocr.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/graph.h"
#include "core/tensor.h"

ggml_gallocr_t ggml_gallocr_new_n(ggml_backend_buffer_type_t *bufts, int n_bufs) {
    bool complete = bufts && n_bufs > 0;
    for (int id = 0; complete && id < n_bufs; id++) {
        complete = bufts[id] != NULL;
    }
    if (!complete) {
        lt_error("ggml_gallocr_new: a buffer type is missing");
        return NULL;
    }
    struct ggml_gallocr *galloc = lt_alloc(1, sizeof *galloc);
    struct lt_arena *arenas = galloc ? lt_alloc((size_t)n_bufs, sizeof *arenas) : NULL;
    if (!arenas) {
        lt_free(galloc);
        return NULL;
    }
    *galloc =
        (struct ggml_gallocr){.n_ids = n_bufs, .arenas = arenas, .lifetimes.row_size = sizeof(struct lt_lifetime)};
    for (int id = 0; id < n_bufs; id++) {
        arenas[id].type = bufts[id];
    }
    return galloc;
}

ggml_gallocr_t ggml_gallocr_new(ggml_backend_buffer_type_t buft) {
    return ggml_gallocr_new_n(&buft, 1);
}

void ggml_gallocr_free(ggml_gallocr_t galloc) {
    if (!galloc) {
        return;
    }
    for (int id = 0; id < galloc->n_ids; id++) {
        lt_arena_free(&galloc->arenas[id]);
    }
    lt_tensor_table_free(&galloc->lifetimes);
    lt_free(galloc->arenas);
    lt_free(galloc->nodes);
    lt_free(galloc->reserved_ids);
    lt_free(galloc);
}

struct lt_arena *lt_gallocr_arena(const struct ggml_gallocr *galloc, int buffer_id) {
    if (!galloc || buffer_id < 0 || buffer_id >= galloc->n_ids) {
        lt_error("the graph allocator has no buffer %d", buffer_id);
        return NULL;
    }
    struct lt_arena *arena = galloc->arenas;
    while (arena->type != galloc->arenas[buffer_id].type) {
        arena++;
    }
    return arena;
}

bool lt_gallocr_owns(const struct ggml_gallocr *galloc, const struct ggml_tensor *tensor) {
    for (int id = 0; id < galloc->n_ids; id++) {
        if (lt_arena_part_of(&galloc->arenas[id], tensor->buffer) >= 0) {
            return true;
        }
    }
    return false;
}

size_t ggml_gallocr_get_buffer_size(ggml_gallocr_t galloc, int buffer_id) {
    return lt_gallocr_arena(galloc, buffer_id) ? lt_arena_size(&galloc->arenas[buffer_id]) : 0;
}

static bool plan(struct ggml_gallocr *galloc, const struct lt_alloc_request *request) {
    return lt_find_lifetimes(galloc, request) && lt_lay_out(galloc, request->nodes.count);
}

static void point_at_range(const struct lt_lifetime *life) {
    life->tensor->buffer = life->arena->parts[life->range.part].buffer;
    life->tensor->data = life->tensor->buffer->base + life->range.offset;
}

// Points the tensors that were just planned at their storage: all of them, or only those that had it before.
static void point_tensors(const struct ggml_gallocr *galloc, bool all) {
    for (int row = 0; row < galloc->lifetimes.count; row++) {
        const struct lt_lifetime *life = lt_lifetime_at(galloc, row);
        if (all ? life->ours : life->pinned) {
            point_at_range(life);
        }
    }
    for (int row = 0; row < galloc->lifetimes.count; row++) {
        const struct lt_lifetime *life = lt_lifetime_at(galloc, row);
        const struct lt_lifetime *owner = lt_lifetime_at(galloc, life->owner);
        struct ggml_tensor *tensor = life->tensor;
        const bool lags = !tensor->data || (!tensor->buffer && owner->tensor->buffer);
        if (owner != life && owner->tensor->data && (all ? owner->ours || lags : owner->pinned)) {
            tensor->buffer = owner->tensor->buffer;
            tensor->data = (char *)owner->tensor->data + tensor->view_offs;
        }
        // Leaves are not written to needlessly: other threads may be using the same weights.
        if (all && lt_has_mark(tensor, LT_MARK_ONLY_COPIED) != life->only_copied) {
            lt_set_mark(tensor, LT_MARK_ONLY_COPIED, life->only_copied);
        }
    }
}

static bool back_plan(struct ggml_gallocr *galloc, bool place) {
    bool backed = true;
    for (int id = 0; backed && id < galloc->n_ids; id++) {
        backed = lt_arena_back(&galloc->arenas[id], place);
    }
    point_tensors(galloc, backed && place);
    return backed;
}

bool lt_gallocr_measure(struct ggml_gallocr *galloc, const struct lt_alloc_request *request, size_t *sizes) {
    const bool planned = plan(galloc, request);
    for (int id = 0; id < galloc->n_ids; id++) {
        sizes[id] = planned ? lt_arena_needed(&galloc->arenas[id]) : 0;
    }
    return planned;
}

bool lt_gallocr_reserve(struct ggml_gallocr *galloc, const struct lt_alloc_request *request) {
    return plan(galloc, request) && back_plan(galloc, false);
}

bool lt_gallocr_place(struct ggml_gallocr *galloc, const struct lt_alloc_request *request) {
    return plan(galloc, request) && back_plan(galloc, true);
}

static bool usable(const struct ggml_gallocr *galloc, const struct ggml_cgraph *graph) {
    return galloc ? lt_graph_usable(graph) : lt_fail("the graph allocator is NULL");
}

static struct lt_alloc_request request_for(const struct ggml_cgraph *graph, const int *node_ids, const int *leaf_ids) {
    return (struct lt_alloc_request){{graph->nodes, node_ids, graph->n_nodes},
                                     {graph->leafs, leaf_ids, graph->n_leafs}};
}

static bool remember_ids(struct ggml_gallocr *galloc, const struct lt_alloc_request *request) {
    const struct lt_tensor_list *nodes = &request->nodes;
    const struct lt_tensor_list *leafs = &request->leafs;
    galloc->reserved_nodes = galloc->reserved_leafs = 0;
    if (galloc->n_ids == 1 || (!nodes->buffer_ids && !leafs->buffer_ids)) {
        return true;
    }
    if (!lt_reserve(&galloc->reserved_ids, &galloc->reserved_capacity, (size_t)nodes->count + (size_t)leafs->count,
                    sizeof(int))) {
        return false;
    }
    for (int i = 0; i < nodes->count; i++) {
        galloc->reserved_ids[i] = nodes->buffer_ids ? nodes->buffer_ids[i] : 0;
    }
    for (int i = 0; i < leafs->count; i++) {
        galloc->reserved_ids[nodes->count + i] = leafs->buffer_ids ? leafs->buffer_ids[i] : 0;
    }
    galloc->reserved_nodes = nodes->count;
    galloc->reserved_leafs = leafs->count;
    return true;
}

bool ggml_gallocr_reserve_n(ggml_gallocr_t galloc, struct ggml_cgraph *graph, const int *node_buffer_ids,
                            const int *leaf_buffer_ids) {
    if (!usable(galloc, graph)) {
        return false;
    }
    const struct lt_alloc_request request = request_for(graph, node_buffer_ids, leaf_buffer_ids);
    return lt_gallocr_reserve(galloc, &request) && remember_ids(galloc, &request);
}

bool ggml_gallocr_reserve(ggml_gallocr_t galloc, struct ggml_cgraph *graph) {
    return ggml_gallocr_reserve_n(galloc, graph, NULL, NULL);
}

void ggml_gallocr_reserve_n_size(ggml_gallocr_t galloc, struct ggml_cgraph *graph, const int *node_buffer_ids,
                                 const int *leaf_buffer_ids, size_t *sizes) {
    if (galloc && sizes) {
        memset(sizes, 0, (size_t)galloc->n_ids * sizeof *sizes);
    }
    if (usable(galloc, graph) && sizes) {
        const struct lt_alloc_request request = request_for(graph, node_buffer_ids, leaf_buffer_ids);
        lt_gallocr_measure(galloc, &request, sizes);
    }
}

bool ggml_gallocr_alloc_graph(ggml_gallocr_t galloc, struct ggml_cgraph *graph) {
    if (!usable(galloc, graph)) {
        return false;
    }
    struct lt_alloc_request request = request_for(graph, NULL, NULL);
    if (galloc->reserved_nodes + galloc->reserved_leafs > 0) {
        if (graph->n_nodes != galloc->reserved_nodes || graph->n_leafs != galloc->reserved_leafs) {
            return lt_fail("ggml_gallocr_alloc_graph: the buffer ids are for another graph; reserve this one first");
        }
        request = request_for(graph, galloc->reserved_ids, galloc->reserved_ids + graph->n_nodes);
    }
    return lt_gallocr_place(galloc, &request);
}
