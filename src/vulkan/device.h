// A Vulkan device, as the files that manage its memory and work share it.
//
// A device has one queue, and every submission begins with a barrier. So device memory may be freed and reused while
// earlier work on it is still queued. Unless it says otherwise, a function that takes a device needs its lock.
#pragma once

#include <pthread.h>

#include "run/backend.h"
#include "vulkan/dispatch.h"

#define LT_VK_ALIGNMENT 256
#define LT_VK_NVIDIA 0x10de
// What moving a byte costs a typical device, in flops.
#define LT_VK_FLOPS_PER_BYTE 16
#define LT_VK_STAGING_SLOTS 8

enum lt_vk_memory_kind {
    LT_VK_MEMORY_DEVICE,
    LT_VK_MEMORY_PINNED, // the host's
    LT_VK_MEMORY_PARAMS, // written by the host, read by shaders
    LT_VK_MEMORY_KINDS,
};

// One allocation from the driver.
struct lt_vk_block {
    enum lt_vk_memory_kind kind;
    char *base; // a device address for device memory, else a host address
    size_t size;
    struct lt_range *used; // sorted
    size_t n_used, used_capacity;
    struct lt_vk_block_handles *handles;
    struct lt_vk_block *next;
};

struct lt_vk_device {
    struct ggml_backend_device ggml;
    struct ggml_backend_buffer_type buffer_type, pinned_type;
    char name[16], description[256], pci_address[24];
    struct lathe_vulkan_info info;
    bool is_software;
    double flops_per_submission; // what the slowest device of its kind does in well under a watchdog's 2 s
    struct lt_vk_driver *driver;

    pthread_mutex_t lock;
    unsigned fork_count;
    bool is_open;
    bool has_direct_fragments; // known once it is open
    atomic_bool is_lost;
    unsigned n_backends;
    uint64_t ticket; // of the latest submission

    struct lt_vk_block *blocks[LT_VK_MEMORY_KINDS];
    char *staging;
    struct lt_pool *copiers;
    int n_copiers;
    uint64_t staging_tickets[LT_VK_STAGING_SLOTS];
    unsigned next_staging_slot;
    char *scratch;
    size_t scratch_size;
    struct lt_range *spoiled;
    size_t n_spoiled, spoiled_capacity;

    struct lt_vk_form *forms; // prepared weights
    size_t n_forms, forms_capacity, forms_bytes;
    struct lt_range forms_span; // covers all their sources
    uint64_t generation;        // work recorded under an earlier one may not be submitted again
};

static inline bool lt_vk_ranges_overlap(struct lt_range a, struct lt_range b) {
    return a.begin < b.end && b.begin < a.end;
}

// Reports a device that is lost, or that belongs to the parent of a forked process. Needs no lock.
bool lt_vk_usable(const struct lt_vk_device *device);
// Once it is true, nothing calls Vulkan.
bool lt_vk_is_exiting(void);
// Takes the lock, and opens the device on first use. Reports a device that cannot be used, and then holds no lock.
bool lt_vk_lock(struct lt_vk_device *device);
// The same for giving things back: it opens and reports nothing, and fails only in a forked child or at exit.
bool lt_vk_lock_to_release(struct lt_vk_device *device);
void lt_vk_unlock(struct lt_vk_device *device);

// memory.c

// Aligned to LT_VK_ALIGNMENT. The first reports a failure; the second is for memory that the caller can do without.
char *lt_vk_allocate(struct lt_vk_device *device, enum lt_vk_memory_kind kind, size_t size);
char *lt_vk_try_allocate(struct lt_vk_device *device, enum lt_vk_memory_kind kind, size_t size);
void lt_vk_free(struct lt_vk_device *device, enum lt_vk_memory_kind kind, const char *address);
// Gives the scratch, the staging slots and all empty blocks back to the driver.
void lt_vk_release_spare_memory(struct lt_vk_device *device);
// The block that holds all these bytes, or NULL.
struct lt_vk_block *lt_vk_block_of(const struct lt_vk_device *device, enum lt_vk_memory_kind kind, const void *address,
                                   size_t size);
// The bytes that blocks of device memory hold, and those of them in use.
void lt_vk_memory_use(const struct lt_vk_device *device, size_t *held, size_t *used);

// transfer.c. Pinned host memory is transferred when the queue gets to it; other host memory is done with on return.

bool lt_vk_write(struct lt_vk_device *device, char *address, const void *data, size_t size);
bool lt_vk_read(struct lt_vk_device *device, const char *address, void *data, size_t size);
bool lt_vk_fill(struct lt_vk_device *device, char *address, uint8_t value, size_t size);
bool lt_vk_copy(struct lt_vk_device *device, char *to, const char *from, size_t size);

// spoiled.c

// After a write to the range, and as a success when the range is freed. Returns `succeeded`.
bool lt_vk_note_write(struct lt_vk_device *device, struct lt_range range, bool succeeded);
// Reports a read of what a failed transfer should have written.
bool lt_vk_check_read(const struct lt_vk_device *device, struct lt_range range);

// forms.c

// As lt_vk_prepared, but NULL where the form is not to be kept.
char *lt_vk_kept_form(struct lt_vk_device *device, const struct lt_view *source, uint64_t form, size_t bytes,
                      bool *ready);
// Every write to device memory is announced here. Recorded work writes again whenever it is resubmitted.
void lt_vk_outdate_forms(struct lt_vk_device *device, struct lt_range written, bool by_recorded_work);
void lt_vk_drop_forms(struct lt_vk_device *device, struct lt_range sources);
#define LT_VK_EVERYTHING ((struct lt_range){0, UINTPTR_MAX})

// probe.c

bool lt_vk_probe_fragments(struct lt_vk_device *device);

// buffer.c and backend.c

extern const struct lt_buffer_methods lt_vk_buffer_methods, lt_vk_pinned_methods;
extern const struct lt_device_methods lt_vk_device_methods;
void *lt_vk_find_function(const char *name);
