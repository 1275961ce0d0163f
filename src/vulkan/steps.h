// The Vulkan form of each kind of step.
#pragma once

#include "vulkan/dispatch.h"

#define LT_VK_DECLARE_STEP(KIND, name, traits) \
    void lt_vk_##name(struct lt_vk_recorder *recorder, const struct lt_step *step);
LT_STEP_KINDS(LT_VK_DECLARE_STEP)

bool lt_vk_supports_step(const struct lt_step *step);
// A rough measure of its time.
double lt_vk_step_flops(const struct lt_step *step);
void lt_vk_record_step(struct lt_vk_recorder *recorder, const struct lt_step *step);

// Whether every four neighbours along axis 0, from a multiple of 4, can be reached by one aligned access.
bool lt_vk_has_quads(const struct lt_view *view);
// The value of WHOLE_QUADS in shaders/step.glsl.
bool lt_vk_all_whole_quads(const struct lt_step *step);
