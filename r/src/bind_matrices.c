// Products of R's own matrices.
#include "lazy.h"

static SEXP product(SEXP frame) {
    static const char *const names[] = {"A", "B"};
    const enum place place = place_named(ARGUMENT(device));
    struct formula formula = {.recipe = recipe_named("matmul"),
                              .options = {.params = {FLAG(transpose_a), FLAG(transpose_b)},
                                          .n_params = 2,
                                          .weights_type = FLAG(half) ? GGML_TYPE_F16 : GGML_TYPE_F32}};
    SEXP inputs = PROTECT(Rf_allocVector(VECSXP, 2));
    for (int i = 0; i < 2; i++) {
        const bool repeated = i == 1 && ARGUMENT(A) == ARGUMENT(B);
        SEXP given = repeated ? VECTOR_ELT(inputs, 0) : argument(frame, names[i]);
        SET_VECTOR_ELT(inputs, i, as_lazy(given, place, GGML_TYPE_F32, names[i], true));
    }
    SEXP lazy = PROTECT(apply_recipe(&formula, inputs, place));
    SEXP result = PROTECT(read_value(value_of(lazy)));
    Rf_setAttrib(result, R_DimSymbol, Rf_getAttrib(lazy, R_DimSymbol));
    // The next product then finds this memory ready.
    discard_lazy(lazy);
    for (int i = 0; i < 2; i++) {
        if (VECTOR_ELT(inputs, i) != argument(frame, names[i])) {
            discard_lazy(VECTOR_ELT(inputs, i));
        }
    }
    UNPROTECT(3);
    return result;
}

// clang-format off
#define MATRIX_BINDINGS(X) \
    X(product, product(frame)) \
    X(on_device, as_lazy(ARGUMENT(x), place_named(ARGUMENT(device)), GGML_TYPE_F32, "x", true))
// clang-format on

DEFINE_BINDINGS(matrix_bindings, MATRIX_BINDINGS, DEFINE_BINDING);
