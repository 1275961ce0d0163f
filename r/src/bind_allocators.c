// Buffers, graph allocators and schedulers: the "placers" that give tensors storage and take it back.
#include "context.h"
#include "storage.h"

struct placement {
    SEXP placer;
    uint64_t visit; // tensors of the placer that lack this mark have lost their storage
};

static struct placement new_placement(SEXP placer) {
    static uint64_t visits;
    return (struct placement){placer, ++visits};
}

static void claim(struct ggml_tensor *tensor, void *data) {
    const struct placement *placement = data;
    struct note *note = note_of(tensor);
    if (note && !tensor->data && !tensor->view_src) {
        note->placer = placement->placer;
    }
    if (note && note->placer == placement->placer) {
        note->visit = placement->visit;
        keep_with(note->context, placement->placer);
    }
}

// Growing an allocator's buffers moves its leaves, and loses its other tensors.
static void claim_placed_leaf(struct ggml_tensor *tensor, void *data) {
    if (tensor->op == GGML_OP_NONE && tensor->data) {
        claim(tensor, data);
    }
}

static void evict_unclaimed(struct ggml_tensor *tensor, void *data) {
    const struct placement *placement = data;
    struct ggml_tensor *storage = tensor->view_src ? tensor->view_src : tensor;
    if (note_of(storage)->placer != placement->placer) {
        return;
    }
    if (note_of(storage)->visit != placement->visit) {
        tensor->data = tensor->buffer = NULL;
    } else if (tensor->view_src && storage->data) {
        ggml_backend_view_init(tensor);
    }
}

static void evict_all(SEXP placer) {
    struct placement nothing_claimed = new_placement(placer);
    visit_live_tensors(evict_unclaimed, &nothing_claimed);
}

static void forget_placer(struct ggml_tensor *tensor, void *placer) {
    if (note_of(tensor)->placer == placer) {
        note_of(tensor)->placer = NULL;
    }
}

// Gives the placer's object, or NULL if that is gone, for the caller to free.
static void *retire(SEXP placer) {
    void *object = R_ExternalPtrAddr(placer);
    if (object) {
        evict_all(placer);
        visit_live_tensors(forget_placer, placer);
        R_ClearExternalPtr(placer);
    }
    return object;
}

static struct placement claim_graph(SEXP placer, const struct graph *graph, tensor_visitor claim_tensor) {
    struct placement placement = new_placement(placer);
    visit_graph(graph, claim_tensor, &placement);
    return placement;
}

static SEXP settle(struct placement placement, bool succeeded) {
    if (succeeded) {
        visit_live_tensors(evict_unclaimed, &placement);
    } else {
        evict_all(placement.placer);
    }
    require_success(succeeded ? GGML_STATUS_SUCCESS : GGML_STATUS_ALLOC_FAILED);
    return Rf_ScalarLogical(TRUE);
}

// Buffers

// Larger ones are allocated to size, and not kept for reuse.
#define MOST_REUSED ((size_t)256 << 20)

struct buffer {
    ggml_backend_buffer_t ggml;
    struct storage *storage; // its owner, or NULL
    size_t size;
};

static void release_buffer(SEXP handle) {
    struct buffer *buffer = retire(handle);
    if (buffer && buffer->storage) {
        ggml_backend_buffer_set_usage(buffer->ggml, GGML_BACKEND_BUFFER_USAGE_ANY);
        return_storage(buffer->storage);
    } else if (buffer) {
        ggml_backend_buffer_free(buffer->ggml);
    }
    R_Free(buffer);
}

static const struct handle_kind buffer_kind = {"buffer", release_buffer};

static void place_in_order(struct ggml_tensor *tensor, void *allocator) {
    if (!tensor->data && !tensor->view_src) {
        ggml_tallocr_alloc(allocator, tensor);
    } else if (!tensor->data && tensor->view_src->data) {
        ggml_backend_view_init(tensor);
    }
}

static void find_unplaced(struct ggml_tensor *tensor, void *found) {
    *(bool *)found |= !tensor->data;
}

