// The entry points behind ag_*. They are called for every op, so they take their arguments by position.
#pragma once

#include "session.h"

// Takes the environment that holds `device`, `dtype`, `precision` and `recording`.
SEXP ag_start(SEXP environment);
SEXP ag_new_tensor(SEXP data, SEXP device, SEXP dtype, SEXP requires_grad);
// The tensor's id as a string.
SEXP ag_key(SEXP tensor);
// NULL if it has none.
SEXP ag_gradient(SEXP tensor, SEXP grads);
// The lazy array of a tensor, or of numbers.
SEXP lazy_of(SEXP x, enum place place, const char *name);
SEXP ag_value(SEXP x, SEXP device, SEXP name);
SEXP ag_indices(SEXP indices, SEXP device);
// Applies a recipe to a list of tensors and numbers. Gives a tensor, or with a `device` an array that no tape sees.
SEXP ag_op(SEXP name, SEXP inputs, SEXP params, SEXP device);
// An array that is 0 at that rate and otherwise 1 / (1 - rate), from R's generator.
SEXP dropout_mask(SEXP dims, SEXP rate);
SEXP ag_want_soon(SEXP array);
// Computes a list of arrays as one graph for each device, and lets no interrupt leave that half done.
SEXP ag_compute(SEXP arrays);
SEXP ag_clear_tape(void);
// Gives the gradients by id, and adds each to its tensor's `grad`.
SEXP ag_backward(SEXP loss);
