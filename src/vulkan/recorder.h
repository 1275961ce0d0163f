// The recorder collects dispatches and sorts them into levels; a recording is their form that the device can run.
#pragma once

#include "vulkan/driver.h"

struct lt_vk_entry {
    struct lt_vk_pipeline *pipeline;
    struct lt_kernel *kernel;
    size_t params_offset;
    size_t first_range; // its writes, then its reads
    int n_writes, n_ranges;
    int64_t groups[3], shape[GGML_MAX_DIMS];
    double flops, traffic; // its arithmetic, and a guess at the flops that its memory traffic is worth
    size_t next_in_level;  // 0 for none
};

// Entries that may run at once. Each level runs after the one before.
struct lt_vk_level {
    size_t first, last;
};

struct lt_vk_recorder {
    struct lt_vk_device *device;
    struct lathe_vulkan_info info; // what its steps may use of the device
    enum ggml_status status;
    bool timed; // every entry gets a level of its own
    struct lt_vk_entry *entries;
    struct lt_vk_level *levels;
    struct lt_range *ranges;
    char *params;
    size_t n_entries, n_levels, n_ranges, params_size;
    size_t entries_capacity, levels_capacity, ranges_capacity, params_capacity;
    size_t scratch_used, scratch_needed;
};

typedef void (*lt_vk_record_fn)(struct lt_vk_recorder *recorder, void *argument);

// Replaces the entries by those that `record` makes. *generation is the device's from just before.
enum ggml_status lt_vk_collect(struct lt_vk_recorder *recorder, lt_vk_record_fn record, void *argument,
                               uint64_t *generation);
void lt_vk_free_recorder(struct lt_vk_recorder *recorder);

// Starts zero-initialised.
struct lt_vk_recording {
    struct lt_vk_commands **parts; // each is submitted by itself
    size_t n_parts, parts_capacity;
    struct lt_kernel **kernels;
    size_t n_kernels;
    char *params;
    uint64_t ticket; // of its latest submission
};

// Encodes the recorder's entries into an empty recording and submits it. When they are timed, waits and reports.
bool lt_vk_play_new(struct lt_vk_recorder *recorder, struct lt_vk_recording *recording);
bool lt_vk_play(struct lt_vk_device *device, struct lt_vk_recording *recording);
// Waits for it, and leaves it empty.
void lt_vk_clear_recording(struct lt_vk_device *device, struct lt_vk_recording *recording);
