// Allocations from the driver, each under one buffer.
#include "base/memory.h"
#include "vulkan/driver/api.h"

#define MAPPED (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define TRANSFERRED (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

static const struct {
    VkBufferUsageFlags usage;
    VkMemoryPropertyFlags choices[2]; // the better first
} kinds[LT_VK_MEMORY_KINDS] = {
    [LT_VK_MEMORY_DEVICE] = {TRANSFERRED | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
                             {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT}},
    [LT_VK_MEMORY_PINNED] = {TRANSFERRED, {MAPPED | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, MAPPED}},
    [LT_VK_MEMORY_PARAMS] = {VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                             {MAPPED | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, MAPPED}},
};

static bool allocate_memory(const struct lt_vk_driver *vk, const struct lt_vk_block *block,
                            VkMemoryPropertyFlags wanted) {
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(vk->handle, block->handles->buffer, &needs);
    const VkMemoryAllocateFlagsInfo addressed = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                 .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    for (uint32_t i = 0; i < vk->memory.memoryTypeCount; i++) {
        const VkMemoryType type = vk->memory.memoryTypes[i];
        if ((needs.memoryTypeBits >> i & 1U) && (type.propertyFlags & wanted) == wanted &&
            needs.size <= vk->memory.memoryHeaps[type.heapIndex].size) {
            const VkMemoryAllocateInfo allocate = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                                   .pNext = block->kind == LT_VK_MEMORY_DEVICE ? &addressed : NULL,
                                                   .allocationSize = needs.size,
                                                   .memoryTypeIndex = i};
            VkDeviceMemory memory = VK_NULL_HANDLE;
            if (vk->AllocateMemory(vk->handle, &allocate, NULL, &memory) == VK_SUCCESS) {
                block->handles->memory = memory;
            }
            break;
        }
    }
    return block->handles->memory != VK_NULL_HANDLE;
}

static bool describe_to_shaders(const struct lt_vk_driver *vk, struct lt_vk_block_handles *handles) {
    const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1};
    const VkDescriptorPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size};
    if (vk->CreateDescriptorPool(vk->handle, &pool, NULL, &handles->descriptor_pool) != VK_SUCCESS) {
        handles->descriptor_pool = VK_NULL_HANDLE;
        return false;
    }
    const VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                             .descriptorPool = handles->descriptor_pool,
                                             .descriptorSetCount = 1,
                                             .pSetLayouts = &vk->set_layout};
    if (vk->AllocateDescriptorSets(vk->handle, &set, &handles->descriptors) != VK_SUCCESS) {
        return false;
    }
    const VkDescriptorBufferInfo window = {.buffer = handles->buffer, .range = LT_VK_MAX_PARAMS};
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = handles->descriptors,
                                        .descriptorCount = 1,
                                        .descriptorType = size.type,
                                        .pBufferInfo = &window};
    vk->UpdateDescriptorSets(vk->handle, 1, &write, 0, NULL);
    return true;
}

static bool create_handles(const struct lt_vk_driver *vk, struct lt_vk_block *block) {
    struct lt_vk_block_handles *handles = block->handles;
    const VkBufferCreateInfo buffer = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = block->size, .usage = kinds[block->kind].usage};
    if (vk->CreateBuffer(vk->handle, &buffer, NULL, &handles->buffer) != VK_SUCCESS) {
        handles->buffer = VK_NULL_HANDLE;
        return false;
    }
    const VkMemoryPropertyFlags *choices = kinds[block->kind].choices;
    if (!(allocate_memory(vk, block, choices[0]) || allocate_memory(vk, block, choices[1])) ||
        vk->BindBufferMemory(vk->handle, handles->buffer, handles->memory, 0) != VK_SUCCESS) {
        return false;
    }
    if (block->kind == LT_VK_MEMORY_DEVICE) {
        const VkBufferDeviceAddressInfo address = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                                   .buffer = handles->buffer};
        // NOLINTNEXTLINE(performance-no-int-to-ptr): tensor->data holds device addresses
        block->base = (char *)(uintptr_t)vk->GetBufferDeviceAddress(vk->handle, &address);
        return true;
    }
    return vk->MapMemory(vk->handle, handles->memory, 0, VK_WHOLE_SIZE, 0, (void **)&block->base) == VK_SUCCESS &&
           (block->kind != LT_VK_MEMORY_PARAMS || describe_to_shaders(vk, handles));
}

bool lt_vk_create_block(struct lt_vk_device *device, struct lt_vk_block *block) {
    block->handles = lt_alloc(1, sizeof *block->handles);
    if (block->handles && !create_handles(device->driver, block)) {
        lt_vk_destroy_block(device, block);
    }
    return block->handles != NULL;
}

void lt_vk_destroy_block(struct lt_vk_device *device, struct lt_vk_block *block) {
    const struct lt_vk_driver *vk = device->driver;
    vk->DestroyDescriptorPool(vk->handle, block->handles->descriptor_pool, NULL);
    vk->DestroyBuffer(vk->handle, block->handles->buffer, NULL);
    vk->FreeMemory(vk->handle, block->handles->memory, NULL);
    lt_free(block->handles);
    block->handles = NULL;
}
