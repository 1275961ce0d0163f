// Opens the loader and lists its devices. Nothing here is ever closed: a driver may be gone before exit handlers run.
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/os.h"
#include "vulkan/driver/api.h"

#define MAX_PHYSICAL_DEVICES 64

const char *lt_vk_result_text(VkResult result) {
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
        return "out of host memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return "out of device memory";
    case VK_ERROR_DEVICE_LOST:
        return "the device was lost";
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return "no Vulkan driver is installed";
    case VK_ERROR_INITIALIZATION_FAILED:
        return "the driver could not initialise it";
    case VK_ERROR_TOO_MANY_OBJECTS:
        return "it exceeds the device's limits";
    case VK_ERROR_LAYER_NOT_PRESENT:
    case VK_ERROR_EXTENSION_NOT_PRESENT:
    case VK_ERROR_FEATURE_NOT_PRESENT:
        return "a layer, extension or feature is missing";
    default:
        return "the driver failed";
    }
}

bool lt_vk_check(struct lt_vk_device *device, VkResult result, const char *action) {
    if (result == VK_ERROR_DEVICE_LOST) {
        device->is_lost = true;
    }
    return result == VK_SUCCESS ||
           lt_fail("%s: cannot %s: %s (VkResult %d)", device->name, action, lt_vk_result_text(result), result);
}

static PFN_vkGetInstanceProcAddr open_loader(void) {
    static const char *const names[] = {"libvulkan.so.1",
                                        "vulkan-1.dll",
                                        "libvulkan.1.dylib",
                                        "libMoltenVK.dylib",
                                        "/usr/local/lib/libvulkan.1.dylib",
                                        "/opt/homebrew/lib/libvulkan.1.dylib"};
    const char *chosen = getenv("LATHE_VK_LOADER");
    void *library = chosen ? lt_os_open_library(chosen) : NULL;
    for (size_t i = 0; i < LT_COUNT(names) && !library && !chosen; i++) {
        library = lt_os_open_library(names[i]);
    }
    return library ? (PFN_vkGetInstanceProcAddr)lt_os_find_symbol(library, "vkGetInstanceProcAddr") : NULL;
}

#define LOAD(name) instance->name = (PFN_vk##name)instance->GetInstanceProcAddr(instance->handle, "vk" #name);

static VkResult create_instance(struct lt_vk_instance *instance) {
    static const char *const portability = "VK_KHR_portability_enumeration"; // lists MoltenVK
    const VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Lathe", .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo plain = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                        .pApplicationInfo = &application};
    VkInstanceCreateInfo portable = plain;
    portable.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    portable.enabledExtensionCount = 1;
    portable.ppEnabledExtensionNames = &portability;
    const PFN_vkCreateInstance create = (PFN_vkCreateInstance)instance->GetInstanceProcAddr(NULL, "vkCreateInstance");
    VkResult result = create(&portable, NULL, &instance->handle);
    if (result == VK_ERROR_EXTENSION_NOT_PRESENT) {
        result = create(&plain, NULL, &instance->handle);
    }
    if (result == VK_SUCCESS) {
        LT_VK_INSTANCE_FUNCTIONS(LOAD)
    }
    return result;
}

// The positions in the loader's list that GGML_VK_VISIBLE_DEVICES names, or else all of them.
static size_t choose_positions(const char *list, uint32_t n_physical, uint32_t positions[MAX_PHYSICAL_DEVICES]) {
    size_t count = 0;
    while (!list && count < n_physical) {
        positions[count] = (uint32_t)count;
        count++;
    }
    while (list && *(list += strspn(list, ", ")) && count < MAX_PHYSICAL_DEVICES) {
        const size_t length = strcspn(list, ", ");
        char *end = NULL;
        const unsigned long position = strtoul(list, &end, 10);
        if (end == list + length && position < n_physical) {
            positions[count++] = (uint32_t)position;
        } else {
            lt_log(GGML_LOG_LEVEL_WARN, "GGML_VK_VISIBLE_DEVICES names \"%.*s\", but the loader lists %u device(s)",
                   (int)length, list, n_physical);
        }
        list += length;
    }
    return count;
}

// A GPU that has two drivers installed appears twice.
static bool is_listed(const struct lt_vk_device *devices, size_t count, const struct lt_vk_device *device) {
    for (size_t i = 0; i < count; i++) {
        if (memcmp(devices[i].driver->uuid, device->driver->uuid, VK_UUID_SIZE) == 0 &&
            strcmp(devices[i].info.driver, device->info.driver) != 0) {
            return true;
        }
    }
    return false;
}

size_t lt_vk_find_devices(struct lt_vk_device *devices, size_t capacity, char *absence, size_t absence_size) {
    static struct lt_vk_instance instance;
    instance.GetInstanceProcAddr = open_loader();
    if (!instance.GetInstanceProcAddr) {
        snprintf(absence, absence_size, "the Vulkan loader is not installed");
        return 0;
    }
    VkPhysicalDevice physical[MAX_PHYSICAL_DEVICES];
    uint32_t n_physical = MAX_PHYSICAL_DEVICES;
    VkResult result = create_instance(&instance);
    if (result == VK_SUCCESS) {
        result = instance.EnumeratePhysicalDevices(instance.handle, &n_physical, physical);
    }
    if (result < 0) {
        snprintf(absence, absence_size, "Vulkan did not start: %s", lt_vk_result_text(result));
        return 0;
    }
    const char *visible = getenv("GGML_VK_VISIBLE_DEVICES");
    snprintf(absence, absence_size, visible ? "GGML_VK_VISIBLE_DEVICES names no device" : "no driver found a device");
    uint32_t positions[MAX_PHYSICAL_DEVICES];
    const size_t n_positions = choose_positions(visible, n_physical, positions);
    size_t count = 0;
    for (size_t i = 0; i < n_positions && count < capacity; i++) {
        struct lt_vk_device *device = &devices[count];
        *device = (struct lt_vk_device){.driver = lt_alloc(1, sizeof *device->driver)};
        if (!device->driver) {
            snprintf(absence, absence_size, "out of host memory");
            break;
        }
        device->driver->instance = &instance;
        device->driver->physical = physical[positions[i]];
        const char *lacks = lt_vk_describe_device(device);
        if (lacks) {
            snprintf(absence, absence_size, "%s lacks %s", device->description, lacks);
        } else if (device->is_software && !visible) {
            snprintf(absence, absence_size, "%s is a software device; GGML_VK_VISIBLE_DEVICES=%u would list it",
                     device->description, positions[i]);
        } else if (visible || !is_listed(devices, count, device)) {
            count++;
            continue;
        }
        lt_free(device->driver);
    }
    return count;
}
