#include "value.h"

#include <string.h>

#include "convert.h"

// Formulas are walked by recursion.
#define MOST_DEPTH 1000
#define MOST_BULK 256e6
#define CONTEXT_BYTES ((size_t)1 << 20)

static struct value *wanted_values;

struct value *retained(struct value *value) {
    if (value) {
        value->references++;
    }
    return value;
}

void release_formula(struct formula *formula) {
    for (int i = 0; i < MAX_INPUTS; i++) {
        release_value(formula->inputs[i]);
    }
    *formula = (struct formula){0};
}

void release_value(struct value *value) {
    if (value && --value->references == 0) {
        release_formula(&value->formula);
        return_storage(value->copies[ON_CPU]);
        return_storage(value->copies[ON_GPU]);
        R_Free(value);
    }
}

static struct ggml_context *emptied(struct ggml_context **ctx) {
    lathe_clear_error();
    if (*ctx) {
        ggml_reset(*ctx);
    } else {
        *ctx = ggml_init((struct ggml_init_params){CONTEXT_BYTES, NULL, true});
        raise_failure();
    }
    return *ctx;
}

// For tensors that are needed only for a moment.
static struct ggml_context *scratch_context(void) {
    static struct ggml_context *ctx;
    return emptied(&ctx);
}

static struct ggml_tensor *tensor_like(struct ggml_context *ctx, const struct value *value) {
    return ggml_new_tensor(ctx, value->type, GGML_MAX_DIMS, value->ne);
}

static struct ggml_tensor *placed(struct ggml_tensor *tensor, struct value *value, enum place place) {
    raise_failure();
    if (!value->copies[place]) {
        value->copies[place] =
            take_storage(ggml_backend_get_default_buffer_type(session_backend(place)), ggml_nbytes(tensor));
    }
    ggml_backend_buffer_t buffer = value->copies[place]->buffer;
    require_success(ggml_backend_tensor_alloc(buffer, tensor, ggml_backend_buffer_get_base(buffer)));
    return tensor;
}

void fill_shape(struct value *value, const struct ggml_tensor *tensor) {
    value->type = tensor->type;
    memcpy(value->ne, tensor->ne, sizeof value->ne);
    value->bulk = (double)ggml_nelements(tensor) * sizeof(float);
}

bool fill_from_vector(struct value *value, SEXP numbers, enum ggml_type type) {
    collect_if_due();
    SEXP dims = Rf_getAttrib(numbers, R_DimSymbol);
    int64_t ne[GGML_MAX_DIMS] = {XLENGTH(numbers), 1, 1, 1};
    for (int axis = 0; axis < Rf_length(dims); axis++) {
        ne[axis] = INTEGER(dims)[axis];
    }
    // A copy, as reading the numbers may compute another value.
    struct ggml_tensor tensor = *ggml_new_tensor(scratch_context(), type, GGML_MAX_DIMS, ne);
    fill_shape(value, &tensor);
    const bool finite = write_elements(placed(&tensor, value, value->place), numbers, 0);
    value->filled[value->place] = true;
    return finite;
}

struct ggml_tensor *apply_formula(struct ggml_context *ctx, const struct formula *formula,
                                  struct ggml_tensor *const inputs[MAX_INPUTS]) {
    struct ingredients given = {.ctx = ctx, .options = &formula->options};
    memcpy(given.in, inputs, sizeof given.in);
    struct ggml_tensor *result = formula->recipe->build(&given);
    raise_failure();
    return result;
}

void fill_from_formula(struct value *value, const struct formula *formula) {
    struct ggml_context *ctx = scratch_context();
    struct ggml_tensor *inputs[MAX_INPUTS] = {0};
    for (int i = 0; i < MAX_INPUTS && formula->inputs[i]; i++) {
        inputs[i] = tensor_like(ctx, formula->inputs[i]);
    }
    fill_shape(value, apply_formula(ctx, formula, inputs));
    value->formula = *formula;
    double bulk = 0;
    for (int i = 0; i < MAX_INPUTS && formula->inputs[i]; i++) {
        const struct value *input = retained(formula->inputs[i]);
        if (!is_stored(input)) {
            value->depth = input->depth >= value->depth ? input->depth + 1 : value->depth;
            bulk = input->bulk > bulk ? input->bulk : bulk;
        }
    }
    value->bulk += bulk;
}

void limit_laziness(struct value *value, bool on_tape) {
    if (value->depth >= MOST_DEPTH || (value->bulk > MOST_BULK && !on_tape)) {
        compute_value(value);
    }
}

void want_soon(struct value *value) {
    if (!value->wanted && !is_stored(value)) {
        value->wanted = true;
        value->next_wanted = wanted_values;
        wanted_values = retained(value);
    }
}

