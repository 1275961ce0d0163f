// Moves bytes to, from and within device memory. Unpinned host memory goes through a ring of pinned slots, so that
// the host copies one part while the device copies another.
#include "base/os.h"
#include "base/pool.h"
#include "vulkan/driver.h"

#define SLOT_SIZE ((size_t)2 << 20)
// One core copies at a fifth of the bus's speed, so several share a slot when the transfer is worth waking them.
#define COPY_TASK ((size_t)128 << 10)
#define COPY_THREADS 8
#define SHARED_TRANSFER ((size_t)4 << 20)

static struct lt_vk_block *device_block(const struct lt_vk_device *device, const void *address, size_t size) {
    return lt_vk_block_of(device, LT_VK_MEMORY_DEVICE, address, size);
}

static struct lt_vk_block *pinned_block(const struct lt_vk_device *device, const void *address, size_t size) {
    return lt_vk_block_of(device, LT_VK_MEMORY_PINNED, address, size);
}

static size_t part_size(size_t size, size_t offset) {
    return size - offset < SLOT_SIZE ? size - offset : SLOT_SIZE;
}

struct host_copy {
    char *to;
    const char *from;
    size_t size;
};

static void copy_task(void *job, int64_t task, int worker) {
    (void)worker;
    const struct host_copy *copy = job;
    const size_t first = (size_t)task * COPY_TASK;
    memcpy(copy->to + first, copy->from + first, (size_t)lt_min(COPY_TASK, (int64_t)(copy->size - first)));
}

// Copies a part of a transfer of `whole` bytes.
static bool copy_on_host(struct lt_vk_device *device, struct host_copy copy, size_t whole) {
    if (whole < SHARED_TRANSFER) {
        memcpy(copy.to, copy.from, copy.size);
        return true;
    }
    if (!device->copiers) {
        device->copiers = lt_pool_new();
        device->n_copiers = (int)lt_min(lt_os_cores(), COPY_THREADS);
    }
    if (device->copiers) {
        lt_pool_run(device->copiers, device->n_copiers, lt_div_up((int64_t)copy.size, COPY_TASK), copy_task, &copy);
    }
    return device->copiers != NULL;
}

// The slot's memory once the device is done with it, or NULL.
static char *await_slot(struct lt_vk_device *device, size_t slot) {
    if (!device->staging) {
        device->staging = lt_vk_allocate(device, LT_VK_MEMORY_PINNED, LT_VK_STAGING_SLOTS * SLOT_SIZE);
    }
    const bool idle = device->staging && lt_vk_wait(device, device->staging_tickets[slot]);
    return idle ? device->staging + slot * SLOT_SIZE : NULL;
}

// Passes on whether the write succeeded.
static bool announce(struct lt_vk_device *device, const char *address, size_t size, bool succeeded) {
    lt_vk_outdate_forms(device, lt_vk_range(address, size), false);
    return lt_vk_note_write(device, lt_vk_range(address, size), succeeded);
}

static bool upload(struct lt_vk_device *device, char *address, const void *data, size_t size) {
    const struct lt_vk_block *block = device_block(device, address, size);
    const struct lt_vk_block *pinned = pinned_block(device, data, size);
    if (pinned) {
        return lt_vk_submit_copy(device, block, address, pinned, data, size);
    }
    for (size_t offset = 0; offset < size; offset += SLOT_SIZE) {
        const size_t slot = device->next_staging_slot++ % LT_VK_STAGING_SLOTS;
        const size_t part = part_size(size, offset);
        char *staged = await_slot(device, slot);
        if (!staged || !copy_on_host(device, (struct host_copy){staged, (const char *)data + offset, part}, size) ||
            !lt_vk_submit_copy(device, block, address + offset, pinned_block(device, staged, part), staged, part)) {
            return false;
        }
        device->staging_tickets[slot] = device->ticket;
    }
    return true;
}

bool lt_vk_write(struct lt_vk_device *device, char *address, const void *data, size_t size) {
    return announce(device, address, size, upload(device, address, data, size));
}

bool lt_vk_read(struct lt_vk_device *device, const char *address, void *data, size_t size) {
    if (!lt_vk_check_read(device, lt_vk_range(address, size))) {
        return false;
    }
    const struct lt_vk_block *block = device_block(device, address, size);
    const struct lt_vk_block *pinned = pinned_block(device, data, size);
    if (pinned) {
        return lt_vk_submit_copy(device, pinned, data, block, address, size);
    }
    // Each turn empties a slot of the part requested one round before, and requests another into it.
    const size_t round = LT_VK_STAGING_SLOTS * SLOT_SIZE;
    for (size_t offset = 0; offset < size + round; offset += SLOT_SIZE) {
        if (offset >= size && offset < round) {
            continue;
        }
        const size_t slot = (device->next_staging_slot + offset / SLOT_SIZE) % LT_VK_STAGING_SLOTS;
        char *staged = await_slot(device, slot);
        if (!staged) {
            return false;
        }
        if (offset >= round &&
            !copy_on_host(device,
                          (struct host_copy){(char *)data + offset - round, staged, part_size(size, offset - round)},
                          size)) {
            return false;
        }
        if (offset < size) {
            const size_t part = part_size(size, offset);
            if (!lt_vk_submit_copy(device, pinned_block(device, staged, part), staged, block, address + offset, part)) {
                return false;
            }
            device->staging_tickets[slot] = device->ticket;
        }
    }
    return true;
}

// The device fills whole words only; the bytes around them are written.
bool lt_vk_fill(struct lt_vk_device *device, char *address, uint8_t value, size_t size) {
    const uint32_t word = value * 0x01010101U;
    const size_t head = (size_t)lt_min((int64_t)size, (int64_t)(-(uintptr_t)address % sizeof word));
    const size_t tail = (size - head) % sizeof word;
    const size_t body = size - head - tail;
    const bool filled =
        (!head || upload(device, address, &word, head)) &&
        (!body || lt_vk_submit_fill(device, device_block(device, address, size), address + head, word, body)) &&
        (!tail || upload(device, address + head + body, &word, tail));
    return announce(device, address, size, filled);
}

static bool copy_apart(struct lt_vk_device *device, char *to, const char *from, size_t size) {
    return lt_vk_submit_copy(device, device_block(device, to, size), to, device_block(device, from, size), from, size);
}

bool lt_vk_copy(struct lt_vk_device *device, char *to, const char *from, size_t size) {
    bool copied = lt_vk_check_read(device, lt_vk_range(from, size));
    if (copied && lt_vk_ranges_overlap(lt_vk_range(to, size), lt_vk_range(from, size))) {
        char *between = lt_vk_allocate(device, LT_VK_MEMORY_DEVICE, size);
        copied = between && copy_apart(device, between, from, size) && copy_apart(device, to, between, size);
        lt_vk_free(device, LT_VK_MEMORY_DEVICE, between);
    } else if (copied) {
        copied = copy_apart(device, to, from, size);
    }
    return announce(device, to, size, copied);
}
