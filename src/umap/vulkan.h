// The Vulkan side of umap/device.h.
#pragma once

#include "umap/device.h"
#include "vulkan/dispatch.h"

// Of shaders/distance_tile.glsl.
#define LT_VK_TILE_A 64
#define LT_VK_TILE_B 128
#define LT_VK_LONG_ROW 1024

// Queues the dispatches in order.
bool lt_umap_dispatch(struct lt_job *job, const struct lt_vk_dispatch *dispatches, size_t count);
// The shape of the matrix units that shortlist neighbours, or NULL.
const struct lathe_matrix_shape *lt_umap_matrix_shape(const struct lathe_vulkan_info *info);
bool lt_umap_vulkan_scan(struct lt_job *job, struct lt_scan_args *args);
