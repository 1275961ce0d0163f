// A JOIN step as MAP steps.
#pragma once

#include "plan/step.h"

// Calls `run` for each of the MAP steps that together do the join's work. They write different elements.
void lt_split_join(const struct lt_step *join, void (*run)(void *runner, const struct lt_step *map), void *runner);
