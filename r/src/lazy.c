// An array's first datum is the handle of its value, and its second is NULL or the numbers that R has read.
#include "lazy.h"

#include <R_ext/Altrep.h>

#include "convert.h"
#include "handle.h"

static R_altrep_class_t lazy_class;

static void release_handle(SEXP handle) {
    release_value(R_ExternalPtrAddr(handle));
    R_ClearExternalPtr(handle);
}

static const struct handle_kind value_kind = {"value", release_handle};

struct value *value_of(SEXP array) {
    return ALTREP(array) && R_altrep_inherits(array, lazy_class) ? R_ExternalPtrAddr(R_altrep_data1(array)) : NULL;
}

static R_xlen_t length_of(SEXP lazy) {
    const struct value *value = value_of(lazy);
    return value ? value->ne[0] * value->ne[1] * value->ne[2] * value->ne[3] : 0;
}

static void *numbers_of(SEXP lazy, Rboolean writable) {
    (void)writable; // R copies an array that is marked as immutable before it writes
    if (Rf_isNull(R_altrep_data2(lazy))) {
        if (!value_of(lazy)) {
            Rf_error("the array's memory was released");
        }
        PROTECT(lazy);
        R_set_altrep_data2(lazy, Rf_coerceVector(PROTECT(read_value(value_of(lazy))), REALSXP));
        UNPROTECT(2);
    }
    return REAL(R_altrep_data2(lazy));
}

static const void *numbers_if_read(SEXP lazy) {
    return Rf_isNull(R_altrep_data2(lazy)) ? NULL : REAL(R_altrep_data2(lazy));
}

void start_lazy_arrays(DllInfo *library) {
    lazy_class = R_make_altreal_class("lazy_array", "lathe", library);
    R_set_altrep_Length_method(lazy_class, length_of);
    R_set_altvec_Dataptr_method(lazy_class, numbers_of);
    R_set_altvec_Dataptr_or_null_method(lazy_class, numbers_if_read);
}

static SEXP array_of(SEXP handle) {
    SEXP lazy = R_new_altrep(lazy_class, handle, R_NilValue);
    MARK_NOT_MUTABLE(lazy);
    return lazy;
}

SEXP new_lazy(enum place place) {
    SEXP handle = PROTECT(new_handle(&value_kind, R_NilValue));
    struct value *value = R_Calloc(1, struct value);
    value->place = place;
    R_SetExternalPtrAddr(handle, retained(value));
    SEXP lazy = array_of(handle);
    UNPROTECT(1);
    return lazy;
}

void discard_lazy(SEXP lazy) {
    release_handle(R_altrep_data1(lazy));
}

void set_dims(SEXP lazy, int rank) {
    const int64_t *ne = ((struct value *)R_ExternalPtrAddr(R_altrep_data1(lazy)))->ne;
    for (int axis = rank; axis < GGML_MAX_DIMS; axis++) {
        rank = axis < 2 || ne[axis] != 1 ? axis + 1 : rank;
    }
    SEXP dims = PROTECT(Rf_allocVector(INTSXP, rank));
    for (int axis = 0; axis < rank; axis++) {
        if (ne[axis] > INT_MAX) {
            Rf_error("a dimension of an array may be at most %d", INT_MAX);
        }
        INTEGER(dims)[axis] = (int)ne[axis];
    }
    Rf_setAttrib(lazy, R_DimSymbol, dims);
    UNPROTECT(1);
}

int rank_of(SEXP array) {
    return Rf_length(Rf_getAttrib(array, R_DimSymbol));
}

SEXP as_lazy(SEXP numbers, enum place place, enum ggml_type type, const char *name, bool allow_missing) {
    if (value_of(numbers)) {
        return numbers;
    }
    require_numbers(numbers, name);
    if (rank_of(numbers) > GGML_MAX_DIMS) {
        Rf_error("`%s` may have at most %d dimensions", name, GGML_MAX_DIMS);
    }
    SEXP lazy = PROTECT(new_lazy(place));
    if (!fill_from_vector(value_of(lazy), numbers, type)) {
        refuse_unfit(numbers, name, ALLOW_INFINITE | (allow_missing ? ALLOW_MISSING : 0));
    }
    set_dims(lazy, rank_of(numbers));
    if (rank_of(numbers) >= 2) {
        Rf_setAttrib(lazy, R_DimNamesSymbol, Rf_getAttrib(numbers, R_DimNamesSymbol));
    }
    UNPROTECT(1);
    return lazy;
}

SEXP for_overwriting(SEXP lazy, enum place place) {
    struct value *value = value_of(lazy);
    if (!value->filled[place]) {
        compute_value(value);
        struct run run = start_run(place, false);
        emit_stored(&run, value);
    }
    value->filled[place == ON_CPU ? ON_GPU : ON_CPU] = false;
    R_set_altrep_data2(lazy, R_NilValue);
    return lazy;
}

SEXP apply_recipe(struct formula *formula, SEXP inputs, enum place place) {
    int rank = formula->recipe->rank == RANK_OF_PARAMS ? formula->options.n_params : 0;
    for (int i = 0; i < LENGTH(inputs) && i < MAX_INPUTS; i++) {
        SEXP input = VECTOR_ELT(inputs, i);
        formula->inputs[i] = value_of(input);
        rank = formula->recipe->rank == RANK_OF_INPUTS && rank_of(input) > rank ? rank_of(input) : rank;
    }
    SEXP lazy = PROTECT(new_lazy(place));
    fill_from_formula(value_of(lazy), formula);
    set_dims(lazy, rank);
    UNPROTECT(1);
    return lazy;
}
