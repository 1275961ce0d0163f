// Running shaders: all that the code for a step, or for work outside graphs, needs of the Vulkan back end.
//
// Dispatches take effect in the order given. The recorder overlaps those whose ranges are independent, and splits a
// grid that is too large for the device or its watchdog. It keeps a failure and reports it at the end.
#pragma once

#include "base/profile.h"
#include "lathe-vulkan.h"
#include "plan/step.h"

#define LT_VK_OWN_CONSTANTS 24
#define LT_VK_CONSTANTS 40 // the rest describe a step: see shaders/step.glsl
#define LT_VK_MAX_READS 16
#define LT_VK_MAX_WRITES 8
#define LT_VK_MAX_PARAMS 2048
// A workgroup size that every device has.
#define LT_VK_GROUP 128

struct lt_vk_recorder;

struct lt_vk_dispatch {
    const char *shader;       // the name of a file in a shaders/ folder, without ".comp"
    struct lt_kernel *kernel; // counts the runs
    // By constant_id. The first is the workgroup size, LT_VK_GROUP when 0. Each set of values compiles a pipeline.
    uint32_t constants[LT_VK_CONSTANTS];
    int64_t groups[3]; // 0 counts as 1 on the last two axes
    // For a step: the shape of step.grid. Where `groups` is left out, each of its positions gets an invocation.
    int64_t grid[GGML_MAX_DIMS];
    const void *params; // copied; the shader reads them through PARAMS, in scalar layout
    size_t params_size;
    struct lt_range reads[LT_VK_MAX_READS]; // unused entries stay empty
    struct lt_range writes[LT_VK_MAX_WRITES];
    double flops;                 // roughly; needed only for work that could outlast a watchdog
    int64_t shape[GGML_MAX_DIMS]; // for the profile
};

#define LT_VK_SHAPE(ne) \
    { (ne)[0], (ne)[1], (ne)[2], (ne)[3] }
// With one position for each `run` of axis 0.
#define LT_VK_RUNS(ne, run) \
    { lt_div_up((ne)[0], run), (ne)[1], (ne)[2], (ne)[3] }

static inline struct lt_range lt_vk_range(const void *address, size_t bytes) {
    return (struct lt_range){(uintptr_t)address, (uintptr_t)address + bytes};
}

const struct lathe_vulkan_info *lt_vk_info(const struct lt_vk_recorder *recorder);
// Whether a shader may build cooperative matrices from registers, through shaders/fragments.glsl.
bool lt_vk_has_direct_fragments(const struct lt_vk_recorder *recorder);
void lt_vk_dispatch(struct lt_vk_recorder *recorder, const struct lt_vk_dispatch *dispatch);
// For a shader that includes step.glsl: adds the step's parameters, types and ranges to those of `dispatch`.
// The step is a description only, so a changed or made-up one serves as well.
void lt_vk_dispatch_step(struct lt_vk_recorder *recorder, const struct lt_step *step,
                         const struct lt_vk_dispatch *dispatch);

// Device memory of unknown contents that lasts for the current step.
char *lt_vk_scratch(struct lt_vk_recorder *recorder, size_t bytes);
// Starts another step: the scratch given out so far may be given out again.
void lt_vk_begin_step(struct lt_vk_recorder *recorder);
// Memory for a form of `source` that the caller tells from its other forms by `form`. When *ready it holds that form
// already; otherwise the caller dispatches the work that fills it. Only weights are kept from one step to another.
char *lt_vk_prepared(struct lt_vk_recorder *recorder, const struct lt_view *source, uint64_t form, size_t bytes,
                     bool *ready);

// Queues work outside a graph, as one step; lt_backend_wait waits for it. `record` may be called twice, of which only
// the last counts, and may call only the functions above.
enum ggml_status lt_vk_run(ggml_backend_t backend, void (*record)(struct lt_vk_recorder *, void *), void *argument);
