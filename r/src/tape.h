// The gradient tape: the ops whose results depend on tensors that require a gradient.
#pragma once

#include "lazy.h"

#define UNTRACKED (-1)

// Forgets the ops that it holds.
void clear_tape(void);
// The tensor's entry, made now if it has none. `data` is its lazy array.
int tape_entry(SEXP tensor, SEXP data);
// UNTRACKED if it has none.
int find_entry(SEXP tensor, SEXP data);
// Adds the op that gave a tensor, with the entry of each input.
void record_op(SEXP tensor, SEXP data, const struct formula *formula, const int sources[MAX_INPUTS]);
// Runs the forward and the backward pass as one graph. Gives two lists: the tensors that the loss depends on, less
// the results that R can no longer reach, and their gradients.
SEXP run_backward(int loss);
