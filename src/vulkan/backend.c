// A Vulkan back end: it records steps, and submits the same recording again when the same steps return.
#include "base/error.h"
#include "base/memory.h"
#include "vulkan/recorder.h"
#include "vulkan/steps.h"

#define KEPT_RECORDINGS 128

struct slot {
    struct lt_vk_recording recording;
    struct lt_step *steps;
    size_t n_steps, capacity; // n_steps is 0 when the recording may not be used again
    uint64_t digest, generation, last_use;
};

struct state {
    struct lt_vk_recorder recorder;
    struct slot slots[KEPT_RECORDINGS];
    uint64_t uses;
    uint64_t ticket; // of this back end's latest work
    ggml_abort_callback abort_callback;
    void *abort_data;
    uint64_t ticket_before; // what `ticket` was when the callback was last asked
};

struct step_list {
    const struct lt_step *steps;
    size_t count;
};

static void record_steps(struct lt_vk_recorder *recorder, void *argument) {
    const struct step_list *list = argument;
    for (size_t i = 0; i < list->count; i++) {
        lt_vk_begin_step(recorder);
        lt_vk_record_step(recorder, &list->steps[i]);
    }
}

// Of what most often differs, to spare comparing whole steps.
static uint64_t digest_of(const struct step_list *list) {
    uint64_t digest = 0;
    for (const struct lt_step *step = list->steps; step < list->steps + list->count; step++) {
        digest = digest * 1000003 + (uintptr_t)step->dst.data + (uint64_t)lt_view_count(&step->src[1]);
    }
    return digest;
}

static struct slot *find_slot(struct state *state, const struct step_list *list) {
    const uint64_t digest = digest_of(list);
    for (struct slot *slot = state->slots; slot < state->slots + KEPT_RECORDINGS; slot++) {
        if (slot->digest == digest && slot->n_steps == list->count &&
            slot->generation == state->recorder.device->generation &&
            memcmp(slot->steps, list->steps, list->count * sizeof *list->steps) == 0) {
            return slot;
        }
    }
    return NULL;
}

// Records into the slot unused for longest, and submits. `key` is what may find the recording again, or NULL.
static enum ggml_status play_new(struct state *state, lt_vk_record_fn record, void *argument,
                                 const struct step_list *key) {
    struct lt_vk_device *device = state->recorder.device;
    struct slot *slot = state->slots;
    for (struct slot *other = slot; other < state->slots + KEPT_RECORDINGS; other++) {
        slot = other->last_use < slot->last_use ? other : slot;
    }
    lt_vk_clear_recording(device, &slot->recording);
    slot->n_steps = 0;
    slot->last_use = ++state->uses;
    if (key && !lt_reserve(&slot->steps, &slot->capacity, key->count, sizeof *key->steps)) {
        return GGML_STATUS_ALLOC_FAILED;
    }
    enum ggml_status status = lt_vk_collect(&state->recorder, record, argument, &slot->generation);
    if (status == GGML_STATUS_SUCCESS && !lt_vk_play_new(&state->recorder, &slot->recording)) {
        status = GGML_STATUS_FAILED;
    }
    if (status != GGML_STATUS_SUCCESS) {
        lt_vk_outdate_forms(device, LT_VK_EVERYTHING, false); // the lost work would have prepared some
    } else if (key) {
        memcpy(slot->steps, key->steps, key->count * sizeof *key->steps);
        slot->n_steps = key->count;
        slot->digest = digest_of(key);
    }
    return status;
}

static void unlock(struct state *state) {
    state->ticket = state->recorder.device->ticket;
    lt_vk_unlock(state->recorder.device);
}

static enum ggml_status run_at_once(struct state *state, const struct lt_step *steps, size_t n_steps) {
    if (!lt_vk_lock(state->recorder.device)) {
        return GGML_STATUS_FAILED;
    }
    struct step_list list = {steps, n_steps};
    const bool reusable = !lt_profiling() && state->recorder.device->n_spoiled == 0;
    struct slot *slot = reusable ? find_slot(state, &list) : NULL;
    enum ggml_status status = GGML_STATUS_SUCCESS;
    if (slot) {
        slot->last_use = ++state->uses;
        status = lt_vk_play(state->recorder.device, &slot->recording) ? status : GGML_STATUS_FAILED;
    } else {
        status = play_new(state, record_steps, &list, reusable ? &list : NULL);
    }
    unlock(state);
    return status;
}

// Keeps at most two short stretches of steps queued, and asks the callback before each. It holds no lock then, since
// the callback may call the library.
static enum ggml_status run_until_aborted(struct state *state, const struct lt_step *steps, size_t n_steps) {
    struct lt_vk_device *device = state->recorder.device;
    enum ggml_status status = GGML_STATUS_SUCCESS;
    for (size_t first = 0, end = 0; status == GGML_STATUS_SUCCESS && first < n_steps; first = end) {
        for (double flops = 0; end < n_steps && flops < device->flops_per_submission; end++) {
            flops += lt_vk_step_flops(&steps[end]);
        }
        if (!lt_vk_usable(device) || !lt_vk_wait(device, state->ticket_before)) {
            return GGML_STATUS_FAILED;
        }
        if (state->abort_callback(state->abort_data)) {
            return lt_vk_wait(device, state->ticket) ? GGML_STATUS_ABORTED : GGML_STATUS_FAILED;
        }
        state->ticket_before = state->ticket;
        status = run_at_once(state, steps + first, end - first);
    }
    return status;
}

