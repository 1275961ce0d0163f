// The ROWS step.
#include "vulkan/grid.h"
#include "vulkan/steps.h"

enum { LARGEST_GROUP = 512, HELD_EACH = 16, SECTOR_FLOATS = 8, MANY_ROWS = 16384, SHORT_ROW = 28 };

// By their constant_id in shaders/rows.comp.
struct row_constants {
    uint32_t group_size, function, quads, held_sources, shuffle_width, full_sources, quad_sources, each, fixed_team;
    uint32_t interleaved, reshaped_rank, short_length, prefetches, inside;
};

struct row_params {
    struct lt_vk_grid results;
    uint32_t length, piece, team_shift;
    uint32_t n_rows; // counts each piece
};

// The invocations that share a row, as an exponent of two. Where rows are many, small teams reduce with less waiting;
// where they are few, large teams keep the device busy.
static uint32_t team_shift(const struct lathe_vulkan_info *info, int64_t length, int64_t n_rows, int64_t interleaved) {
    const int64_t quads = lt_div_up(length, 4);
    const int64_t fewest = lt_max(lt_div_up(length, interleaved > 1 ? 2 * HELD_EACH : HELD_EACH),
                                  lt_min(quads, interleaved > 1 ? 4 : SECTOR_FLOATS));
    const int64_t team = lt_max(fewest, lt_min(lt_min(quads, LT_VK_GROUP), (int64_t)info->cores * 512 / n_rows));
    const int64_t most =
        lt_min(info->max_invocations, fewest * interleaved > LARGEST_GROUP ? 2 * LARGEST_GROUP : LARGEST_GROUP);
    return (uint32_t)lt_clamp((int64_t)lt_vk_log2_up(most / interleaved + 1) - 1, 0, lt_vk_log2_up(team));
}

// Whether a team's stores would be too short to fill sectors of memory.
static bool has_short_rows(const struct lt_step *step, const struct row_params *params) {
    const int64_t count = lt_view_count(&step->dst);
    return params->length > 1 && params->length <= SHORT_ROW && params->n_rows >= MANY_ROWS &&
           count == (int64_t)params->length * params->n_rows && count <= INT32_MAX / 2 &&
           lt_view_is_dense(&step->dst) && lt_row_stores_rows(step->ints[0]);
}

static void describe_sources(const struct lt_step *step, const struct row_params *params, struct row_constants *c) {
    for (int i = 0; i < LT_ROW_SOURCES; i++) {
        if (step->src[i].data && step->src[i].ne[0] == params->length) {
            c->full_sources |= 1U << i;
            c->quad_sources |= lt_vk_has_quads(&step->src[i]) << i;
        }
    }
    c->quads = params->length % 4 == 0 && params->piece % 4 == 0 &&
               (c->quad_sources == c->full_sources || lt_vk_all_whole_quads(step));
    c->quad_sources = c->quads ? c->quad_sources : 0;
}

// The first source alone still fits in registers at twice the length that all of them do.
static void fill_registers(const struct row_params *params, struct row_constants *c) {
    const uint32_t needed = (uint32_t)lt_div_up(params->piece, 4 << params->team_shift);
    const uint32_t all = c->full_sources ? c->full_sources : 1U << LT_ROW_SOURCES;
    const bool large =
        (int64_t)params->n_rows * params->piece >= LT_VK_MANY_ELEMENTS && params->piece == params->length;
    c->each = needed > 8 ? 4 : needed <= 2 || large || c->short_length ? needed : needed > 4 ? 8 : 4;
    c->held_sources = needed > c->each ? 0 : needed > 4 && c->full_sources ? 1 : all;
    c->inside = large && c->held_sources ? params->length / (4 << params->team_shift) : 0;
    c->prefetches = c->held_sources == 1 && (c->full_sources & 2) && !c->short_length ? 2 : 0;
}

void lt_vk_rows(struct lt_vk_recorder *recorder, const struct lt_step *given) {
#define ROW_KERNEL(NAME, function) {.name = "vulkan.rows." #function},
    static struct lt_kernel kernels[] = {LT_ROW_FUNCTIONS(ROW_KERNEL)};
    const struct lathe_vulkan_info *info = lt_vk_info(recorder);
    struct lt_step step = *given;
    const int64_t *ne = step.src[0].data ? step.src[0].ne : step.dst.ne;
    const int64_t piece = step.ints[1] ? lt_min(step.ints[1], ne[0]) : ne[0];
    struct row_params params = {.n_rows = (uint32_t)(lt_div_up(ne[0], piece) * ne[1] * ne[2] * ne[3]),
                                .length = (uint32_t)ne[0],
                                .piece = (uint32_t)piece};
    const bool transposed = step.src[0].data && ne[0] > 1 && step.src[0].nb[0] != sizeof(float);
    struct row_constants c = {.function = (uint32_t)step.ints[0],
                              .shuffle_width = info->subgroup_min_size,
                              .interleaved = transposed ? (uint32_t)lt_min(SECTOR_FLOATS, info->subgroup_min_size) : 1,
                              .short_length = has_short_rows(&step, &params) ? params.length : 0};
    if (c.short_length || memcmp(&ne[1], &step.dst.ne[1], 3 * sizeof *ne) != 0) {
        struct lt_view *views[1 + LT_MAX_STAGES];
        if (c.short_length) {
            lt_views_simplify(views, lt_result_views(&step, views));
        }
        params.results = lt_vk_grid(step.dst.ne);
        c.reshaped_rank = lt_vk_rank(step.dst.ne);
    }
    params.team_shift = c.short_length ? 0 : team_shift(info, piece, params.n_rows, c.interleaved);
    const uint32_t team = 1U << params.team_shift;
    // A constant team saves arithmetic on addresses, but little work is not worth another pipeline.
    c.fixed_team = params.n_rows >= MANY_ROWS || params.n_rows * piece >= LT_VK_MANY_ELEMENTS ? team : 0;
    c.group_size = (uint32_t)lt_max(LT_VK_GROUP, (int64_t)team * c.interleaved);
    describe_sources(&step, &params, &c);
    fill_registers(&params, &c);
    struct lt_vk_dispatch dispatch = {.shader = "rows",
                                      .kernel = &kernels[c.function],
                                      .groups = {lt_div_up(params.n_rows, c.group_size / team)},
                                      .grid = LT_VK_RUNS(ne, piece),
                                      .params = &params,
                                      .params_size = sizeof params};
    memcpy(dispatch.constants, &c, sizeof c);
    lt_vk_dispatch_step(recorder, &step, &dispatch);
}
