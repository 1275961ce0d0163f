// The graph allocator's second pass: a range for each tensor. The planner fuses what this pass overlays.
#include "core/tensor.h"
#include "run/alloc/gallocr.h"

static bool take(struct lt_lifetime *life) {
    life->placed = true;
    return lt_arena_take(life->arena, life->tensor, &life->range);
}

// What the client fills in comes first, where nothing computed can land on it.
static bool place_leaves(const struct ggml_gallocr *galloc) {
    for (int row = 0; row < galloc->lifetimes.count; row++) {
        struct lt_lifetime *life = lt_lifetime_at(galloc, row);
        if (life->ours && !life->computed && life->tensor->data) {
            life->pinned = life->placed = lt_arena_pin(life->arena, life->tensor, &life->range);
        }
    }
    for (int row = 0; row < galloc->lifetimes.count; row++) {
        struct lt_lifetime *life = lt_lifetime_at(galloc, row);
        const bool first = !life->computed || (life->tensor->flags & GGML_TENSOR_FLAG_INPUT);
        if (life->ours && first && !life->placed && !take(life)) {
            return false;
        }
    }
    return true;
}

static bool dies_at(const struct lt_lifetime *life, int index) {
    return life->ours && !life->kept && life->last_use == index;
}

static bool coincides(const struct ggml_tensor *source, const struct ggml_tensor *node) {
    if (source->type != node->type || (source->view_src && source->view_offs != 0)) {
        return false;
    }
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        if (source->ne[axis] != node->ne[axis] || (node->ne[axis] > 1 && source->nb[axis] != node->nb[axis])) {
            return false;
        }
    }
    return true;
}

// Whether every source in that storage lies exactly where the result would.
static bool all_coincide(const struct lt_node_rows *rows, const struct ggml_tensor *node, int owner) {
    for (int s = 0; s < rows->n_sources; s++) {
        if (rows->sources[s] == owner && !coincides(node->src[s], node)) {
            return false;
        }
    }
    return true;
}

// The source whose storage a node's result should take over, or NULL.
static struct lt_lifetime *source_to_overwrite(const struct ggml_gallocr *galloc, int index) {
    const struct lt_node_rows *rows = &galloc->nodes[index];
    const struct lt_lifetime *self = lt_lifetime_at(galloc, rows->self);
    struct lt_lifetime *latest = NULL;
    for (int s = 0; s < 2 && self->ours && !self->placed; s++) {
        if (rows->sources[s] < 0 || !lt_op_has(self->tensor->op, s == 0 ? LT_OP_OVER_SRC0 : LT_OP_OVER_SRC1)) {
            continue;
        }
        struct lt_lifetime *source = lt_lifetime_at(galloc, rows->sources[s]);
        if (dies_at(source, index) && source->born < index && source->arena == self->arena &&
            all_coincide(rows, self->tensor, rows->sources[s]) && (!latest || source->born > latest->born)) {
            latest = source;
        }
    }
    return latest;
}

// Follows a result through the nodes right after it that overwrite it. If a copy comes next and is its last reader,
// marks the storage and returns the copy's index; otherwise returns `index`.
static int find_only_copy(const struct ggml_gallocr *galloc, int index, int n_nodes) {
    struct lt_lifetime *storage = lt_lifetime_at(galloc, galloc->nodes[index].self);
    for (int next = index + 1; next < n_nodes; next++) {
        const struct lt_node_rows *rows = &galloc->nodes[next];
        struct lt_lifetime *life = lt_lifetime_at(galloc, rows->self);
        const bool writes_storage = lt_lifetime_at(galloc, life->owner) == storage;
        if (!life->computed) {
            continue;
        }
        if (lt_op_has(life->tensor->op, LT_OP_COPY)) {
            const bool reads_storage = rows->sources[0] >= 0 && lt_lifetime_at(galloc, rows->sources[0]) == storage;
            storage->only_copied = reads_storage && !writes_storage && dies_at(storage, next);
            return storage->only_copied ? next : index;
        }
        if (source_to_overwrite(galloc, next) == storage) {
            storage = life;
        } else if (!writes_storage || !lt_op_has(life->tensor->op, LT_OP_OVER_SRC0)) {
            break;
        }
    }
    return index;
}

static bool place_result(const struct ggml_gallocr *galloc, int index, bool may_overwrite) {
    struct lt_lifetime *life = lt_lifetime_at(galloc, galloc->nodes[index].self);
    if (!life->ours || life->placed) {
        return true;
    }
    struct lt_lifetime *source = may_overwrite ? source_to_overwrite(galloc, index) : NULL;
    if (!source) {
        return take(life);
    }
    life->range = source->range;
    life->placed = true;
    source->released = true;
    return true;
}

static void release_if_dead(struct lt_lifetime *life, int index) {
    if (dies_at(life, index) && life->placed && !life->released) {
        lt_arena_release(life->arena, life->range);
        life->released = true;
    }
}

static void release_sources(const struct ggml_gallocr *galloc, int index) {
    const struct lt_node_rows *rows = &galloc->nodes[index];
    for (int s = 0; s < rows->n_sources; s++) {
        if (rows->sources[s] >= 0) {
            release_if_dead(lt_lifetime_at(galloc, rows->sources[s]), index);
        }
    }
}

bool lt_lay_out(struct ggml_gallocr *galloc, int n_nodes) {
    for (int id = 0; id < galloc->n_ids; id++) {
        if (!lt_arena_begin(&galloc->arenas[id], (size_t)galloc->lifetimes.count)) {
            return false;
        }
    }
    if (!place_leaves(galloc)) {
        return false;
    }
    // A copy that folds into the result's producer writes while the sources of all nodes in between are being read.
    int folded_copy = -1;
    int n_released = 0;
    for (int i = 0; i < n_nodes; i++) {
        const struct lt_lifetime *life = lt_lifetime_at(galloc, galloc->nodes[i].self);
        if (!place_result(galloc, i, i != folded_copy)) {
            return false;
        }
        if (i > folded_copy && life->ours && lt_op_has(life->tensor->op, LT_OP_ANY_LAYOUT)) {
            folded_copy = find_only_copy(galloc, i, n_nodes);
        }
        while (i >= folded_copy && n_released <= i) {
            release_sources(galloc, n_released++);
        }
    }
    return true;
}