static SEXP allocate_context(SEXP frame) {
    collect_if_due();
    struct context *context = CONTEXT(ctx);
    ggml_backend_buffer_type_t memory = ggml_backend_get_default_buffer_type(BACKEND(backend));
    bool unplaced = false;
    visit_context(context, find_unplaced, &unplaced);
    if (!unplaced) {
        Rf_error("no tensor of the context lacks storage; make it with `no_alloc = TRUE`");
    }
    SEXP handle = PROTECT(new_handle(&buffer_kind, R_NilValue));
    struct buffer *buffer = R_Calloc(1, struct buffer);
    filled(handle, buffer);
    buffer->size = ggml_backend_alloc_ctx_tensors_from_buft_size(context->ggml, memory);
    buffer->storage = buffer->size <= MOST_REUSED ? take_storage(memory, buffer->size) : NULL;

    struct placement placement = new_placement(handle);
    visit_context(context, claim, &placement);
    if (buffer->storage) {
        buffer->ggml = buffer->storage->buffer;
        struct ggml_tallocr allocator = ggml_tallocr_new(buffer->ggml);
        visit_context(context, place_in_order, &allocator);
    } else {
        free_spares();
        buffer->ggml = ggml_backend_alloc_ctx_tensors_from_buft(context->ggml, memory);
    }
    raise_failure();
    settle(placement, buffer->ggml != NULL);
    UNPROTECT(1);
    return handle;
}

// Graph allocators

static void release_allocator(SEXP handle) {
    ggml_gallocr_free(retire(handle));
}

static const struct handle_kind allocator_kind = {"graph allocator", release_allocator};

static SEXP new_allocator(SEXP frame) {
    ggml_backend_buffer_type_t memory = Rf_isNull(ARGUMENT(backend))
                                            ? ggml_backend_cpu_buffer_type()
                                            : ggml_backend_get_default_buffer_type(BACKEND(backend));
    SEXP handle = new_handle(&allocator_kind, R_NilValue);
    return filled(handle, ggml_gallocr_new(memory));
}

static SEXP run_allocator(SEXP frame, tensor_visitor claim_tensor, bool (*run)(ggml_gallocr_t, struct ggml_cgraph *)) {
    ggml_gallocr_t allocator = handle_argument(frame, "galloc", &allocator_kind);
    const struct graph *graph = GRAPH(graph);
    const struct placement placement = claim_graph(ARGUMENT(galloc), graph, claim_tensor);
    return settle(placement, run(allocator, graph->ggml));
}

// Schedulers. The handle keeps the list of its back ends.

struct scheduler {
    ggml_backend_sched_t ggml;
    uint64_t placed_graph; // its serial, or 0
};

static void release_scheduler(SEXP handle) {
    struct scheduler *scheduler = retire(handle);
    if (scheduler) {
        ggml_backend_sched_free(scheduler->ggml);
        R_Free(scheduler);
    }
}

static const struct handle_kind scheduler_kind = {"scheduler", release_scheduler};

static ggml_backend_t listed_backend(SEXP list, int i) {
    return handle_object(VECTOR_ELT(list, i), &backend_kind, "backends");
}

static SEXP new_scheduler(SEXP frame) {
    SEXP list = ARGUMENT(backends);
    ggml_backend_t *backends = (void *)R_alloc(LENGTH(list), sizeof *backends);
    for (int i = 0; i < LENGTH(list); i++) {
        backends[i] = listed_backend(list, i);
    }
    SEXP handle = PROTECT(new_handle(&scheduler_kind, list));
    struct scheduler *scheduler = R_Calloc(1, struct scheduler);
    filled(handle, scheduler);
    scheduler->ggml = ggml_backend_sched_new(backends, NULL, LENGTH(list), SIZE(graph_size), FLAG(parallel), true);
    UNPROTECT(1);
    return handle;
}

static struct scheduler *scheduler_argument(SEXP frame) {
    struct scheduler *scheduler = handle_argument(frame, "sched", &scheduler_kind);
    SEXP list = R_ExternalPtrProtected(ARGUMENT(sched));
    for (int i = 0; i < LENGTH(list); i++) {
        if (!R_ExternalPtrAddr(VECTOR_ELT(list, i))) {
            Rf_error("a back end of the scheduler was freed");
        }
    }
    return scheduler;
}

static SEXP scheduled_backend(SEXP frame, ggml_backend_t backend) {
    SEXP list = R_ExternalPtrProtected(ARGUMENT(sched));
    for (int i = 0; i < LENGTH(list); i++) {
        if (listed_backend(list, i) == backend) {
            return VECTOR_ELT(list, i);
        }
    }
    return R_NilValue;
}

