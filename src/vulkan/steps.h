// The Vulkan form of each kind of step.
#pragma once

#include "vulkan/dispatch.h"

#define LT_VK_DECLARE_STEP(KIND, name, traits) \
    void lt_vk_##name(struct lt_vk_recorder *recorder, const struct lt_step *step);
LT_STEP_KINDS(LT_VK_DECLARE_STEP)

// From here on a step fills a large device, and is worth pipelines of its own.
#define LT_VK_MANY_ELEMENTS (1 << 21)

bool lt_vk_supports_step(const struct lt_step *step);
// A rough measure of its time.
double lt_vk_step_flops(const struct lt_step *step);
void lt_vk_record_step(struct lt_vk_recorder *recorder, const struct lt_step *step);

// lt_vk_scratch as an array without gaps.
struct lt_view lt_vk_scratch_view(struct lt_vk_recorder *recorder, enum ggml_type type,
                                  const int64_t ne[GGML_MAX_DIMS]);
void lt_vk_clear(struct lt_vk_recorder *recorder, struct lt_view view);
// Whether every four neighbours along axis 0, from a multiple of 4, can be reached by one aligned access.
bool lt_vk_has_quads(const struct lt_view *view);

// The same, and no row ends inside a quad.
static inline bool lt_vk_has_whole_quads(const struct lt_view *view) {
    return lt_vk_has_quads(view) && view->ne[0] % 4 == 0;
}

// Runs a CONV that has little arithmetic for each pixel. False for any other.
bool lt_vk_small_conv(struct lt_vk_recorder *recorder, const struct lt_step *step);
// The value of WHOLE_QUADS in shaders/step.glsl.
bool lt_vk_all_whole_quads(const struct lt_step *step);
