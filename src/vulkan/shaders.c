#include "vulkan/shaders.h"

#include <string.h>

#include "lathe-vulkan.h"

const struct lt_vk_shader *lt_vk_find_shader(const char *name) {
    for (const struct lt_vk_shader *shader = lt_vk_shaders; shader->name; shader++) {
        if (strcmp(shader->name, name) == 0) {
            return shader;
        }
    }
    return NULL;
}

bool lt_vk_has_shaders(const char *suffix) {
    for (const struct lt_vk_shader *shader = lt_vk_shaders; shader->name; shader++) {
        const size_t length = strlen(shader->name);
        if (length >= strlen(suffix) && strcmp(shader->name + length - strlen(suffix), suffix) == 0) {
            return true;
        }
    }
    return false;
}

const char *lathe_vulkan_build_limitation(void) {
    if (!lt_vk_has_shaders("_coopmat")) {
        return "this build has no cooperative-matrix kernels: its glslc or Vulkan headers are too old for them";
    }
    return NULL;
}
