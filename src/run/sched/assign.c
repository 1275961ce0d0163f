// Picks the back end of every node, and the memory of every tensor that has none.
#include "base/error.h"
#include "base/memory.h"
#include "run/sched/sched.h"

// From this many columns or pixels on, a product on a GPU repays copying its weights there.
#define OFFLOAD_BATCH 32

int lt_sched_choice(const struct ggml_backend_sched *sched, const struct ggml_tensor *tensor) {
    const int row = lt_tensor_table_find(&sched->chosen, tensor);
    return row < 0 ? LT_NO_BACKEND : ((const struct lt_choice *)sched->chosen.rows)[row].backend;
}

static int first_reaching(const struct ggml_backend_sched *sched, ggml_backend_buffer_type_t memory) {
    for (int backend = 0; backend < sched->n_backends; backend++) {
        if (lt_reaches(sched, backend, memory)) {
            return backend;
        }
    }
    return LT_NO_BACKEND;
}

// The back end whose own memory this is, or else one that reaches it.
static int holder_of(const struct ggml_backend_sched *sched, ggml_backend_buffer_type_t memory) {
    for (int backend = 0; backend < sched->n_backends; backend++) {
        if (sched->memories[backend] == memory) {
            return backend;
        }
    }
    return first_reaching(sched, memory);
}

static void settle(const struct ggml_backend_sched *sched, struct lt_assignment *storage, int backend) {
    if (!storage->memory) {
        storage->memory = sched->memories[backend];
        storage->backend = backend;
    }
}

static bool enter_one(struct ggml_backend_sched *sched, struct ggml_tensor *tensor, bool is_node) {
    const int known = sched->tensors.count;
    const int row = lt_tensor_table_add(&sched->tensors, tensor);
    if (row < known) {
        return row >= 0;
    }
    struct lt_assignment *entry = (struct lt_assignment *)sched->tensors.rows + row;
    entry->backend = lt_sched_choice(sched, tensor);
    entry->is_node = is_node;
    const bool computed = is_node && lt_computes(tensor);
    if (tensor->view_src) {
        return true;
    }
    if (tensor->data && !(computed && lt_gallocr_owns(sched->galloc, tensor))) {
        entry->memory = tensor->buffer ? tensor->buffer->type : ggml_backend_cpu_buffer_type();
        entry->backend = computed && entry->backend != LT_NO_BACKEND ? entry->backend : holder_of(sched, entry->memory);
    } else if (entry->backend != LT_NO_BACKEND && !computed) {
        settle(sched, entry, entry->backend);
    } else if ((tensor->flags & GGML_TENSOR_FLAG_INPUT) && !computed) {
        settle(sched, entry, sched->n_backends - 1);
    }
    return true;
}

static bool enter(struct ggml_backend_sched *sched, struct ggml_tensor *tensor, bool is_node) {
    return (!tensor->view_src || enter_one(sched, tensor->view_src, false)) && enter_one(sched, tensor, is_node);
}

static bool enter_graph(struct ggml_backend_sched *sched, const struct ggml_cgraph *graph) {
    lt_tensor_table_clear(&sched->tensors);
    bool entered = true;
    for (int i = 0; entered && i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        entered = node ? enter(sched, node, true) : lt_fail("cannot schedule a graph that lists a NULL tensor");
        for (int s = 0; entered && s < GGML_MAX_SRC; s++) {
            entered = !node->src[s] || enter(sched, node->src[s], false);
        }
    }
    for (int i = 0; entered && i < graph->n_leafs; i++) {
        entered = enter(sched, graph->leafs[i], false);
    }
    return entered;
}

static bool worth_offloading(const struct ggml_backend_sched *sched, const struct ggml_tensor *node) {
    return sched->op_offload && lt_op_has(node->op, LT_OP_HAS_PRECISION) && node->src[0] &&
           ggml_nelements(node) >= OFFLOAD_BATCH * lt_max(1, node->src[0]->ne[ggml_n_dims(node->src[0]) - 1]);
}