struct run start_run(enum place place, bool with_gradients) {
    static struct ggml_context *ctx;
    static uint64_t serials;
    collect_if_due();
    struct run run = {.ctx = emptied(&ctx), .place = place, .with_gradients = with_gradients, .serial = ++serials};
    run.graph = ggml_new_graph_custom(ctx, 128, with_gradients);
    raise_failure();
    return run;
}

struct ggml_tensor *emit_stored(struct run *run, struct value *value) {
    struct ggml_tensor *tensor = placed(tensor_like(run->ctx, value), value, run->place);
    if (!value->filled[run->place]) {
        const enum place other = run->place == ON_CPU ? ON_GPU : ON_CPU;
        ggml_backend_tensor_copy(placed(tensor_like(run->ctx, value), value, other), tensor);
        raise_failure();
        value->filled[run->place] = true;
    }
    return tensor;
}

struct ggml_tensor *emit(struct run *run, struct value *value) {
    if (value->run == run->serial) {
        return value->tensor;
    }
    if (is_stored(value)) {
        value->tensor = emit_stored(run, value);
    } else {
        struct ggml_tensor *inputs[MAX_INPUTS] = {0};
        for (int i = 0; i < MAX_INPUTS && value->formula.inputs[i]; i++) {
            inputs[i] = emit(run, value->formula.inputs[i]);
        }
        value->tensor = apply_formula(run->ctx, &value->formula, inputs);
        // What was computed once before is likely to be needed again.
        if (value->run != 0) {
            store(run, value, value->tensor);
        }
    }
    value->run = run->serial;
    return value->tensor;
}

// The unplaced result that holds exactly this tensor's elements, in order, or NULL.
static struct ggml_tensor *own_storage(struct ggml_tensor *tensor) {
    struct ggml_tensor *storage = tensor->view_src ? tensor->view_src : tensor;
    const bool whole = ggml_is_contiguous(tensor) && ggml_nbytes(tensor) == ggml_nbytes(storage);
    return whole && !storage->data && storage->op != GGML_OP_NONE ? storage : NULL;
}

void store(struct run *run, struct value *value, struct ggml_tensor *tensor) {
    if (is_stored(value) || value->stored_in == run->serial) {
        return;
    }
    tensor = own_storage(tensor) ? tensor : ggml_cont(run->ctx, tensor);
    raise_failure();
    placed(own_storage(tensor), value, run->place);
    ggml_build_forward_expand(run->graph, tensor);
    value->stored_in = run->serial;
    value->next_stored = run->stored;
    run->stored = value;
}

static void drop_wanted(enum place place) {
    for (struct value **link = &wanted_values; *link;) {
        struct value *value = *link;
        if (value->place == place) {
            *link = value->next_wanted;
            value->wanted = false;
            release_value(value);
        } else {
            link = &value->next_wanted;
        }
    }
}

static void mark_filled(const struct run *run) {
    for (struct value *value = run->stored; value; value = value->next_stored) {
        retained(value)->filled[run->place] = true;
    }
    for (struct value *value = run->stored, *next; value; value = next) {
        next = value->next_stored;
        release_formula(&value->formula);
        release_value(value);
    }
}

void finish_run(struct run *run, bool interruptible) {
    static ggml_gallocr_t allocators[N_PLACES];
    ggml_backend_t backend = session_backend(run->place);
    for (struct value *value = wanted_values; value; value = value->next_wanted) {
        if (value->place == run->place) {
            store(run, value, emit(run, value));
        }
    }
    if (!allocators[run->place]) {
        allocators[run->place] = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    }
    raise_failure();
    enum ggml_status status = GGML_STATUS_ALLOC_FAILED;
    if (ggml_gallocr_alloc_graph(allocators[run->place], run->graph)) {
        if (run->with_gradients) {
            ggml_graph_reset(run->graph);
        }
        set_interruptible(backend, interruptible);
        status = ggml_backend_graph_compute(backend, run->graph);
        set_interruptible(backend, true);
    }
    if (status == GGML_STATUS_SUCCESS) {
        mark_filled(run);
    }
    drop_wanted(run->place);
    require_success(status);
}

void compute_value(struct value *value) {
    if (!is_stored(value)) {
        struct run run = start_run(value->place, false);
        store(&run, value, emit(&run, value));
        finish_run(&run, true);
    }
}

SEXP read_value(struct value *value) {
    compute_value(value);
    struct ggml_tensor *tensor = tensor_like(scratch_context(), value);
    return read_elements(placed(tensor, value, value->filled[ON_CPU] ? ON_CPU : ON_GPU), 0, ggml_nelements(tensor));
}
