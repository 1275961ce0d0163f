#include "run/alloc/arena.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/byte_tensor.h"
#include "core/tensor.h"

void lt_arena_free(struct lt_arena *arena) {
    for (int part = 0; part < LT_MAX_PARTS; part++) {
        ggml_backend_buffer_free(arena->parts[part].buffer);
    }
    lt_free(arena->holes);
}

bool lt_arena_begin(struct lt_arena *arena, size_t n_ranges) {
    for (int part = 0; part < LT_MAX_PARTS; part++) {
        arena->parts[part] = (struct lt_part){.buffer = arena->parts[part].buffer};
    }
    arena->n_holes = 0;
    // Every hole lies just below a range that is taken.
    return lt_reserve(&arena->holes, &arena->hole_capacity, n_ranges + 1, sizeof *arena->holes);
}

// Never 0, so that an empty tensor has an address too.
static size_t range_size(const struct lt_arena *arena, const struct ggml_tensor *tensor) {
    const size_t bytes = ggml_backend_buft_get_alloc_size(arena->type, tensor);
    return GGML_PAD(bytes ? bytes : 1, arena->type->alignment);
}

static size_t end_of(struct lt_extent range) {
    return range.offset + range.size;
}

static void remove_hole(struct lt_arena *arena, size_t index) {
    arena->n_holes--;
    memmove(&arena->holes[index], &arena->holes[index + 1], (arena->n_holes - index) * sizeof *arena->holes);
}

static void raise_top(struct lt_part *part, size_t top) {
    part->top = top;
    part->needed = top > part->needed ? top : part->needed;
}

static bool take_from_hole(struct lt_arena *arena, struct lt_extent *range) {
    struct lt_extent *best = NULL;
    for (size_t i = 0; i < arena->n_holes && !(best && best->size == range->size); i++) {
        struct lt_extent *hole = &arena->holes[i];
        if (hole->size >= range->size && (!best || hole->size < best->size)) {
            best = hole;
        }
    }
    if (!best) {
        return false;
    }
    *range = (struct lt_extent){best->part, best->offset, range->size};
    best->offset += range->size;
    best->size -= range->size;
    if (best->size == 0) {
        remove_hole(arena, (size_t)(best - arena->holes));
    }
    return true;
}

bool lt_arena_take(struct lt_arena *arena, const struct ggml_tensor *tensor, struct lt_extent *range) {
    range->size = range_size(arena, tensor);
    if (take_from_hole(arena, range)) {
        return true;
    }
    for (range->part = 0; range->part < LT_MAX_PARTS; range->part++) {
        struct lt_part *part = &arena->parts[range->part];
        if (range->size <= arena->type->max_size - part->top) {
            range->offset = part->top;
            raise_top(part, end_of(*range));
            return true;
        }
    }
    char text[LT_DESCRIPTION_SIZE];
    return lt_fail("no room for %s (%zu bytes): %s memory comes in at most %d buffers of %zu bytes",
                   lt_describe(tensor, text), range->size, arena->type->name, LT_MAX_PARTS, arena->type->max_size);
}

