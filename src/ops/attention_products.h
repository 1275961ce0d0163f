#pragma once

#include "plan/plan.h"

// Plans an ATTENTION step as two products and a softmax, where the back end runs those faster. False elsewhere.
bool lt_plan_attention_as_products(struct lt_plan *plan, const struct lt_step *step);
