// MAP steps: copies and elementwise programs.
#include "vulkan/map.h"

#include <stdlib.h>

#include "vulkan/grid.h"

enum { TILE_AREA = 16 * LT_VK_GROUP, TILE_WIDTH = 32, QUAD_TILE_BYTES = 64 };

// The axis along which a transposed view is contiguous, or 0.
static int cross_axis(const struct lt_view *view) {
    for (int axis = 1; axis < GGML_MAX_DIMS && view->data && llabs(view->nb[0]) > view->unit; axis++) {
        if (llabs(view->nb[axis]) == view->unit && view->ne[axis] > 1) {
            return axis;
        }
    }
    return 0;
}

bool lt_vk_needs_tiles(const struct lt_view *view) {
    return lt_view_count(view) >= TILE_AREA && cross_axis(view);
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

void lt_vk_map_in_order(struct lt_vk_recorder *recorder, const struct lt_step *step, bool raw) {
    static struct lt_kernel kernels[] = {
        {.name = "vulkan.map.elements"}, {.name = "vulkan.map.quads"}, {.name = "vulkan.join"}};
    const bool joins = step->kind == LT_STEP_JOIN;
    const bool quads = lt_vk_all_whole_quads(step);
    // With much to do, a second quad of halves keeps enough bytes in flight.
    const uint32_t each = !quads ? 4
                          : lt_view_count(&step->dst) >= LT_VK_MANY_ELEMENTS
                              ? step->dst.unit < 4 || step->src[0].unit == 2 ? 2 : 1
                              : 1;
    struct lt_vk_dispatch dispatch = {
        .shader = "map",
        .kernel = &kernels[joins ? 2 : quads],
        .constants = {0, lt_vk_rank(step->dst.ne), raw, each, [6] = joins ? 1 + step->ints[LT_JOIN_RULE] : 0},
        .grid = LT_VK_RUNS(step->dst.ne, quads ? 4 : 1)};
    dispatch.groups[0] = lt_div_up(lt_vk_positions(dispatch.grid), (int64_t)LT_VK_GROUP * each);
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

// For a source that is contiguous along axis 1. The shader takes it with that axis first.
static void dispatch_transposed(struct lt_vk_recorder *recorder, struct lt_step *step, bool raw) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.map.tiles.shared"}, {.name = "vulkan.map.tiles.quads"}};
    const int64_t *ne = step->dst.ne;
    step->src[0] = lt_view_permute(step->src[0], 1, 0, 2, 3);
    const bool quads = lt_vk_all_whole_quads(step);
    // Larger tiles have fewer edges, where unaligned rows write parts of sectors.
    const bool large = lt_view_count(&step->dst) >= LT_VK_MANY_ELEMENTS && lt_min(ne[0], ne[1]) >= 2L * TILE_WIDTH &&
                       lt_vk_info(recorder)->shared_memory >= 10 * TILE_AREA;
    const uint32_t each = !quads && large ? 32 : 16;
    const uint32_t area = each * LT_VK_GROUP;
    const uint32_t usual = quads ? QUAD_TILE_BYTES / (uint32_t)step->dst.unit : 2 * each;
    const uint32_t tallest = 1U << lt_vk_log2_up(lt_min(ne[1], area / usual));
    const uint32_t width = ne[0] < usual ? 1U << lt_vk_log2_up(ne[0]) : area / tallest;
    struct lt_vk_dispatch dispatch = {
        .shader = "map",
        .kernel = &kernels[quads],
        .constants = {0, GGML_MAX_DIMS, raw, each, width,
                      area / width, [7] = !quads && ne[0] >= width && ne[1] >= area / width},
        .grid = {lt_div_up(ne[0], width), lt_div_up(ne[1], area / width), ne[2], ne[3]}};
    dispatch.groups[0] = lt_vk_positions(dispatch.grid);
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

static void dispatch_map(struct lt_vk_recorder *recorder, struct lt_step *step, bool raw) {
    put_transposed_first(step);
    if (!lt_vk_needs_tiles(&step->src[0])) {
        lt_vk_map_in_order(recorder, step, raw);
        return;
    }
    const int cross = cross_axis(&step->src[0]);
    struct lt_view *views[2 + LT_MAX_STAGES];
    for (int i = lt_map_views(step, views); i-- > 0;) {
        *views[i] = lt_view_permute(*views[i], 0, cross, cross == 1 ? 2 : 1, cross == 3 ? 2 : 3);
    }
    dispatch_transposed(recorder, step, raw);
}

// In as few axes as will do, and in pieces that a shader's int can count.
// NOLINTNEXTLINE(misc-no-recursion): each level halves an axis
static void map_in_pieces(struct lt_vk_recorder *recorder, struct lt_step step, bool raw) {
    struct lt_view *views[2 + LT_MAX_STAGES];
    const int count = lt_map_views(&step, views);
    lt_views_simplify(views, count);
    if (lt_view_count(&step.dst) <= LT_VK_LARGEST_MAP) {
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
        lt_map_views(&piece, views);
        for (int i = 0; i < count; i++) {
            *views[i] = lt_view_slice(*views[i], axis, half ? middle : 0, half ? length - middle : middle, 1);
        }
        map_in_pieces(recorder, piece, raw);
    }
}

static uint64_t address_bits(const struct lt_view *view) {
    return (uintptr_t)view->data | (uint64_t)(view->nb[1] | view->nb[2] | view->nb[3]);
}

enum ggml_type lt_vk_word_type(int32_t bytes) {
    return bytes == 4 ? GGML_TYPE_F32 : bytes == 2 ? GGML_TYPE_F16 : GGML_TYPE_I8;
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
            views[i]->type = lt_vk_word_type(word);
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

void lt_vk_clear(struct lt_vk_recorder *recorder, struct lt_view view) {
    view.type = lt_vk_word_type(view.unit);
    map_in_pieces(recorder, (struct lt_step){.kind = LT_STEP_MAP, .dst = view}, false);
}
