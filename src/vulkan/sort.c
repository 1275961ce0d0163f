// The SORT step: short runs by rank, and then merges. Each pass keeps only as much of a run as the result has room for.
#include "vulkan/steps.h"

#define FIRST_RUN 64

enum { RUN = 1, KEPT }; // in ints

void lt_vk_sort(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.sort.rank"}, {.name = "vulkan.sort.merge"}};
    const int64_t *ne = step->src[0].ne;
    const int64_t count = lt_view_count(&step->src[0]);
    struct lt_view orders[2];
    for (int i = 0; i < 2 && FIRST_RUN << i < ne[0]; i++) {
        orders[i] = (struct lt_view){.data = lt_vk_scratch(recorder, (size_t)count * sizeof(int32_t)),
                                     .ne = {count, 1, 1, 1},
                                     .nb = {sizeof(int32_t)},
                                     .type = GGML_TYPE_I32,
                                     .unit = sizeof(int32_t)};
        lt_view_reshape(&orders[i], ne);
    }
    struct lt_step pass = *step;
    pass.ints[KEPT] = (int32_t)step->dst.ne[0];
    for (int64_t i = 0, sorted = 0; sorted < ne[0]; i++) {
        pass.ints[RUN] = (int32_t)lt_max(sorted, FIRST_RUN);
        sorted = (int64_t)FIRST_RUN << i;
        pass.dst = sorted >= ne[0] ? step->dst : orders[i % 2];
        lt_vk_dispatch_step(recorder, &pass,
                            &(struct lt_vk_dispatch){.shader = "sort",
                                                     .kernel = &kernels[i > 0],
                                                     .groups = {lt_div_up(count, LT_VK_GROUP)}});
        pass.src[1] = pass.dst;
    }
}