static enum ggml_status run(ggml_backend_t backend, const struct lt_step *steps, size_t n_steps) {
    struct state *state = backend->state;
    return (state->abort_callback ? run_until_aborted : run_at_once)(state, steps, n_steps);
}

static void set_abort_callback(ggml_backend_t backend, ggml_abort_callback callback, void *data) {
    if (!backend || backend->device->methods != &lt_vk_device_methods) {
        lt_error("ggml_backend_set_abort_callback: the back end is not a Vulkan one");
        return;
    }
    struct state *state = backend->state;
    state->abort_callback = callback;
    state->abort_data = data;
}

void lathe_vulkan_allow_matrices(ggml_backend_t backend, bool allowed) {
    if (backend && backend->device->methods == &lt_vk_device_methods) {
        struct state *state = backend->state;
        struct lt_vk_recorder *recorder = &state->recorder;
        recorder->info.cooperative_matrix = allowed && recorder->device->info.cooperative_matrix;
        recorder->info.cooperative_matrix2 = allowed && recorder->device->info.cooperative_matrix2;
        for (size_t i = 0; i < KEPT_RECORDINGS; i++) {
            state->slots[i].n_steps = 0;
        }
    }
}

void *lt_vk_find_function(const char *name) {
    return strcmp(name, "ggml_backend_set_abort_callback") == 0 ? (void *)set_abort_callback : NULL;
}

enum ggml_status lt_vk_run(ggml_backend_t backend, lt_vk_record_fn record, void *argument) {
    struct state *state = backend->state;
    if (!lt_vk_lock(state->recorder.device)) {
        return GGML_STATUS_FAILED;
    }
    const enum ggml_status status = play_new(state, record, argument, NULL);
    unlock(state);
    return status;
}

static enum ggml_status wait_for_work(ggml_backend_t backend) {
    struct state *state = backend->state;
    struct lt_vk_device *device = state->recorder.device;
    if (lt_vk_is_exiting()) {
        return GGML_STATUS_FAILED; // without a message, since freeing a back end comes here
    }
    return lt_vk_usable(device) && lt_vk_wait(device, state->ticket) ? GGML_STATUS_SUCCESS : GGML_STATUS_FAILED;
}

static bool write_async(ggml_backend_t backend, ggml_backend_buffer_t buffer, char *address, const void *data,
                        size_t size) {
    (void)buffer;
    struct state *state = backend->state;
    if (!lt_vk_lock(state->recorder.device)) {
        return false;
    }
    const bool queued = lt_vk_write(state->recorder.device, address, data, size);
    unlock(state);
    return queued;
}

static bool read_async(ggml_backend_t backend, ggml_backend_buffer_t buffer, const char *address, void *data,
                       size_t size) {
    (void)buffer;
    struct state *state = backend->state;
    if (!lt_vk_lock(state->recorder.device)) {
        return false;
    }
    const bool queued = lt_vk_read(state->recorder.device, address, data, size);
    unlock(state);
    return queued;
}

static bool open_backend(ggml_backend_t backend) {
    struct lt_vk_device *device = backend->device->state;
    if (!lt_vk_lock(device)) {
        return false;
    }
    struct state *state = lt_alloc(1, sizeof *state);
    if (state) {
        state->recorder = (struct lt_vk_recorder){.device = device, .info = device->info};
        device->n_backends++;
    }
    lt_vk_unlock(device);
    backend->state = state;
    return state != NULL;
}

static void close_backend(ggml_backend_t backend) {
    struct state *state = backend->state;
    struct lt_vk_device *device = state->recorder.device;
    if (lt_vk_lock_to_release(device)) {
        for (size_t i = 0; i < KEPT_RECORDINGS; i++) {
            lt_vk_clear_recording(device, &state->slots[i].recording);
            lt_free(state->slots[i].steps);
        }
        if (--device->n_backends == 0) {
            lt_vk_release_spare_memory(device);
        }
        lt_vk_unlock(device);
    }
    lt_vk_free_recorder(&state->recorder);
    lt_free(state);
}

static void memory(ggml_backend_dev_t handle, size_t *available, size_t *total) {
    struct lt_vk_device *device = handle->state;
    *total = device->info.memory;
    *available = 0;
    if (lt_vk_lock_to_release(device)) {
        size_t held = 0;
        size_t used = 0;
        lt_vk_memory_use(device, &held, &used);
        const size_t unused = lt_vk_memory_budget(device, available) ? *available + held - used : *total - used;
        *available = unused < *total ? unused : *total;
        lt_vk_unlock(device);
    }
}

static bool supports_step(ggml_backend_dev_t device, const struct lt_step *step) {
    (void)device;
    return lt_vk_supports_step(step);
}

const struct lt_device_methods lt_vk_device_methods = {.memory = memory,
                                                       .supports_step = supports_step,
                                                       .open = open_backend,
                                                       .close = close_backend,
                                                       .run = run,
                                                       .abilities = LT_NARROW_PRODUCTS | LT_TRANSPOSED_SOURCES |
                                                                    LT_RESHAPED_ROWS | LT_RESAMPLED_PLANES |
                                                                    LT_CONCURRENT_STEPS | LT_QUICK_PRODUCTS,
                                                       .wait = wait_for_work,
                                                       .write_async = write_async,
                                                       .read_async = read_async};
