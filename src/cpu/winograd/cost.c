// Where Winograd's method applies, and how long it would take.
#include <math.h>

#include "cpu/conv.h"
#include "cpu/kernels/gemm.h"
#include "cpu/winograd/stages.h"

#define MAX_DILATION 64
// Within these, a kernel cut into parts keeps data of few bits exact.
#define MAX_SIDE 9
#define MAX_CUT_CHANNELS 512

static bool applies(const struct lt_step *step) {
    const struct lt_view *kernel = &step->src[0];
    const struct lt_window *window = &step->window;
    bool fits = lt_conv_may_transform(step);
    for (int axis = 0; axis < 2; axis++) {
        fits = fits && kernel->ne[axis] > window->stride[axis] && kernel->ne[axis] <= MAX_SIDE &&
               window->dilation[axis] <= (window->stride[axis] > 1 ? 1 : lt_min(MAX_DILATION, step->dst.ne[axis])) &&
               window->pad[axis] > INT32_MIN / 2;
    }
    return fits;
}

// Moving and transforming 16 channels of a tile, in cycles with the widest vectors. Scattered pixels go one by one.
static double moving_cost(const struct lt_winograd *conv, const struct lt_view *view, int64_t sample) {
    const int64_t *ne = conv->step->dst.ne;
    const double pixels_per_tile = (double)(ne[0] * ne[1] * ne[3]) / (double)conv->tiles;
    return 300 + (sample == 1 || view->nb[2] == view->unit ? 0 : 44 * pixels_per_tile);
}

static double cost(const struct lt_step *step, bool few) {
    if (!applies(step)) {
        return INFINITY;
    }
    struct lt_winograd conv;
    lt_winograd_init(&conv, step);
    const bool is_cut = conv.parts[0] * conv.parts[1] > 1;
    if (is_cut && conv.channels > MAX_CUT_CHANNELS) {
        return INFINITY;
    }
    // Narrower vectors hide more of the cost of storing transformed filters.
    const int64_t width = LT_KERNELS(lt_gemm_kernels)->vector_width;
    if (few != (conv.tiles <= lt_max(LT_WINOGRAD_FEW_TILES, width))) {
        return INFINITY;
    }
    const int64_t dilation = step->window.dilation[0];
    const double channels = (double)conv.channels;
    const double groups = (double)lt_div_up(step->dst.ne[2], LT_WINOGRAD_GROUP);
    const double loading = (double)lt_div_up(conv.channels, LT_WINOGRAD_GROUP) *
                           moving_cost(&conv, &step->src[1], dilation * step->window.stride[0]);
    const double per_tile =
        fmax(groups, 1.3) * channels * 19 + loading + groups * moving_cost(&conv, &step->dst, dilation);
    const double filters = groups * channels * ((few ? 80 : 200) + (is_cut ? 150 : 0));
    return ((double)conv.tiles * per_tile + filters) * LT_WINOGRAD_GROUP / (double)width;
}

double lt_conv_winograd_cost(const struct lt_step *step) {
    return cost(step, false);
}

double lt_conv_winograd_few_cost(const struct lt_step *step) {
    return cost(step, true);
}
