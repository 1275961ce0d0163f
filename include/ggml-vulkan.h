// The Vulkan devices. They are numbered from 0, in the order of GGML_VK_VISIBLE_DEVICES where that is set.
#pragma once

#include "ggml-backend.h"
#include "ggml.h"

#define GGML_VK_NAME "Vulkan"
#define GGML_VK_MAX_DEVICES 16

#ifdef __cplusplus
extern "C" {
#endif

GGML_API ggml_backend_reg_t ggml_backend_vk_reg(void);
// 0 without a loader or a driver.
GGML_API int ggml_backend_vk_get_device_count(void);
// For a device that does not exist these report the cause and give "", 0 or NULL.
GGML_API void ggml_backend_vk_get_device_description(int device, char *description, size_t description_size);
GGML_API void ggml_backend_vk_get_device_memory(int device, size_t *free, size_t *total);
GGML_API ggml_backend_t ggml_backend_vk_init(size_t dev_num);
GGML_API ggml_backend_buffer_type_t ggml_backend_vk_buffer_type(size_t dev_num);

GGML_API bool ggml_backend_is_vk(ggml_backend_t backend);
// Host memory that device 0 transfers to and from directly. Plain host memory when there is no device.
GGML_API ggml_backend_buffer_type_t ggml_backend_vk_host_buffer_type(void);

#ifdef __cplusplus
}
#endif
