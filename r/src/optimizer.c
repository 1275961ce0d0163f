#include "optimizer.h"

#include "autograd.h"
#include "tape.h"

struct update {
    SEXP state, numbers;
    int index; // of the parameter
    enum place place;
    SEXP inputs; // the parameter's array, its gradient, and room for more
};

static SEXP apply(const char *name, SEXP inputs, enum place place, double param) {
    struct formula formula = {.recipe = recipe_named(name), .options = {.params = {param}, .n_params = 1}};
    return apply_recipe(&formula, inputs, place);
}

// The parameter's array in a list of the state. The list is changed in place, so R must not share it.
static SEXP kept_array(const struct update *update, const char *name) {
    SEXP list = field(update->state, name);
    if (TYPEOF(list) != VECSXP || update->index >= LENGTH(list)) {
        Rf_error("the optimizer's `%s` must be a list with an array for each parameter", name);
    }
    return SET_VECTOR_ELT(list, update->index, lazy_of(VECTOR_ELT(list, update->index), update->place, name));
}

static SEXP adam_value(const struct update *update) {
    SET_VECTOR_ELT(update->inputs, 2, for_overwriting(kept_array(update, "m"), update->place));
    SET_VECTOR_ELT(update->inputs, 3, for_overwriting(kept_array(update, "v"), update->place));
    SET_VECTOR_ELT(update->inputs, 4, update->numbers);
    return apply("adam", update->inputs, update->place, 0);
}

static SEXP sgd_value(const struct update *update) {
    const double rate = REAL(update->numbers)[0], momentum = REAL(update->numbers)[1];
    if (momentum > 0) {
        SEXP terms = PROTECT(Rf_allocVector(VECSXP, 2));
        SET_VECTOR_ELT(terms, 0, VECTOR_ELT(update->inputs, 1));
        SET_VECTOR_ELT(terms, 1, kept_array(update, "velocity"));
        SEXP velocity = SET_VECTOR_ELT(update->inputs, 1, apply("add_scaled", terms, update->place, momentum));
        SET_VECTOR_ELT(field(update->state, "velocity"), update->index, ag_want_soon(velocity));
        UNPROTECT(1);
    }
    return apply("add_scaled", update->inputs, update->place, -rate);
}

static int count_params(SEXP params) {
    bool valid = TYPEOF(params) == VECSXP;
    for (int i = 0; valid && i < LENGTH(params); i++) {
        valid = Rf_isEnvironment(VECTOR_ELT(params, i));
    }
    if (!valid) {
        Rf_error("`params` must be a list of tensors");
    }
    return LENGTH(params);
}

static SEXP step(SEXP params, SEXP grads, struct update update, SEXP (*new_value)(const struct update *)) {
    SEXP values = PROTECT(Rf_allocVector(VECSXP, count_params(params)));
    update.inputs = PROTECT(Rf_allocVector(VECSXP, MAX_INPUTS));
    bool any = false;
    for (; update.index < LENGTH(params); update.index++) {
        SEXP param = VECTOR_ELT(params, update.index), gradient = ag_gradient(param, grads);
        if (Rf_isNull(gradient)) {
            continue;
        }
        update.place = place_named(field(param, "device"));
        SET_VECTOR_ELT(update.inputs, 0, lazy_of(param, update.place, "params"));
        SET_VECTOR_ELT(update.inputs, 1, lazy_of(gradient, update.place, "grads"));
        SET_VECTOR_ELT(values, update.index, new_value(&update));
        any = true;
    }
    ag_compute(values);
    for (int i = 0; i < LENGTH(params); i++) {
        if (!Rf_isNull(VECTOR_ELT(values, i))) {
            set_field(VECTOR_ELT(params, i), "data", VECTOR_ELT(values, i));
        }
    }
    if (!any) {
        Rf_warning("`grads` has no gradient for any of the optimizer's parameters");
    }
    UNPROTECT(2);
    return R_NilValue;
}

SEXP adam_step(SEXP params, SEXP grads, SEXP state, SEXP numbers) {
    numbers = PROTECT(lazy_of(numbers, ON_CPU, "lr"));
    step(params, grads, (struct update){.state = state, .numbers = numbers}, adam_value);
    discard_lazy(numbers);
    UNPROTECT(1);
    return R_NilValue;
}

SEXP sgd_step(SEXP params, SEXP grads, SEXP state, SEXP numbers) {
    return step(params, grads, (struct update){.state = state, .numbers = numbers}, sgd_value);
}

SEXP zero_gradients(SEXP params) {
    for (int i = count_params(params) - 1; i >= 0; i--) {
        set_field(VECTOR_ELT(params, i), "grad", R_NilValue);
    }
    clear_tape();
    return R_NilValue;
}
