// From a graph to steps on a back end.
#include "base/error.h"
#include "core/graph.h"
#include "lathe.h"
#include "ops/op.h"
#include "run/backend.h"

// A device starts on the first steps while the rest are planned, and later runs are longer to save submissions.
#define FIRST_STEPS_PER_RUN 32
#define MOST_STEPS_PER_RUN 256

bool ggml_backend_dev_supports_buft(ggml_backend_dev_t device, ggml_backend_buffer_type_t buft) {
    return device && buft && (device->buffer_type->is_host ? buft->is_host : buft == device->buffer_type);
}

static bool is_aligned(const struct ggml_tensor *tensor) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(tensor->type);
    const size_t alignment =
        traits->is_quantized ? (traits->type_size % 4 ? 2 - traits->type_size % 2 : 4) : traits->type_size;
    uintptr_t bits = (uintptr_t)tensor->data;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        bits |= tensor->ne[axis] > 1 ? tensor->nb[axis] : 0;
    }
    return (bits & (alignment - 1)) == 0;
}

static const char *check_storage(ggml_backend_dev_t device, const struct ggml_tensor *tensor) {
    ggml_backend_buffer_t buffer = lt_buffer_of(tensor);
    if (ggml_is_empty(tensor)) {
        return NULL;
    }
    if (!tensor->data) {
        return "has no storage: allocate it first";
    }
    if (!ggml_backend_dev_supports_buft(device, buffer ? buffer->type : ggml_backend_cpu_buffer_type())) {
        return "is in another device's memory";
    }
    // On the host a client may point a tensor anywhere.
    if (!lt_is_host_buffer(buffer) && !lt_buffer_holds(buffer, tensor->data, ggml_nbytes(tensor))) {
        return "lies outside its buffer";
    }
    return is_aligned(tensor) ? NULL : "is not aligned for its type";
}

static bool is_ready(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    if (!lt_check_node(node, true)) {
        return false;
    }
    const struct lt_op *record = lt_op_of(node->op);
    for (int i = -1; i < GGML_MAX_SRC && record->lower; i++) {
        const struct ggml_tensor *tensor = i < 0 ? node : node->src[i];
        const char *problem = tensor ? check_storage(device, tensor) : NULL;
        if (problem) {
            char text[LT_DESCRIPTION_SIZE];
            return lt_fail("cannot compute %s on %s: %s %s", ggml_op_desc(node), device->name,
                           lt_describe(tensor, text), problem);
        }
    }
    return true;
}

// Lowers a node, and says whether the device has all of its steps.
static bool lower_for(ggml_backend_dev_t device, struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_op *record = lt_op_of(node->op);
    const size_t first = plan->n_steps;
    lt_plan_begin_node(plan);
    if (record->lower && !ggml_is_empty(node)) {
        record->lower(plan, node);
    }
    bool supported = true;
    for (size_t i = first; supported && i < plan->n_steps; i++) {
        supported = device->methods->supports_step(device, &plan->steps[i]);
    }
    return supported;
}

bool ggml_backend_dev_supports_op(ggml_backend_dev_t device, const struct ggml_tensor *op) {
    struct lt_plan plan = {.dry_run = true, .abilities = device ? device->methods->abilities : 0};
    const bool supported =
        device && op && lt_check_node(op, false) && lower_for(device, &plan, op) && !plan.out_of_memory;
    lt_plan_free(&plan);
    return supported;
}

static bool grow_temporaries(ggml_backend_t backend) {
    struct lt_plan *plan = &backend->plan;
    // Queued steps may still use the old ones.
    if (plan->temporaries && lt_backend_wait(backend) != GGML_STATUS_SUCCESS) {
        return false;
    }
    ggml_backend_buffer_free(plan->temporaries);
    plan->temporaries = ggml_backend_alloc_buffer(backend, plan->temporary_peak);
    return plan->temporaries != NULL;
}

