#include "umap/vulkan.h"

#include "umap/sampling.h"

#define ROW_INVOCATIONS 8 // of shaders/umap_laplacian.comp
#define FLOPS_PER_FORCE 100.0

struct dispatches {
    const struct lt_vk_dispatch *items;
    size_t count;
};

static void record(struct lt_vk_recorder *recorder, void *argument) {
    const struct dispatches *dispatches = argument;
    for (size_t i = 0; i < dispatches->count; i++) {
        lt_vk_dispatch(recorder, &dispatches->items[i]);
    }
}

bool lt_umap_dispatch(struct lt_job *job, const struct lt_vk_dispatch *dispatches, size_t count) {
    return lt_vk_run(job->backend, record, &(struct dispatches){dispatches, count}) == GGML_STATUS_SUCCESS;
}

static struct lt_range floats(const float *address, int64_t count) {
    return lt_vk_range(address, (size_t)count * sizeof *address);
}

static bool distances(struct lt_job *job, const struct lt_distance_args *args) {
    static struct lt_kernel kernel = {.name = "vulkan.umap.distances"};
    const struct {
        uint64_t a, b, result;
        uint32_t a_rows, b_rows, columns, stride;
        float factor;
        uint32_t root, symmetric, aligned;
    } params = {(uintptr_t)args->a,
                (uintptr_t)args->b,
                (uintptr_t)args->out,
                (uint32_t)args->a_rows,
                (uint32_t)args->b_rows,
                (uint32_t)args->columns,
                (uint32_t)args->stride,
                args->factor,
                args->root,
                args->a == args->b && args->a_rows == args->b_rows,
                (uintptr_t)args->out % 16 == 0 && args->stride % 4 == 0};
    const struct lt_vk_dispatch dispatch = {
        .shader = "umap_distances",
        .kernel = &kernel,
        .constants = {LT_VK_GROUP, args->columns > LT_VK_LONG_ROW},
        .groups = {lt_div_up(args->b_rows, LT_VK_TILE_B), lt_div_up(args->a_rows, LT_VK_TILE_A)},
        .params = &params,
        .params_size = sizeof params,
        .reads = {floats(args->a, args->a_rows * args->columns), floats(args->b, args->b_rows * args->columns)},
        .writes = {floats(args->out, args->a_rows * args->stride)},
        .flops = 4.0 * (double)args->a_rows * (double)args->b_rows * (double)args->columns,
        .shape = {args->b_rows, args->a_rows, args->columns, 1}};
    return lt_umap_dispatch(job, &dispatch, 1);
}

static bool filter(struct lt_job *job, const struct lt_filter_args *args) {
    static struct lt_kernel kernel = {.name = "vulkan.umap.laplacian"};
    const struct {
        uint64_t offsets, columns, values, current, previous;
        int32_t rows, width;
        float scale, shift, carry;
    } params = {(uintptr_t)args->offsets,
                (uintptr_t)args->columns,
                (uintptr_t)args->values,
                (uintptr_t)args->current,
                (uintptr_t)args->previous,
                args->rows,
                args->width,
                args->scale,
                args->shift,
                args->carry};
    const int64_t count = (int64_t)args->rows * args->width;
    const struct lt_vk_dispatch dispatch = {
        .shader = "umap_laplacian",
        .kernel = &kernel,
        .groups = {lt_div_up(args->rows, LT_VK_GROUP / ROW_INVOCATIONS), args->width / LT_BLOCK_UNIT},
        .params = &params,
        .params_size = sizeof params,
        .reads = {floats(args->current, count)},
        .writes = {floats(args->previous, count)},
        .shape = {args->width, args->rows, 1, 1}};
    return lt_umap_dispatch(job, &dispatch, 1);
}

static bool epoch(struct lt_job *job, const struct lt_epoch_args *args) {
    static struct lt_kernel kernel = {.name = "vulkan.umap.epoch"};
    const struct {
        uint64_t first_slots, rates, edges, current, next, others;
        int32_t n_vertices, n_others, stride, others_stride, n_negatives;
        uint32_t target_bits, epoch, seed;
        float a, b, repulsion, learning_rate, damping;
    } params = {(uintptr_t)args->first_slots,
                (uintptr_t)args->rates,
                (uintptr_t)args->edges,
                (uintptr_t)args->current,
                (uintptr_t)args->next,
                (uintptr_t)args->others,
                args->n_vertices,
                args->n_others,
                args->stride,
                args->others_stride,
                args->n_negatives,
                args->target_bits,
                args->epoch,
                args->seed,
                args->a,
                args->b,
                args->repulsion,
                args->learning_rate,
                args->damping};
    const int64_t count = (int64_t)args->stride * args->n_components;
    const struct lt_vk_dispatch dispatch = {.shader = "umap_epoch",
                                            .kernel = &kernel,
                                            .constants = {LT_VK_GROUP, (uint32_t)args->n_components},
                                            .groups = {lt_div_up(args->n_vertices, LT_VK_GROUP)},
                                            .params = &params,
                                            .params_size = sizeof params,
                                            .reads = {floats(args->current, count)},
                                            .writes = {floats(args->next, count)},
                                            .flops = FLOPS_PER_FORCE * LT_GROUP * (double)args->n_slots *
                                                     (args->n_negatives + 2) * args->n_components,
                                            .shape = {args->n_components, args->n_vertices, 1, 1}};
    return lt_umap_dispatch(job, &dispatch, 1);
}

const struct lt_umap_device *lt_umap_vulkan(ggml_backend_t backend) {
    static const struct lt_umap_device plain = {LT_VK_TILE_A, INT64_C(1) << 38,    100000, 0.2,
                                                distances,    lt_umap_vulkan_scan, filter, epoch};
    // Matrix units keep exact search the faster for longer.
    static const struct lt_umap_device with_matrices = {LT_VK_TILE_A, INT64_C(1) << 42,    150000, 0.05,
                                                        distances,    lt_umap_vulkan_scan, filter, epoch};
    struct lathe_vulkan_info info;
    return lathe_vulkan_device_info(backend->device, &info) && lt_umap_matrix_shape(&info) ? &with_matrices : &plain;
}
