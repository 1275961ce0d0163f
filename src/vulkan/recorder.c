// Collects dispatches, and finds from the ranges they read and write which of them can share a barrier.
#include "vulkan/recorder.h"

#include "base/memory.h"

// How many earlier entries a dispatch may be moved ahead of. Bounds the time to record one.
#define LOOK_BACK 96
// Steps get separate scratch, so that they can overlap, until this much is in use.
#define SCRATCH_RING ((size_t)64 << 20)

const struct lathe_vulkan_info *lt_vk_info(const struct lt_vk_recorder *recorder) {
    return &recorder->info;
}

bool lt_vk_has_direct_fragments(const struct lt_vk_recorder *recorder) {
    return recorder->info.cooperative_matrix && recorder->device->has_direct_fragments;
}

static bool depends(const struct lt_vk_recorder *recorder, const struct lt_vk_entry *a, const struct lt_vk_entry *b) {
    const struct lt_range *of_a = &recorder->ranges[a->first_range];
    const struct lt_range *of_b = &recorder->ranges[b->first_range];
    for (int i = 0; i < a->n_ranges; i++) {
        for (int j = 0; j < (i < a->n_writes ? b->n_ranges : b->n_writes); j++) {
            if (lt_vk_ranges_overlap(of_a[i], of_b[j])) {
                return true;
            }
        }
    }
    return false;
}

// The earliest level after everything that the entry depends on.
static size_t find_level(const struct lt_vk_recorder *recorder, const struct lt_vk_entry *entry) {
    size_t level = recorder->n_levels;
    int looked = 0;
    for (; level > 0 && !recorder->timed; level--) {
        size_t other = recorder->levels[level - 1].first;
        do {
            if (++looked > LOOK_BACK || depends(recorder, entry, &recorder->entries[other])) {
                return level;
            }
            other = recorder->entries[other].next_in_level;
        } while (other);
    }
    return level;
}

static int append_ranges(struct lt_vk_recorder *recorder, const struct lt_range *ranges, int count) {
    int appended = 0;
    for (int i = 0; i < count; i++) {
        if (ranges[i].begin != ranges[i].end) {
            recorder->ranges[recorder->n_ranges++] = ranges[i];
            appended++;
        }
    }
    return appended;
}

static bool make_room(struct lt_vk_recorder *r) {
    return lt_reserve(&r->entries, &r->entries_capacity, r->n_entries + 1, sizeof *r->entries) &&
           lt_reserve(&r->levels, &r->levels_capacity, r->n_levels + 1, sizeof *r->levels) &&
           lt_reserve(&r->ranges, &r->ranges_capacity, r->n_ranges + LT_VK_MAX_READS + LT_VK_MAX_WRITES,
                      sizeof *r->ranges) &&
           lt_reserve(&r->params, &r->params_capacity, r->params_size + LT_VK_MAX_PARAMS, 1);
}

static void announce_ranges(struct lt_vk_recorder *recorder, struct lt_vk_entry *entry) {
    struct lt_vk_device *device = recorder->device;
    const struct lt_range *ranges = &recorder->ranges[entry->first_range];
    for (int i = entry->n_writes; device->n_spoiled > 0 && i < entry->n_ranges; i++) {
        if (!lt_vk_check_read(device, ranges[i])) {
            recorder->status = GGML_STATUS_FAILED;
            return;
        }
    }
    for (int i = 0; i < entry->n_writes; i++) {
        lt_vk_outdate_forms(device, ranges[i], true);
        lt_vk_note_write(device, ranges[i], true);
        entry->traffic += 2.0 * LT_VK_FLOPS_PER_BYTE * (double)(ranges[i].end - ranges[i].begin);
    }
}

