// The ways to run a DEPTHWISE step. Each returns false when memory runs out. A cost is in cycles of one thread, and
// infinite where a method does not apply.
#pragma once

#include "cpu/cpu.h"

bool lt_depthwise_boxes(struct lt_cpu *cpu, const struct lt_step *step, int n_threads);
double lt_depthwise_boxes_cost(const struct lt_step *step);
bool lt_depthwise_channels(struct lt_cpu *cpu, const struct lt_step *step, int n_threads);
double lt_depthwise_channels_cost(const struct lt_step *step);
bool lt_depthwise_rows(struct lt_cpu *cpu, const struct lt_step *step, int n_threads);
double lt_depthwise_rows_cost(const struct lt_step *step);
bool lt_depthwise_stencil(struct lt_cpu *cpu, const struct lt_step *step, int n_threads);
double lt_depthwise_stencil_cost(const struct lt_step *step);
