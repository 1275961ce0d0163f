// Values as R sees them: numeric arrays (ALTREP) whose numbers are fetched when R first reads them.
//
// So `x$data` and gradients are ordinary matrices to arithmetic, printing and saveRDS, and yet stay on their device.
#pragma once

#include <R_ext/Rdynload.h>

#include "value.h"

void start_lazy_arrays(DllInfo *library);
// An array that owns a new, empty value. Complete that, then call set_dims.
SEXP new_lazy(enum place place);
void set_dims(SEXP lazy, int rank);
int rank_of(SEXP array);
// NULL for any other R object.
struct value *value_of(SEXP array);
// A lazy array as it is, or any other numbers copied to a device. A vector becomes one column.
SEXP as_lazy(SEXP numbers, enum place place, enum ggml_type type, const char *name, bool allow_missing);
// Gives up the value without waiting for the collector. The array must not be used again.
void discard_lazy(SEXP lazy);
// The same value, for an op to overwrite on that device: no copy of its present numbers is left to go stale.
SEXP for_overwriting(SEXP lazy, enum place place);
// The array that a recipe makes of a list of lazy arrays. Fills in the formula's inputs.
SEXP apply_recipe(struct formula *formula, SEXP inputs, enum place place);
