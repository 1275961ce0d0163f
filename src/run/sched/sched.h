// The scheduler. For each graph, assign.c picks a back end for every tensor, route.c lists the nodes with the
// transfers between them, the graph allocator places that list, and run.c runs it.
#pragma once

#include "core/graph.h"
#include "run/alloc/gallocr.h"
#include "run/backend.h"

#define LT_MAX_BACKENDS 16
#define LT_NO_BACKEND (-1)

// A row of `chosen`.
struct lt_choice {
    struct ggml_tensor *tensor;
    int backend;
};

// A row of `tensors`.
struct lt_assignment {
    struct ggml_tensor *tensor;
    int backend; // computes it, or holds a leaf
    bool is_node;
    // Of a tensor that owns storage:
    ggml_backend_buffer_type_t memory; // NULL until it is settled
    int writes;                        // by the nodes routed so far
    int latest_replica;                // an index into `replicas` plus 1, or 0
};

// A copy of a tensor in the memory of a back end that cannot reach the original.
struct lt_replica {
    struct ggml_tensor *copy;
    int writes; // of the original's storage when the copy is made
    int backend;
    int previous; // as `latest_replica`
};

// A source that is exchanged for its replica while the scheduler allocates or runs.
struct lt_patch {
    struct ggml_tensor **source;
    struct ggml_tensor *other;
};

#define LT_ARRAY(type)   \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }
#define LT_ARRAY_RESERVE(array, needed) lt_reserve(&(array).items, &(array).capacity, needed, sizeof *(array).items)
#define LT_ARRAY_PUSH(array, ...) \
    (LT_ARRAY_RESERVE(array, (array).count + 1) && ((array).items[(array).count++] = __VA_ARGS__, true))

// Tensors in order, each with its back end.
struct lt_route {
    LT_ARRAY(struct ggml_tensor *) tensors;
    LT_ARRAY(int) backends;
};

struct ggml_backend_sched {
    int n_backends;
    ggml_backend_t backends[LT_MAX_BACKENDS];
    ggml_backend_buffer_type_t memories[LT_MAX_BACKENDS];
    bool op_offload;
    ggml_gallocr_t galloc;
    ggml_backend_sched_eval_callback callback;
    void *callback_data;
    struct lt_tensor_table chosen;
    bool choice_lost; // for lack of memory
    int working;      // the back end that may have work queued

    // The latest graph
    bool allocated;
    LT_ARRAY(struct ggml_tensor *) graph_nodes;
    struct lt_tensor_table tensors;
    LT_ARRAY(int) wishes; // the back end that each node's operands call for
    struct lt_route leafs;
    struct lt_route nodes;
    LT_ARRAY(struct ggml_tensor *) copied_from; // for each of `nodes`: NULL, or the tensor it is transferred from
    LT_ARRAY(struct lt_replica) replicas;
    LT_ARRAY(struct lt_patch) patches;
    struct ggml_context *own_tensors;
    int n_splits;
};

// Of a tensor that has a row.
static inline struct lt_assignment *lt_assignment_of(const struct ggml_backend_sched *sched,
                                                     const struct ggml_tensor *tensor) {
    return (struct lt_assignment *)sched->tensors.rows + lt_tensor_table_find(&sched->tensors, tensor);
}

static inline struct lt_assignment *lt_storage_of(const struct ggml_backend_sched *sched,
                                                  const struct ggml_tensor *tensor) {
    return lt_assignment_of(sched, tensor->view_src ? tensor->view_src : tensor);
}

static inline bool lt_reaches(const struct ggml_backend_sched *sched, int backend, ggml_backend_buffer_type_t memory) {
    return memory == sched->memories[backend] || ggml_backend_supports_buft(sched->backends[backend], memory);
}

// The back end that the client chose for the tensor, or LT_NO_BACKEND.
int lt_sched_choice(const struct ggml_backend_sched *sched, const struct ggml_tensor *tensor);
bool lt_sched_assign(struct ggml_backend_sched *sched, const struct ggml_cgraph *graph);
bool lt_sched_route(struct ggml_backend_sched *sched, const struct ggml_cgraph *graph);
// Puts the replicas in place of their originals or, called again, the originals back.
void lt_sched_exchange_sources(struct ggml_backend_sched *sched);
// With `inputs_stay`, the client leaves the inputs alone until the work is done.
enum ggml_status lt_sched_run(struct ggml_backend_sched *sched, bool inputs_stay);
enum ggml_status lt_sched_wait(struct ggml_backend_sched *sched);
