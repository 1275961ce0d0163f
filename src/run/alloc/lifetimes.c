// The graph allocator's first pass: which storage is its own to place, and when each is last used.
#include "base/error.h"
#include "base/memory.h"
#include "run/alloc/gallocr.h"

#define KEEPING_FLAGS \
    (GGML_TENSOR_FLAG_INPUT | GGML_TENSOR_FLAG_OUTPUT | GGML_TENSOR_FLAG_PARAM | GGML_TENSOR_FLAG_LOSS)

// The tensor's row, or -1. A tensor that is new goes to that arena.
static int enter_one(struct ggml_gallocr *galloc, struct ggml_tensor *tensor, struct lt_arena *arena) {
    const int row = lt_tensor_table_add(&galloc->lifetimes, tensor);
    struct lt_lifetime *life = row < 0 ? NULL : lt_lifetime_at(galloc, row);
    if (life && !life->arena) {
        life->owner = row;
        life->arena = arena;
        life->ours = !tensor->view_src && (!tensor->data || lt_gallocr_owns(galloc, tensor));
    }
    return row;
}

static int enter(struct ggml_gallocr *galloc, struct ggml_tensor *tensor, struct lt_arena *arena) {
    const int row = enter_one(galloc, tensor, arena);
    if (row >= 0 && tensor->view_src && lt_lifetime_at(galloc, row)->owner == row) {
        const int owner = enter_one(galloc, tensor->view_src, arena);
        if (owner < 0) {
            return -1;
        }
        lt_lifetime_at(galloc, row)->owner = owner;
    }
    return row;
}

static int enter_listed(struct ggml_gallocr *galloc, const struct lt_tensor_list *list, int index) {
    if (!list->tensors[index]) {
        lt_error("cannot allocate a graph that lists a NULL tensor");
        return -1;
    }
    struct lt_arena *arena = lt_gallocr_arena(galloc, list->buffer_ids ? list->buffer_ids[index] : 0);
    const int row = arena ? enter(galloc, list->tensors[index], arena) : -1;
    if (row >= 0) {
        lt_lifetime_at(galloc, row)->arena = arena;
    }
    return row;
}

static bool enter_node(struct ggml_gallocr *galloc, const struct lt_tensor_list *nodes, int index) {
    struct lt_node_rows *rows = &galloc->nodes[index];
    rows->self = enter_listed(galloc, nodes, index);
    if (rows->self < 0) {
        return false;
    }
    const struct ggml_tensor *node = nodes->tensors[index];
    const bool computes = lt_computes(node);
    struct lt_lifetime *life = lt_lifetime_at(galloc, rows->self);
    struct lt_arena *arena = life->arena;
    if (computes) {
        life->born = life->computed ? life->born : index;
        life->computed = true;
        lt_lifetime_at(galloc, life->owner)->last_use = index;
    }
    rows->n_sources = 0;
    for (int s = 0; s < GGML_MAX_SRC; s++) {
        rows->sources[s] = -1;
        if (!node->src[s] || node->src[s] == node) {
            continue;
        }
        const int row = enter(galloc, node->src[s], arena);
        if (row < 0) {
            return false;
        }
        struct lt_lifetime *source = lt_lifetime_at(galloc, row);
        source->consumed = true;
        if (computes) {
            rows->sources[s] = source->owner;
            rows->n_sources = s + 1;
            lt_lifetime_at(galloc, source->owner)->last_use = index;
        }
    }
    return true;
}

bool lt_find_lifetimes(struct ggml_gallocr *galloc, const struct lt_alloc_request *request) {
    lt_tensor_table_clear(&galloc->lifetimes);
    if (!lt_reserve(&galloc->nodes, &galloc->node_capacity, (size_t)request->nodes.count, sizeof *galloc->nodes)) {
        return false;
    }
    for (int i = 0; i < request->leafs.count; i++) {
        if (enter_listed(galloc, &request->leafs, i) < 0) {
            return false;
        }
    }
    for (int i = 0; i < request->nodes.count; i++) {
        if (!enter_node(galloc, &request->nodes, i)) {
            return false;
        }
    }
    for (int row = 0; row < galloc->lifetimes.count; row++) {
        const struct lt_lifetime *life = lt_lifetime_at(galloc, row);
        struct lt_lifetime *owner = lt_lifetime_at(galloc, life->owner);
        owner->kept |= !life->consumed || !owner->computed || (life->tensor->flags & KEEPING_FLAGS);
    }
    return true;
}
