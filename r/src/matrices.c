#include "matrices.h"

#include "lazy.h"

SEXP product(SEXP a, SEXP b, SEXP transposed, SEXP device, SEXP half) {
    const enum place place = place_named(device);
    struct formula formula = {.recipe = recipe_named("matmul"),
                              .options = {.params = {LOGICAL(transposed)[0], LOGICAL(transposed)[1]},
                                          .n_params = 2,
                                          .weights_type = Rf_asLogical(half) ? GGML_TYPE_F16 : GGML_TYPE_F32}};
    SEXP inputs = PROTECT(Rf_allocVector(VECSXP, 2));
    SET_VECTOR_ELT(inputs, 0, as_lazy(a, place, GGML_TYPE_F32, "A", true));
    SET_VECTOR_ELT(inputs, 1, as_lazy(b == a ? VECTOR_ELT(inputs, 0) : b, place, GGML_TYPE_F32, "B", true));
    SEXP lazy = PROTECT(apply_recipe(&formula, inputs, place));
    SEXP result = PROTECT(read_value(value_of(lazy)));
    Rf_setAttrib(result, R_DimSymbol, Rf_getAttrib(lazy, R_DimSymbol));
    // The next product then finds this memory ready.
    discard_lazy(lazy);
    for (int i = 0; i < 2; i++) {
        if (VECTOR_ELT(inputs, i) != (i ? b : a)) {
            discard_lazy(VECTOR_ELT(inputs, i));
        }
    }
    UNPROTECT(3);
    return result;
}
