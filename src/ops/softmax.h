#pragma once

#include "plan/rows.h"

// A softmax into dst, but for its sources.
struct lt_rows lt_softmax_rows(struct lt_view dst, float scale, float max_bias);
