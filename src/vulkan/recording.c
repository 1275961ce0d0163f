// Turns a recorder's entries into launches within the device's limits, and those into short submissions.
#include "base/memory.h"
#include "vulkan/recorder.h"

struct encoder {
    struct lt_vk_device *device;
    struct lt_vk_recording *recording;
    bool timed;
    struct lt_vk_launch *launches; // those of the part being built
    size_t n_launches, capacity;
    double flops;
    size_t total_launches;
};

static bool finish_part(struct encoder *encoder) {
    struct lt_vk_recording *recording = encoder->recording;
    if (!lt_reserve(&recording->parts, &recording->parts_capacity, recording->n_parts + 1, sizeof(void *))) {
        return false;
    }
    const struct lt_vk_block *block = lt_vk_block_of(encoder->device, LT_VK_MEMORY_PARAMS, recording->params, 1);
    struct lt_vk_commands *part =
        lt_vk_encode(encoder->device, encoder->launches, encoder->n_launches, block, recording->params, encoder->timed);
    if (part) {
        recording->parts[recording->n_parts++] = part;
    }
    encoder->n_launches = 0;
    encoder->flops = 0;
    return part != NULL;
}

static bool add_launch(struct encoder *encoder, const struct lt_vk_launch *launch, double flops) {
    const bool full = encoder->n_launches > 0 && encoder->flops + flops > encoder->device->flops_per_submission;
    if ((full && !finish_part(encoder)) ||
        !lt_reserve(&encoder->launches, &encoder->capacity, encoder->n_launches + 1, sizeof *launch)) {
        return false;
    }
    encoder->launches[encoder->n_launches++] = *launch;
    encoder->flops += flops;
    return true;
}

// The largest piece of the entry's grid that one launch may take. Returns the number of pieces.
static int64_t cut_grid(const struct lt_vk_device *device, const struct lt_vk_entry *entry, int64_t piece[3]) {
    const double all = (double)entry->groups[0] * (double)entry->groups[1] * (double)entry->groups[2];
    double allowed =
        entry->flops > device->flops_per_submission ? all * device->flops_per_submission / entry->flops : all;
    int64_t pieces = 1;
    for (int axis = 0; axis < 3; axis++) {
        piece[axis] = lt_clamp((int64_t)allowed, 1, lt_min(entry->groups[axis], device->info.max_workgroups[axis]));
        allowed /= (double)piece[axis];
        pieces *= lt_div_up(entry->groups[axis], piece[axis]);
    }
    return pieces;
}

static bool add_entry(struct encoder *encoder, const struct lt_vk_entry *entry, bool after_barrier) {
    int64_t piece[3];
    const int64_t pieces = cut_grid(encoder->device, entry, piece);
    for (int64_t i = 0; i < pieces; i++) {
        struct lt_vk_launch launch = {.pipeline = entry->pipeline,
                                      .params_offset = entry->params_offset,
                                      .after_barrier = after_barrier && i == 0};
        int64_t rest = i;
        for (int axis = 0; axis < 3; axis++) {
            const int64_t along = lt_div_up(entry->groups[axis], piece[axis]);
            const int64_t first = rest % along * piece[axis];
            launch.first_group[axis] = (uint32_t)first;
            launch.groups[axis] = (uint32_t)lt_min(piece[axis], entry->groups[axis] - first);
            rest /= along;
        }
        if (!add_launch(encoder, &launch, (entry->flops + entry->traffic) / (double)pieces)) {
            return false;
        }
    }
    encoder->total_launches += (size_t)pieces;
    encoder->recording->kernels[encoder->recording->n_kernels++] = entry->kernel;
    return true;
}

static bool compile(const struct lt_vk_recorder *recorder) {
    struct lt_vk_pipeline **pipelines = lt_alloc(recorder->n_entries, sizeof(void *));
    for (size_t i = 0; pipelines && i < recorder->n_entries; i++) {
        pipelines[i] = recorder->entries[i].pipeline;
    }
    const bool compiled = pipelines && lt_vk_compile(recorder->device, pipelines, recorder->n_entries);
    lt_free(pipelines);
    return compiled;
}

static bool encode(const struct lt_vk_recorder *recorder, struct encoder *encoder) {
    struct lt_vk_recording *recording = encoder->recording;
    recording->kernels = lt_alloc(recorder->n_entries, sizeof(void *));
    // A shader is shown LT_VK_MAX_PARAMS bytes, whatever it reads of them.
    recording->params = lt_vk_allocate(recorder->device, LT_VK_MEMORY_PARAMS, recorder->params_size + LT_VK_MAX_PARAMS);
    if (!recording->kernels || !recording->params) {
        return false;
    }
    memcpy(recording->params, recorder->params, recorder->params_size);
    for (size_t level = 0; level < recorder->n_levels; level++) {
        const size_t first = recorder->levels[level].first;
        size_t index = first;
        do {
            if (!add_entry(encoder, &recorder->entries[index], index == first)) {
                return false;
            }
            index = recorder->entries[index].next_in_level;
        } while (index);
    }
    return finish_part(encoder);
}

// Timed entries were launched in their own order.
static bool report_times(const struct lt_vk_recorder *recorder, const struct encoder *encoder) {
    struct lt_vk_device *device = recorder->device;
    int64_t *times = lt_alloc(encoder->total_launches, sizeof *times);
    bool read = times && lt_vk_wait(device, device->ticket);
    int64_t *next = times;
    for (size_t i = 0; read && i < encoder->recording->n_parts; i++) {
        next = lt_vk_launch_times(device, encoder->recording->parts[i], next);
        read = next != NULL;
    }
    next = times;
    for (size_t i = 0; read && i < recorder->n_entries; i++) {
        int64_t piece[3];
        int64_t nanoseconds = 0;
        for (int64_t pieces = cut_grid(device, &recorder->entries[i], piece); pieces > 0; pieces--) {
            nanoseconds += *next++;
        }
        lt_kernel_timed(recorder->entries[i].kernel, device->name, recorder->entries[i].shape, nanoseconds);
    }
    lt_free(times);
    return read;
}

bool lt_vk_play_new(struct lt_vk_recorder *recorder, struct lt_vk_recording *recording) {
    if (recorder->n_entries == 0) {
        return true;
    }
    struct encoder encoder = {.device = recorder->device, .recording = recording, .timed = recorder->timed};
    const bool played = compile(recorder) && encode(recorder, &encoder) && lt_vk_play(recorder->device, recording) &&
                        (!recorder->timed || report_times(recorder, &encoder));
    lt_free(encoder.launches);
    return played;
}

bool lt_vk_play(struct lt_vk_device *device, struct lt_vk_recording *recording) {
    for (size_t i = 0; i < recording->n_parts; i++) {
        if (!lt_vk_submit(device, recording->parts[i])) {
            return false;
        }
        recording->ticket = device->ticket;
    }
    for (size_t i = 0; i < recording->n_kernels; i++) {
        lt_kernel_ran(recording->kernels[i]);
    }
    return true;
}

void lt_vk_clear_recording(struct lt_vk_device *device, struct lt_vk_recording *recording) {
    if (!device->is_lost) {
        lt_vk_wait(device, recording->ticket);
    }
    for (size_t i = 0; i < recording->n_parts; i++) {
        lt_vk_free_commands(device, recording->parts[i]);
    }
    lt_vk_free(device, LT_VK_MEMORY_PARAMS, recording->params);
    lt_free(recording->parts);
    lt_free(recording->kernels);
    *recording = (struct lt_vk_recording){0};
}