// The first hole that starts after the range does.
static size_t hole_after(const struct lt_arena *arena, struct lt_extent range) {
    size_t low = 0;
    for (size_t high = arena->n_holes; low < high;) {
        const size_t middle = (low + high) / 2;
        const struct lt_extent hole = arena->holes[middle];
        if (hole.part < range.part || (hole.part == range.part && hole.offset <= range.offset)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool touches(struct lt_extent below, struct lt_extent above) {
    return below.part == above.part && end_of(below) == above.offset;
}

void lt_arena_release(struct lt_arena *arena, struct lt_extent range) {
    if (range.size == 0) {
        return;
    }
    size_t index = hole_after(arena, range);
    if (index < arena->n_holes && touches(range, arena->holes[index])) {
        range.size += arena->holes[index].size;
        remove_hole(arena, index);
    }
    if (index > 0 && touches(arena->holes[index - 1], range)) {
        index--;
        range.offset = arena->holes[index].offset;
        range.size += arena->holes[index].size;
        remove_hole(arena, index);
    }
    if (end_of(range) == arena->parts[range.part].top) {
        arena->parts[range.part].top = range.offset;
        return;
    }
    memmove(&arena->holes[index + 1], &arena->holes[index], (arena->n_holes - index) * sizeof *arena->holes);
    arena->holes[index] = range;
    arena->n_holes++;
}

// Takes a free range that holds the wanted one.
static bool take_around(struct lt_arena *arena, struct lt_extent wanted, struct lt_extent *taken) {
    struct lt_part *part = &arena->parts[wanted.part];
    if (wanted.offset >= part->top) {
        *taken = (struct lt_extent){wanted.part, part->top, end_of(wanted) - part->top};
        raise_top(part, end_of(wanted));
        return true;
    }
    const size_t after = hole_after(arena, wanted);
    if (after == 0 || arena->holes[after - 1].part != wanted.part || end_of(arena->holes[after - 1]) < end_of(wanted)) {
        return false;
    }
    *taken = arena->holes[after - 1];
    remove_hole(arena, after - 1);
    return true;
}

bool lt_arena_pin(struct lt_arena *arena, const struct ggml_tensor *tensor, struct lt_extent *range) {
    const int index = lt_arena_part_of(arena, tensor->buffer);
    const size_t size = range_size(arena, tensor);
    if (index < 0 || !lt_buffer_holds(tensor->buffer, tensor->data, size)) {
        return false;
    }
    *range = (struct lt_extent){index, (size_t)((char *)tensor->data - tensor->buffer->base), size};
    struct lt_extent taken;
    if (range->offset % arena->type->alignment != 0 || !take_around(arena, *range, &taken)) {
        return false;
    }
    lt_arena_release(arena, (struct lt_extent){index, taken.offset, range->offset - taken.offset});
    lt_arena_release(arena, (struct lt_extent){index, end_of(*range), end_of(taken) - end_of(*range)});
    struct lt_part *part = &arena->parts[index];
    part->pinned = end_of(*range) > part->pinned ? end_of(*range) : part->pinned;
    return true;
}

static bool resize(struct lt_part *part, ggml_backend_buffer_type_t type, size_t size) {
    ggml_backend_buffer_t fresh = ggml_backend_buft_alloc_buffer(type, size);
    if (!fresh) {
        return false;
    }
    fresh->usage = GGML_BACKEND_BUFFER_USAGE_COMPUTE;
    if (!part->buffer) {
        part->buffer = fresh;
        return true;
    }
    const struct ggml_tensor from = lt_byte_tensor(part->buffer, part->buffer->base, part->pinned);
    struct ggml_tensor to = lt_byte_tensor(fresh, fresh->base, part->pinned);
    const bool copied = part->pinned == 0 || lt_tensor_copy(&from, &to);
    if (copied) {
        const struct ggml_backend_buffer old = *part->buffer;
        *part->buffer = *fresh;
        *fresh = old;
    }
    ggml_backend_buffer_free(fresh);
    return copied;
}

bool lt_arena_back(struct lt_arena *arena, bool spare) {
    for (struct lt_part *part = arena->parts; part < arena->parts + LT_MAX_PARTS; part++) {
        if (part->needed <= (part->buffer ? part->buffer->size : 0)) {
            continue;
        }
        size_t size = part->needed;
        if (part->buffer && spare && part->buffer->size / 8 <= arena->type->max_size - size) {
            size += part->buffer->size / 8 / arena->type->alignment * arena->type->alignment;
        }
        // Giving the old memory back first keeps the peak down.
        const bool emptied = !part->buffer || part->pinned > 0 || resize(part, arena->type, 0);
        if (!emptied || !resize(part, arena->type, size)) {
            return false;
        }
    }
    return true;
}

int lt_arena_part_of(const struct lt_arena *arena, const struct ggml_backend_buffer *buffer) {
    for (int part = 0; part < LT_MAX_PARTS && arena->parts[part].buffer; part++) {
        if (arena->parts[part].buffer == buffer) {
            return part;
        }
    }
    return -1;
}

size_t lt_arena_needed(const struct lt_arena *arena) {
    size_t total = 0;
    for (int part = 0; part < LT_MAX_PARTS; part++) {
        total += arena->parts[part].needed;
    }
    return total;
}

size_t lt_arena_size(const struct lt_arena *arena) {
    size_t total = 0;
    for (int part = 0; part < LT_MAX_PARTS && arena->parts[part].buffer; part++) {
        total += arena->parts[part].buffer->size;
    }
    return total;
}
