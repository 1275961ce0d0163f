// A context's handle protects a list, its "life", that starts with the handle and goes on with what it keeps alive.
// Tensors and graphs protect the life in which they were made; a reset starts another.
#include "context.h"

#include <stdlib.h>

#define MOST_RECYCLED ((size_t)256 << 20)

static struct context *live_contexts;
static struct ggml_context *spare_context;
// Grows whenever tensors are freed that a graph of another context may hold.
static uint64_t shared_frees;
static uint64_t serials;

static const struct handle_kind tensor_kind = {"tensor", NULL};
static const struct handle_kind graph_kind = {"graph", NULL};

void visit_context(const struct context *context, tensor_visitor visit, void *data) {
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(context->ggml); tensor && note_of(tensor);
         tensor = ggml_get_next_tensor(context->ggml, tensor)) {
        visit(tensor, data);
    }
}

void visit_live_tensors(tensor_visitor visit, void *data) {
    for (const struct context *context = live_contexts; context; context = context->next) {
        visit_context(context, visit, data);
    }
}

static void visit_with_storage(struct ggml_tensor *tensor, tensor_visitor visit, void *data) {
    if (tensor) {
        visit(tensor, data);
        visit_with_storage(tensor->view_src, visit, data);
    }
}

void visit_graph(const struct graph *graph, tensor_visitor visit, void *data) {
    visit_with_storage(graph->root, visit, data);
    for (int i = 0; i < ggml_graph_n_nodes(graph->ggml); i++) {
        struct ggml_tensor *node = ggml_graph_node(graph->ggml, i);
        visit_with_storage(node, visit, data);
        for (int s = 0; s < GGML_MAX_SRC; s++) {
            visit_with_storage(node->src[s], visit, data);
        }
    }
}

static bool lies_in(const struct ggml_tensor *tensor, const struct context *context) {
    return tensor && note_of(tensor) && note_of(tensor)->context == context;
}

static void cut_off_from(struct ggml_tensor *tensor, void *context) {
    for (int s = 0; s < GGML_MAX_SRC; s++) {
        if (lies_in(tensor->src[s], context)) {
            tensor->src[s] = NULL;
            note_of(tensor)->orphan = true;
        }
    }
    if (lies_in(tensor->view_src, context)) {
        tensor->view_src = tensor->data = tensor->buffer = NULL;
        note_of(tensor)->orphan = true;
    }
}

// A tensor's use of one in another context. It is in the list of that context, until either goes.
struct loan {
    struct ggml_tensor *user;
    struct loan *next, **link; // in the lender's list: the next, and what points here, or NULL
    struct loan *next_of_user;
};

static void note_loan(struct ggml_tensor *user, const struct ggml_tensor *used) {
    struct context *lender = used && note_of(used) ? note_of(used)->context : NULL;
    if (!lender || lender == note_of(user)->context) {
        return;
    }
    struct loan *loan = R_Calloc(1, struct loan);
    *loan = (struct loan){user, lender->loans, &lender->loans, note_of(user)->loans};
    if (loan->next) {
        loan->next->link = &loan->next;
    }
    lender->loans = note_of(user)->loans = loan;
}

static void end_loan(struct loan *loan) {
    if (loan->link) {
        *loan->link = loan->next;
        if (loan->next) {
            loan->next->link = loan->link;
        }
        loan->link = NULL;
    }
}

static void drop_note(struct ggml_tensor *tensor, void *unused) {
    (void)unused;
    for (struct loan *loan = note_of(tensor)->loans, *next; loan; loan = next) {
        next = loan->next_of_user;
        end_loan(loan);
        R_Free(loan);
    }
    R_Free(tensor->extra);
}

static void forget_tensors(struct context *context) {
    shared_frees += context->shared;
    while (context->loans) {
        cut_off_from(context->loans->user, context);
        end_loan(context->loans);
    }
    visit_context(context, drop_note, NULL);
    context->last_noted = NULL;
    context->shared = false;
}

// The latest context to be freed serves the next of its size, as fresh pages cost more than most ops that fill them.
static void recycle(struct ggml_context *ctx) {
    if (ctx && ggml_used_mem(ctx) <= MOST_RECYCLED) {
        ggml_free(spare_context);
        ggml_reset(spare_context = ctx);
    } else {
        ggml_free(ctx);
    }
}

static struct ggml_context *recycled(size_t size, bool no_alloc) {
    struct ggml_context *ctx = spare_context;
    spare_context = NULL;
    if (ctx && ggml_get_mem_size(ctx) == size) {
        ggml_set_no_alloc(ctx, no_alloc);
        return ctx;
    }
    ggml_free(ctx);
    return ggml_init((struct ggml_init_params){size, NULL, no_alloc});
}

static void release_context(SEXP handle) {
    struct context *context = R_ExternalPtrAddr(handle);
    if (!context) {
        return;
    }
    forget_tensors(context);
    *(context->previous ? &context->previous->next : &live_contexts) = context->next;
    if (context->next) {
        context->next->previous = context->previous;
    }
    recycle(context->ggml);
    R_Free(context);
    R_ClearExternalPtr(handle);
    R_SetExternalPtrProtected(handle, R_NilValue);
}

