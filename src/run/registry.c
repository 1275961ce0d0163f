// The families of devices, and finding a device among them.
#include <ctype.h>

#include "base/error.h"
#include "ggml-cpu.h"
#include "ggml-vulkan.h"
#include "run/backend.h"

// GPUs are listed before the CPU, as clients expect.
static ggml_backend_reg_t (*const families[])(void) = {ggml_backend_vk_reg, ggml_backend_cpu_reg};

static bool same_name(const char *a, const char *b) {
    while (*a && tolower((unsigned char)*a) == tolower((unsigned char)*b)) {
        a++;
        b++;
    }
    return !*a && !*b;
}

size_t ggml_backend_reg_count(void) {
    return LT_COUNT(families);
}

ggml_backend_reg_t ggml_backend_reg_get(size_t index) {
    if (index >= LT_COUNT(families)) {
        lt_error("there are %zu families of devices, so none has index %zu", LT_COUNT(families), index);
        return NULL;
    }
    return families[index]();
}

ggml_backend_reg_t ggml_backend_reg_by_name(const char *name) {
    for (size_t i = 0; name && i < LT_COUNT(families); i++) {
        if (same_name(families[i]()->name, name)) {
            return families[i]();
        }
    }
    return NULL;
}

const char *ggml_backend_reg_name(ggml_backend_reg_t reg) {
    return reg ? reg->name : "";
}

size_t ggml_backend_reg_dev_count(ggml_backend_reg_t reg) {
    return reg ? reg->device_count() : 0;
}

ggml_backend_dev_t ggml_backend_reg_dev_get(ggml_backend_reg_t reg, size_t index) {
    if (index >= ggml_backend_reg_dev_count(reg)) {
        lt_error("there is no %s device with index %zu", ggml_backend_reg_name(reg), index);
        return NULL;
    }
    return reg->device(index);
}

void *ggml_backend_reg_get_proc_address(ggml_backend_reg_t reg, const char *name) {
    return reg && name && reg->find_function ? reg->find_function(name) : NULL;
}

size_t ggml_backend_dev_count(void) {
    size_t count = 0;
    for (size_t i = 0; i < LT_COUNT(families); i++) {
        count += families[i]()->device_count();
    }
    return count;
}

ggml_backend_dev_t ggml_backend_dev_get(size_t index) {
    size_t first = 0;
    for (size_t i = 0; i < LT_COUNT(families); i++) {
        const size_t count = families[i]()->device_count();
        if (index < first + count) {
            return families[i]()->device(index - first);
        }
        first += count;
    }
    lt_error("there are %zu devices, so none has index %zu", first, index);
    return NULL;
}

// The two lookups try the CPU first, so that asking for it loads no driver.
static ggml_backend_dev_t cpu_device(void) {
    return ggml_backend_cpu_reg()->device(0);
}

ggml_backend_dev_t ggml_backend_dev_by_name(const char *name) {
    if (name && same_name(cpu_device()->name, name)) {
        return cpu_device();
    }
    for (size_t i = 0; name && i < ggml_backend_dev_count(); i++) {
        if (same_name(ggml_backend_dev_get(i)->name, name)) {
            return ggml_backend_dev_get(i);
        }
    }
    return NULL;
}

ggml_backend_dev_t ggml_backend_dev_by_type(enum ggml_backend_dev_type type) {
    if (type == GGML_BACKEND_DEVICE_TYPE_CPU) {
        return cpu_device();
    }
    for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
        if (ggml_backend_dev_get(i)->type == type) {
            return ggml_backend_dev_get(i);
        }
    }
    return NULL;
}

ggml_backend_t ggml_backend_init_by_name(const char *name, const char *params) {
    ggml_backend_dev_t device = ggml_backend_dev_by_name(name);
    if (!device) {
        lt_error("there is no device named '%s'", name ? name : "");
    }
    return device ? ggml_backend_dev_init(device, params) : NULL;
}

// Clients probe with this, so finding none is not worth a message.
ggml_backend_t ggml_backend_init_by_type(enum ggml_backend_dev_type type, const char *params) {
    ggml_backend_dev_t device = ggml_backend_dev_by_type(type);
    return device ? ggml_backend_dev_init(device, params) : NULL;
}

ggml_backend_t ggml_backend_init_best(void) {
    static const enum ggml_backend_dev_type preferred[] = {GGML_BACKEND_DEVICE_TYPE_GPU, GGML_BACKEND_DEVICE_TYPE_IGPU,
                                                           GGML_BACKEND_DEVICE_TYPE_CPU};
    ggml_backend_t backend = NULL;
    for (size_t i = 0; !backend && i < LT_COUNT(preferred); i++) {
        backend = ggml_backend_init_by_type(preferred[i], NULL);
    }
    return backend;
}

void ggml_backend_load_all(void) {}

void ggml_backend_load_all_from_path(const char *dir_path) {
    (void)dir_path;
}

void ggml_backend_register(ggml_backend_reg_t reg) {
    (void)reg;
}
