// Asks the device whether its cooperative matrices have the layout that shaders/fragments.glsl builds.
#include "base/os.h"
#include "vulkan/recorder.h"

static void record_probe(struct lt_vk_recorder *recorder, void *argument) {
    static struct lt_kernel kernel = {.name = "vulkan.probe"};
    char **verdict = argument;
    *verdict = lt_vk_scratch(recorder, sizeof(uint32_t));
    lt_vk_dispatch(recorder, &(struct lt_vk_dispatch){.shader = "probe_coopmat",
                                                      .kernel = &kernel,
                                                      .constants = {32},
                                                      .groups = {1},
                                                      .params = verdict,
                                                      .params_size = sizeof *verdict,
                                                      .writes = {lt_vk_range(*verdict, sizeof(uint32_t))}});
}

bool lt_vk_probe_fragments(struct lt_vk_device *device) {
    const struct lathe_vulkan_info *info = &device->info;
    const struct lathe_matrix_shape *shape = &info->matrix_shapes[0];
    if (!info->cooperative_matrix || info->subgroup_size != 32 || shape->m != 16 || shape->n != 16 || shape->k != 16 ||
        lt_env_flag("LATHE_VK_DISABLE_DIRECT")) {
        return false;
    }
    struct lt_vk_recorder recorder = {.device = device, .info = *info};
    struct lt_vk_recording recording = {0};
    char *address = NULL;
    uint64_t generation = 0;
    uint32_t verdict = 0;
    const bool ran = lt_vk_collect(&recorder, record_probe, &address, &generation) == GGML_STATUS_SUCCESS &&
                     lt_vk_play_new(&recorder, &recording) && lt_vk_read(device, address, &verdict, sizeof verdict);
    lt_vk_clear_recording(device, &recording);
    lt_vk_free_recorder(&recorder);
    return ran && verdict == 1;
}
