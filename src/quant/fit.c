#include "quant/fit.h"

#include <math.h>

// Weighted sums over a group, for each candidate, of its levels and of the residuals that they leave.
struct moments {
    float level[LT_CANDIDATES], level_squared[LT_CANDIDATES];
    float residual[LT_CANDIDATES], level_residual[LT_CANDIDATES], error[LT_CANDIDATES];
    float weight;
};

static struct moments measure(const struct lt_group *group, const struct lt_grids *grids) {
    struct moments sums = {.weight = 0};
    float inverse[LT_CANDIDATES];
    for (int c = 0; c < LT_CANDIDATES; c++) {
        inverse[c] = lt_reciprocal(grids->scale[c]);
    }
    for (int k = 0; k < group->count; k++) {
        const float weight = group->weights[k];
        sums.weight += weight;
#pragma GCC unroll 1
        for (int c = 0; c < LT_CANDIDATES; c++) {
            const float shifted = group->values[k] - grids->offset[c];
            const float level = lt_nearest_level(shifted * inverse[c], group->lowest, group->highest);
            const float residual = shifted - level * grids->scale[c];
            sums.level[c] += weight * level;
            sums.level_squared[c] += weight * level * level;
            sums.residual[c] += weight * residual;
            sums.level_residual[c] += weight * level * residual;
            sums.error[c] += weight * residual * residual;
        }
    }
    return sums;
}

static int least(const float errors[LT_CANDIDATES]) {
    int best = 0;
    for (int c = 1; c < LT_CANDIDATES; c++) {
        best = errors[c] < errors[best] ? c : best;
    }
    return best;
}

int lt_best_grid(const struct lt_group *group, const struct lt_grids *grids) {
    const struct moments sums = measure(group, grids);
    return least(sums.error);
}

// Moves each grid to the least-squares line through the levels it chose, and returns the best.
static int refit(const struct lt_group *group, enum lt_offsets offsets, struct lt_grids *grids) {
    struct moments sums = measure(group, grids);
    for (int c = 0; c < LT_CANDIDATES; c++) {
        const float spread = sums.weight * sums.level_squared[c] - sums.level[c] * sums.level[c];
        float scale_step = sums.level_residual[c] * lt_reciprocal(sums.level_squared[c]);
        float offset_step = 0;
        if (offsets != LT_OFFSETS_NONE && spread > 1e-4F * sums.weight * sums.level_squared[c]) {
            const float slope = (sums.weight * sums.level_residual[c] - sums.level[c] * sums.residual[c]) / spread;
            const float shift = (sums.residual[c] - slope * sums.level[c]) / sums.weight;
            if (offsets == LT_OFFSETS_ANY || grids->offset[c] + shift <= 0) {
                scale_step = slope;
                offset_step = shift;
            }
        }
        grids->scale[c] += scale_step;
        grids->offset[c] += offset_step;
        sums.error[c] -= scale_step * sums.level_residual[c] + offset_step * sums.residual[c];
    }
    return least(sums.error);
}

// Grids whose ends lie on the extreme values or a little to either side. The first is plain rounding.
static struct lt_grids propose(const struct lt_group *group, enum lt_offsets offsets, float low, float high) {
    static const float slack[LT_CANDIDATES] = {0,    -0.12F, 0.12F, -0.25F, 0.25F, -0.37F, 0.37F, -0.5F,
                                               0.5F, -0.62F, 0.7F,  -0.75F, 0.9F,  -0.87F, -1,    -1.2F};
    static const float end_slack[4] = {0, 0.25F, -0.25F, 0.5F};
    struct lt_grids grids;
    for (int c = 0; c < LT_CANDIDATES; c++) {
        if (offsets == LT_OFFSETS_NONE) {
            grids.scale[c] = (high > -low ? high : low) / (group->lowest - slack[c]);
            grids.offset[c] = 0;
        } else {
            grids.scale[c] = (high - low) / (group->highest + end_slack[c % 4] + end_slack[c / 4]);
            const float offset = low + end_slack[c % 4] * grids.scale[c];
            grids.offset[c] = offsets == LT_OFFSETS_NEGATIVE && offset > 0 ? 0 : offset;
        }
    }
    return grids;
}

struct lt_grid lt_fit_grid(const struct lt_group *group, enum lt_offsets offsets) {
    const struct lt_extent extent = lt_extent_of(group->values, group->count);
    if (!extent.is_finite) {
        return (struct lt_grid){NAN, 0};
    }
    struct lt_grids grids =
        propose(group, offsets, offsets == LT_OFFSETS_NEGATIVE ? fminf(extent.low, 0) : extent.low, extent.high);
    int best = refit(group, offsets, &grids);
    if (offsets == LT_OFFSETS_ANY) { // two free numbers are worth a second, finer search
        const struct lt_grid first = {grids.scale[best], grids.offset[best]};
        static const float nudges[4] = {0, -0.12F, 0.12F, -0.3F};
        for (int c = 0; c < LT_CANDIDATES; c++) {
            grids.scale[c] = first.scale * (1 - (nudges[c % 4] + nudges[c / 4]) / group->highest);
            grids.offset[c] = first.offset + nudges[c % 4] * first.scale;
        }
        best = refit(group, offsets, &grids);
    }
    return (struct lt_grid){grids.scale[best], grids.offset[best]};
}
