// MATMUL and CONV steps as one kind of work: each result sums, over steps, a slab of a filter times a slab of an image.
//
// A row of the result belongs to a filter (a row of a MATMUL's first operand), and a column to a position (x, y, item).
#pragma once

#include "core/buffer.h"
#include "vulkan/product/pack.h"

// How a workgroup can read its patch of the image by itself, as shaders/patch.glsl does. Three bytes above these flags
// hold the channels, width and height of a window that it gathers, all in one chunk.
enum lt_vk_patch {
    LT_VK_PATCH_POSSIBLE = 1,
    LT_VK_PATCH_CHANNELS_FIRST = 2, // a pixel's channels lie closer together than a channel's pixels
    LT_VK_PATCH_CHANNEL_QUADS = 4,
    LT_VK_PATCH_WHOLE_SLABS = 8,
};

struct lt_vk_product {
    enum lt_vk_format format;
    struct lt_vk_operand filters, image;
    int64_t rows, columns, steps;
    int64_t batches;           // runs of `columns` with filters of their own
    int64_t filter_sharing[2]; // how many batches along y and item use one set of filters
    int64_t outputs[2];        // positions along x and y
    int64_t pitch[2];          // of positions in the image's extent, along x and y
    int64_t tap_pitch[2];      // and of taps
    uint32_t patch;            // lt_vk_patch flags
    struct lt_step ending;     // dst and the program, indexed as shaders/tile.glsl says
    bool keeps_filters;        // whether they are weights, which are packed once
    bool along_rows;           // whether dst's neighbours are rows, and not columns
    bool quads;                // whether they can be finished four at a time
};

// The arithmetic that the step gets on the device.
enum lt_vk_format lt_vk_format_of(const struct lathe_vulkan_info *info, const struct lt_step *step);
struct lt_vk_product lt_vk_describe_product(const struct lt_step *step, enum lt_vk_format format);

static inline int64_t lt_vk_taps(const struct lt_vk_product *product) {
    return product->filters.taps[0] * product->filters.taps[1];
}

// Whether the filters need both parts of the split format.
static inline bool lt_vk_has_low_filters(const struct lt_vk_product *product) {
    const enum ggml_type type = product->filters.view.type;
    return product->format == LT_VK_FORMAT_SPLIT && type != GGML_TYPE_F16 && type != GGML_TYPE_BF16;
}

static inline bool lt_vk_patch_is_folded(const struct lt_vk_product *product) {
    return product->patch >> 8 != 0;
}

static inline bool lt_vk_is_weights(const struct lt_view *view) {
    return view->buffer && view->buffer->usage == GGML_BACKEND_BUFFER_USAGE_WEIGHTS;
}

// The shape of a workgroup. Plain shaders count blocks of 4 and invocations, and matrix units fragments of 16 and
// subgroups.
struct lt_vk_tile {
    uint32_t own[2];    // rows and columns of each invocation or subgroup
    uint32_t spread[2]; // how many of those lie along each
    uint32_t parts;     // and how many share each sum
    uint32_t depth;     // steps that are loaded at once
    uint32_t ahead;     // 1 to load the filters a turn early, plus 2 for the image
};

// How a product is cut up for its kernel.
struct lt_vk_tiling {
    struct lt_vk_tile tile;
    uint32_t group_size;
    int64_t rows, columns; // of a workgroup
    int64_t column_tiles;
    int64_t splits; // parts of the sum that have workgroups of their own
    int64_t steps_per_split, steps_per_chunk, longest_chunk;
    bool quads, totals;
    int64_t workspace; // in units of 16 bytes

    bool patch;
    int width_shift;        // with taps, the logarithm of the tile's width
    int64_t patch_tiles[2]; // of an item, along x and y
    int64_t patch_width, patch_rows;
    int64_t plane; // the rows with their padding
};

static inline int64_t lt_vk_count_tiles(const struct lt_vk_product *product, const struct lt_vk_tiling *tiling) {
    return lt_div_up(product->rows, tiling->rows) * tiling->column_tiles * product->batches;
}

// What the choice of a tiling depends on.
struct lt_vk_machine {
    const struct lathe_vulkan_info *info;
    bool direct; // see lt_vk_has_direct_fragments
};

// Whether the device has matrix units that the kernels can use.
bool lt_vk_uses_matrices(const struct lathe_vulkan_info *info);
// Fills in all of *tiling that does not depend on its splits. False where the device or the product does not allow it.
bool lt_vk_fit_tile(const struct lt_vk_machine *machine, const struct lt_vk_product *product,
                    const struct lt_vk_tile *tile, bool patch, struct lt_vk_tiling *tiling);
// Splits a tiling's sums in about so many parts, or more where their accuracy needs it.
void lt_vk_split_sums(const struct lt_vk_product *product, int64_t splits, struct lt_vk_tiling *tiling);

// In nanoseconds: when the next step waits for it, and when it overlaps with others.
struct lt_vk_cost {
    double alone, among_others;
};

struct lt_vk_cost lt_vk_cost_of(const struct lt_vk_machine *machine, const struct lt_vk_product *product,
                                const struct lt_vk_tiling *tiling);
struct lt_vk_tiling lt_vk_choose_tiling(const struct lt_vk_machine *machine, const struct lt_vk_product *product);

// Packs the operands and runs the tiles. `kernel` counts those.
void lt_vk_tiled_product(struct lt_vk_recorder *recorder, const struct lt_step *step,
                         const struct lt_vk_product *product, const struct lt_vk_tiling *tiling,
                         struct lt_kernel *kernel);
// Runs any MATMUL or CONV by tiles, with bounded scratch.
void lt_vk_product_in_pieces(struct lt_vk_recorder *recorder, const struct lt_step *step);

// These two take float operands: with up to LT_VK_SMALL_TERMS terms, and with contiguous rows.
#define LT_VK_SMALL_TERMS 8
#define LT_VK_NARROW_SIDE 32
void lt_vk_small_product(struct lt_vk_recorder *recorder, const struct lt_step *step);
void lt_vk_narrow_product(struct lt_vk_recorder *recorder, const struct lt_step *step);
// Whether kept weights are so many that matrix units beat the other kernels, even with few columns.
bool lt_vk_suits_matrices(const struct lathe_vulkan_info *info, const struct lt_step *step);
#define LT_VK_THIN_COLUMNS 12
// Runs a MATMUL that has so few columns or rows. False for any other.
bool lt_vk_thin_product(struct lt_vk_recorder *recorder, const struct lt_step *step);
