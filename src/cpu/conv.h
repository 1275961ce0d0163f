// The ways to run a CONV step. Each returns false when memory runs out.
#pragma once

#include "cpu/cpu.h"

// Any convolution, as a product whose lanes are the filters, or the pixels. A cost is in cycles of one thread.
bool lt_conv_by_filters(struct lt_cpu *cpu, const struct lt_step *step);
double lt_conv_by_filters_cost(const struct lt_step *step);

// What the estimate finds out about each shape of box, so that the run need only choose for its threads and its cache.
#define LT_PIXEL_BOX_SHAPES 8
struct lt_pixel_boxes {
    double costs[LT_PIXEL_BOX_SHAPES]; // of one box
    int64_t counts[LT_PIXEL_BOX_SHAPES];
};

bool lt_conv_by_pixels(struct lt_cpu *cpu, const struct lt_step *step, const struct lt_pixel_boxes *boxes);
double lt_conv_by_pixels_cost(const struct lt_step *step, struct lt_pixel_boxes *boxes);

// The methods below transform their operands. That spreads a NaN or an infinity, and overflows a little before the true
// sums would, so the results are right only when they are all finite. A cost is infinite where a method does not apply.
static inline bool lt_conv_may_transform(const struct lt_step *step) {
    return step->precision != GGML_PREC_F32 || step->src[0].type != GGML_TYPE_F32;
}

// F(4x4, 3x3), on many tiles and on few.
bool lt_conv_winograd(struct lt_cpu *cpu, const struct lt_step *step, bool *finite);
double lt_conv_winograd_cost(const struct lt_step *step);
bool lt_conv_winograd_few(struct lt_cpu *cpu, const struct lt_step *step, bool *finite);
double lt_conv_winograd_few_cost(const struct lt_step *step);
// The gradient of a 3x3 kernel.
bool lt_conv_winograd_back(struct lt_cpu *cpu, const struct lt_step *step, bool *finite);
double lt_conv_winograd_back_cost(const struct lt_step *step);
// F(2, 3) along x.
bool lt_conv_in_pairs(struct lt_cpu *cpu, const struct lt_step *step, bool *finite);
double lt_conv_in_pairs_cost(const struct lt_step *step);

#define LT_MAX_BANDS 5
#define LT_MAX_REGIONS (LT_MAX_BANDS * LT_MAX_BANDS)

// A quick guess at whether regions could pay.
bool lt_conv_meets_much_padding(const struct lt_step *step);
// Visits the steps of regions that make up the result, whose taps meet no padding. False when there are no such regions
// or too many, or when `visit` returns false.
bool lt_conv_for_regions(const struct lt_step *step, bool (*visit)(void *visitor, const struct lt_step *region),
                         void *visitor);
// Turns the view into that of a copy in which any range of taps is quick to pack.
bool lt_conv_separate_taps(struct lt_cpu *cpu, struct lt_view *kernel);
// The layout that those then have, for estimates: its data is not to be read.
struct lt_view lt_conv_by_taps(const struct lt_view *kernel);
