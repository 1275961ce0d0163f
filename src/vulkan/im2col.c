#include "vulkan/steps.h"

void lt_vk_im2col(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.im2col"};
    const int64_t groups = lt_div_up(lt_view_count(&step->dst), LT_VK_GROUP);
    lt_vk_dispatch_step(recorder, step,
                        &(struct lt_vk_dispatch){.shader = "im2col", .kernel = &kernel, .groups = {groups}});
}
