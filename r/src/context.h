// Contexts, and the tensors and graphs in them. Whatever R frees, and in any order, no tensor is left pointing at it.
#pragma once

#include "handle.h"

extern const struct handle_kind context_kind;

struct context {
    struct ggml_context *ggml;
    SEXP handle;
    struct ggml_tensor *last_noted;
    bool shared;        // another context's tensors or graphs refer to its tensors
    struct loan *loans; // of its tensors
    struct context *previous, *next;
};

// What a tensor's `extra` points to.
struct note {
    struct context *context;
    SEXP placer;        // the handle of the buffer, allocator or scheduler that gives it storage
    uint64_t visit;     // the latest placement whose graph held it
    struct loan *loans; // of its sources from other contexts
    bool orphan;        // a source of it was freed
};

struct graph {
    struct ggml_cgraph *ggml;
    struct ggml_tensor *root;
    uint64_t serial; // never the same for two graphs
    uint64_t checked_at;
};

SEXP new_context(size_t size, bool no_alloc);
void reset_context(struct context *context);
// Keeps the handle alive as long as the context.
void keep_with(struct context *context, SEXP handle);
// Records that a tensor of the context will refer to this one.
struct ggml_tensor *share_with(struct context *context, struct ggml_tensor *tensor);

// The handle of a tensor that a builder has just made in the context. Raises the builder's failure.
SEXP built_tensor(struct context *context, struct ggml_tensor *tensor);
// NULL for NULL.
SEXP tensor_handle(struct ggml_tensor *tensor);
SEXP new_graph(struct context *context, SEXP root_handle);

struct ggml_tensor *tensor_argument(SEXP frame, const char *name);
struct graph *graph_argument(SEXP frame, const char *name);

typedef void (*tensor_visitor)(struct ggml_tensor *tensor, void *data);
void visit_context(const struct context *context, tensor_visitor visit, void *data);
void visit_live_tensors(tensor_visitor visit, void *data);
// The nodes, their sources and what those are views of, some of them more than once.
void visit_graph(const struct graph *graph, tensor_visitor visit, void *data);

static inline struct note *note_of(const struct ggml_tensor *tensor) {
    return tensor->extra;
}

#define CONTEXT(name) ((struct context *)handle_argument(frame, #name, &context_kind))
#define TENSOR(name) tensor_argument(frame, #name)
#define GRAPH(name) graph_argument(frame, #name)
