// The list of devices and their locks.
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/os.h"
#include "ggml-vulkan.h"
#include "vulkan/driver.h"

static struct lt_vk_device devices[GGML_VK_MAX_DEVICES];
static size_t n_devices;
static char absence[384];
static atomic_bool is_exiting;

// Exit handlers that were registered before a device opened, such as a client's static destructors, run after this one
// and perhaps after the driver's own.
static void note_exit(void) {
    is_exiting = true;
}

bool lt_vk_is_exiting(void) {
    return is_exiting;
}

bool lt_vk_usable(const struct lt_vk_device *device) {
    if (device->fork_count != lt_fork_count()) {
        return lt_fail("%s: a Vulkan device cannot be used after fork(); the CPU can", device->name);
    }
    if (is_exiting) {
        return lt_fail("%s: a Vulkan device cannot be used once the process is exiting", device->name);
    }
    return !device->is_lost || lt_fail("%s: the device was lost", device->name);
}

bool lt_vk_lock_to_release(struct lt_vk_device *device) {
    return device->fork_count == lt_fork_count() && !is_exiting && pthread_mutex_lock(&device->lock) == 0;
}

bool lt_vk_lock(struct lt_vk_device *device) {
    if (!lt_vk_usable(device) || !lt_vk_lock_to_release(device)) {
        return false;
    }
    if (!device->is_open && lt_vk_open_device(device)) {
        device->is_open = true;
        device->has_direct_fragments = lt_vk_probe_fragments(device);
        (void)atexit(note_exit);
    }
    if (!device->is_open) {
        lt_vk_unlock(device);
        return false;
    }
    return true;
}

void lt_vk_unlock(struct lt_vk_device *device) {
    pthread_mutex_unlock(&device->lock);
}

static void publish(struct lt_vk_device *device, unsigned index) {
    snprintf(device->name, sizeof device->name, GGML_VK_NAME "%u", index);
    pthread_mutex_init(&device->lock, NULL);
    device->fork_count = lt_fork_count();
    device->buffer_type = (struct ggml_backend_buffer_type){.name = device->name,
                                                            .alignment = LT_VK_ALIGNMENT,
                                                            .max_size = device->info.max_buffer,
                                                            .device = &device->ggml,
                                                            .methods = &lt_vk_buffer_methods};
    device->pinned_type = device->buffer_type;
    device->pinned_type.name = GGML_VK_NAME "_Host";
    device->pinned_type.is_host = true;
    device->pinned_type.methods = &lt_vk_pinned_methods;
    device->ggml = (struct ggml_backend_device){.name = device->name,
                                                .description = device->description,
                                                .pci_address = *device->pci_address ? device->pci_address : NULL,
                                                .type = device->ggml.type,
                                                .family = ggml_backend_vk_reg(),
                                                .buffer_type = &device->buffer_type,
                                                .pinned_buffer_type = &device->pinned_type,
                                                .methods = &lt_vk_device_methods,
                                                .state = device};
}

static void find_devices(void) {
    n_devices = lt_vk_find_devices(devices, LT_COUNT(devices), absence, sizeof absence);
    for (unsigned i = 0; i < n_devices; i++) {
        publish(&devices[i], i);
    }
}

static size_t device_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_devices);
    return n_devices;
}

static ggml_backend_dev_t device_at(size_t index) {
    if (index < device_count()) {
        return &devices[index].ggml;
    }
    if (n_devices == 0) {
        lt_error("there is no Vulkan device: %s", absence);
    } else {
        lt_error("there is no Vulkan device %zu: the last is %zu", index, n_devices - 1);
    }
    return NULL;
}

ggml_backend_reg_t ggml_backend_vk_reg(void) {
    static struct ggml_backend_reg family = {
        .name = GGML_VK_NAME, .device_count = device_count, .device = device_at, .find_function = lt_vk_find_function};
    return &family;
}

bool lathe_vulkan_device_info(ggml_backend_dev_t device, struct lathe_vulkan_info *info) {
    if (!device || device->family != ggml_backend_vk_reg()) {
        return false;
    }
    *info = ((const struct lt_vk_device *)device->state)->info;
    return true;
}

const char *lathe_vulkan_absence(void) {
    return device_count() == 0 ? absence : NULL;
}
