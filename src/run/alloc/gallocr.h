// The graph allocator. It plans afresh for every graph, in three passes: lifetimes.c finds when each tensor is last
// used, layout.c gives each a range of an arena, and gallocr.c points the tensors at their ranges.
#pragma once

#include "ggml-alloc.h"
#include "ops/op.h"
#include "run/alloc/arena.h"
#include "run/alloc/tensor_table.h"

// Tensors with a buffer id each; NULL ids are all 0.
struct lt_tensor_list {
    struct ggml_tensor *const *tensors;
    const int *buffer_ids;
    int count;
};

struct lt_alloc_request {
    struct lt_tensor_list nodes;
    struct lt_tensor_list leafs;
};

// A row of `lifetimes`. All but the first three fields describe storage, and mean nothing for a view.
struct lt_lifetime {
    struct ggml_tensor *tensor;
    int owner; // the row of the tensor that owns the storage
    bool consumed;
    bool computed;
    bool ours; // this allocator places it
    bool kept; // its values outlast the run
    bool placed;
    bool pinned;   // it keeps the place and the values that it has from an earlier graph
    bool released; // or handed to a result that overwrites it
    bool only_copied;
    int born;     // the node that computes it
    int last_use; // the last node that reads or writes it
    struct lt_arena *arena;
    struct lt_extent range;
};

// The rows of a node and of the owners of its sources.
struct lt_node_rows {
    int self;
    int n_sources;
    int sources[GGML_MAX_SRC]; // -1 where there is none
};

struct ggml_gallocr {
    int n_ids;
    struct lt_arena *arenas; // by buffer id; one whose type an earlier id has stays empty
    struct lt_tensor_table lifetimes;
    struct lt_node_rows *nodes;
    size_t node_capacity;
    // From the latest ggml_gallocr_reserve_n: the ids of the nodes, then those of the leaves.
    int *reserved_ids;
    size_t reserved_capacity;
    int reserved_nodes;
    int reserved_leafs;
};

// Whether running the node writes anything.
static inline bool lt_computes(const struct ggml_tensor *node) {
    return node->op != GGML_OP_NONE && !lt_op_has(node->op, LT_OP_VIEW);
}

static inline struct lt_lifetime *lt_lifetime_at(const struct ggml_gallocr *galloc, int row) {
    return (struct lt_lifetime *)galloc->lifetimes.rows + row;
}

// The arena that serves a buffer id. Reports an unknown id.
struct lt_arena *lt_gallocr_arena(const struct ggml_gallocr *galloc, int buffer_id);
// Whether the tensor's storage came from this allocator.
bool lt_gallocr_owns(const struct ggml_gallocr *galloc, const struct ggml_tensor *tensor);

bool lt_find_lifetimes(struct ggml_gallocr *galloc, const struct lt_alloc_request *request);
bool lt_lay_out(struct ggml_gallocr *galloc, int n_nodes);

// ggml_gallocr_reserve_n_size, ggml_gallocr_reserve_n and ggml_gallocr_alloc_graph, for any list of nodes.
bool lt_gallocr_measure(struct ggml_gallocr *galloc, const struct lt_alloc_request *request, size_t *sizes);
bool lt_gallocr_reserve(struct ggml_gallocr *galloc, const struct lt_alloc_request *request);
bool lt_gallocr_place(struct ggml_gallocr *galloc, const struct lt_alloc_request *request);