// The back end that the client or the tensors with storage call for, or LT_NO_BACKEND.
static int wish_of(const struct ggml_backend_sched *sched, const struct ggml_tensor *node) {
    int wish = lt_assignment_of(sched, node)->backend;
    if (wish == LT_NO_BACKEND && node->view_src && node->view_src->data) {
        wish = lt_storage_of(sched, node)->backend;
    }
    if (wish != LT_NO_BACKEND) {
        return wish;
    }
    for (int s = 0; s < GGML_MAX_SRC; s++) {
        ggml_backend_buffer_t buffer = node->src[s] ? lt_buffer_of(node->src[s]) : NULL;
        if (buffer && buffer->usage == GGML_BACKEND_BUFFER_USAGE_WEIGHTS) {
            return buffer->type->is_host && worth_offloading(sched, node) ? 0 : first_reaching(sched, buffer->type);
        }
        if (wish == LT_NO_BACKEND && !lt_is_host_buffer(buffer) && buffer->usage == GGML_BACKEND_BUFFER_USAGE_ANY) {
            wish = first_reaching(sched, buffer->type);
        }
    }
    return wish;
}

// A node with no wish follows the nearest one before or after it that has one, whichever back end is preferred.
static void find_wishes(struct ggml_backend_sched *sched, const struct ggml_cgraph *graph) {
    int *wishes = sched->wishes.items;
    int previous = sched->n_backends;
    int n_decided = 0;
    for (int i = 0; i < graph->n_nodes; i++) {
        const bool matters = sched->n_backends > 1 && lt_computes(graph->nodes[i]);
        const int wish = matters ? wish_of(sched, graph->nodes[i]) : LT_NO_BACKEND;
        if (wish != LT_NO_BACKEND) {
            while (n_decided < i) {
                wishes[n_decided++] = wish < previous ? wish : previous;
            }
            wishes[n_decided++] = previous = wish;
        }
    }
    while (n_decided < graph->n_nodes) {
        wishes[n_decided++] = previous < sched->n_backends ? previous : 0;
    }
}

// The wished-for back end if it can run the node, else the first that can. The last is left to say why none does.
static int able_backend(const struct ggml_backend_sched *sched, const struct ggml_tensor *node, int wish) {
    const int last = sched->n_backends - 1;
    if (wish == last || ggml_backend_supports_op(sched->backends[wish], node)) {
        return wish;
    }
    for (int backend = 0; backend < last; backend++) {
        if (backend != wish && ggml_backend_supports_op(sched->backends[backend], node)) {
            return backend;
        }
    }
    return last;
}

static void assign_node(const struct ggml_backend_sched *sched, const struct ggml_tensor *node, int wish) {
    struct lt_assignment *entry = lt_assignment_of(sched, node);
    struct lt_assignment *storage = node->view_src ? lt_storage_of(sched, node) : entry;
    if (entry->backend == LT_NO_BACKEND && storage->memory && storage->backend != LT_NO_BACKEND) {
        wish = storage->backend;
    }
    entry->backend = able_backend(sched, node, wish);
    settle(sched, storage, entry->backend);
    for (int s = 0; s < GGML_MAX_SRC; s++) {
        if (node->src[s]) {
            settle(sched, lt_storage_of(sched, node->src[s]), entry->backend);
        }
    }
}

bool lt_sched_assign(struct ggml_backend_sched *sched, const struct ggml_cgraph *graph) {
    if (!enter_graph(sched, graph) || !LT_ARRAY_RESERVE(sched->wishes, (size_t)graph->n_nodes)) {
        return false;
    }
    find_wishes(sched, graph);
    for (int i = 0; i < graph->n_nodes; i++) {
        if (lt_computes(graph->nodes[i])) {
            assign_node(sched, graph->nodes[i], sched->wishes.items[i]);
        }
    }
    struct lt_assignment *entries = sched->tensors.rows;
    for (int row = 0; row < sched->tensors.count; row++) {
        // A view's row comes after its owner's.
        const struct ggml_tensor *tensor = entries[row].tensor;
        if (!tensor->view_src) {
            settle(sched, &entries[row], 0);
        } else if (!entries[row].is_node || !lt_computes(tensor)) {
            entries[row].backend = lt_storage_of(sched, tensor)->backend;
        }
    }
    return true;
}
