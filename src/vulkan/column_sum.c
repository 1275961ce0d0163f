// The COLUMN_SUM step.
#include "vulkan/steps.h"

enum { LARGEST_GROUP = 512, BAND = 32 };

void lt_vk_column_sum(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.column_sum"};
    const int64_t count = lt_view_count(&step->dst);
    const int64_t *ne = step->src[0].ne;
    uint32_t size = LT_VK_GROUP;
    uint32_t run = size;
    uint32_t shares = 1;
    if (ne[1] >= 16 && count < 65536) { // the columns alone would leave the device idle
        size = lt_vk_info(recorder)->max_invocations >= LARGEST_GROUP ? LARGEST_GROUP : size;
        run = BAND;
        shares = size / run;
    } else if (ne[1] >= 64 && ne[0] < BAND) { // or read less than a subgroup's width at a time
        run = (uint32_t)ne[0];
        shares = (uint32_t)lt_min(size / run, lt_max(4, BAND / run));
    }
    const int64_t results = (int64_t)(size / (run * shares)) * run;
    lt_vk_dispatch_step(recorder, step,
                        &(struct lt_vk_dispatch){.shader = "column_sum",
                                                 .kernel = &kernel,
                                                 .constants = {size, run, shares},
                                                 .groups = {lt_div_up(count, results)},
                                                 .grid = LT_VK_SHAPE(step->dst.ne)});
}
