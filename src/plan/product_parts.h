// Parts of a MATMUL or CONV step, as steps of their own.
#pragma once

#include "plan/step.h"

// Makes part of an axis of the result. Of a batch axis, the part must not straddle shared weights.
struct lt_step lt_product_part(const struct lt_step *step, int axis, int64_t first, int64_t count);
// Takes some of the terms of each sum, along an axis of the weights.
struct lt_step lt_product_terms(const struct lt_step *step, int axis, int64_t first, int64_t count);
