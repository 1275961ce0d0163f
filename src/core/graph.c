#include "core/graph.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/context.h"
#include "core/tensor.h"

#define MAX_GRAPH_SIZE (1 << 28)

// Handed out where no graph could be made, since clients do not check for NULL. Never written to.
static struct ggml_cgraph unmade_graph = {.overflowed = true};

static size_t arrays_size(size_t size, bool gradients) {
    const size_t gradient_bytes = gradients ? lt_tensor_set_slots(2 * size) * sizeof(struct lt_gradient) : 0;
    return 2 * size * sizeof(void *) + gradient_bytes + lt_tensor_set_bytes(2 * size);
}

// Gives the graph empty arrays in `memory`.
static void place_arrays(struct ggml_cgraph *graph, void *memory, size_t size, bool gradients) {
    graph->size = (int)size;
    graph->n_nodes = 0;
    graph->n_leafs = 0;
    graph->nodes = memory;
    graph->leafs = graph->nodes + size;
    graph->members = lt_tensor_set_make(graph->leafs + size, 2 * size);
    graph->gradients = gradients ? (struct lt_gradient *)(graph->members.tensors + graph->members.slots) : NULL;
}

size_t ggml_graph_overhead_custom(size_t size, bool grads) {
    const size_t arrays = arrays_size(size < MAX_GRAPH_SIZE ? size : MAX_GRAPH_SIZE, grads);
    return LT_OBJECT_OVERHEAD + GGML_PAD(sizeof(struct ggml_cgraph) + arrays, (size_t)GGML_MEM_ALIGN);
}

size_t ggml_graph_overhead(void) {
    return ggml_graph_overhead_custom(GGML_DEFAULT_GRAPH_SIZE, false);
}

static void *alloc_graph_memory(struct ggml_context *ctx, size_t head, size_t size, bool gradients) {
    if (size > MAX_GRAPH_SIZE) {
        lt_error("a graph holds at most %d nodes, not %zu", MAX_GRAPH_SIZE, size);
        return NULL;
    }
    return lt_context_alloc(ctx, GGML_OBJECT_TYPE_GRAPH, head + arrays_size(size, gradients), 0, NULL);
}

struct ggml_cgraph *ggml_new_graph_custom(struct ggml_context *ctx, size_t size, bool grads) {
    struct ggml_cgraph *graph = alloc_graph_memory(ctx, sizeof *graph, size, grads);
    if (!graph) {
        return &unmade_graph;
    }
    *graph = (struct ggml_cgraph){.grows_in = lt_context_grows(ctx) ? ctx : NULL};
    place_arrays(graph, graph + 1, size, grads);
    return graph;
}

struct ggml_cgraph *ggml_new_graph(struct ggml_context *ctx) {
    return ggml_new_graph_custom(ctx, GGML_DEFAULT_GRAPH_SIZE, false);
}

bool lt_graph_usable(const struct ggml_cgraph *graph) {
    if (!graph) {
        return lt_fail("the graph is NULL");
    }
    return !graph->overflowed || lt_fail("the graph is incomplete: building it failed at %d nodes and %d leaves",
                                         graph->n_nodes, graph->n_leafs);
}

static bool is_member(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor) {
    return lt_tensor_set_find(&graph->members, tensor) != LT_NO_SLOT;
}

struct lt_gradient *lt_graph_gradient(const struct ggml_cgraph *graph, const struct ggml_tensor *tensor) {
    const size_t slot = graph && graph->gradients ? lt_tensor_set_find(&graph->members, tensor) : LT_NO_SLOT;
    return slot == LT_NO_SLOT ? NULL : &graph->gradients[slot];
}

static void enrol(struct ggml_cgraph *graph, struct ggml_tensor *tensor, const struct lt_gradient *gradient) {
    const size_t count = graph->members.count;
    const size_t slot = lt_tensor_set_insert(&graph->members, tensor);
    if (graph->gradients && graph->members.count > count) {
        graph->gradients[slot] = gradient ? *gradient : (struct lt_gradient){0};
    }
}

