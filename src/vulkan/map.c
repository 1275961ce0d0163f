// MAP steps: copies and elementwise programs.
#include <stdlib.h>

#include "vulkan/grid.h"
#include "vulkan/steps.h"

#define LARGEST_PIECE ((int64_t)1 << 30)

enum { TILE_AREA = 16 * LT_VK_GROUP, TILE_WIDTH = 32 };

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

// The axis along which a transposed view is contiguous, or 0.
static int cross_axis(const struct lt_view *view) {
    for (int axis = 1; axis < GGML_MAX_DIMS && view->data && llabs(view->nb[0]) > view->unit; axis++) {
        if (llabs(view->nb[axis]) == view->unit && view->ne[axis] > 1) {
            return axis;
        }
    }
    return 0;
}

// Only the source goes through a tile, so a transposed first operand changes places with it.
static void put_transposed_first(struct lt_step *step) {
    struct lt_stage *first = &step->program.stages[0];
    if (step->program.n_stages > 0 && step->src[0].data && !cross_axis(&step->src[0]) && cross_axis(&first->operand)) {
        const struct lt_view source = step->src[0];
        step->src[0] = first->operand;
        first->operand = source;
        first->swapped = !first->swapped;
    }
}

static void dispatch_map(struct lt_vk_recorder *recorder, struct lt_step *step, bool raw) {
    static struct lt_kernel kernels[] = {
        {.name = "vulkan.map.elements"}, {.name = "vulkan.map.quads"}, {.name = "vulkan.map.tiles"}};
    put_transposed_first(step);
    const int cross = lt_view_count(&step->dst) >= TILE_AREA ? cross_axis(&step->src[0]) : 0;
    const int64_t *ne = step->dst.ne;
    struct lt_vk_grid grid;
    struct lt_vk_dispatch dispatch = {
        .shader = "map", .constants = {[2] = raw}, .params = &grid, .params_size = sizeof grid};
    if (cross) {
        struct lt_view *views[2 + LT_MAX_STAGES];
        for (int i = list_views(step, views); i-- > 0;) {
            *views[i] = lt_view_permute(*views[i], 0, cross, cross == 1 ? 2 : 1, cross == 3 ? 2 : 3);
        }
        const uint32_t tallest = 1U << lt_vk_log2_up(lt_min(ne[1], TILE_AREA / TILE_WIDTH));
        const uint32_t width = ne[0] < TILE_WIDTH ? 1U << lt_vk_log2_up(ne[0]) : TILE_AREA / tallest;
        grid = lt_vk_grid(lt_div_up(ne[0], width), lt_div_up(ne[1], TILE_AREA / width), ne[2], ne[3]);
        dispatch.kernel = &kernels[2];
        dispatch.constants[3] = width;
        dispatch.constants[4] = TILE_AREA / width;
        dispatch.groups[0] = grid.count;
    } else {
        const bool quads = lt_vk_all_whole_quads(step);
        grid = lt_vk_grid(quads ? ne[0] / 4 : ne[0], ne[1], ne[2], ne[3]);
        dispatch.kernel = &kernels[quads];
        dispatch.constants[1] = ne[2] * ne[3] > 1 ? GGML_MAX_DIMS : ne[1] > 1 ? 2 : 1;
        dispatch.groups[0] = lt_div_up(grid.count, (int64_t)LT_VK_GROUP * (quads ? 1 : 4));
    }
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

// In as few axes as will do, and in pieces that a shader's int can count.
// NOLINTNEXTLINE(misc-no-recursion): each level halves an axis
static void map_in_pieces(struct lt_vk_recorder *recorder, struct lt_step step, bool raw) {
    struct lt_view *views[2 + LT_MAX_STAGES];
    const int count = list_views(&step, views);
    lt_views_simplify(views, count);
    if (lt_view_count(&step.dst) <= LARGEST_PIECE) {
        dispatch_map(recorder, &step, raw);
        return;
    }
    int axis = GGML_MAX_DIMS - 1;
    while (step.dst.ne[axis] == 1) {
        axis--;
    }
    const int64_t length = step.dst.ne[axis];
    const int64_t middle = length > 8 ? length / 8 * 4 : length / 2;
    for (int half = 0; half < 2; half++) {
        struct lt_step piece = step;
        list_views(&piece, views);
        for (int i = 0; i < count; i++) {
            *views[i] = lt_view_slice(*views[i], axis, half ? middle : 0, half ? length - middle : middle, 1);
        }
        map_in_pieces(recorder, piece, raw);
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
            views[i]->type = word == 4 ? GGML_TYPE_F32 : word == 2 ? GGML_TYPE_F16 : GGML_TYPE_I8;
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
