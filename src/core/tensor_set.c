#include "core/tensor_set.h"

size_t lt_tensor_set_slots(size_t capacity) {
    size_t slots = 64;
    while (slots < capacity + capacity / 2) {
        slots *= 2;
    }
    return slots;
}

size_t lt_tensor_set_bytes(size_t capacity) {
    const size_t slots = lt_tensor_set_slots(capacity);
    return slots / 8 + slots * sizeof(void *);
}

struct lt_tensor_set lt_tensor_set_make(void *memory, size_t capacity) {
    const size_t slots = lt_tensor_set_slots(capacity);
    uint64_t *occupied = memset(memory, 0, slots / 8);
    return (struct lt_tensor_set){slots, 0, occupied, (struct ggml_tensor **)(occupied + slots / 64)};
}

// The tensor's slot, or the free one where it belongs.
static size_t probe(const struct lt_tensor_set *set, const struct ggml_tensor *tensor) {
    size_t slot = (size_t)((uint64_t)(uintptr_t)tensor * 0x9e3779b97f4a7c15U >> 32) & (set->slots - 1);
    while (lt_tensor_set_occupied(set, slot) && set->tensors[slot] != tensor) {
        slot = (slot + 1) & (set->slots - 1);
    }
    return slot;
}

size_t lt_tensor_set_find(const struct lt_tensor_set *set, const struct ggml_tensor *tensor) {
    const size_t slot = probe(set, tensor);
    return lt_tensor_set_occupied(set, slot) ? slot : LT_NO_SLOT;
}

size_t lt_tensor_set_insert(struct lt_tensor_set *set, struct ggml_tensor *tensor) {
    const size_t slot = probe(set, tensor);
    if (!lt_tensor_set_occupied(set, slot)) {
        set->occupied[slot / 64] |= (uint64_t)1 << (slot % 64);
        set->tensors[slot] = tensor;
        set->count++;
    }
    return slot;
}
