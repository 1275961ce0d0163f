// Prepared forms of weights, kept until their source is written to.
//
// Recorded work relies on the states that forms had when it was recorded, so each change starts a new generation.
#include "base/memory.h"
#include "vulkan/device.h"

// Ever new views of the same weights must not fill the memory.
#define MOST_OVERLAPPING 8

enum state {
    STALE,    // the next use prepares it
    FRESH,    // it matches its source
    CHANGING, // recorded work writes to its source, as an optimizer does, so every use prepares it
};

struct lt_vk_form {
    struct lt_view source;
    struct lt_range range;
    uint64_t form;
    char *address;
    size_t bytes;
    enum state state;
};

static struct lt_vk_form *add_form(struct lt_vk_device *device, const struct lt_view *source, uint64_t form,
                                   size_t bytes) {
    const struct lt_range range = lt_view_range(source);
    int overlapping = 0;
    for (size_t i = 0; i < device->n_forms; i++) {
        overlapping += lt_vk_ranges_overlap(range, device->forms[i].range);
    }
    if (overlapping >= MOST_OVERLAPPING || device->forms_bytes + bytes > device->info.memory / 4 ||
        !lt_reserve(&device->forms, &device->forms_capacity, device->n_forms + 1, sizeof *device->forms)) {
        return NULL;
    }
    char *address = lt_vk_try_allocate(device, LT_VK_MEMORY_DEVICE, bytes);
    if (!address) {
        return NULL;
    }
    struct lt_range *span = &device->forms_span;
    span->begin = device->n_forms == 0 || range.begin < span->begin ? range.begin : span->begin;
    span->end = device->n_forms == 0 || range.end > span->end ? range.end : span->end;
    device->forms_bytes += bytes;
    device->forms[device->n_forms] = (struct lt_vk_form){*source, range, form, address, bytes, STALE};
    return &device->forms[device->n_forms++];
}

char *lt_vk_kept_form(struct lt_vk_device *device, const struct lt_view *source, uint64_t form, size_t bytes,
                      bool *ready) {
    if (!source->buffer || source->buffer->usage != GGML_BACKEND_BUFFER_USAGE_WEIGHTS) {
        return NULL;
    }
    struct lt_vk_form *found = NULL;
    for (size_t i = 0; i < device->n_forms && !found; i++) {
        struct lt_vk_form *known = &device->forms[i];
        if (known->source.data == source->data && known->form == form && known->bytes == bytes &&
            memcmp(&known->source, source, sizeof *source) == 0) {
            found = known;
        }
    }
    found = found ? found : add_form(device, source, form, bytes);
    if (!found) {
        return NULL;
    }
    *ready = found->state == FRESH;
    if (found->state == STALE) {
        found->state = FRESH;
        device->generation++;
    }
    return found->address;
}

void lt_vk_outdate_forms(struct lt_vk_device *device, struct lt_range written, bool by_recorded_work) {
    if (!lt_vk_ranges_overlap(written, device->forms_span)) {
        return;
    }
    for (size_t i = 0; i < device->n_forms; i++) {
        struct lt_vk_form *form = &device->forms[i];
        if (form->state != CHANGING && lt_vk_ranges_overlap(written, form->range)) {
            device->generation += form->state == FRESH;
            form->state = by_recorded_work ? CHANGING : STALE;
        }
    }
}

void lt_vk_drop_forms(struct lt_vk_device *device, struct lt_range sources) {
    for (size_t i = device->n_forms; i-- > 0;) {
        struct lt_vk_form *form = &device->forms[i];
        if (lt_vk_ranges_overlap(sources, form->range)) {
            lt_vk_free(device, LT_VK_MEMORY_DEVICE, form->address);
            device->forms_bytes -= form->bytes;
            *form = device->forms[--device->n_forms];
            device->generation++;
        }
    }
}
