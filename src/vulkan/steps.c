// Hands steps to shaders, in the layout of shaders/step.glsl.
#include "vulkan/steps.h"

#include "vulkan/device.h"
#include "vulkan/grid.h"

enum {
    TYPE_CONSTANTS = LT_VK_OWN_CONSTANTS, // dst, then the sources
    STAGE_CONSTANTS = TYPE_CONSTANTS + 1 + LT_MAX_SOURCES,
    WIDE_CONSTANT = STAGE_CONSTANTS + LT_MAX_STAGES,
    WHOLE_QUADS_CONSTANT,
    ABSENT_TYPE = 255,
};
_Static_assert(WHOLE_QUADS_CONSTANT < LT_VK_CONSTANTS, "a step's constants fit");

struct shader_view {
    uint64_t data;
    int64_t nb[GGML_MAX_DIMS];
    int32_t ne[GGML_MAX_DIMS];
    uint32_t has_quads, unused;
};

struct shader_step {
    struct shader_view dst, src[LT_MAX_SOURCES], operands[LT_MAX_STAGES];
    float pq[LT_MAX_STAGES][2];
    struct lt_window window;
    int32_t ints[8];
    float floats[8];
    struct lt_vk_grid grid;
    char own[512];
};

bool lt_vk_has_quads(const struct lt_view *view) {
    uint64_t offsets = (uintptr_t)view->data;
    for (int axis = 1; axis < GGML_MAX_DIMS; axis++) {
        offsets |= view->ne[axis] > 1 ? (uint64_t)view->nb[axis] : 0;
    }
    return view->data && view->nb[0] == view->unit && offsets % (4 * (uint64_t)view->unit) == 0;
}

struct lt_view lt_vk_scratch_view(struct lt_vk_recorder *recorder, enum ggml_type type,
                                  const int64_t ne[GGML_MAX_DIMS]) {
    const int32_t unit = (int32_t)ggml_type_size(type);
    struct lt_view view = {.ne = {ne[0], ne[1], ne[2], ne[3]},
                           .nb = {unit, unit * ne[0], unit * ne[0] * ne[1], unit * ne[0] * ne[1] * ne[2]},
                           .type = type,
                           .unit = unit};
    view.data = lt_vk_scratch(recorder, (size_t)(lt_view_count(&view) * unit));
    return view;
}

static void add_range(struct lt_range *ranges, struct lt_range range) {
    while (ranges->begin != ranges->end) {
        ranges++;
    }
    *ranges = range;
}

// Returns the code of the view's type.
static uint32_t describe(const struct lt_view *view, struct shader_view *described, struct lt_range *ranges,
                         uint32_t *wide) {
    if (!view->data) {
        return ABSENT_TYPE;
    }
    described->data = (uintptr_t)view->data;
    described->has_quads = lt_vk_has_quads(view);
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        described->ne[axis] = (int32_t)view->ne[axis];
        described->nb[axis] = view->nb[axis];
    }
    const struct lt_range range = lt_view_range(view);
    add_range(ranges, range);
    *wide |= range.end - range.begin > INT32_MAX || lt_view_count(view) > INT32_MAX;
    return view->type;
}

static bool whole_quads(const struct lt_view *view) {
    return !view->data || (lt_is_float_type(view->type) && lt_vk_has_whole_quads(view));
}

bool lt_vk_all_whole_quads(const struct lt_step *step) {
    bool whole = whole_quads(&step->dst) && (step->kind != LT_STEP_JOIN ||
                                             (step->ints[0] % 4 == 0 && step->ints[LT_JOIN_RULE] != LT_JOIN_MIRRORED));
    // The shader for rows loads its sources in its own way.
    for (int i = 0; i < LT_MAX_SOURCES && step->kind != LT_STEP_ROWS; i++) {
        whole = whole && whole_quads(&step->src[i]);
    }
    for (int i = 0; i < step->program.n_stages; i++) {
        const struct lt_view *operand = &step->program.stages[i].operand;
        whole = whole && (operand->nb[0] == 0 || whole_quads(operand));
    }
    return whole;
}