void lt_vk_dispatch(struct lt_vk_recorder *recorder, const struct lt_vk_dispatch *dispatch) {
    if (recorder->status != GGML_STATUS_SUCCESS || dispatch->groups[0] == 0) {
        return;
    }
    uint32_t constants[LT_VK_CONSTANTS];
    memcpy(constants, dispatch->constants, sizeof constants);
    constants[0] = constants[0] ? constants[0] : LT_VK_GROUP;
    struct lt_vk_pipeline *pipeline = lt_vk_pipeline(recorder->device, dispatch->shader, constants);
    if (!pipeline || !make_room(recorder)) {
        recorder->status = pipeline ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
        return;
    }
    const size_t index = recorder->n_entries++;
    struct lt_vk_entry *entry = &recorder->entries[index];
    *entry = (struct lt_vk_entry){
        .pipeline = pipeline,
        .kernel = dispatch->kernel,
        .params_offset = recorder->params_size,
        .first_range = recorder->n_ranges,
        .groups = {dispatch->groups[0], lt_max(1, dispatch->groups[1]), lt_max(1, dispatch->groups[2])},
        .flops = dispatch->flops};
    memcpy(entry->shape, dispatch->shape, sizeof entry->shape);
    memcpy(recorder->params + recorder->params_size, dispatch->params, dispatch->params_size);
    recorder->params_size += (size_t)lt_round_up((int64_t)dispatch->params_size, LT_VK_ALIGNMENT);
    entry->n_writes = append_ranges(recorder, dispatch->writes, LT_VK_MAX_WRITES);
    entry->n_ranges = entry->n_writes + append_ranges(recorder, dispatch->reads, LT_VK_MAX_READS);
    // A recording that outgrows the scratch is thrown away, and its scratch addresses may lie on any buffer.
    if (recorder->scratch_needed <= recorder->device->scratch_size) {
        announce_ranges(recorder, entry);
    }

    const size_t level = find_level(recorder, entry);
    if (level == recorder->n_levels) {
        recorder->levels[recorder->n_levels++].first = index;
    } else {
        recorder->entries[recorder->levels[level].last].next_in_level = index;
    }
    recorder->levels[level].last = index;
}

void lt_vk_begin_step(struct lt_vk_recorder *recorder) {
    const struct lathe_vulkan_info *info = &recorder->device->info;
    if (recorder->scratch_used > SCRATCH_RING || recorder->scratch_used > info->memory / 64 ||
        recorder->scratch_used > info->max_buffer / 4) {
        recorder->scratch_used = 0;
    }
}

// Addresses beyond the device's scratch are never used: lt_vk_collect enlarges it and starts over.
char *lt_vk_scratch(struct lt_vk_recorder *recorder, size_t bytes) {
    char *address = recorder->device->scratch + recorder->scratch_used;
    recorder->scratch_used += (size_t)lt_round_up((int64_t)bytes, LT_VK_ALIGNMENT);
    if (recorder->scratch_used > recorder->scratch_needed) {
        recorder->scratch_needed = recorder->scratch_used;
    }
    return address;
}

char *lt_vk_prepared(struct lt_vk_recorder *recorder, const struct lt_view *source, uint64_t form, size_t bytes,
                     bool *ready) {
    *ready = false;
    char *kept = lt_vk_kept_form(recorder->device, source, form, bytes, ready);
    return kept ? kept : lt_vk_scratch(recorder, bytes);
}

static bool provide_scratch(struct lt_vk_device *device, size_t bytes) {
    if (!device->scratch || bytes > device->scratch_size) {
        // With room to spare, since a decoder needs a little more at every token.
        const size_t roomy = bytes + bytes / 4 + ((size_t)4 << 20);
        lt_vk_free(device, LT_VK_MEMORY_DEVICE, device->scratch);
        device->generation++;
        device->scratch = lt_vk_try_allocate(device, LT_VK_MEMORY_DEVICE, roomy);
        device->scratch_size = device->scratch ? roomy : bytes;
        device->scratch = device->scratch ? device->scratch : lt_vk_allocate(device, LT_VK_MEMORY_DEVICE, bytes);
    }
    return device->scratch != NULL;
}

enum ggml_status lt_vk_collect(struct lt_vk_recorder *recorder, lt_vk_record_fn record, void *argument,
                               uint64_t *generation) {
    struct lt_vk_device *device = recorder->device;
    recorder->timed = lt_profiling();
    recorder->scratch_needed = 0;
    while (provide_scratch(device, recorder->scratch_needed)) {
        *generation = device->generation;
        recorder->status = GGML_STATUS_SUCCESS;
        recorder->n_entries = recorder->n_levels = recorder->n_ranges = recorder->params_size = 0;
        recorder->scratch_used = 0;
        record(recorder, argument);
        if (recorder->status != GGML_STATUS_SUCCESS || recorder->scratch_needed <= device->scratch_size) {
            return recorder->status;
        }
        lt_vk_outdate_forms(device, LT_VK_EVERYTHING, false); // the discarded entries would have prepared some
    }
    return device->is_lost ? GGML_STATUS_FAILED : GGML_STATUS_ALLOC_FAILED;
}

void lt_vk_free_recorder(struct lt_vk_recorder *recorder) {
    lt_free(recorder->entries);
    lt_free(recorder->levels);
    lt_free(recorder->ranges);
    lt_free(recorder->params);
}
