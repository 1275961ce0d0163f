// The ways to run a CONV step. Each returns false when memory runs out.
#pragma once

#include "cpu/cpu.h"

// Any convolution, as a product whose lanes are the output channels.
bool lt_conv_direct(struct lt_cpu *cpu, const struct lt_step *step);
