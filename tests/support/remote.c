#include "support/remote.h"

#include "base/error.h"
#include "base/memory.h"
#include "ggml-cpu.h"

static ggml_backend_dev_t cpu(void) {
    return ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);
}

static struct test_remote *remote_of(ggml_backend_dev_t device) {
    return (struct test_remote *)device;
}

static bool allocate(struct ggml_backend_buffer *buffer) {
    if (buffer->size > buffer->type->max_size) {
        return lt_fail("%zu bytes are too many for one remote buffer", buffer->size);
    }
    buffer->base = lt_alloc_bulk(buffer->size);
    return buffer->base != NULL;
}

static void release(struct ggml_backend_buffer *buffer) {
    lt_free_bulk(buffer->base);
}

static bool upload(struct ggml_backend_buffer *buffer, char *address, const void *data, size_t size) {
    remote_of(buffer->type->device)->uploads++;
    memcpy(address, data, size);
    return true;
}

static bool download(struct ggml_backend_buffer *buffer, const char *address, void *data, size_t size) {
    remote_of(buffer->type->device)->downloads++;
    memcpy(data, address, size);
    return true;
}

static bool fill(struct ggml_backend_buffer *buffer, char *address, uint8_t value, size_t size) {
    (void)buffer;
    memset(address, value, size);
    return true;
}

static bool copy(struct ggml_backend_buffer *to_buffer, char *to, struct ggml_backend_buffer *from_buffer,
                 const char *from, size_t size) {
    (void)to_buffer;
    (void)from_buffer;
    memmove(to, from, size);
    return true;
}

static bool supports_step(ggml_backend_dev_t device, const struct lt_step *step) {
    return step->kind != remote_of(device)->lacks && cpu()->methods->supports_step(cpu(), step);
}

static enum ggml_status run(ggml_backend_t backend, const struct lt_step *steps, size_t n_steps) {
    remote_of(backend->device)->runs++;
    return cpu()->methods->run(backend, steps, n_steps);
}

ggml_backend_t test_open_remote(struct test_remote *remote, size_t max_size) {
    static const struct lt_buffer_methods methods = {
        .allocate = allocate, .release = release, .write = upload, .read = download, .fill = fill, .copy = copy};
    *remote = (struct test_remote){.device = *cpu(),
                                   .memory = {.name = "Remote",
                                              .alignment = 64,
                                              .max_size = max_size,
                                              .device = &remote->device,
                                              .methods = &methods},
                                   .methods = *cpu()->methods,
                                   .lacks = LT_STEP_KIND_COUNT};
    remote->methods.supports_step = supports_step;
    remote->methods.run = run;
    remote->device.name = "Remote";
    remote->device.type = GGML_BACKEND_DEVICE_TYPE_GPU;
    remote->device.buffer_type = &remote->memory;
    remote->device.methods = &remote->methods;
    return ggml_backend_dev_init(&remote->device, NULL);
}
