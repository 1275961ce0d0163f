// The optimizers' steps, which give every parameter that has a gradient a new value, all in one graph.
#pragma once

#include "call.h"

// `state` is an environment with a list for each of `m` and `v`. `numbers` are ggml_opt_step_adamw's.
SEXP adam_step(SEXP params, SEXP grads, SEXP state, SEXP numbers);
// Clears each `grad`, and the tape.
SEXP zero_gradients(SEXP params);
// `state` has the list `velocity`. `numbers` are the rate and the momentum.
SEXP sgd_step(SEXP params, SEXP grads, SEXP state, SEXP numbers);
