// Everything that calls Vulkan, behind functions without its types. The files in driver/ implement it.
// Each function reports its own failure unless it says otherwise.
#pragma once

#include "vulkan/device.h"

// Describes the visible devices that have what the shaders need. Writes the reason to `absence` when there are none.
size_t lt_vk_find_devices(struct lt_vk_device *devices, size_t capacity, char *absence, size_t absence_size);
bool lt_vk_open_device(struct lt_vk_device *device);
// The device memory that this process could still allocate. False where the driver does not tell. Needs no lock.
bool lt_vk_memory_budget(const struct lt_vk_device *device, size_t *available);

// Takes `kind` and `size`, and sets `base` and `handles`. Reports nothing.
bool lt_vk_create_block(struct lt_vk_device *device, struct lt_vk_block *block);
void lt_vk_destroy_block(struct lt_vk_device *device, struct lt_vk_block *block);

// The same object for the same arguments, which lasts as long as the device.
struct lt_vk_pipeline *lt_vk_pipeline(struct lt_vk_device *device, const char *shader,
                                      const uint32_t constants[LT_VK_CONSTANTS]);

// Compiles those that need it, on all cores. Overwrites the array.
bool lt_vk_compile(struct lt_vk_device *device, struct lt_vk_pipeline **pipelines, size_t count);

// A dispatch, or a part of one, that is within the device's limits.
struct lt_vk_launch {
    const struct lt_vk_pipeline *pipeline;
    size_t params_offset;
    uint32_t first_group[3], groups[3];
    bool after_barrier;
};

// `params` lies in `block`. With `timed`, lt_vk_launch_times writes each launch's nanoseconds once they are done,
// and returns the end of what it wrote, or NULL.
struct lt_vk_commands *lt_vk_encode(struct lt_vk_device *device, const struct lt_vk_launch *launches, size_t count,
                                    const struct lt_vk_block *block, const char *params, bool timed);
int64_t *lt_vk_launch_times(struct lt_vk_device *device, const struct lt_vk_commands *commands, int64_t *nanoseconds);
// Only once they are done.
void lt_vk_free_commands(struct lt_vk_device *device, struct lt_vk_commands *commands);

// Each submission advances device->ticket.
bool lt_vk_submit(struct lt_vk_device *device, const struct lt_vk_commands *commands);
bool lt_vk_submit_copy(struct lt_vk_device *device, const struct lt_vk_block *to_block, const char *to,
                       const struct lt_vk_block *from_block, const char *from, size_t size);
// For whole, aligned words.
bool lt_vk_submit_fill(struct lt_vk_device *device, const struct lt_vk_block *block, const char *address, uint32_t word,
                       size_t size);
// Until the submission with that ticket is done. Needs no lock.
bool lt_vk_wait(struct lt_vk_device *device, uint64_t ticket);
