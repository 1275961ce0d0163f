// MATMUL and CONV steps as one kind of work: each result sums, over steps, a slab of a filter times a slab of an image.
//
// A row of the result belongs to a filter (a row of a MATMUL's first operand), and a column to a position (x, y, item).
#pragma once

#include "vulkan/product/pack.h"

struct lt_vk_product {
    enum lt_vk_format format;
    struct lt_vk_operand filters, image;
    int64_t rows, columns, steps;
    int64_t batches;           // runs of `columns` with filters of their own
    int64_t filter_sharing[2]; // how many batches along y and item use one set of filters
    int64_t outputs[2];        // positions along x and y
    int64_t pitch[2];          // packed image rows from one position to the next, along x and y
    int64_t tap_pitch[2];      // and from one tap to the next
};

struct lt_vk_product lt_vk_describe_product(const struct lt_step *step, enum lt_vk_format format);

// How a product is cut up for its kernel.
struct lt_vk_tiling {
    const char *shader;
    uint32_t group_size;
    uint32_t constants[10]; // the shader's, from constant_id 4
    int64_t rows, columns;  // of a workgroup
    int64_t splits;         // parts of the sum that run side by side
};

struct lt_vk_tiling lt_vk_choose_tiling(const struct lt_vk_recorder *recorder, const struct lt_vk_product *product);
// Whether the device has matrix units that the kernels can use.
bool lt_vk_uses_matrices(const struct lathe_vulkan_info *info);

// Packs the operands and runs the tiles. `kernel` counts those.
void lt_vk_tiled_product(struct lt_vk_recorder *recorder, const struct lt_step *step,
                         const struct lt_vk_product *product, const struct lt_vk_tiling *tiling,
                         struct lt_kernel *kernel);
// Runs a MATMUL that has few columns or rows. False for any other.
bool lt_vk_thin_product(struct lt_vk_recorder *recorder, const struct lt_step *step);
