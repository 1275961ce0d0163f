// Products of so few terms that an invocation reads all it needs for a block of results at once.
#include "vulkan/product/divisor.h"
#include "vulkan/product/product.h"
#include "vulkan/steps.h"

enum { QUAD_COLUMNS = 4, SINGLE_COLUMNS = 8 };

void lt_vk_small_product(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.matmul.small"};
    const int64_t *ne = step->dst.ne;
    const int64_t terms = step->src[0].ne[0], rows = ne[0] % 4 == 0 ? 4 : 1;
    const int64_t columns = lt_even_block(ne[1], rows == 4 ? QUAD_COLUMNS : SINGLE_COLUMNS, 1);
    const bool whole = lt_vk_has_whole_quads(&step->src[0]) && lt_vk_has_whole_quads(&step->src[1]);
    const struct lt_vk_divisor sharing[] = {lt_vk_divisor(ne[2] / step->src[0].ne[2]),
                                            lt_vk_divisor(ne[3] / step->src[0].ne[3])};
    const struct lt_vk_dispatch dispatch = {.shader = "small",
                                            .kernel = &kernel,
                                            .constants = {0, (uint32_t)rows, (uint32_t)columns, (uint32_t)terms, whole},
                                            .grid = {ne[0] / rows, lt_div_up(ne[1], columns), ne[2], ne[3]},
                                            .params = sharing,
                                            .params_size = sizeof sharing};
    lt_vk_dispatch_step(recorder, step, &dispatch);
}
