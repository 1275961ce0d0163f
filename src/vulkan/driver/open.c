// Makes the logical device and the few objects that last as long as it does.
#include "vulkan/driver/api.h"

static VkResult create_device(const struct lt_vk_device *device, struct lt_vk_driver *vk) {
    const struct lathe_vulkan_info *info = &device->info;
    const char *extensions[8];
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = vk->queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    VkPhysicalDeviceVulkan11Features use11 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                              .storageBuffer16BitAccess = true};
    VkPhysicalDeviceVulkan12Features use12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                              .pNext = &use11,
                                              .storageBuffer8BitAccess = true,
                                              .shaderFloat16 = info->f16,
                                              .scalarBlockLayout = true,
                                              .timelineSemaphore = true,
                                              .bufferDeviceAddress = true,
                                              .vulkanMemoryModel = info->cooperative_matrix,
                                              .vulkanMemoryModelDeviceScope = info->cooperative_matrix};
    const VkPhysicalDeviceFeatures use10 = {.shaderInt64 = true};
    VkDeviceCreateInfo create = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .pNext = &use12,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue,
                                 .ppEnabledExtensionNames = extensions,
                                 .pEnabledFeatures = &use10};
    if (vk->is_portability_subset) {
        extensions[create.enabledExtensionCount++] = "VK_KHR_portability_subset";
    }
#ifdef VK_KHR_cooperative_matrix
    VkPhysicalDeviceSubgroupSizeControlFeatures control = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
        .subgroupSizeControl = vk->sets_subgroup_size,
        .computeFullSubgroups = true};
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, .cooperativeMatrix = true};
    if (info->cooperative_matrix) {
        extensions[create.enabledExtensionCount++] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
        extensions[create.enabledExtensionCount++] = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
        lt_vk_chain(&create, &control);
        lt_vk_chain(&create, &matrices);
    }
#endif
    return vk->instance->CreateDevice(vk->physical, &create, NULL, &vk->handle);
}

// Every shader has one layout: a uniform block of parameters, and the first workgroup's position as push constants.
static VkResult create_layouts(struct lt_vk_driver *vk) {
    const VkDescriptorSetLayoutBinding binding = {.descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC,
                                                  .descriptorCount = 1,
                                                  .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding};
    const VkPushConstantRange push = {.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = 3 * sizeof(uint32_t)};
    const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = 1,
                                               .pSetLayouts = &vk->set_layout,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &push};
    const VkResult result = vk->CreateDescriptorSetLayout(vk->handle, &set, NULL, &vk->set_layout);
    return result ? result : vk->CreatePipelineLayout(vk->handle, &layout, NULL, &vk->pipeline_layout);
}

static VkResult create_queue_objects(struct lt_vk_driver *vk) {
    vk->GetDeviceQueue(vk->handle, vk->queue_family, 0, &vk->queue);
    const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = vk->queue_family};
    const VkResult result = vk->CreateSemaphore(vk->handle, &semaphore, NULL, &vk->timeline);
    return result ? result : vk->CreateCommandPool(vk->handle, &pool, NULL, &vk->command_pool);
}

#define LOAD(name) vk->name = (PFN_vk##name)vk->instance->GetDeviceProcAddr(vk->handle, "vk" #name);

bool lt_vk_open_device(struct lt_vk_device *device) {
    struct lt_vk_driver *vk = device->driver;
    if (!vk->handle && !lt_vk_check(device, create_device(device, vk), "open the device")) {
        vk->handle = VK_NULL_HANDLE;
        return false;
    }
    LT_VK_DEVICE_FUNCTIONS(LOAD)
    return lt_vk_check(device, create_layouts(vk), "create a pipeline layout") &&
           lt_vk_check(device, create_queue_objects(vk), "set up the queue");
}
