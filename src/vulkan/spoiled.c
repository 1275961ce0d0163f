// Device memory that a failed transfer left with the wrong contents. ggml's transfers return no status, so the graphs
// and reads that would use such memory fail instead, until it is written again.
#include "base/error.h"
#include "base/memory.h"
#include "vulkan/device.h"

static bool is_spoiled(const struct lt_vk_device *device, struct lt_range range) {
    for (size_t i = 0; i < device->n_spoiled; i++) {
        if (lt_vk_ranges_overlap(device->spoiled[i], range)) {
            return true;
        }
    }
    return false;
}

static void spoil(struct lt_vk_device *device, struct lt_range range) {
    if (range.begin >= range.end) {
        return;
    }
    if (lt_reserve(&device->spoiled, &device->spoiled_capacity, device->n_spoiled + 1, sizeof range)) {
        device->spoiled[device->n_spoiled++] = range;
    } else {
        device->is_lost = true; // nothing on it can be trusted any more
    }
}

bool lt_vk_note_write(struct lt_vk_device *device, struct lt_range range, bool succeeded) {
    for (size_t i = device->n_spoiled; i-- > 0;) {
        const struct lt_range old = device->spoiled[i];
        if (lt_vk_ranges_overlap(old, range)) {
            device->spoiled[i] = device->spoiled[--device->n_spoiled];
            spoil(device, (struct lt_range){old.begin, range.begin});
            spoil(device, (struct lt_range){range.end, old.end});
        }
    }
    if (!succeeded) {
        spoil(device, range);
    }
    return succeeded;
}

bool lt_vk_check_read(const struct lt_vk_device *device, struct lt_range range) {
    return !is_spoiled(device, range) ||
           lt_fail("%s: a tensor's contents are unknown, because a transfer to it failed", device->name);
}
