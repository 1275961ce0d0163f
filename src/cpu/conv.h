// The ways to run a CONV step. Each returns false when memory runs out.
#pragma once

#include "cpu/cpu.h"

// Any convolution, as a product whose lanes are the filters, or the pixels. A cost is in cycles of one thread.
bool lt_conv_by_filters(struct lt_cpu *cpu, const struct lt_step *step);
double lt_conv_by_filters_cost(const struct lt_step *step);
bool lt_conv_by_pixels(struct lt_cpu *cpu, const struct lt_step *step);
double lt_conv_by_pixels_cost(const struct lt_step *step);
// Infinite where the method does not apply. `few` says which of its two schedules to use.
double lt_conv_winograd_cost(const struct lt_step *step, bool *few);
// The transforms spread a NaN or an infinity over its tile, and overflow a little before the true sums would, so the
// results are right only when they are all finite.
bool lt_conv_winograd(struct lt_cpu *cpu, const struct lt_step *step, bool *finite);
bool lt_conv_winograd_few(struct lt_cpu *cpu, const struct lt_step *step, bool *finite);
// The gradient of a 3x3 kernel. The cost is infinite for any other step.
bool lt_conv_winograd_back(struct lt_cpu *cpu, const struct lt_step *step, bool *finite);
double lt_conv_winograd_back_cost(const struct lt_step *step);
