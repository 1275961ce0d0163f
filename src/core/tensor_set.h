// A set of tensors by address, in memory that the caller supplies. Arrays indexed by slot turn it into a map.
#pragma once

#include "base/common.h"
#include "ggml.h"

#define LT_NO_SLOT SIZE_MAX

struct lt_tensor_set {
    size_t slots; // a power of two
    size_t count;
    uint64_t *occupied;
    struct ggml_tensor **tensors;
};

// The slots and the bytes of a set that can hold `capacity` tensors.
size_t lt_tensor_set_slots(size_t capacity);
size_t lt_tensor_set_bytes(size_t capacity);
// An empty set. `memory` is aligned for pointers and need not be zeroed.
struct lt_tensor_set lt_tensor_set_make(void *memory, size_t capacity);
size_t lt_tensor_set_find(const struct lt_tensor_set *set, const struct ggml_tensor *tensor);
// The tensor's slot, old or new. The caller keeps the count within the capacity.
size_t lt_tensor_set_insert(struct lt_tensor_set *set, struct ggml_tensor *tensor);

static inline bool lt_tensor_set_occupied(const struct lt_tensor_set *set, size_t slot) {
    return (set->occupied[slot / 64] >> (slot % 64) & 1) != 0;
}
