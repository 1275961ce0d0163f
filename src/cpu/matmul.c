// The MATMUL step: choosing a method.
#include "cpu/matmul.h"

#include <math.h>

#include "cpu/kernels/dot.h"
#include "cpu/product.h"
#include "cpu/program.h"

#define MAX_THIN_COLUMNS 18
#define MAX_SMALL_PRODUCTS 1200
#define MAX_COPIED_THIN_FLOATS ((int64_t)1 << 19)

// Where one matrix serves the whole batch, the items are just more columns.
static bool fold_batch(struct lt_step *step) {
    const int64_t columns = step->dst.ne[1] * lt_matmul_batches(step);
    struct lt_view second = step->src[1];
    if (!lt_view_reshape(&second, (int64_t[]){second.ne[0], columns, 1, 1}) ||
        !lt_reshape_results(step, (int64_t[]){step->dst.ne[0], columns, 1, 1})) {
        return false;
    }
    step->src[1] = second;
    return true;
}

static bool streams_well(const struct lt_step *step, int side) {
    const struct lt_view *streamed = &step->src[side];
    const struct lt_view *held = &step->src[1 - side];
    const bool in_place = held->type == GGML_TYPE_F32 && held->nb[0] == held->unit;
    // Each dot product ends in a sum across lanes, which only a long one pays for.
    return streamed->nb[0] == streamed->unit && held->ne[1] <= MAX_THIN_COLUMNS && held->ne[1] <= streamed->ne[1] &&
           streamed->ne[0] >= 32 * held->ne[1] && (in_place || held->ne[0] * held->ne[1] <= MAX_COPIED_THIN_FLOATS);
}

// Matrices too small to fill vectors, and enough of them to do so.
static bool fills_lanes_with_batch(const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t depth = step->src[0].ne[0];
    return step->src[0].ne[2] == ne[2] && ne[2] >= 16 && lt_max(ne[0], ne[1]) <= LT_SMALL_SIDE &&
           depth <= LT_SMALL_SIDE && ne[0] * ne[1] * depth <= MAX_SMALL_PRODUCTS;
}

double lt_matmul_tile_cost(const struct lt_view *panels, int64_t rows) {
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const int64_t width = kernels->vector_width, depth = panels->ne[0];
    const double vectors = (double)lt_div_up(panels->ne[1], width);
    const bool is_woven = depth <= 4 && panels->nb[1] == depth * panels->unit;
    // Turning a square that is not full takes longer than a full one.
    const int64_t turning = is_woven ? 4 * depth : 4 * depth + (depth % width ? 6 * width : 0);
    const double packing = (double)(panels->nb[1] == panels->unit ? depth : turning);
    if (vectors == 1 && depth <= LT_SHALLOW_DEPTH) {
        return packing + (double)(rows * (depth + 2)) / 2;
    }
    const int64_t tiles = lt_div_up(rows, LT_TILE_ROWS) * lt_div_up(panels->ne[1], kernels->panel_width);
    // A tile one vector wide waits for its scalars.
    return vectors * packing + (double)(rows * (depth + 2)) * fmax(vectors, 1.5) / 2 +
           (double)(tiles * (10 + 4 * lt_min(rows, LT_TILE_ROWS)));
}

// In cycles for one batch item.
static double tiled_cost(const struct lt_step *step, int side) {
    const int64_t rows = step->dst.ne[1 - side];
    const int64_t vectors = lt_div_up(step->dst.ne[side], LT_KERNELS(lt_gemm_kernels)->vector_width);
    const int64_t turning = step->dst.nb[side] == step->dst.unit ? 0
                            : rows <= 4                          ? 12 * rows
                                                                 : 7 * lt_round_up(rows, 16);
    // A transposed factor is cheap to read as panels, but as scalars it is turned first.
    const struct lt_view *panels = &step->src[side], *scalars = &step->src[1 - side];
    const int64_t staging = lt_lies_far_apart(scalars) && !lt_lies_far_apart(panels) ? rows * scalars->ne[0] / 4 : 0;
    return lt_matmul_tile_cost(panels, rows) + (double)(vectors * turning + staging) +
           (double)(lt_div_up(rows, LT_STRIP_ROWS) * 150 + 600);
}

static double thin_cost(const struct lt_step *step, int side) {
    const int64_t vectors = lt_div_up(step->src[0].ne[0], LT_KERNELS(lt_gemm_kernels)->vector_width);
    const int64_t held = step->dst.ne[1 - side];
    const struct lt_view *streamed = &step->src[side];
    const bool in_order = lt_dots_go_in_order(streamed->ne[0], streamed->nb[0], streamed->nb[1], held);
    return (double)lt_round_up(step->dst.ne[side], 4) *
               ((double)vectors * ((in_order && held == 1 ? 0 : 0.25) + 0.6 * (double)held) + 5 + 3 * (double)held) +
           1500;
}

static double small_cost(const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t depth = step->src[0].ne[0], moved = (ne[0] + ne[1]) * depth + ne[0] * ne[1];
    return (double)(6 * moved + 4 * ne[0] * ne[1] + ne[0] * ne[1] * depth) /
           (double)LT_KERNELS(lt_gemm_kernels)->vector_width;
}

struct lt_kernel *lt_cpu_matmul(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel thin = {.name = "cpu.matmul.thin"};
    static struct lt_kernel short_kernels[] = {[LT_SHORT_DOTS] = {.name = "cpu.matmul.short.dots"},
                                               [LT_SHORT_PAIRS] = {.name = "cpu.matmul.short.pairs"},
                                               [LT_SHORT_TILES] = {.name = "cpu.matmul.short.tiles"}};
    static struct lt_kernel tiled = {.name = "cpu.matmul.tiled"};
    static struct lt_kernel small = {.name = "cpu.matmul.small"};
    struct lt_step folded;
    if (lt_matmul_batches(step) > 1 && step->src[0].ne[2] * step->src[0].ne[3] == 1) {
        folded = *step;
        step = fold_batch(&folded) ? &folded : step;
    }
    if (ggml_is_quantized(step->src[0].type)) {
        return step->precision != GGML_PREC_F32 ? lt_matmul_quantized(cpu, step)
               : lt_matmul_tiled(cpu, step, 0)  ? &tiled
                                                : NULL;
    }
    const struct lt_short_plan plan = lt_matmul_plan_short(step);
    if (fills_lanes_with_batch(step) && small_cost(step) < plan.cost) {
        return lt_matmul_small(cpu, step) ? &small : NULL;
    }
    for (int side = 0; side < 2; side++) {
        if (streams_well(step, side) && thin_cost(step, side) < plan.cost) {
            return lt_matmul_thin(cpu, step, side) ? &thin : NULL;
        }
    }
    const double costs[] = {tiled_cost(step, 0), tiled_cost(step, 1)};
    if (plan.cost < fmin(costs[0], costs[1])) {
        return lt_matmul_short(cpu, step, &plan) ? &short_kernels[plan.method] : NULL;
    }
    return lt_matmul_tiled(cpu, step, costs[1] < costs[0]) ? &tiled : NULL;
}
