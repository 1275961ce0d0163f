// The memory of one buffer type that a graph allocator hands out: first as ranges on paper, then backed by buffers.
#pragma once

#include "core/buffer.h"

// A buffer type limits the size of one allocation, so an arena has several parts.
#define LT_MAX_PARTS 64

struct lt_extent {
    int part;
    size_t offset;
    size_t size;
};

struct lt_part {
    size_t top;    // all from here up is free
    size_t needed; // the highest that `top` has been
    size_t pinned; // the values below this outlast a move to a larger buffer
    // Keeps its address when it grows, so that the tensors of earlier graphs are still known as the arena's.
    ggml_backend_buffer_t buffer;
};

// Starts zeroed but for `type`.
struct lt_arena {
    ggml_backend_buffer_type_t type;
    struct lt_part parts[LT_MAX_PARTS];
    struct lt_extent *holes; // the free ranges below the tops, in order
    size_t n_holes;
    size_t hole_capacity;
};

void lt_arena_free(struct lt_arena *arena);
// Makes everything free, ready for up to that many ranges.
bool lt_arena_begin(struct lt_arena *arena, size_t n_ranges);
// Finds the best-fitting free range for a tensor.
bool lt_arena_take(struct lt_arena *arena, const struct ggml_tensor *tensor, struct lt_extent *range);
// Takes the range where the tensor lies already. False if that is not in the arena, or not free.
bool lt_arena_pin(struct lt_arena *arena, const struct ggml_tensor *tensor, struct lt_extent *range);
void lt_arena_release(struct lt_arena *arena, struct lt_extent range);

// Grows the buffers to hold every range taken since the beginning. One that must be replaced gets room to spare if
// asked, for graphs that grow a little on every call.
bool lt_arena_back(struct lt_arena *arena, bool spare);
// The part whose buffer this is, or -1. The buffer itself may have been freed.
int lt_arena_part_of(const struct lt_arena *arena, const struct ggml_backend_buffer *buffer);
size_t lt_arena_needed(const struct lt_arena *arena);
size_t lt_arena_size(const struct lt_arena *arena);
