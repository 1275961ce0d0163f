// Asks a physical device what it can do.
#include <stdio.h>

#include "base/memory.h"
#include "base/os.h"
#include "vulkan/driver/api.h"
#include "vulkan/shaders.h"

struct extensions {
    VkExtensionProperties *list;
    uint32_t count;
};

static bool has(const struct extensions *extensions, const char *name) {
    for (uint32_t i = 0; i < extensions->count; i++) {
        if (strcmp(extensions->list[i].extensionName, name) == 0) {
            return true;
        }
    }
    return false;
}

// Each fills one structure, which has its sType set.
static void get_properties(const struct lt_vk_driver *vk, void *properties) {
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = properties};
    vk->instance->GetPhysicalDeviceProperties2(vk->physical, &all);
}

static VkPhysicalDeviceFeatures get_features(const struct lt_vk_driver *vk, void *features) {
    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = features};
    vk->instance->GetPhysicalDeviceFeatures2(vk->physical, &all);
    return all.features;
}

static bool choose_queue(struct lt_vk_driver *vk, const VkPhysicalDeviceLimits *limits) {
    VkQueueFamilyProperties families[16];
    uint32_t count = LT_COUNT(families);
    vk->instance->GetPhysicalDeviceQueueFamilyProperties(vk->physical, &count, families);
    bool found = false;
    for (uint32_t i = 0; i < count; i++) {
        // A queue without graphics does not hold up the display.
        const VkQueueFlags flags = families[i].queueFlags;
        if ((flags & VK_QUEUE_COMPUTE_BIT) && (!found || !(flags & VK_QUEUE_GRAPHICS_BIT))) {
            vk->queue_family = i;
            vk->nanoseconds_per_tick = families[i].timestampValidBits ? limits->timestampPeriod : 0;
            found = true;
        }
    }
    return found;
}