void lt_vk_dispatch_step(struct lt_vk_recorder *recorder, const struct lt_step *step,
                         const struct lt_vk_dispatch *dispatch) {
    struct lt_vk_dispatch full = *dispatch;
    struct shader_step params = {.window = step->window};
    uint32_t *wide = &full.constants[WIDE_CONSTANT];
    full.constants[TYPE_CONSTANTS] = describe(&step->dst, &params.dst, full.writes, wide);
    for (int i = 0; i < LT_MAX_SOURCES; i++) {
        full.constants[TYPE_CONSTANTS + 1 + i] = describe(&step->src[i], &params.src[i], full.reads, wide);
    }
    for (int i = 0; i < step->program.n_stages; i++) {
        const struct lt_stage *stage = &step->program.stages[i];
        const uint32_t type = describe(&stage->operand, &params.operands[i], full.reads, wide);
        full.constants[STAGE_CONSTANTS + i] =
            (stage->formula + 1U) << 16 | (stage->operand.nb[0] == 0 ? 512U : 0U) | (stage->swapped ? 256U : 0U) | type;
        params.pq[i][0] = stage->p;
        params.pq[i][1] = stage->q;
    }
    if (dispatch->grid[0] > 0) {
        const int64_t count = lt_vk_positions(dispatch->grid);
        params.grid = lt_vk_grid(dispatch->grid);
        *wide |= count > INT32_MAX - 65536;
        full.groups[0] =
            full.groups[0] ? full.groups[0] : lt_div_up(count, full.constants[0] ? full.constants[0] : LT_VK_GROUP);
    }
    full.constants[WHOLE_QUADS_CONSTANT] = lt_vk_all_whole_quads(step);
    memcpy(params.ints, step->ints, sizeof params.ints);
    memcpy(params.floats, step->floats, sizeof params.floats);
    if (dispatch->params_size) {
        memcpy(params.own, dispatch->params, dispatch->params_size);
    }
    if (full.shape[0] == 0) {
        memcpy(full.shape, step->dst.data ? step->dst.ne : step->src[0].ne, sizeof full.shape);
    }
    full.params = &params;
    full.params_size = offsetof(struct shader_step, own) + dispatch->params_size;
    lt_vk_dispatch(recorder, &full);
}

// Shaders index an axis with an int, and may step a tile past its end.
static bool axes_fit(const struct lt_view *view) {
    return lt_max(lt_max(view->ne[0], view->ne[1]), lt_max(view->ne[2], view->ne[3])) <= INT32_MAX - 65536;
}

bool lt_vk_supports_step(const struct lt_step *step) {
    bool supported = step->kind != LT_STEP_CUSTOM && axes_fit(&step->dst);
    for (int i = 0; i < LT_MAX_SOURCES; i++) {
        supported = supported && axes_fit(&step->src[i]);
    }
    if (step->kind == LT_STEP_ROWS) {
        supported = supported && lt_view_count(&step->dst) / (step->ints[1] ? 1 : step->dst.ne[0]) <= INT32_MAX;
    }
    return supported || step->kind == LT_STEP_MAP || step->kind == LT_STEP_JOIN;
}

double lt_vk_step_flops(const struct lt_step *step) {
    const int64_t *ne = step->src[0].ne;
    const double results = (double)lt_view_count(&step->dst);
    const double elements = results + (double)lt_view_count(&step->src[0]);
    const int64_t terms = step->kind == LT_STEP_MATMUL      ? ne[0]
                          : step->kind == LT_STEP_CONV      ? ne[0] * ne[1] * ne[2]
                          : step->kind == LT_STEP_ATTENTION ? 2 * step->src[1].ne[1]
                                                            : 0;
    return 2 * results * (double)terms + elements * sizeof(float) * LT_VK_FLOPS_PER_BYTE;
}

#define STEP_FUNCTION(KIND, name, traits) lt_vk_##name,

void lt_vk_record_step(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static void (*const functions[])(struct lt_vk_recorder *, const struct lt_step *) = {LT_STEP_KINDS(STEP_FUNCTION)};
    functions[step->kind](recorder, step);
}
