// What JOIN steps share with MAP steps: shaders/map.comp runs both.
#pragma once

#include "vulkan/steps.h"

// The elements that the shader can count.
#define LT_VK_LARGEST_MAP ((int64_t)1 << 30)

// Whether a source is transposed, and too large to be read in the order of dst.
bool lt_vk_needs_tiles(const struct lt_view *view);
// The type under which the shader moves words of that size.
enum ggml_type lt_vk_word_type(int32_t bytes);
// Goes through dst in order. With `raw` it copies the bits of the elements.
void lt_vk_map_in_order(struct lt_vk_recorder *recorder, const struct lt_step *step, bool raw);
