#include <R_ext/Visibility.h>
#include <string.h>

#include "autograd.h"
#include "base/os.h"
#include "lazy.h"
#include "matrices.h"
#include "optimizer.h"

// R code that ran later, as a lazy argument, could free what C has already taken from an earlier one.
static void force_arguments(SEXP frame) {
    SEXP names = PROTECT(R_lsInternal3(frame, FALSE, FALSE));
    for (int i = 0; i < LENGTH(names); i++) {
        (void)argument(frame, CHAR(STRING_ELT(names, i)));
    }
    UNPROTECT(1);
}

static SEXP bound(SEXP name, SEXP frame) {
    static const struct binding *const tables[] = {op_bindings,        tensor_bindings, backend_bindings,
                                                   allocator_bindings, gguf_bindings,   umap_bindings};
    const char *wanted = CHAR(Rf_asChar(name));
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        for (const struct binding *binding = tables[i]; binding->name; binding++) {
            if (strcmp(binding->name, wanted) == 0) {
                force_arguments(frame);
                lathe_clear_error();
                SEXP result = PROTECT(binding->call(frame));
                raise_failure();
                UNPROTECT(1);
                return result;
            }
        }
    }
    Rf_error("the library has no function '%s'", wanted);
}

#define ENTRY(name, n_arguments) \
    { #name, (DL_FUNC)(void (*)(void))(name), n_arguments }

attribute_visible void R_init_lathe(DllInfo *library);

void R_init_lathe(DllInfo *library) {
    static const R_CallMethodDef entries[] = {ENTRY(bound, 2),          ENTRY(product, 5),       ENTRY(ag_start, 1),
                                              ENTRY(ag_new_tensor, 4),  ENTRY(ag_key, 1),        ENTRY(ag_value, 3),
                                              ENTRY(ag_indices, 2),     ENTRY(ag_op, 4),         ENTRY(ag_want_soon, 1),
                                              ENTRY(ag_compute, 1),     ENTRY(ag_clear_tape, 0), ENTRY(ag_backward, 1),
                                              ENTRY(ag_gradient, 2),    ENTRY(adam_step, 4),     ENTRY(sgd_step, 4),
                                              ENTRY(zero_gradients, 1), ENTRY(dropout_mask, 2),  {NULL, NULL, 0}};
    R_registerRoutines(library, NULL, entries, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
    R_forceSymbols(library, TRUE);
    (void)lt_fork_count(); // counting starts with the first call
    start_calls();
    start_lazy_arrays(library);
}
