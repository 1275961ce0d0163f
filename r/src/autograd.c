// A tensor is an environment, as R code expects: id, data, grad, requires_grad, device and dtype.
#include "autograd.h"

#include <string.h>

#include "tape.h"

static SEXP settings, tensor_class;

static bool is_text(SEXP value, const char *text) {
    return Rf_isString(value) && XLENGTH(value) == 1 && strcmp(CHAR(STRING_ELT(value, 0)), text) == 0;
}

static bool is_tensor(SEXP x) {
    return TYPEOF(x) == ENVSXP && is_text(Rf_getAttrib(x, R_ClassSymbol), "ag_tensor");
}

static bool needs_gradient(SEXP x) {
    return is_tensor(x) && Rf_asLogical(field(x, "requires_grad")) == TRUE;
}

SEXP ag_start(SEXP environment) {
    R_PreserveObject(settings = environment);
    R_PreserveObject(tensor_class = Rf_mkString("ag_tensor"));
    return R_NilValue;
}

// A tensor restored from disk gets a new id, since its old one may be taken. It is known by having a mere copy of the
// class vector as its `.session`.
static SEXP with_own_id(SEXP tensor) {
    static int last_id;
    if (field(tensor, ".session") != tensor_class) {
        last_id = last_id % INT_MAX + 1;
        set_field(tensor, "id", Rf_ScalarInteger(last_id));
        set_field(tensor, ".session", tensor_class);
    }
    return tensor;
}

static SEXP new_tensor(SEXP data, SEXP device, SEXP dtype, bool requires_grad) {
    SEXP tensor = PROTECT(R_NewEnv(R_EmptyEnv, FALSE, 0));
    set_field(tensor, "data", data);
    set_field(tensor, "grad", R_NilValue);
    set_field(tensor, "requires_grad", Rf_ScalarLogical(requires_grad));
    set_field(tensor, "device", device);
    set_field(tensor, "dtype", dtype);
    Rf_setAttrib(with_own_id(tensor), R_ClassSymbol, tensor_class);
    UNPROTECT(1);
    return tensor;
}

SEXP lazy_of(SEXP x, enum place place, const char *name) {
    if (!is_tensor(x)) {
        return as_lazy(x, place, GGML_TYPE_F32, name, false);
    }
    SEXP data = field(x, "data");
    if (!value_of(data)) {
        data = as_lazy(data, place_named(field(x, "device")), GGML_TYPE_F32, name, false);
        set_field(x, "data", data);
    }
    return data;
}

SEXP ag_value(SEXP x, SEXP device, SEXP name) {
    return lazy_of(x, place_named(device), CHAR(Rf_asChar(name)));
}

SEXP ag_indices(SEXP indices, SEXP device) {
    return as_lazy(indices, place_named(device), GGML_TYPE_I32, "indices", false);
}

SEXP ag_new_tensor(SEXP data, SEXP device, SEXP dtype, SEXP requires_grad) {
    (void)session_backend(place_named(device));
    if (!is_text(dtype, "f32") && !is_text(dtype, "f16") && !is_text(dtype, "bf16")) {
        Rf_error("`dtype` must be \"f32\", \"f16\" or \"bf16\"");
    }
    data = PROTECT(lazy_of(data, place_named(device), "data"));
    SEXP tensor = new_tensor(data, device, dtype, Rf_asLogical(requires_grad));
    UNPROTECT(1);
    return tensor;
}

SEXP ag_key(SEXP tensor) {
    if (!is_tensor(tensor)) {
        Rf_error("a parameter must be an ag_tensor");
    }
    return Rf_coerceVector(field(with_own_id(tensor), "id"), STRSXP);
}

SEXP ag_gradient(SEXP tensor, SEXP grads) {
    if (TYPEOF(grads) != ENVSXP) {
        Rf_error("`grads` must be the environment that backward() returns");
    }
    SEXP gradient = field(grads, CHAR(STRING_ELT(PROTECT(ag_key(tensor)), 0)));
    UNPROTECT(1);
    return gradient;
}

// The first of the tensors' settings that differs from the usual one. Without tensors, the session's.
static SEXP inherited(SEXP inputs, const char *name, const char *usual) {
    SEXP found = R_NilValue;
    for (int i = 0; i < LENGTH(inputs) && (Rf_isNull(found) || is_text(found, usual)); i++) {
        found = is_tensor(VECTOR_ELT(inputs, i)) ? field(VECTOR_ELT(inputs, i), name) : found;
    }
    return Rf_isNull(found) ? field(settings, name) : found;
}

static struct options options_for(SEXP params, SEXP dtype) {
    struct options options = {.n_params = Rf_length(params), .weights_type = GGML_TYPE_F32};
    if (options.n_params > MAX_PARAMS || (options.n_params > 0 && !Rf_isReal(params))) {
        Rf_error("an op takes at most %d doubles as parameters", MAX_PARAMS);
    }
    for (int i = 0; i < options.n_params; i++) {
        options.params[i] = REAL(params)[i];
    }
    if (!is_text(dtype, "f32")) {
        options.weights_type = is_text(dtype, "f16") ? GGML_TYPE_F16 : GGML_TYPE_BF16;
    }
    options.precision = is_text(field(settings, "precision"), "f32") ? GGML_PREC_F32 : GGML_PREC_DEFAULT;
    return options;
}