static SEXP place_graph(SEXP frame, bool reserve) {
    struct scheduler *scheduler = scheduler_argument(frame);
    const struct graph *graph = GRAPH(graph);
    const struct placement placement = claim_graph(ARGUMENT(sched), graph, reserve ? claim_placed_leaf : claim);
    const bool done =
        (reserve ? ggml_backend_sched_reserve : ggml_backend_sched_alloc_graph)(scheduler->ggml, graph->ggml);
    scheduler->placed_graph = done && !reserve ? graph->serial : 0;
    return settle(placement, done);
}

// The scheduler would place the graph itself, but behind the back of the notes.
static SEXP run_scheduler(SEXP frame) {
    const struct scheduler *scheduler = scheduler_argument(frame);
    const struct graph *graph = GRAPH(graph);
    bool unplaced = scheduler->placed_graph != graph->serial;
    visit_graph(graph, find_unplaced, &unplaced);
    if (unplaced) {
        place_graph(frame, false);
    }
    require_success(ggml_backend_sched_graph_compute(scheduler->ggml, graph->ggml));
    return Rf_ScalarInteger(GGML_STATUS_SUCCESS);
}

static void reset_scheduler(struct scheduler *scheduler) {
    scheduler->placed_graph = 0;
    ggml_backend_sched_reset(scheduler->ggml);
}

#define BUFFER ((const struct buffer *)handle_argument(frame, "buffer", &buffer_kind))
#define SCHEDULER (scheduler_argument(frame)->ggml)

// clang-format off
#define ALLOCATOR_BINDINGS(X) \
    X(backend_alloc_ctx_tensors, allocate_context(frame)) \
    X(backend_buffer_free, free_handle(frame, "buffer", &buffer_kind)) \
    X(backend_buffer_name, text_result(ggml_backend_buffer_name(BUFFER->ggml))) \
    X(backend_buffer_get_size, NUMBER(BUFFER->size)) \
    X(backend_buffer_is_host, Rf_ScalarLogical(ggml_backend_buffer_is_host(BUFFER->ggml))) \
    X(backend_buffer_clear, NOTHING(ggml_backend_buffer_clear(BUFFER->ggml, whole_argument(frame, "value", 0, UINT8_MAX)))) \
    X(backend_buffer_get_usage, Rf_ScalarInteger(ggml_backend_buffer_get_usage(BUFFER->ggml))) \
    X(backend_buffer_set_usage, NOTHING(ggml_backend_buffer_set_usage(BUFFER->ggml, whole_argument(frame, "usage", 0, 2)))) \
    X(gallocr_new, new_allocator(frame)) \
    X(gallocr_free, free_handle(frame, "galloc", &allocator_kind)) \
    X(gallocr_reserve, run_allocator(frame, claim_placed_leaf, ggml_gallocr_reserve)) \
    X(gallocr_alloc_graph, run_allocator(frame, claim, ggml_gallocr_alloc_graph)) \
    X(gallocr_get_buffer_size, NUMBER(ggml_gallocr_get_buffer_size(handle_argument(frame, "galloc", &allocator_kind), INT(buffer_id)))) \
    X(backend_sched_new, new_scheduler(frame)) \
    X(backend_sched_free, free_handle(frame, "sched", &scheduler_kind)) \
    X(backend_sched_reserve, place_graph(frame, true)) \
    X(backend_sched_alloc_graph, place_graph(frame, false)) \
    X(backend_sched_graph_compute, run_scheduler(frame)) \
    X(backend_sched_synchronize, NOTHING(ggml_backend_sched_synchronize(SCHEDULER))) \
    X(backend_sched_reset, NOTHING(reset_scheduler(scheduler_argument(frame)))) \
    X(backend_sched_get_n_backends, Rf_ScalarInteger(ggml_backend_sched_get_n_backends(SCHEDULER))) \
    X(backend_sched_get_n_splits, Rf_ScalarInteger(ggml_backend_sched_get_n_splits(SCHEDULER))) \
    X(backend_sched_get_n_copies, Rf_ScalarInteger(ggml_backend_sched_get_n_copies(SCHEDULER))) \
    X(backend_sched_get_backend, scheduled_backend(frame, ggml_backend_sched_get_backend(SCHEDULER, INT(index)))) \
    X(backend_sched_get_tensor_backend, scheduled_backend(frame, ggml_backend_sched_get_tensor_backend(SCHEDULER, TENSOR(tensor)))) \
    X(backend_sched_set_tensor_backend, NOTHING(ggml_backend_sched_set_tensor_backend(SCHEDULER, TENSOR(tensor), BACKEND(backend))))
// clang-format on

DEFINE_BINDINGS(allocator_bindings, ALLOCATOR_BINDINGS, DEFINE_BINDING);
