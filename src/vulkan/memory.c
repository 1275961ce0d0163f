// Carves allocations out of large blocks, and keeps a few empty ones, so that buffers are cheap to make and free.
#include "base/memory.h"
#include "base/error.h"
#include "base/pool.h"
#include "vulkan/driver.h"

#define MIB ((size_t)1 << 20)

static const size_t block_sizes[LT_VK_MEMORY_KINDS] = {
    [LT_VK_MEMORY_DEVICE] = 64 * MIB, [LT_VK_MEMORY_PINNED] = 16 * MIB, [LT_VK_MEMORY_PARAMS] = 4 * MIB};

// The first gap that fits.
static char *take_from(struct lt_vk_block *block, size_t size) {
    // Parameters are reached by their offset in the block, and the rest by address.
    const int64_t alignment = block->kind == LT_VK_MEMORY_PARAMS ? 1 : LT_VK_ALIGNMENT;
    uintptr_t begin = (uintptr_t)lt_round_up((int64_t)(uintptr_t)block->base, alignment);
    size_t i = 0;
    while (i < block->n_used && block->used[i].begin - begin < size) {
        begin = block->used[i++].end;
    }
    const size_t offset = begin - (uintptr_t)block->base;
    if (offset + size > block->size ||
        !lt_reserve(&block->used, &block->used_capacity, block->n_used + 1, sizeof *block->used)) {
        return NULL;
    }
    memmove(&block->used[i + 1], &block->used[i], (block->n_used++ - i) * sizeof *block->used);
    block->used[i] = (struct lt_range){begin, begin + size};
    return block->base + offset;
}

// Gives empty blocks back to the driver, but for the newest that fit in `keep` bytes.
static void trim(struct lt_vk_device *device, enum lt_vk_memory_kind kind, size_t keep) {
    for (struct lt_vk_block **link = &device->blocks[kind]; *link;) {
        struct lt_vk_block *block = *link;
        if (block->n_used > 0 || block->size <= keep) {
            keep -= block->n_used > 0 ? 0 : block->size;
            link = &block->next;
            continue;
        }
        if (!device->is_lost) {
            lt_vk_wait(device, device->ticket);
        }
        *link = block->next;
        lt_vk_destroy_block(device, block);
        lt_free(block->used);
        lt_free(block);
    }
}

static char *take_from_new_block(struct lt_vk_device *device, enum lt_vk_memory_kind kind, size_t block_size,
                                 size_t size) {
    struct lt_vk_block *block = lt_alloc(1, sizeof *block);
    if (!block) {
        return NULL;
    }
    *block = (struct lt_vk_block){.kind = kind,
                                  .size = (size_t)lt_min((int64_t)block_size, (int64_t)device->info.max_buffer),
                                  .next = device->blocks[kind]};
    if (!lt_vk_create_block(device, block)) {
        lt_free(block);
        return NULL;
    }
    device->blocks[kind] = block;
    return take_from(block, size);
}

char *lt_vk_try_allocate(struct lt_vk_device *device, enum lt_vk_memory_kind kind, size_t size) {
    if (size > device->info.max_buffer) {
        return NULL;
    }
    size = (size_t)lt_round_up(lt_max(1, (int64_t)size), LT_VK_ALIGNMENT);
    const size_t padded = size + LT_VK_ALIGNMENT; // a block's own address may be less aligned
    char *address = NULL;
    for (struct lt_vk_block *block = device->blocks[kind]; block && !address; block = block->next) {
        // A small allocation would keep a huge block from ever being given back.
        if (block->size <= block_sizes[kind] || block->size / 2 <= size) {
            address = take_from(block, size);
        }
    }
    if (!address) {
        address = take_from_new_block(device, kind, padded > block_sizes[kind] ? padded : block_sizes[kind], size);
    }
    if (!address) {
        trim(device, kind, 0);
        address = take_from_new_block(device, kind, padded, size);
    }
    return address;
}

char *lt_vk_allocate(struct lt_vk_device *device, enum lt_vk_memory_kind kind, size_t size) {
    if (size > device->info.max_buffer) {
        lt_error("%s: cannot allocate %zu bytes: a buffer holds at most %zu", device->name, size,
                 device->info.max_buffer);
        return NULL;
    }
    char *address = lt_vk_try_allocate(device, kind, size);
    if (!address && kind == LT_VK_MEMORY_DEVICE && device->n_forms > 0) {
        lt_vk_drop_forms(device, LT_VK_EVERYTHING);
        address = lt_vk_try_allocate(device, kind, size);
    }
    if (!address) {
        lt_error("%s: cannot allocate %zu bytes: out of %s memory", device->name, size,
                 kind == LT_VK_MEMORY_DEVICE ? "device" : "pinned host");
    }
    return address;
}

void lt_vk_free(struct lt_vk_device *device, enum lt_vk_memory_kind kind, const char *address) {
    struct lt_vk_block *block = lt_vk_block_of(device, kind, address, 1);
    if (!block) {
        return;
    }
    size_t i = 0;
    while (block->used[i].begin != (uintptr_t)address) {
        i++;
    }
    memmove(&block->used[i], &block->used[i + 1], (--block->n_used - i) * sizeof *block->used);
    if (block->n_used == 0) {
        const size_t most = 16 * block_sizes[kind];
        trim(device, kind, device->info.memory / 16 < most ? device->info.memory / 16 : most);
    }
}

void lt_vk_release_spare_memory(struct lt_vk_device *device) {
    if (!device->is_lost) {
        lt_vk_wait(device, device->ticket); // an upload may still be reading its slot
    }
    lt_vk_free(device, LT_VK_MEMORY_DEVICE, device->scratch);
    lt_vk_free(device, LT_VK_MEMORY_PINNED, device->staging);
    device->scratch = device->staging = NULL;
    lt_pool_free(device->copiers);
    device->copiers = NULL;
    device->generation++;
    for (int kind = 0; kind < LT_VK_MEMORY_KINDS; kind++) {
        trim(device, (enum lt_vk_memory_kind)kind, 0);
    }
}

struct lt_vk_block *lt_vk_block_of(const struct lt_vk_device *device, enum lt_vk_memory_kind kind, const void *address,
                                   size_t size) {
    for (struct lt_vk_block *block = device->blocks[kind]; block; block = block->next) {
        const uintptr_t offset = (uintptr_t)address - (uintptr_t)block->base;
        if (offset < block->size && size <= block->size - offset) {
            return block;
        }
    }
    return NULL;
}

void lt_vk_memory_use(const struct lt_vk_device *device, size_t *held, size_t *used) {
    *held = *used = 0;
    for (const struct lt_vk_block *block = device->blocks[LT_VK_MEMORY_DEVICE]; block; block = block->next) {
        *held += block->size;
        for (size_t i = 0; i < block->n_used; i++) {
            *used += block->used[i].end - block->used[i].begin;
        }
    }
}