static void describe_memory(struct lt_vk_device *device, const struct extensions *extensions, size_t max_allocation) {
    struct lt_vk_driver *vk = device->driver;
    VkPhysicalDeviceMemoryProperties2 memory = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
    vk->instance->GetPhysicalDeviceMemoryProperties2(vk->physical, &memory);
    vk->memory = memory.memoryProperties;
    for (uint32_t i = 0; i < vk->memory.memoryHeapCount; i++) {
        const VkMemoryHeap heap = vk->memory.memoryHeaps[i];
        if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) && heap.size > device->info.memory) {
            device->info.memory = heap.size;
            vk->heap = i;
        }
    }
    // NVIDIA states just under 4 GiB for an allocation, and grants any size that fits.
    const bool binding = device->info.vendor_id != LT_VK_NVIDIA && max_allocation < device->info.memory;
    size_t largest = binding ? max_allocation : device->info.memory;
    if (has(extensions, VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) {
        VkPhysicalDeviceMaintenance4Properties buffers = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
        get_properties(vk, &buffers);
        largest = buffers.maxBufferSize < largest ? buffers.maxBufferSize : largest;
    }
    device->info.max_buffer = largest / LT_VK_ALIGNMENT * LT_VK_ALIGNMENT;
    vk->has_budget = has(extensions, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
}

static uint32_t count_cores(const struct lt_vk_device *device, const struct extensions *extensions) {
    if (has(extensions, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
        VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
        get_properties(device->driver, &nvidia);
        return nvidia.shaderSMCount;
    }
    if (has(extensions, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
        VkPhysicalDeviceShaderCoreProperties2AMD amd = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
        get_properties(device->driver, &amd);
        return amd.activeComputeUnitCount;
    }
    return device->ggml.type == GGML_BACKEND_DEVICE_TYPE_GPU && !device->is_software ? 32 : 8;
}

static void describe_pci_address(struct lt_vk_device *device) {
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {.sType =
                                                       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    get_properties(device->driver, &pci);
    snprintf(device->pci_address, sizeof device->pci_address, "%04x:%02x:%02x.%x", pci.pciDomain & 0xffffU,
             pci.pciBus & 0xffU, pci.pciDevice & 0xffU, pci.pciFunction & 0xfU);
}

static void describe_subgroups(struct lt_vk_device *device, const struct extensions *extensions, uint32_t usual) {
    VkPhysicalDeviceSubgroupSizeControlProperties sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
        .minSubgroupSize = usual,
        .maxSubgroupSize = usual};
    if (has(extensions, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
        get_properties(device->driver, &sizes);
    }
    device->info.subgroup_size = usual;
    device->info.subgroup_min_size = sizes.minSubgroupSize;
    device->info.subgroup_max_size = sizes.maxSubgroupSize;
    device->driver->sets_subgroup_size = sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
}

#ifdef VK_KHR_cooperative_matrix
// Keeps the largest shape first.
static void list_matrix_shapes(struct lt_vk_device *device) {
    const struct lt_vk_instance *instance = device->driver->instance;
    VkCooperativeMatrixPropertiesKHR all[64];
    uint32_t count = LT_COUNT(all);
    for (uint32_t i = 0; i < count; i++) {
        all[i] = (VkCooperativeMatrixPropertiesKHR){.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    }
    const PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)instance->GetInstanceProcAddr(
            instance->handle, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    if (!list || list(device->driver->physical, &count, all) < 0) {
        return;
    }
    struct lathe_matrix_shape *shapes = device->info.matrix_shapes;
    for (uint32_t i = 0; i < count && device->info.n_matrix_shapes < LATHE_VULKAN_MAX_SHAPES; i++) {
        if (all[i].AType == VK_COMPONENT_TYPE_FLOAT16_KHR && all[i].BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
            all[i].CType == VK_COMPONENT_TYPE_FLOAT32_KHR && all[i].ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
            all[i].scope == VK_SCOPE_SUBGROUP_KHR) {
            const struct lathe_matrix_shape shape = {all[i].MSize, all[i].NSize, all[i].KSize};
            const bool largest = shape.m * shape.n * shape.k > shapes[0].m * shapes[0].n * shapes[0].k;
            shapes[device->info.n_matrix_shapes++] = largest ? shapes[0] : shape;
            shapes[0] = largest ? shape : shapes[0];
        }
    }
}

static void describe_matrices(struct lt_vk_device *device, const struct extensions *extensions) {
    struct lt_vk_driver *vk = device->driver;
    struct lathe_vulkan_info *info = &device->info;
    if (!has(extensions, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME) ||
        !has(extensions, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
        return;
    }
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    VkPhysicalDeviceSubgroupSizeControlFeatures control = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
    get_features(vk, &matrices);
    get_features(vk, &control);
    vk->sets_subgroup_size = vk->sets_subgroup_size && control.subgroupSizeControl;
    if (matrices.cooperativeMatrix && control.computeFullSubgroups) {
        list_matrix_shapes(device);
    }
    info->cooperative_matrix =
        info->n_matrix_shapes > 0 && lt_vk_has_shaders("_coopmat") && !lt_env_flag("GGML_VK_DISABLE_COOPMAT");
#ifdef VK_NV_cooperative_matrix2
    if (info->cooperative_matrix && has(extensions, VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME)) {
        VkPhysicalDeviceCooperativeMatrix2FeaturesNV second = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV};
        get_features(vk, &second);
        info->cooperative_matrix2 =
            second.cooperativeMatrixWorkgroupScope && second.cooperativeMatrixFlexibleDimensions &&
            second.cooperativeMatrixTensorAddressing && !lt_env_flag("GGML_VK_DISABLE_COOPMAT2");
    }
#endif
}
#else
static void describe_matrices(struct lt_vk_device *device, const struct extensions *extensions) {
    (void)device;
    (void)extensions;
}
#endif

// No more than Vulkan guarantees, and for grids, buffers and submissions so little that small tests cross the limits.
static void lower_limits(struct lt_vk_device *device) {
    struct lathe_vulkan_info *info = &device->info;
    info->max_buffer = (size_t)64 << 20;
    info->shared_memory = 16384;
    info->max_invocations = 128;
    info->max_workgroups[0] = 61;
    info->max_workgroups[1] = 3;
    info->max_workgroups[2] = 2;
    device->flops_per_submission = 1e7;
}

static const char *describe_features(struct lt_vk_device *device, const struct extensions *extensions) {
    VkPhysicalDeviceVulkan11Features has11 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
    VkPhysicalDeviceVulkan12Features has12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceVulkan11Properties is11 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
    VkPhysicalDeviceVulkan12Properties is12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    const VkPhysicalDeviceFeatures has10 = get_features(device->driver, &has11);
    get_features(device->driver, &has12);
    get_properties(device->driver, &is11);
    get_properties(device->driver, &is12);
    if (!has10.shaderInt64 || !has12.bufferDeviceAddress || !has12.scalarBlockLayout) {
        return "buffer device addresses, 64-bit integers or scalar layout";
    }
    if (!has11.storageBuffer16BitAccess || !has12.storageBuffer8BitAccess) {
        return "8-bit or 16-bit storage";
    }
    const VkSubgroupFeatureFlags operations = VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT |
                                              VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT;
    if ((is11.subgroupSupportedOperations & operations) != operations) {
        return "subgroup operations";
    }
    if (!is12.shaderSignedZeroInfNanPreserveFloat32) {
        return "arithmetic that keeps NaN and infinity";
    }
    struct lathe_vulkan_info *info = &device->info;
    snprintf(info->driver, sizeof info->driver, "%.40s %.80s", is12.driverName, is12.driverInfo);
    memcpy(device->driver->uuid, is11.deviceUUID, VK_UUID_SIZE);
    describe_subgroups(device, extensions, is11.subgroupSize);
    info->bf16 = has(extensions, "VK_KHR_shader_bfloat16");
    info->integer_dot_product = has(extensions, "VK_KHR_shader_integer_dot_product");
    info->f16 = has12.shaderFloat16 && !lt_env_flag("GGML_VK_DISABLE_F16");
    describe_memory(device, extensions, is11.maxMemoryAllocationSize);
    if (info->f16 && is12.shaderRoundingModeRTEFloat16 && has12.vulkanMemoryModel &&
        has12.vulkanMemoryModelDeviceScope) {
        describe_matrices(device, extensions);
    }
    return NULL;
}

const char *lt_vk_describe_device(struct lt_vk_device *device) {
    struct lt_vk_driver *vk = device->driver;
    VkPhysicalDeviceProperties properties;
    vk->instance->GetPhysicalDeviceProperties(vk->physical, &properties);
    snprintf(device->description, sizeof device->description, "%s", properties.deviceName);
    const VkPhysicalDeviceLimits *limits = &properties.limits;
    if (properties.apiVersion < VK_API_VERSION_1_2 || !choose_queue(vk, limits)) {
        return "Vulkan 1.2 with a compute queue";
    }
    const bool integrated = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    device->ggml.type = integrated ? GGML_BACKEND_DEVICE_TYPE_IGPU : GGML_BACKEND_DEVICE_TYPE_GPU;
    device->is_software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    struct lathe_vulkan_info *info = &device->info;
    info->vendor_id = properties.vendorID;
    info->shared_memory = limits->maxComputeSharedMemorySize;
    info->max_push_constants = limits->maxPushConstantsSize;
    info->max_invocations =
        (uint32_t)lt_min(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]);
    memcpy(info->max_workgroups, limits->maxComputeWorkGroupCount, sizeof info->max_workgroups);

    struct extensions extensions = {0};
    vk->instance->EnumerateDeviceExtensionProperties(vk->physical, NULL, &extensions.count, NULL);
    extensions.list = lt_alloc(extensions.count, sizeof *extensions.list);
    if (!extensions.list) {
        return "the host memory to describe it";
    }
    vk->instance->EnumerateDeviceExtensionProperties(vk->physical, NULL, &extensions.count, extensions.list);
    const char *lacks = describe_features(device, &extensions);
    info->cores = (uint32_t)lt_max(1, count_cores(device, &extensions));
    device->flops_per_submission = device->is_software ? 2e8 : 5e9 * info->cores;
    vk->is_portability_subset = has(&extensions, "VK_KHR_portability_subset");
    if (has(&extensions, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) {
        describe_pci_address(device);
    }
    if (lt_env_flag("LATHE_VK_LOW_LIMITS")) {
        lower_limits(device);
    }
    lt_free(extensions.list);
    return lacks;
}

bool lt_vk_memory_budget(const struct lt_vk_device *device, size_t *available) {
    const struct lt_vk_driver *vk = device->driver;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                                .pNext = &budget};
    if (vk->has_budget) {
        vk->instance->GetPhysicalDeviceMemoryProperties2(vk->physical, &memory);
        *available = (size_t)lt_max(0, (int64_t)budget.heapBudget[vk->heap] - (int64_t)budget.heapUsage[vk->heap]);
    }
    return vk->has_budget;
}
