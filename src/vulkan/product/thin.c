// Products with a few columns, whose time is that of reading the weights once.
#include "vulkan/product/product.h"
#include "vulkan/steps.h"

// Of one invocation's sum, for its accuracy.
#define MOST_TERMS 256
#define LONGEST_SUM ((int64_t)MOST_TERMS * LT_VK_GROUP)
// A shorter piece of a sum is not worth the dispatch that adds up the pieces.
#define SHORTEST_PIECE 4096
// With more columns and so many weights, matrix units are faster, provided that the weights stay packed.
#define MOST_COLUMNS_OF_LARGE 4
#define LARGE_WEIGHTS (4 << 20)

static bool is_thin(const struct lt_step *step) {
    const struct lt_view *weights = &step->src[0];
    return step->dst.ne[1] <= LT_VK_THIN_COLUMNS && lt_is_float_type(weights->type) &&
           lt_is_float_type(step->src[1].type) && weights->nb[0] == weights->unit &&
           (weights->ne[0] <= LONGEST_SUM || step->dst.ne[3] == 1);
}

bool lt_vk_suits_matrices(const struct lathe_vulkan_info *info, const struct lt_step *step) {
    const struct lt_view *weights = &step->src[0];
    return step->dst.ne[1] > MOST_COLUMNS_OF_LARGE && weights->ne[1] > LT_VK_THIN_COLUMNS &&
           lt_vk_is_weights(weights) && lt_view_count(weights) >= LARGE_WEIGHTS &&
           lt_vk_format_of(info, step) != LT_VK_FORMAT_F32;
}

static bool has_eights(const struct lt_view *view) {
    const uint64_t offsets = (uintptr_t)view->data | (uint64_t)(view->nb[1] | view->nb[2] | view->nb[3]);
    return view->unit == 2 && view->ne[0] % 8 == 0 && offsets % 16 == 0;
}

// A team of `lanes` invocations shares `rows` rows.
struct team {
    uint32_t rows, lanes, depth;
};

// More rows reuse each input more often, and fewer lanes leave less to add up, but both leave fewer invocations.
static struct team choose_team(const struct lathe_vulkan_info *info, const int64_t ne[GGML_MAX_DIMS], int64_t length,
                               int64_t reads) {
    const int64_t all_rows = ne[0] * ne[2] * ne[3];
    const int64_t enough = 448L * info->cores;
    struct team team = {.rows = ne[1] > 3 ? 8 : 4, .lanes = 4};
    while (team.rows > 1 && (team.rows >= 2 * ne[0] ||
                             all_rows / team.rows * lt_min(LT_VK_GROUP, reads) < enough / (ne[1] > 2 ? 2 : 1))) {
        team.rows /= 2;
    }
    while (team.lanes < LT_VK_GROUP && team.lanes < reads &&
           (team.lanes < 8 || all_rows / team.rows * team.lanes < enough)) {
        team.lanes *= 2;
    }
    while (length > (int64_t)MOST_TERMS * team.lanes) {
        team.lanes *= 2;
    }
    team.depth = ne[1] > 2 || reads < 2L * team.lanes ? 1 : 2;
    return team;
}

// With a `piece` shorter than the sums, axis 3 of dst counts their pieces.
static void dispatch_thin(struct lt_vk_recorder *recorder, struct lt_step step, int64_t piece) {
    static struct lt_kernel kernel = {.name = "vulkan.matmul.thin"};
    const int64_t *ne = step.dst.ne;
    const int64_t length = step.src[0].ne[0];
    const bool whole = lt_vk_has_quads(&step.src[0]) && lt_vk_has_quads(&step.src[1]) && length % 4 == 0;
    const uint32_t quads = whole && has_eights(&step.src[0]) ? 2 : 1;
    const struct team team = choose_team(lt_vk_info(recorder), ne, piece, lt_div_up(piece, 4L * quads));
    step.ints[0] = (int32_t)(ne[2] / step.src[0].ne[2]);
    step.ints[1] = (int32_t)(ne[3] / step.src[0].ne[3]);
    step.ints[2] = (int32_t)piece;
    const struct lt_vk_dispatch dispatch = {
        .shader = "thin",
        .kernel = &kernel,
        .constants = {0, (uint32_t)ne[1], team.rows, team.lanes, quads, whole, team.depth, piece < length},
        .groups = {lt_div_up(ne[0], (int64_t)(LT_VK_GROUP / team.lanes) * team.rows), ne[2], ne[3]},
        .flops = 16.0 * (double)piece * (double)lt_view_count(&step.dst)};
    lt_vk_dispatch_step(recorder, &step, &dispatch);
}

// Sums are cut into pieces where they are too long for a team's accuracy, or too few to keep the device busy.
static void run_thin(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t length = step->src[0].ne[0];
    const int64_t wanted = lt_min(4 * (int64_t)lt_vk_info(recorder)->cores / (ne[0] * ne[2]), length / SHORTEST_PIECE);
    if (ne[3] > 1 || (length <= LONGEST_SUM && wanted < 4)) {
        dispatch_thin(recorder, *step, length);
        return;
    }
    const int64_t piece = lt_min(LONGEST_SUM, lt_round_up(lt_div_up(length, lt_max(1, wanted)), 1024));
    struct lt_step sum = {.kind = LT_STEP_ROWS,
                          .dst = step->dst,
                          .src = {lt_vk_scratch_view(recorder, GGML_TYPE_F32,
                                                     (int64_t[]){lt_div_up(length, piece), ne[0], ne[1], ne[2]})},
                          .ints = {LT_ROW_SUM},
                          .floats = {1},
                          .program = step->program};
    lt_permute_results(&sum, 3, 0, 1, 2);
    struct lt_step pieces = {.dst = lt_view_permute(sum.src[0], 1, 2, 3, 0)};
    memcpy(pieces.src, step->src, sizeof pieces.src);
    dispatch_thin(recorder, pieces, piece);
    lt_vk_rows(recorder, &sum);
}

bool lt_vk_thin_product(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    if (lt_vk_suits_matrices(lt_vk_info(recorder), step)) {
        return false;
    }
    if (is_thin(step)) {
        run_thin(recorder, step);
        return true;
    }
    const struct lt_step other = lt_exchange_factors(step);
    const bool exchangeable = step->src[0].ne[2] == step->dst.ne[2] && step->src[0].ne[3] == step->dst.ne[3];
    if (exchangeable && is_thin(&other)) {
        run_thin(recorder, &other);
        return true;
    }
    return false;
}
