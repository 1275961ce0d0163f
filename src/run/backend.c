// Devices and back ends, as clients see them.
#include "run/backend.h"

#include "base/error.h"
#include "base/memory.h"

const char *ggml_backend_dev_name(ggml_backend_dev_t device) {
    return device ? device->name : "";
}

const char *ggml_backend_dev_description(ggml_backend_dev_t device) {
    return device ? device->description : "";
}

void ggml_backend_dev_memory(ggml_backend_dev_t device, size_t *free, size_t *total) {
    *free = 0;
    *total = 0;
    if (device) {
        device->methods->memory(device, free, total);
    }
}

enum ggml_backend_dev_type ggml_backend_dev_type(ggml_backend_dev_t device) {
    return device ? device->type : GGML_BACKEND_DEVICE_TYPE_CPU;
}

void ggml_backend_dev_get_props(ggml_backend_dev_t device, struct ggml_backend_dev_props *props) {
    const bool is_host = ggml_backend_buft_is_host(ggml_backend_dev_buffer_type(device));
    *props = (struct ggml_backend_dev_props){
        .name = ggml_backend_dev_name(device),
        .description = ggml_backend_dev_description(device),
        .type = ggml_backend_dev_type(device),
        .device_id = device ? device->pci_address : NULL,
        .caps = {.async = device && device->methods->wait,
                 .host_buffer = ggml_backend_dev_host_buffer_type(device) != NULL,
                 .buffer_from_host_ptr = is_host,
                 .mmap_support = true},
    };
    ggml_backend_dev_memory(device, &props->memory_free, &props->memory_total);
}

ggml_backend_reg_t ggml_backend_dev_backend_reg(ggml_backend_dev_t device) {
    return device ? device->family : NULL;
}

ggml_backend_buffer_type_t ggml_backend_dev_buffer_type(ggml_backend_dev_t device) {
    return device ? device->buffer_type : NULL;
}

ggml_backend_buffer_type_t ggml_backend_dev_host_buffer_type(ggml_backend_dev_t device) {
    return device ? device->pinned_buffer_type : NULL;
}

ggml_backend_buffer_t ggml_backend_dev_buffer_from_host_ptr(ggml_backend_dev_t device, void *ptr, size_t size,
                                                            size_t max_tensor_size) {
    (void)max_tensor_size;
    if (!ggml_backend_buft_is_host(ggml_backend_dev_buffer_type(device))) {
        lt_error("device '%s' cannot compute on the caller's memory", ggml_backend_dev_name(device));
        return NULL;
    }
    return ggml_backend_cpu_buffer_from_ptr(ptr, size);
}

ggml_backend_t ggml_backend_dev_init(ggml_backend_dev_t device, const char *params) {
    (void)params;
    if (!device) {
        lt_error("cannot open a back end: the device is NULL");
        return NULL;
    }
    ggml_backend_t backend = lt_alloc(1, sizeof *backend);
    if (!backend) {
        return NULL;
    }
    backend->device = device;
    if (!device->methods->open(backend)) {
        lt_free(backend);
        return NULL;
    }
    return backend;
}

void ggml_backend_free(ggml_backend_t backend) {
    if (backend) {
        lt_backend_wait(backend);
        backend->device->methods->close(backend);
        lt_plan_free(&backend->plan);
        lt_free(backend);
    }
}

ggml_backend_dev_t ggml_backend_get_device(ggml_backend_t backend) {
    return backend ? backend->device : NULL;
}

const char *ggml_backend_name(ggml_backend_t backend) {
    return ggml_backend_dev_name(ggml_backend_get_device(backend));
}

ggml_backend_buffer_type_t ggml_backend_get_default_buffer_type(ggml_backend_t backend) {
    return ggml_backend_dev_buffer_type(ggml_backend_get_device(backend));
}

ggml_backend_buffer_t ggml_backend_alloc_buffer(ggml_backend_t backend, size_t size) {
    return ggml_backend_buft_alloc_buffer(ggml_backend_get_default_buffer_type(backend), size);
}

size_t ggml_backend_get_alignment(ggml_backend_t backend) {
    return ggml_backend_buft_get_alignment(ggml_backend_get_default_buffer_type(backend));
}

size_t ggml_backend_get_max_size(ggml_backend_t backend) {
    return ggml_backend_buft_get_max_size(ggml_backend_get_default_buffer_type(backend));
}

bool ggml_backend_supports_op(ggml_backend_t backend, const struct ggml_tensor *op) {
    return ggml_backend_dev_supports_op(ggml_backend_get_device(backend), op);
}

bool ggml_backend_supports_buft(ggml_backend_t backend, ggml_backend_buffer_type_t buft) {
    return ggml_backend_dev_supports_buft(ggml_backend_get_device(backend), buft);
}

enum ggml_status lt_backend_wait(ggml_backend_t backend) {
    return backend && backend->device->methods->wait ? backend->device->methods->wait(backend) : GGML_STATUS_SUCCESS;
}

void ggml_backend_synchronize(ggml_backend_t backend) {
    lt_backend_wait(backend);
}

// Whether the back end can queue this transfer. Any other is done at once, after the queue, and reports its faults.
static bool can_queue(ggml_backend_t backend, const struct ggml_tensor *tensor, const void *data, size_t offset,
                      size_t size) {
    ggml_backend_buffer_t buffer = tensor && tensor->data ? lt_buffer_of(tensor) : NULL;
    return backend && backend->device->methods->write_async && buffer && buffer->type == backend->device->buffer_type &&
           data && size > 0 && offset <= ggml_nbytes(tensor) && size <= ggml_nbytes(tensor) - offset &&
           lt_buffer_holds(buffer, (char *)tensor->data + offset, size);
}

void ggml_backend_tensor_set_async(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data, size_t offset,
                                   size_t size) {
    if (can_queue(backend, tensor, data, offset, size)) {
        backend->device->methods->write_async(backend, lt_buffer_of(tensor), (char *)tensor->data + offset, data, size);
    } else {
        lt_backend_wait(backend);
        ggml_backend_tensor_set(tensor, data, offset, size);
    }
}

void ggml_backend_tensor_get_async(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data, size_t offset,
                                   size_t size) {
    if (!can_queue(backend, tensor, data, offset, size) ||
        !backend->device->methods->read_async(backend, lt_buffer_of(tensor), (char *)tensor->data + offset, data,
                                              size)) {
        lt_backend_wait(backend);
        ggml_backend_tensor_get(tensor, data, offset, size);
    }
}

void ggml_backend_tensor_copy_async(ggml_backend_t backend_src, ggml_backend_t backend_dst,
                                    const struct ggml_tensor *src, struct ggml_tensor *dst) {
    lt_backend_wait(backend_src);
    lt_backend_wait(backend_dst);
    lt_tensor_copy(src, dst);
}
