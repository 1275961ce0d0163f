// Restates MATMUL and CONV steps in the terms of product.h.
#include <stdlib.h>

#include "vulkan/product/product.h"
#include "vulkan/steps.h"

// The channels of a window that shaders/patch.glsl can gather.
#define MOST_FOLDED 32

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
// the packed image larger, so it must save a good part of the steps, and more where it rules out patches.
static int axes_to_fold(const int64_t kernel[GGML_MAX_DIMS], enum lt_vk_format format) {
    const int64_t slab = lt_vk_slab_channels(format);
    const int64_t steps[] = {lt_div_up(kernel[2], slab) * kernel[0] * kernel[1],
                             lt_div_up(kernel[2] * kernel[0], slab) * kernel[1],
                             lt_div_up(kernel[2] * kernel[0] * kernel[1], slab)};
    int best = 0;
    for (int axes = 1; axes <= 2; axes++) {
        const bool few = kernel[2] * kernel[0] * (axes == 2 ? kernel[1] : 1) <= MOST_FOLDED;
        best = (few ? 3 : 5) * steps[axes] <= 2 * steps[best] ? axes : best;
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

// Gives the ending the step's result and program, with the axis first along which dst is stored.
static void describe_ending(const struct lt_step *step, struct lt_vk_product *product) {
    struct lt_step *ending = &product->ending;
    *ending = (struct lt_step){.dst = step->dst, .window = product->image.window, .program = step->program};
    struct lt_view *views[1 + LT_MAX_STAGES];
    const int count = lt_result_views(ending, views);
    bool flat = true; // whether x and y can be one axis
    for (int i = 0; i < count; i++) {
        *views[i] = step->kind == LT_STEP_MATMUL ? lt_view_permute(*views[i], 1, 2, 0, 3) : *views[i];
        flat = flat && (views[i]->ne[1] == 1 || views[i]->nb[1] == views[i]->ne[0] * views[i]->nb[0]);
    }
    for (int i = 0; i < count && flat; i++) {
        views[i]->ne[0] *= views[i]->ne[1];
        views[i]->ne[1] = 1;
    }
    const struct lt_view *dst = &ending->dst;
    product->along_rows = dst->ne[2] > 1 && (dst->ne[0] == 1 || llabs(dst->nb[2]) < llabs(dst->nb[0]));
    for (int i = 0; i < count && product->along_rows; i++) {
        *views[i] = lt_view_permute(*views[i], 2, 0, 1, 3);
    }
    product->quads = lt_vk_all_whole_quads(ending) && (product->along_rows || product->columns % 4 == 0);
}

static uint32_t describe_patch(const struct lt_vk_operand *image, enum lt_vk_format format) {
    const struct lt_view *view = &image->view;
    const struct lt_range range = lt_view_range(view);
    if (view->type != GGML_TYPE_F32 || range.begin != (uintptr_t)view->data || range.end - range.begin > INT32_MAX) {
        return 0;
    }
    const int32_t *size = image->window.size;
    if (size[0] > 1 || size[1] > 1) {
        const int64_t channels = view->ne[0] * size[0] * size[1];
        return channels > MOST_FOLDED
                   ? 0
                   : (uint32_t)(LT_VK_PATCH_POSSIBLE | channels << 8 | size[0] << 16 | size[1] << 24);
    }
    return LT_VK_PATCH_POSSIBLE | (view->nb[0] == view->unit ? LT_VK_PATCH_CHANNELS_FIRST : 0) |
           (lt_vk_has_whole_quads(view) ? LT_VK_PATCH_CHANNEL_QUADS : 0) |
           (view->ne[0] % lt_vk_slab_channels(format) == 0 ? LT_VK_PATCH_WHOLE_SLABS : 0);
}

struct lt_vk_product lt_vk_describe_product(const struct lt_step *step, enum lt_vk_format format) {
    struct lt_vk_product product = {.format = format, .batches = 1, .filter_sharing = {1, 1}};
    if (step->kind == LT_STEP_MATMUL) {
        describe_matmul(step, &product);
    } else {
        describe_conv(step, &product);
    }
    describe_ending(step, &product);
    product.keeps_filters = lt_vk_is_weights(&step->src[0]);
    // Padding can make more columns than a shader can count. A packed image of that many is cut into pieces.
    product.patch = product.columns * product.batches <= INT32_MAX / 2 ? describe_patch(&product.image, format) : 0;
    product.steps = lt_vk_packed_steps(&product.filters, format);
    return product;
}