const struct handle_kind context_kind = {"context", release_context};

static void start_life(SEXP handle) {
    R_SetExternalPtrProtected(handle, Rf_cons(handle, R_NilValue));
}

SEXP new_context(size_t size, bool no_alloc) {
    SEXP handle = PROTECT(new_handle(&context_kind, R_NilValue));
    start_life(handle);
    struct context *context = R_Calloc(1, struct context);
    *context = (struct context){.ggml = recycled(size, no_alloc), .handle = handle, .next = live_contexts};
    if (live_contexts) {
        live_contexts->previous = context;
    }
    live_contexts = context;
    R_SetExternalPtrAddr(handle, context);
    raise_failure();
    UNPROTECT(1);
    return handle;
}

void reset_context(struct context *context) {
    start_life(context->handle);
    forget_tensors(context);
    ggml_reset(context->ggml);
}

static SEXP life_of(const struct context *context) {
    return R_ExternalPtrProtected(context->handle);
}

static bool has_ended(SEXP life) {
    return R_ExternalPtrProtected(CAR(life)) != life;
}

void keep_with(struct context *context, SEXP handle) {
    SEXP cell = life_of(context);
    while (CAR(cell) != handle && CDR(cell) != R_NilValue) {
        if (R_ExternalPtrAddr(CADR(cell))) {
            cell = CDR(cell);
        } else {
            SETCDR(cell, CDDR(cell));
        }
    }
    if (CAR(cell) != handle) {
        SETCDR(cell, Rf_cons(handle, R_NilValue));
    }
}

struct ggml_tensor *share_with(struct context *context, struct ggml_tensor *tensor) {
    struct context *owner = note_of(tensor)->context;
    if (owner != context) {
        owner->shared = true;
        keep_with(context, owner->handle);
    }
    return tensor;
}

SEXP tensor_handle(struct ggml_tensor *tensor) {
    if (!tensor) {
        return R_NilValue;
    }
    if (!note_of(tensor)) {
        Rf_error("memory ran out while the tensor was made");
    }
    return filled(new_handle(&tensor_kind, life_of(note_of(tensor)->context)), tensor);
}

SEXP built_tensor(struct context *context, struct ggml_tensor *tensor) {
    struct ggml_tensor *next = context->last_noted ? ggml_get_next_tensor(context->ggml, context->last_noted)
                                                   : ggml_get_first_tensor(context->ggml);
    for (; next; next = ggml_get_next_tensor(context->ggml, next)) {
        next->extra = R_Calloc(1, struct note);
        note_of(next)->context = context;
        context->last_noted = next;
        for (int s = 0; s < GGML_MAX_SRC; s++) {
            note_loan(next, next->src[s]);
        }
        note_loan(next, next->view_src);
    }
    require_success(lathe_tensor_failed(tensor) ? GGML_STATUS_FAILED : GGML_STATUS_SUCCESS);
    return tensor_handle(tensor);
}

static struct ggml_tensor *tensor_of(SEXP handle, const char *name) {
    struct ggml_tensor *tensor = handle_object(handle, &tensor_kind, name);
    if (has_ended(R_ExternalPtrProtected(handle))) {
        Rf_error("`%s` lies in a context that was freed or reset", name);
    }
    return tensor;
}

struct ggml_tensor *tensor_argument(SEXP frame, const char *name) {
    return tensor_of(argument(frame, name), name);
}

static void refuse_orphan(struct ggml_tensor *tensor, void *unused) {
    (void)unused;
    if (!note_of(tensor) || note_of(tensor)->orphan) {
        Rf_error("the graph needs a tensor whose context was freed or reset");
    }
}

static void expand(struct graph *graph) {
    ggml_graph_clear(graph->ggml);
    ggml_build_forward_expand(graph->ggml, graph->root);
    raise_failure();
    visit_graph(graph, refuse_orphan, NULL);
    graph->checked_at = shared_frees;
}

SEXP new_graph(struct context *context, SEXP root_handle) {
    struct ggml_tensor *root = share_with(context, tensor_of(root_handle, "tensor"));
    struct graph *graph = ggml_new_buffer(context->ggml, sizeof *graph);
    struct ggml_cgraph *nodes = ggml_new_graph_custom(context->ggml, 64, false);
    raise_failure();
    *graph = (struct graph){.ggml = nodes, .root = root, .serial = ++serials};
    expand(graph);
    return filled(new_handle(&graph_kind, Rf_cons(life_of(context), R_ExternalPtrProtected(root_handle))), graph);
}

struct graph *graph_argument(SEXP frame, const char *name) {
    SEXP handle = argument(frame, name);
    struct graph *graph = handle_object(handle, &graph_kind, name);
    SEXP lives = R_ExternalPtrProtected(handle);
    if (has_ended(CAR(lives)) || has_ended(CDR(lives))) {
        Rf_error("`%s` lies in a context that was freed or reset", name);
    }
    if (graph->checked_at != shared_frees) {
        expand(graph);
    }
    return graph;
}