// Fills the plan from the first nodes, and gives how many it took.
static enum ggml_status plan_some(ggml_backend_t backend, struct ggml_tensor *const *nodes, int n_nodes, size_t queued,
                                  int *taken) {
    struct lt_plan *plan = &backend->plan;
    ggml_backend_dev_t device = backend->device;
    const size_t growing = (size_t)lt_clamp((int64_t)queued, FIRST_STEPS_PER_RUN, MOST_STEPS_PER_RUN);
    const size_t limit = device->methods->steps_per_run ? device->methods->steps_per_run : growing;
    plan->abilities = device->methods->abilities;
    for (;;) {
        plan->n_steps = 0;
        plan->temporary_used = plan->temporary_peak = 0;
        plan->out_of_memory = false;
        for (*taken = 0; *taken < n_nodes; ++*taken) {
            const struct ggml_tensor *node = nodes[*taken];
            // Past the limit, stop at a node that cannot be fused into the step before it.
            if (plan->n_steps >= (lt_op_has(node->op, LT_OP_VIEW | LT_OP_COPY | LT_OP_OVER_SRC0) ? 2 * limit : limit)) {
                break;
            }
            if (!lower_for(device, plan, node)) {
                char text[LT_DESCRIPTION_SIZE];
                lt_error("%s cannot compute %s for %s", device->name, ggml_op_desc(node), lt_describe(node, text));
                return GGML_STATUS_FAILED;
            }
        }
        if (!plan->out_of_memory && plan->temporary_peak <= ggml_backend_buffer_get_size(plan->temporaries)) {
            return GGML_STATUS_SUCCESS;
        }
        if (plan->out_of_memory || !grow_temporaries(backend)) {
            return GGML_STATUS_ALLOC_FAILED;
        }
    }
}

enum ggml_status lt_compute_nodes(ggml_backend_t backend, struct ggml_tensor *const *nodes, int n_nodes) {
    for (int i = 0; i < n_nodes; i++) {
        if (!is_ready(backend->device, nodes[i])) {
            return GGML_STATUS_FAILED;
        }
    }
    enum ggml_status status = GGML_STATUS_SUCCESS;
    size_t queued = 0;
    for (int first = 0, taken = 0; status == GGML_STATUS_SUCCESS && first < n_nodes; first += taken) {
        status = plan_some(backend, nodes + first, n_nodes - first, queued, &taken);
        queued += backend->plan.n_steps;
        if (status == GGML_STATUS_SUCCESS && backend->plan.n_steps > 0) {
            status = backend->device->methods->run(backend, backend->plan.steps, backend->plan.n_steps);
        }
    }
    return status;
}

void lt_poison_results(const struct ggml_cgraph *graph) {
    char cause[LT_MESSAGE_SIZE];
    (void)snprintf(cause, sizeof cause, "%s", lathe_last_error());
    for (int i = 0; graph && i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        const bool is_result = node->op != GGML_OP_NONE && !node->view_src;
        if (is_result && node->data && lt_is_float_type(node->type) && !lt_tensor_fill_nan(node)) {
            // A lost device fails every fill; the first cause is the one to keep.
            lt_error("%s", cause);
            return;
        }
    }
}

bool lt_graph_sound(const struct ggml_cgraph *graph) {
    if (!lt_graph_usable(graph)) {
        return false;
    }
    for (int i = 0; i < graph->n_leafs; i++) {
        if (lathe_tensor_failed(graph->leafs[i])) {
            return lt_check_node(graph->leafs[i], true);
        }
    }
    return true;
}

static enum ggml_status compute(ggml_backend_t backend, struct ggml_cgraph *graph, bool wait) {
    enum ggml_status status = GGML_STATUS_FAILED;
    if (!backend) {
        lt_error("cannot compute a graph: the back end is NULL");
    } else if (lt_graph_sound(graph)) {
        status = lt_compute_nodes(backend, graph->nodes, graph->n_nodes);
    }
    if (status == GGML_STATUS_SUCCESS && wait) {
        status = lt_backend_wait(backend);
    }
    if (status < GGML_STATUS_SUCCESS) {
        lt_poison_results(graph);
    }
    return status;
}

enum ggml_status ggml_backend_graph_compute(ggml_backend_t backend, struct ggml_cgraph *cgraph) {
    return compute(backend, cgraph, true);
}

enum ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, struct ggml_cgraph *cgraph) {
    return compute(backend, cgraph, false);
}
