// The way to run a DEPTHWISE step that needs no copy of the image.
#pragma once

#include "cpu/cpu.h"

bool lt_stencil_suits(const struct lt_step *step);
// False when memory runs out.
bool lt_depthwise_stencil(struct lt_cpu *cpu, const struct lt_step *step);
