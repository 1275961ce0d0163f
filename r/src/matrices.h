// Products of R's own matrices.
#pragma once

#include "call.h"

// `transposed` has a flag for each operand; with `half` the first is rounded to F16.
SEXP product(SEXP a, SEXP b, SEXP transposed, SEXP device, SEXP half);
