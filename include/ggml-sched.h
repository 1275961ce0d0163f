// The scheduler: it allocates a graph and runs it over several back ends. Include ggml-backend.h.
//
// A node runs where the client put it, else where its result must lie, else where its weights lie, else beside its
// neighbours; one that this back end lacks goes to the first that has it. Inputs (ggml_set_input) lie with the last
// back end, normally the CPU. Operands are copied between devices as needed. One thread at a time may use a scheduler.
#pragma once

#include "ggml-alloc.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ggml_backend_sched *ggml_backend_sched_t;

// Called for each node with `ask` set, to learn whether it is wanted, and then for each wanted node once its values
// are ready. Returning false from the second call ends the run there, successfully.
typedef bool (*ggml_backend_sched_eval_callback)(struct ggml_tensor *t, bool ask, void *user_data);

// Up to 16 back ends, the preferred first, which must outlive the scheduler. `bufts` is NULL for their default memory.
// With `op_offload`, large products and convolutions run on a GPU even if their weights must be copied there.
// `graph_size` and `parallel` are not used.
GGML_API ggml_backend_sched_t ggml_backend_sched_new(ggml_backend_t *backends, ggml_backend_buffer_type_t *bufts,
                                                     int n_backends, size_t graph_size, bool parallel, bool op_offload);
GGML_API void ggml_backend_sched_free(ggml_backend_sched_t sched);

// Grows the buffers to suit a graph, places nothing, and resets the scheduler.
GGML_API bool ggml_backend_sched_reserve(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph);
// Writes the bytes that the graph needs on each back end.
GGML_API void ggml_backend_sched_reserve_size(ggml_backend_sched_t sched, struct ggml_cgraph *measure_graph,
                                              size_t *sizes);
// Chooses each node's back end, and places nothing.
GGML_API void ggml_backend_sched_split_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
// Places the tensors as ggml_gallocr_alloc_graph does, so that inputs can be set.
GGML_API bool ggml_backend_sched_alloc_graph(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
// Allocates the graph unless it is the one last allocated. On failure its float results are filled with NaN.
GGML_API enum ggml_status ggml_backend_sched_graph_compute(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
GGML_API enum ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t sched, struct ggml_cgraph *graph);
GGML_API void ggml_backend_sched_synchronize(ggml_backend_sched_t sched);
// Forgets the graph and the client's choices of back ends. Results stay readable until the next allocation.
GGML_API void ggml_backend_sched_reset(ggml_backend_sched_t sched);

// Holds from the next allocation until the next reset.
GGML_API void ggml_backend_sched_set_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node,
                                                    ggml_backend_t backend);
// NULL for a tensor that has none yet.
GGML_API ggml_backend_t ggml_backend_sched_get_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node);
GGML_API void ggml_backend_sched_set_eval_callback(ggml_backend_sched_t sched,
                                                   ggml_backend_sched_eval_callback callback, void *user_data);

GGML_API int ggml_backend_sched_get_n_backends(ggml_backend_sched_t sched);
GGML_API ggml_backend_t ggml_backend_sched_get_backend(ggml_backend_sched_t sched, int i);
// The runs of neighbouring nodes on one back end in the latest graph.
GGML_API int ggml_backend_sched_get_n_splits(ggml_backend_sched_t sched);
// Always 1: runs do not overlap.
GGML_API int ggml_backend_sched_get_n_copies(ggml_backend_sched_t sched);
GGML_API ggml_backend_buffer_type_t ggml_backend_sched_get_buffer_type(ggml_backend_sched_t sched,
                                                                       ggml_backend_t backend);
GGML_API size_t ggml_backend_sched_get_buffer_size(ggml_backend_sched_t sched, ggml_backend_t backend);

#ifdef __cplusplus
}
#endif
