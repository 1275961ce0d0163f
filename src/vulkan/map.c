// MAP steps: copies and elementwise programs.
#include <stdlib.h>

#include "vulkan/steps.h"

#define LONGEST_AXIS ((int64_t)1 << 30)

static int list_views(struct lt_step *step, struct lt_view *views[2 + LT_MAX_STAGES]) {
    int count = 0;
    views[count++] = &step->dst;
    if (step->src[0].data) {
        views[count++] = &step->src[0];
    }
    for (int i = 0; i < step->program.n_stages; i++) {
        if (step->program.stages[i].operand.data) {
            views[count++] = &step->program.stages[i].operand;
        }
    }
    return count;
}

// The axis along which a transposed source is contiguous, or 0.
static int cross_axis(const struct lt_view *src) {
    for (int axis = 1; axis < GGML_MAX_DIMS && src->data && llabs(src->nb[0]) > src->unit; axis++) {
        if (llabs(src->nb[axis]) == src->unit && src->ne[axis] >= 4 && src->ne[0] >= 8) {
            return axis;
        }
    }
    return 0;
}

static void dispatch_map(struct lt_vk_recorder *recorder, const struct lt_step *step, bool raw) {
    static struct lt_kernel kernel = {.name = "vulkan.map"};
    const int cross = cross_axis(&step->src[0]);
    int64_t invocations = cross ? lt_div_up(step->dst.ne[0], 16) * 32 : lt_div_up(step->dst.ne[0], 4);
    for (int axis = 1; axis < GGML_MAX_DIMS; axis++) {
        invocations *= lt_div_up(step->dst.ne[axis], axis == cross ? 8 : 1);
    }
    const struct lt_vk_dispatch dispatch = {.shader = "map",
                                            .kernel = &kernel,
                                            .constants = {0, (uint32_t)cross, raw},
                                            .groups = {lt_div_up(invocations, LT_VK_GROUP)}};
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

// In as few axes as will do, each short enough for a shader's int.
static void map_in_pieces(struct lt_vk_recorder *recorder, struct lt_step step, bool raw) {
    struct lt_view *views[2 + LT_MAX_STAGES];
    const int count = list_views(&step, views);
    lt_views_simplify(views, count);
    int longest = 0;
    for (int axis = 1; axis < GGML_MAX_DIMS; axis++) {
        longest = step.dst.ne[axis] > step.dst.ne[longest] ? axis : longest;
    }
    const int64_t length = step.dst.ne[longest];
    for (int64_t first = 0; first < length; first += LONGEST_AXIS) {
        struct lt_step piece = step;
        list_views(&piece, views);
        for (int i = 0; i < count && length > LONGEST_AXIS; i++) {
            *views[i] = lt_view_slice(*views[i], longest, first, lt_min(LONGEST_AXIS, length - first), 1);
        }
        dispatch_map(recorder, &piece, raw);
    }
}

static uint64_t address_bits(const struct lt_view *view) {
    return (uintptr_t)view->data | (uint64_t)(view->nb[1] | view->nb[2] | view->nb[3]);
}

// Moves the elements, or the quantized blocks, as the widest words that their addresses allow.
static void copy_bits(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    const int64_t unit = step->dst.unit;
    const int64_t units = step->dst.ne[0] / ggml_blck_size(step->dst.type);
    const bool whole_rows = step->dst.nb[0] == unit && step->src[0].nb[0] == unit;
    const uint64_t bits = address_bits(&step->dst) | address_bits(&step->src[0]) |
                          (uint64_t)(whole_rows ? units * unit : unit | step->dst.nb[0] | step->src[0].nb[0]);
    const int32_t word = bits % 4 == 0 ? 4 : bits % 2 == 0 ? 2 : 1;
    for (int64_t offset = 0; offset < (whole_rows ? 1 : unit); offset += word) {
        struct lt_step words = *step;
        struct lt_view *views[] = {&words.dst, &words.src[0]};
        for (size_t i = 0; i < LT_COUNT(views); i++) {
            views[i]->data += offset;
            views[i]->type = word == 4 ? GGML_TYPE_I32 : word == 2 ? GGML_TYPE_I16 : GGML_TYPE_I8;
            views[i]->unit = word;
            views[i]->ne[0] = whole_rows ? units * unit / word : units;
            views[i]->nb[0] = whole_rows ? word : views[i]->nb[0];
        }
        map_in_pieces(recorder, words, true);
    }
}

void lt_vk_map(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    if (step->program.n_stages == 0 && step->src[0].data && step->src[0].type == step->dst.type) {
        copy_bits(recorder, step);
    } else {
        map_in_pieces(recorder, *step, false);
    }
}
