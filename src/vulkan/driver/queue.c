// Command buffers, and the one queue that they are submitted to.
#include "base/memory.h"
#include "base/os.h"
#include "vulkan/driver/api.h"

// Waking from a sleep takes longer than many graphs do.
#define SPIN_NS 2000000

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define TRANSFER VK_PIPELINE_STAGE_TRANSFER_BIT

struct lt_vk_commands {
    VkCommandBuffer buffer;
    VkQueryPool timestamps; // one before the first launch and one after each
    uint32_t count;
};

static void barrier(const struct lt_vk_driver *vk, VkCommandBuffer buffer, VkPipelineStageFlags before,
                    VkPipelineStageFlags after) {
    VkMemoryBarrier memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER};
    memory.srcAccessMask =
        (before & COMPUTE ? VK_ACCESS_SHADER_WRITE_BIT : 0) | (before & TRANSFER ? VK_ACCESS_TRANSFER_WRITE_BIT : 0);
    memory.dstAccessMask = after == COMPUTE    ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT
                           : after == TRANSFER ? VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT
                                               : VK_ACCESS_HOST_READ_BIT;
    vk->CmdPipelineBarrier(buffer, before, after, 0, 1, &memory, 0, NULL, 0, NULL);
}

// Allocates *buffer if need be, and starts it with the barrier that orders work of that stage after all before it.
static bool begin(struct lt_vk_device *device, VkCommandBuffer *buffer, VkPipelineStageFlags stage) {
    const struct lt_vk_driver *vk = device->driver;
    const VkCommandBufferAllocateInfo allocate = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                  .commandPool = vk->command_pool,
                                                  .commandBufferCount = 1};
    const VkCommandBufferBeginInfo usage = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = stage == COMPUTE ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                                                      : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VkResult result = *buffer ? VK_SUCCESS : vk->AllocateCommandBuffers(vk->handle, &allocate, buffer);
    result = result ? result : vk->BeginCommandBuffer(*buffer, &usage);
    if (result == VK_SUCCESS) {
        barrier(vk, *buffer, COMPUTE | TRANSFER, stage);
    }
    return lt_vk_check(device, result, "begin a command buffer");
}

static bool end(struct lt_vk_device *device, VkCommandBuffer buffer) {
    return lt_vk_check(device, device->driver->EndCommandBuffer(buffer), "record commands");
}

static bool submit(struct lt_vk_device *device, VkCommandBuffer buffer) {
    const struct lt_vk_driver *vk = device->driver;
    const uint64_t ticket = device->ticket + 1;
    const VkTimelineSemaphoreSubmitInfo signal = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                  .signalSemaphoreValueCount = 1,
                                                  .pSignalSemaphoreValues = &ticket};
    const VkSubmitInfo work = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .pNext = &signal,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &buffer,
                               .signalSemaphoreCount = 1,
                               .pSignalSemaphores = &vk->timeline};
    if (!lt_vk_check(device, vk->QueueSubmit(vk->queue, 1, &work, VK_NULL_HANDLE), "submit work")) {
        return false;
    }
    device->ticket = ticket;
    return true;
}

bool lt_vk_wait(struct lt_vk_device *device, uint64_t ticket) {
    const struct lt_vk_driver *vk = device->driver;
    const int64_t spin_until = device->is_software ? 0 : lt_now_ns() + SPIN_NS;
    uint64_t done = 0;
    VkResult result = device->is_lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
    while (result == VK_SUCCESS && done < ticket && lt_now_ns() < spin_until) {
        result = vk->GetSemaphoreCounterValue(vk->handle, vk->timeline, &done);
    }
    if (result == VK_SUCCESS && done < ticket) {
        const VkSemaphoreWaitInfo wait = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                          .semaphoreCount = 1,
                                          .pSemaphores = &vk->timeline,
                                          .pValues = &ticket};
        result = vk->WaitSemaphores(vk->handle, &wait, UINT64_MAX);
    }
    // Some drivers tell of a lost device only by this value.
    return lt_vk_check(device, done == UINT64_MAX ? VK_ERROR_DEVICE_LOST : result, "wait for results");
}

// Transfers

static VkCommandBuffer begin_transfer(struct lt_vk_device *device) {
    struct lt_vk_driver *vk = device->driver;
    VkCommandBuffer *buffer = &vk->transfers[vk->next_transfer].buffer;
    const bool begun = lt_vk_wait(device, vk->transfers[vk->next_transfer].ticket) && begin(device, buffer, TRANSFER);
    return begun ? *buffer : NULL;
}

static bool submit_transfer(struct lt_vk_device *device, VkCommandBuffer buffer) {
    struct lt_vk_driver *vk = device->driver;
    const bool submitted = end(device, buffer) && submit(device, buffer);
    vk->transfers[vk->next_transfer].ticket = device->ticket;
    vk->next_transfer = (vk->next_transfer + 1) % LT_VK_TRANSFERS;
    return submitted;
}