// Returns whether there is a tape and any input is on it.
static bool track_inputs(SEXP inputs, SEXP arrays, int sources[MAX_INPUTS]) {
    bool tracked = false;
    for (int i = 0; i < LENGTH(inputs) && Rf_asLogical(field(settings, "recording")) == TRUE; i++) {
        SEXP input = VECTOR_ELT(inputs, i);
        sources[i] = needs_gradient(input) ? tape_entry(with_own_id(input), VECTOR_ELT(arrays, i)) : UNTRACKED;
        tracked |= sources[i] != UNTRACKED;
    }
    return tracked;
}

SEXP ag_op(SEXP name, SEXP inputs, SEXP params, SEXP device) {
    const bool bare = !Rf_isNull(device);
    device = PROTECT(bare ? device : inherited(inputs, "device", "cpu"));
    SEXP dtype = inherited(inputs, "dtype", "f32");
    dtype = PROTECT(is_text(dtype, "f32") ? field(settings, "dtype") : dtype);
    SEXP arrays = PROTECT(Rf_allocVector(VECSXP, LENGTH(inputs)));
    SEXP names = Rf_getAttrib(inputs, R_NamesSymbol);
    bool requires_grad = false;
    for (int i = 0; i < LENGTH(inputs); i++) {
        const char *input_name = Rf_isNull(names) ? "x" : CHAR(STRING_ELT(names, i));
        SET_VECTOR_ELT(arrays, i, lazy_of(VECTOR_ELT(inputs, i), place_named(device), input_name));
        requires_grad |= needs_gradient(VECTOR_ELT(inputs, i));
    }
    struct formula formula = {.recipe = recipe_named(CHAR(Rf_asChar(name))), .options = options_for(params, dtype)};
    SEXP data = PROTECT(apply_recipe(&formula, arrays, place_named(device)));
    SEXP result = PROTECT(bare ? data : new_tensor(data, device, dtype, requires_grad));
    int sources[MAX_INPUTS] = {0};
    const bool tracked = !bare && track_inputs(inputs, arrays, sources);
    if (tracked) {
        record_op(result, data, &formula, sources);
    }
    // A list that is garbage would go on counting as a holder of its tensors.
    for (int i = 0; i < LENGTH(inputs) && !MAYBE_REFERENCED(inputs); i++) {
        SET_VECTOR_ELT(inputs, i, R_NilValue);
    }
    limit_laziness(value_of(data), tracked);
    UNPROTECT(5);
    return result;
}

SEXP dropout_mask(SEXP dims, SEXP rate) {
    const double share = Rf_asReal(rate), choices[] = {0, 1 / (1 - share)};
    SEXP mask = PROTECT(Rf_allocArray(REALSXP, dims));
    GetRNGstate();
    for (double *value = REAL(mask), *end = value + XLENGTH(mask); value < end; value++) {
        *value = choices[unif_rand() > share];
    }
    PutRNGstate();
    UNPROTECT(1);
    return mask;
}

SEXP ag_want_soon(SEXP array) {
    want_soon(value_of(array));
    return array;
}

SEXP ag_compute(SEXP arrays) {
    for (int first = 0; first < LENGTH(arrays); first++) {
        const struct value *pending = value_of(VECTOR_ELT(arrays, first));
        if (!pending || is_stored(pending)) {
            continue;
        }
        struct run run = start_run(pending->place, false);
        for (int i = first; i < LENGTH(arrays); i++) {
            struct value *value = value_of(VECTOR_ELT(arrays, i));
            if (value && value->place == run.place) {
                store(&run, value, emit(&run, value));
            }
        }
        finish_run(&run, false);
    }
    return arrays;
}

SEXP ag_clear_tape(void) {
    clear_tape();
    return R_NilValue;
}

static void accumulate(SEXP environment, const char *name, SEXP gradient, SEXP device) {
    if (Rf_isNull(field(environment, name))) {
        set_field(environment, name, gradient);
        return;
    }
    SEXP terms = PROTECT(Rf_allocVector(VECSXP, 2));
    SET_VECTOR_ELT(terms, 0, field(environment, name));
    SET_VECTOR_ELT(terms, 1, gradient);
    set_field(environment, name, ag_want_soon(ag_op(PROTECT(Rf_mkString("add")), terms, R_NilValue, device)));
    UNPROTECT(2);
}

SEXP ag_backward(SEXP loss) {
    if (!is_tensor(loss)) {
        Rf_error("backward() requires an ag_tensor");
    }
    SEXP data = lazy_of(loss, ON_CPU, "loss");
    if (XLENGTH(data) != 1) {
        Rf_error("`loss` must be one number, not %.0f: reduce it with ag_sum() or ag_mean()", (double)XLENGTH(data));
    }
    const int entry = find_entry(loss, data);
    if (entry == UNTRACKED) {
        Rf_error("`loss` has no gradient: compute it from an ag_param() inside the latest with_grad_tape()");
    }
    SEXP found = PROTECT(run_backward(entry));
    SEXP by_id = PROTECT(R_NewEnv(R_EmptyEnv, TRUE, LENGTH(VECTOR_ELT(found, 0))));
    for (int i = 0; i < LENGTH(VECTOR_ELT(found, 0)); i++) {
        SEXP owner = VECTOR_ELT(VECTOR_ELT(found, 0), i), gradient = VECTOR_ELT(VECTOR_ELT(found, 1), i);
        // A parameter that changed while the tape ran is on it more than once.
        accumulate(by_id, CHAR(STRING_ELT(PROTECT(ag_key(owner)), 0)), gradient, field(owner, "device"));
        accumulate(owner, "grad", gradient, field(owner, "device"));
        UNPROTECT(1);
    }
    UNPROTECT(2);
    return by_id;
}
