// Restates MATMUL and CONV steps in the terms of product.h.
#include "vulkan/product/product.h"

static struct lt_vk_operand plain_operand(struct lt_view view, bool is_filter) {
    return (struct lt_vk_operand){.view = view,
                                  .window = {.size = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}},
                                  .extent = {1, 1},
                                  .taps = {1, 1},
                                  .is_filter = is_filter};
}

// The rows of a single matrix count as items, so that long ones can have their peaks found by many workgroups.
static struct lt_vk_operand matrix_operand(const struct lt_view *view, bool is_filter) {
    if (view->ne[2] * view->ne[3] == 1) {
        return plain_operand(lt_view_permute(*view, 0, 2, 3, 1), is_filter);
    }
    struct lt_vk_operand operand = plain_operand(*view, is_filter);
    operand.extent[0] = is_filter ? lt_round_up(view->ne[1], LT_VK_ROW_UNIT) : view->ne[1];
    operand.extent[1] = view->ne[2];
    return operand;
}

static void describe_matmul(const struct lt_step *step, struct lt_vk_product *product) {
    const int64_t *ne = step->dst.ne;
    const int64_t *weights = step->src[0].ne;
    product->filters = matrix_operand(&step->src[0], true);
    product->image = matrix_operand(&step->src[1], false);
    product->rows = ne[0];
    product->batches = weights[2] * weights[3] > 1 ? ne[2] * ne[3] : 1;
    product->columns = ne[1] * ne[2] * ne[3] / product->batches;
    for (int axis = 0; axis < 2; axis++) {
        product->filter_sharing[axis] = ne[2 + axis] / weights[2 + axis];
        product->outputs[axis] = product->image.extent[axis];
        product->pitch[axis] = 1;
    }
}

// How many of the kernel's axes to gather into the channels, which fills the slabs when channels are few. It makes
// the packed image larger, so it must save a good part of the steps.
static int axes_to_fold(const int64_t kernel[GGML_MAX_DIMS], enum lt_vk_format format) {
    const int64_t slab = lt_vk_slab_channels(format);
    const int64_t steps[] = {lt_div_up(kernel[2], slab) * kernel[0] * kernel[1],
                             lt_div_up(kernel[2] * kernel[0], slab) * kernel[1],
                             lt_div_up(kernel[2] * kernel[0] * kernel[1], slab)};
    int best = 0;
    for (int axes = 1; axes <= 2; axes++) {
        best = 3 * steps[axes] <= 2 * steps[best] ? axes : best;
    }
    return best;
}

static void describe_conv(const struct lt_step *step, struct lt_vk_product *product) {
    const int64_t *kernel = step->src[0].ne;
    const int64_t *ne = step->dst.ne;
    struct lt_vk_operand *filters = &product->filters;
    struct lt_vk_operand *image = &product->image;
    *filters = plain_operand(lt_view_permute(step->src[0], 2, 0, 1, 3), true);
    *image = plain_operand(lt_view_permute(step->src[1], 2, 0, 1, 3), false);
    const int folded = axes_to_fold(kernel, product->format);
    for (int axis = 0; axis < 2; axis++) {
        const int32_t stride = step->window.stride[axis];
        const int32_t dilation = step->window.dilation[axis];
        image->window.pad[axis] = step->window.pad[axis];
        image->window.dilation[axis] = dilation;
        if (axis < folded || kernel[axis] == 1) {
            filters->window.size[axis] = image->window.size[axis] = (int32_t)kernel[axis];
            image->window.stride[axis] = stride;
            image->extent[axis] = ne[axis];
            product->pitch[axis] = 1;
        } else {
            filters->taps[axis] = kernel[axis];
            image->extent[axis] = (ne[axis] - 1) * stride + (kernel[axis] - 1) * dilation + 1;
            image->scaled_by_item = true;
            product->pitch[axis] = stride;
            product->tap_pitch[axis] = dilation;
        }
        product->outputs[axis] = ne[axis];
    }
    product->rows = ne[2];
    product->columns = ne[0] * ne[1] * ne[3];
}

struct lt_vk_product lt_vk_describe_product(const struct lt_step *step, enum lt_vk_format format) {
    struct lt_vk_product product = {.format = format, .batches = 1, .filter_sharing = {1, 1}};
    if (step->kind == LT_STEP_MATMUL) {
        describe_matmul(step, &product);
    } else {
        describe_conv(step, &product);
    }
    product.pitch[1] *= product.image.extent[0];
    product.tap_pitch[1] *= product.image.extent[0];
    product.steps = lt_vk_packed_steps(&product.filters, format);
    return product;
}