bool lt_vk_submit_copy(struct lt_vk_device *device, const struct lt_vk_block *to_block, const char *to,
                       const struct lt_vk_block *from_block, const char *from, size_t size) {
    const struct lt_vk_driver *vk = device->driver;
    VkCommandBuffer buffer = begin_transfer(device);
    if (!buffer) {
        return false;
    }
    const VkBufferCopy region = {(VkDeviceSize)(from - from_block->base), (VkDeviceSize)(to - to_block->base), size};
    vk->CmdCopyBuffer(buffer, from_block->handles->buffer, to_block->handles->buffer, 1, &region);
    if (to_block->kind == LT_VK_MEMORY_PINNED) {
        barrier(vk, buffer, TRANSFER, VK_PIPELINE_STAGE_HOST_BIT);
    }
    return submit_transfer(device, buffer);
}

bool lt_vk_submit_fill(struct lt_vk_device *device, const struct lt_vk_block *block, const char *address, uint32_t word,
                       size_t size) {
    VkCommandBuffer buffer = begin_transfer(device);
    if (!buffer) {
        return false;
    }
    device->driver->CmdFillBuffer(buffer, block->handles->buffer, (VkDeviceSize)(address - block->base), size, word);
    return submit_transfer(device, buffer);
}

// Dispatches

static bool start_timing(struct lt_vk_device *device, struct lt_vk_commands *commands) {
    const struct lt_vk_driver *vk = device->driver;
    const VkQueryPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = commands->count + 1};
    VkQueryPool timestamps = VK_NULL_HANDLE;
    if (!lt_vk_check(device, vk->CreateQueryPool(vk->handle, &pool, NULL, &timestamps), "create timestamps")) {
        return false;
    }
    commands->timestamps = timestamps;
    vk->CmdResetQueryPool(commands->buffer, timestamps, 0, pool.queryCount);
    vk->CmdWriteTimestamp(commands->buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 0);
    return true;
}

static void encode_launches(const struct lt_vk_driver *vk, const struct lt_vk_commands *commands,
                            const struct lt_vk_launch *launches, VkDescriptorSet descriptors, size_t params_offset) {
    VkCommandBuffer buffer = commands->buffer;
    for (uint32_t i = 0; i < commands->count; i++) {
        const struct lt_vk_launch *launch = &launches[i];
        if (i > 0 && launch->after_barrier) {
            barrier(vk, buffer, COMPUTE, COMPUTE);
        }
        if (i == 0 || launch->pipeline != launch[-1].pipeline) {
            vk->CmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, launch->pipeline->handle);
        }
        if (i == 0 || memcmp(launch->first_group, launch[-1].first_group, sizeof launch->first_group) != 0) {
            vk->CmdPushConstants(buffer, vk->pipeline_layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                 sizeof launch->first_group, launch->first_group);
        }
        const uint32_t offset = (uint32_t)(params_offset + launch->params_offset);
        vk->CmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, vk->pipeline_layout, 0, 1, &descriptors, 1,
                                  &offset);
        vk->CmdDispatch(buffer, launch->groups[0], launch->groups[1], launch->groups[2]);
        if (commands->timestamps) {
            vk->CmdWriteTimestamp(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, commands->timestamps, i + 1);
        }
    }
}

struct lt_vk_commands *lt_vk_encode(struct lt_vk_device *device, const struct lt_vk_launch *launches, size_t count,
                                    const struct lt_vk_block *block, const char *params, bool timed) {
    struct lt_vk_commands *commands = lt_alloc(1, sizeof *commands);
    if (!commands) {
        return NULL;
    }
    commands->count = (uint32_t)count;
    timed = timed && device->driver->nanoseconds_per_tick > 0;
    if (begin(device, &commands->buffer, COMPUTE) && (!timed || start_timing(device, commands))) {
        encode_launches(device->driver, commands, launches, block->handles->descriptors,
                        (size_t)(params - block->base));
        if (end(device, commands->buffer)) {
            return commands;
        }
    }
    lt_vk_free_commands(device, commands);
    return NULL;
}

bool lt_vk_submit(struct lt_vk_device *device, const struct lt_vk_commands *commands) {
    return submit(device, commands->buffer);
}

int64_t *lt_vk_launch_times(struct lt_vk_device *device, const struct lt_vk_commands *commands, int64_t *nanoseconds) {
    const struct lt_vk_driver *vk = device->driver;
    for (uint32_t i = 0; i < commands->count; i++) {
        uint64_t ticks[2] = {0};
        if (commands->timestamps &&
            !lt_vk_check(device,
                         vk->GetQueryPoolResults(vk->handle, commands->timestamps, i, 2, sizeof ticks, ticks,
                                                 sizeof *ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                         "read timestamps")) {
            return NULL;
        }
        nanoseconds[i] = (int64_t)((double)(ticks[1] - ticks[0]) * vk->nanoseconds_per_tick);
    }
    return nanoseconds + commands->count;
}

void lt_vk_free_commands(struct lt_vk_device *device, struct lt_vk_commands *commands) {
    const struct lt_vk_driver *vk = device->driver;
    vk->FreeCommandBuffers(vk->handle, vk->command_pool, 1, &commands->buffer);
    vk->DestroyQueryPool(vk->handle, commands->timestamps, NULL);
    lt_free(commands);
}
