// Vulkan's functions, loaded at run time, and the objects that the files of this folder share.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "vulkan/driver.h"

#define LT_VK_INSTANCE_FUNCTIONS(X)       \
    X(CreateDevice)                       \
    X(EnumerateDeviceExtensionProperties) \
    X(EnumeratePhysicalDevices)           \
    X(GetDeviceProcAddr)                  \
    X(GetPhysicalDeviceFeatures2)         \
    X(GetPhysicalDeviceMemoryProperties2) \
    X(GetPhysicalDeviceProperties)        \
    X(GetPhysicalDeviceProperties2)       \
    X(GetPhysicalDeviceQueueFamilyProperties)

#define LT_VK_DEVICE_FUNCTIONS(X)  \
    X(AllocateCommandBuffers)      \
    X(AllocateDescriptorSets)      \
    X(AllocateMemory)              \
    X(BeginCommandBuffer)          \
    X(BindBufferMemory)            \
    X(CmdBindDescriptorSets)       \
    X(CmdBindPipeline)             \
    X(CmdCopyBuffer)               \
    X(CmdDispatch)                 \
    X(CmdFillBuffer)               \
    X(CmdPipelineBarrier)          \
    X(CmdPushConstants)            \
    X(CmdResetQueryPool)           \
    X(CmdWriteTimestamp)           \
    X(CreateBuffer)                \
    X(CreateCommandPool)           \
    X(CreateComputePipelines)      \
    X(CreateDescriptorPool)        \
    X(CreateDescriptorSetLayout)   \
    X(CreatePipelineLayout)        \
    X(CreateQueryPool)             \
    X(CreateSemaphore)             \
    X(CreateShaderModule)          \
    X(DestroyBuffer)               \
    X(DestroyDescriptorPool)       \
    X(DestroyQueryPool)            \
    X(DestroyShaderModule)         \
    X(EndCommandBuffer)            \
    X(FreeCommandBuffers)          \
    X(FreeMemory)                  \
    X(GetBufferDeviceAddress)      \
    X(GetBufferMemoryRequirements) \
    X(GetDeviceQueue)              \
    X(GetQueryPoolResults)         \
    X(GetSemaphoreCounterValue)    \
    X(MapMemory)                   \
    X(QueueSubmit)                 \
    X(UpdateDescriptorSets)        \
    X(WaitSemaphores)

#define LT_VK_POINTER(name) PFN_vk##name name;

struct lt_vk_instance {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    LT_VK_INSTANCE_FUNCTIONS(LT_VK_POINTER)
};

#define LT_VK_TRANSFERS 16
#define LT_VK_PIPELINE_BUCKETS 256

struct lt_vk_driver {
    const struct lt_vk_instance *instance;
    VkPhysicalDevice physical;
    uint8_t uuid[VK_UUID_SIZE];
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t queue_family, heap;
    float nanoseconds_per_tick; // 0 without timestamps
    bool has_budget, is_portability_subset, sets_subgroup_size;

    LT_VK_DEVICE_FUNCTIONS(LT_VK_POINTER)
    VkDevice handle;
    VkQueue queue;
    VkSemaphore timeline; // holds the ticket of the latest finished submission
    VkCommandPool command_pool;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout pipeline_layout;
    struct {
        VkCommandBuffer buffer;
        uint64_t ticket;
    } transfers[LT_VK_TRANSFERS];
    unsigned next_transfer;
    struct lt_vk_pipeline *pipelines[LT_VK_PIPELINE_BUCKETS];
};

struct lt_vk_block_handles {
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkDescriptorPool descriptor_pool; // these two for parameters only
    VkDescriptorSet descriptors;
};

struct lt_vk_pipeline {
    VkPipeline handle;
    VkResult result; // VK_NOT_READY before it is compiled, and VK_INCOMPLETE meanwhile
    const struct lt_vk_shader *shader;
    uint32_t constants[LT_VK_CONSTANTS];
    struct lt_vk_pipeline *next;
};

const char *lt_vk_result_text(VkResult result);
// Reports a failure to do `action`, and notes a lost device.
bool lt_vk_check(struct lt_vk_device *device, VkResult result, const char *action);
// Fills in the description and limits of device->driver->physical. Returns what the device lacks, or NULL.
const char *lt_vk_describe_device(struct lt_vk_device *device);

// Puts a structure at the head of another's pNext chain.
static inline void lt_vk_chain(void *head, void *added) {
    VkBaseOutStructure *first = head;
    VkBaseOutStructure *second = added;
    second->pNext = first->pNext;
    first->pNext = second;
}