// Into an empty graph with enough room.
static void copy_contents(const struct ggml_cgraph *from, struct ggml_cgraph *to) {
    for (to->n_nodes = 0; to->n_nodes < from->n_nodes; to->n_nodes++) {
        to->nodes[to->n_nodes] = from->nodes[to->n_nodes];
    }
    for (to->n_leafs = 0; to->n_leafs < from->n_leafs; to->n_leafs++) {
        to->leafs[to->n_leafs] = from->leafs[to->n_leafs];
    }
    for (size_t slot = 0; slot < from->members.slots; slot++) {
        if (lt_tensor_set_occupied(&from->members, slot)) {
            enrol(to, from->members.tensors[slot], from->gradients ? &from->gradients[slot] : NULL);
        }
    }
}

static bool make_room(struct ggml_cgraph *graph, int needed, bool gradients) {
    if (needed <= graph->size && (graph->gradients || !gradients)) {
        return true;
    }
    const size_t size = (size_t)lt_max(needed, 2 * (int64_t)graph->size);
    gradients = gradients || graph->gradients;
    void *memory = graph->grows_in ? alloc_graph_memory(graph->grows_in, 0, size, gradients) : NULL;
    if (!memory) {
        graph->overflowed = true;
        return graph->grows_in
                   ? false
                   : lt_fail("the graph is full at %d nodes, and cannot grow in memory that the caller supplied",
                             graph->size);
    }
    const struct ggml_cgraph old = *graph;
    place_arrays(graph, memory, size, gradients);
    copy_contents(&old, graph);
    return true;
}

// Much cheaper than snprintf, which would cost more than the rest of building a node.
static void name_by_number(struct ggml_tensor *tensor, const char prefix[6], int number) {
    int digits = 1;
    for (int rest = number / 10; rest > 0; rest /= 10) {
        digits++;
    }
    memcpy(tensor->name, prefix, 5);
    tensor->name[5 + digits] = '\0';
    for (; digits > 0; digits--, number /= 10) {
        tensor->name[4 + digits] = (char)('0' + number % 10);
    }
}

static void append(struct ggml_cgraph *graph, struct ggml_tensor *tensor, bool is_node) {
    if (!make_room(graph, (is_node ? graph->n_nodes : graph->n_leafs) + 1, false)) {
        return;
    }
    int *count = is_node ? &graph->n_nodes : &graph->n_leafs;
    if (!tensor->name[0]) {
        name_by_number(tensor, is_node ? "node_" : "leaf_", *count);
    }
    if (tensor->op != GGML_OP_NONE) {
        tensor->flags |= GGML_TENSOR_FLAG_COMPUTE;
    }
    (is_node ? graph->nodes : graph->leafs)[(*count)++] = tensor;
    enrol(graph, tensor, NULL);
}

static bool accepts(struct ggml_cgraph *graph, const struct ggml_tensor *tensor) {
    if (!graph) {
        return lt_fail("the graph is NULL");
    }
    if (!tensor && !graph->overflowed) {
        lt_error("cannot add NULL to a graph");
        append(graph, lt_stand_in(), false);
    }
    return tensor && !graph->overflowed;
}

struct visit {
    struct ggml_tensor *tensor;
    int next_source;
};

// Depth first, on a stack of our own: chains can be far deeper than a thread's. A cycle that a client made by hand
// repeats along the stack, so sooner or later it meets the entry halfway down.
void ggml_build_forward_expand(struct ggml_cgraph *cgraph, struct ggml_tensor *tensor) {
    if (!accepts(cgraph, tensor) || is_member(cgraph, tensor)) {
        return;
    }
    struct visit *stack = NULL;
    size_t capacity = 0;
    size_t depth = 0;
    struct visit top = {tensor, 0};
    while (!cgraph->overflowed) {
        struct ggml_tensor *source = NULL;
        while (top.next_source < GGML_MAX_SRC && (!source || is_member(cgraph, source))) {
            source = top.tensor->src[top.next_source++];
        }
        if (!source || is_member(cgraph, source)) {
            append(cgraph, top.tensor, top.tensor->op != GGML_OP_NONE || (top.tensor->flags & GGML_TENSOR_FLAG_PARAM));
            if (depth == 0) {
                break;
            }
            top = stack[--depth];
        } else if (depth > 0 && source == stack[depth / 2].tensor) {
            lt_error("the graph has a cycle");
            cgraph->overflowed = true;
        } else if (lt_reserve(&stack, &capacity, (size_t)lt_max(64, (int64_t)depth + 1), sizeof *stack)) {
            stack[depth++] = top;
            top = (struct visit){source, 0};
        } else {
            cgraph->overflowed = true;
        }
    }
    lt_free(stack);
}

