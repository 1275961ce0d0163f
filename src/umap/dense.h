// Eigenproblems of small dense matrices, stored by rows.
#pragma once

#include "base/common.h"

// Solves h v = value * g v for symmetric h and positive semidefinite g, which it overwrites. The columns of `vectors`
// have unit length under g and come by falling value. `spare` holds n * n numbers.
void lt_solve_eigenproblem(int n, double *h, double *g, double *spare, double *values, double *vectors);
