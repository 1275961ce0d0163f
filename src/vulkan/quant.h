// Products with quantized weights.
#pragma once

#include "vulkan/steps.h"

// Runs a MATMUL that has quantized weights and few columns. False for any other.
bool lt_vk_quant_thin_product(struct lt_vk_recorder *recorder, const struct lt_step *step);
