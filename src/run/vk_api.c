// The functions of ggml-vulkan.h, on top of the family of devices, which a build without Vulkan has too.
#include <stdio.h>

#include "ggml-vulkan.h"
#include "run/backend.h"

static ggml_backend_dev_t device_at(size_t index) {
    return ggml_backend_vk_reg()->device(index);
}

int ggml_backend_vk_get_device_count(void) {
    return (int)ggml_backend_vk_reg()->device_count();
}

void ggml_backend_vk_get_device_description(int device, char *description, size_t description_size) {
    ggml_backend_dev_t found = device_at((size_t)device);
    snprintf(description, description_size, "%s", found ? found->description : "");
}

void ggml_backend_vk_get_device_memory(int device, size_t *free, size_t *total) {
    ggml_backend_dev_t found = device_at((size_t)device);
    *free = *total = 0;
    if (found) {
        found->methods->memory(found, free, total);
    }
}

ggml_backend_t ggml_backend_vk_init(size_t dev_num) {
    ggml_backend_dev_t found = device_at(dev_num);
    return found ? ggml_backend_dev_init(found, NULL) : NULL;
}

ggml_backend_buffer_type_t ggml_backend_vk_buffer_type(size_t dev_num) {
    ggml_backend_dev_t found = device_at(dev_num);
    return found ? found->buffer_type : NULL;
}

bool ggml_backend_is_vk(ggml_backend_t backend) {
    return backend && backend->device->family == ggml_backend_vk_reg();
}

ggml_backend_buffer_type_t ggml_backend_vk_host_buffer_type(void) {
    return ggml_backend_vk_get_device_count() > 0 ? device_at(0)->pinned_buffer_type : ggml_backend_cpu_buffer_type();
}