void ggml_graph_add_node(struct ggml_cgraph *cgraph, struct ggml_tensor *tensor) {
    if (accepts(cgraph, tensor)) {
        append(cgraph, tensor, true);
    }
}

void ggml_graph_clear(struct ggml_cgraph *cgraph) {
    if (cgraph && cgraph != &unmade_graph) {
        place_arrays(cgraph, cgraph->nodes, (size_t)cgraph->size, cgraph->gradients != NULL);
        cgraph->overflowed = false;
    }
}

void ggml_graph_cpy(struct ggml_cgraph *src, struct ggml_cgraph *dst) {
    if (!dst || dst == &unmade_graph || dst == src) {
        return;
    }
    ggml_graph_clear(dst);
    if (!lt_graph_usable(src)) {
        dst->overflowed = true;
    } else if (make_room(dst, (int)lt_max(src->n_nodes, src->n_leafs), src->gradients != NULL)) {
        copy_contents(src, dst);
    }
}

struct ggml_cgraph *ggml_graph_dup(struct ggml_context *ctx, struct ggml_cgraph *cgraph, bool force_grads) {
    struct ggml_cgraph *copy =
        ggml_new_graph_custom(ctx, (size_t)ggml_graph_size(cgraph), force_grads || (cgraph && cgraph->gradients));
    ggml_graph_cpy(cgraph, copy);
    return copy;
}

int ggml_graph_size(struct ggml_cgraph *cgraph) {
    return cgraph ? cgraph->size : 0;
}

int ggml_graph_n_nodes(struct ggml_cgraph *cgraph) {
    return cgraph ? cgraph->n_nodes : 0;
}

struct ggml_tensor *ggml_graph_node(struct ggml_cgraph *cgraph, int i) {
    const int count = ggml_graph_n_nodes(cgraph);
    if (i < -count || i >= count) {
        lt_error("a graph of %d nodes has no node %d", count, i);
        return lt_stand_in();
    }
    return cgraph->nodes[i < 0 ? count + i : i];
}

struct ggml_tensor **ggml_graph_nodes(struct ggml_cgraph *cgraph) {
    return cgraph ? cgraph->nodes : NULL;
}

struct ggml_tensor *ggml_graph_get_tensor(const struct ggml_cgraph *cgraph, const char *name) {
    for (int i = 0; cgraph && name && i < cgraph->n_leafs + cgraph->n_nodes; i++) {
        struct ggml_tensor *tensor = i < cgraph->n_leafs ? cgraph->leafs[i] : cgraph->nodes[i - cgraph->n_leafs];
        if (strcmp(tensor->name, name) == 0) {
            return tensor;
        }
    }
    return NULL;
}

void ggml_graph_print(const struct ggml_cgraph *cgraph) {
    char text[LT_DESCRIPTION_SIZE];
    for (int i = 0; cgraph && i < cgraph->n_nodes; i++) {
        lt_log(GGML_LOG_LEVEL_INFO, "node %4d  %-18s %s", i, ggml_op_desc(cgraph->nodes[i]),
               lt_describe(cgraph->nodes[i], text));
    }
    for (int i = 0; cgraph && i < cgraph->n_leafs; i++) {
        lt_log(GGML_LOG_LEVEL_INFO, "leaf %4d  %s", i, lt_describe(cgraph->leafs[i], text));
    }
}
