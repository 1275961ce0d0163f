// The public Vulkan functions of a build without Vulkan: a family that has no devices.
#include "base/error.h"
#include "ggml-vulkan.h"
#include "lathe-vulkan.h"
#include "run/backend.h"

const char *lathe_vulkan_build_limitation(void) {
    return "this build has no Vulkan support, which needs glslc and the Vulkan headers";
}

const char *lathe_vulkan_absence(void) {
    return lathe_vulkan_build_limitation();
}

static size_t device_count(void) {
    return 0;
}

static ggml_backend_dev_t device_at(size_t index) {
    lt_error("there is no Vulkan device %zu: %s", index, lathe_vulkan_absence());
    return NULL;
}

ggml_backend_reg_t ggml_backend_vk_reg(void) {
    static struct ggml_backend_reg family = {.name = GGML_VK_NAME, .device_count = device_count, .device = device_at};
    return &family;
}

bool lathe_vulkan_device_info(ggml_backend_dev_t device, struct lathe_vulkan_info *info) {
    (void)device;
    (void)info;
    return false;
}

void lathe_vulkan_allow_matrices(ggml_backend_t backend, bool allowed) {
    (void)backend;
    (void)allowed;
}
