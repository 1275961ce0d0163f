// ggml buffers in device memory and in pinned host memory.
#include "vulkan/driver.h"

static struct lt_vk_device *device_of(const struct ggml_backend_buffer *buffer) {
    return buffer->type->device->state;
}

static enum lt_vk_memory_kind kind_of(const struct ggml_backend_buffer *buffer) {
    return buffer->type->is_host ? LT_VK_MEMORY_PINNED : LT_VK_MEMORY_DEVICE;
}

static bool allocate(struct ggml_backend_buffer *buffer) {
    struct lt_vk_device *device = device_of(buffer);
    if (!lt_vk_lock(device)) {
        return false;
    }
    buffer->base = lt_vk_allocate(device, kind_of(buffer), buffer->size);
    lt_vk_unlock(device);
    return buffer->base != NULL;
}

static void release(struct ggml_backend_buffer *buffer) {
    struct lt_vk_device *device = device_of(buffer);
    if (!lt_vk_lock_to_release(device)) {
        return;
    }
    if (!buffer->type->is_host) {
        lt_vk_drop_forms(device, lt_vk_range(buffer->base, buffer->size));
        lt_vk_note_write(device, lt_vk_range(buffer->base, buffer->size), true);
    } else if (!device->is_lost) {
        lt_vk_wait(device, device->ticket); // the next owner writes to it at once
    }
    lt_vk_free(device, kind_of(buffer), buffer->base);
    lt_vk_unlock(device);
}

// Later work is queued behind a transfer, so only one that uses the caller's memory directly needs waiting for.
static bool finish(struct lt_vk_device *device, bool queued, const void *data, size_t size) {
    const bool direct = data && lt_vk_block_of(device, LT_VK_MEMORY_PINNED, data, size);
    const uint64_t ticket = device->ticket;
    lt_vk_unlock(device);
    return queued && (!direct || lt_vk_wait(device, ticket));
}

static bool write_bytes(struct ggml_backend_buffer *buffer, char *address, const void *data, size_t size) {
    struct lt_vk_device *device = device_of(buffer);
    return lt_vk_lock(device) && finish(device, lt_vk_write(device, address, data, size), data, size);
}

static bool read_bytes(struct ggml_backend_buffer *buffer, const char *address, void *data, size_t size) {
    struct lt_vk_device *device = device_of(buffer);
    return lt_vk_lock(device) && finish(device, lt_vk_read(device, address, data, size), data, size);
}

static bool fill_bytes(struct ggml_backend_buffer *buffer, char *address, uint8_t value, size_t size) {
    struct lt_vk_device *device = device_of(buffer);
    return lt_vk_lock(device) && finish(device, lt_vk_fill(device, address, value, size), NULL, 0);
}

static bool copy_bytes(struct ggml_backend_buffer *to_buffer, char *to, struct ggml_backend_buffer *from_buffer,
                       const char *from, size_t size) {
    (void)from_buffer;
    struct lt_vk_device *device = device_of(to_buffer);
    return lt_vk_lock(device) && finish(device, lt_vk_copy(device, to, from, size), NULL, 0);
}

const struct lt_buffer_methods lt_vk_buffer_methods = {allocate,   release,    write_bytes,
                                                       read_bytes, fill_bytes, copy_bytes};
const struct lt_buffer_methods lt_vk_pinned_methods = {.allocate = allocate, .release = release};
