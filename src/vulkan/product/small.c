// Products of so few terms that an invocation reads all it needs for a block of results at once.
#include "vulkan/product/divisor.h"
#include "vulkan/product/product.h"
#include "vulkan/steps.h"

enum { BLOCK = 4 };

void lt_vk_small_product(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.matmul.small"};
    const int64_t *ne = step->dst.ne;
    // More columns reuse the rows, but spread the loads of single elements over more lines of the cache.
    const int64_t columns = lt_even_block(ne[1], ne[0] * step->src[0].ne[0] <= 16 ? 1 : BLOCK, 1);
    const struct lt_vk_divisor sharing[] = {lt_vk_divisor(ne[2] / step->src[0].ne[2]),
                                            lt_vk_divisor(ne[3] / step->src[0].ne[3])};
    const struct lt_vk_dispatch dispatch = {
        .shader = "small",
        .kernel = &kernel,
        .constants = {0, (uint32_t)lt_min(ne[0], BLOCK), (uint32_t)columns, (uint32_t)step->src[0].ne[0]},
        .grid = {lt_div_up(ne[0], BLOCK), lt_div_up(ne[1], columns), ne[2], ne[3]},
        .params = sharing,
        .params_size = sizeof sharing};
    lt_vk_dispatch_step(recorder, step, &dispatch);
}
