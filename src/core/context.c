#include "core/context.h"

#include <assert.h>
#include <stdalign.h>

#include "base/error.h"
#include "base/memory.h"

// Data of this size starts on a cache line, where the memory is ours to pad.
#define ALIGNED_DATA_SIZE 4096
#define MIN_BLOCK_SIZE ((size_t)64 << 10)
#define MAX_SPARE_BLOCK_SIZE ((size_t)256 << 20)

struct object {
    alignas(LT_OBJECT_OVERHEAD / 2) struct object *next;
    enum ggml_object_type type;
    char unused[LT_OBJECT_OVERHEAD / 2];
};
static_assert(sizeof(struct object) == LT_OBJECT_OVERHEAD, "clients budget for this size");

struct chained_block {
    alignas(GGML_MEM_ALIGN) struct chained_block *previous;
};

struct ggml_context {
    char *first_block;
    size_t first_size;
    bool owns_memory;
    bool no_alloc;
    struct chained_block *chain;
    size_t chained_size;
    char *cursor;
    size_t room; // after the cursor
    size_t used; // as ggml counts it: without our padding, or the ends of full blocks
    struct object *first, *last;
};

// What a client budgeted must fit in the first block, with our padding on top.
static size_t with_padding(size_t size) {
    const size_t padding = size / (ALIGNED_DATA_SIZE / LT_CACHE_LINE);
    return size + padding >= size ? size + padding : SIZE_MAX;
}

static size_t gap_to(const char *address, size_t alignment) {
    return (size_t)(0 - (uintptr_t)address) % alignment;
}

struct ggml_context *ggml_init(struct ggml_init_params params) {
    struct ggml_context *ctx = lt_alloc(1, sizeof *ctx);
    if (!ctx) {
        return NULL;
    }
    ctx->owns_memory = !params.mem_buffer;
    ctx->no_alloc = params.no_alloc;
    ctx->first_size = params.mem_size;
    ctx->first_block = ctx->owns_memory ? lt_alloc_bulk(with_padding(params.mem_size)) : params.mem_buffer;
    if (!ctx->first_block) {
        lt_free(ctx);
        return NULL;
    }
    ggml_reset(ctx);
    return ctx;
}

void ggml_reset(struct ggml_context *ctx) {
    if (!ctx) {
        return;
    }
    while (ctx->chain) {
        struct chained_block *previous = ctx->chain->previous;
        lt_free_bulk(ctx->chain);
        ctx->chain = previous;
    }
    const size_t size = ctx->owns_memory ? with_padding(ctx->first_size) : ctx->first_size;
    const size_t gap = gap_to(ctx->first_block, GGML_MEM_ALIGN);
    ctx->cursor = ctx->first_block + (gap <= size ? gap : 0);
    ctx->room = gap <= size ? size - gap : 0;
    ctx->chained_size = 0;
    ctx->used = 0;
    ctx->first = NULL;
    ctx->last = NULL;
}

void ggml_free(struct ggml_context *ctx) {
    ggml_reset(ctx);
    if (ctx && ctx->owns_memory) {
        lt_free_bulk(ctx->first_block);
    }
    lt_free(ctx);
}

static bool chain_block(struct ggml_context *ctx, size_t needed) {
    if (!ctx->owns_memory) {
        return lt_fail(
            "the context is full: %zu more bytes are needed, and %zu of the %zu that the caller supplied are free",
            needed, ctx->room, ctx->first_size);
    }
    const int64_t doubling = lt_clamp((int64_t)ctx->chained_size, MIN_BLOCK_SIZE, MAX_SPARE_BLOCK_SIZE);
    const size_t size = (size_t)lt_max((int64_t)needed, doubling);
    struct chained_block *block = lt_alloc_bulk(sizeof *block + size);
    if (!block) {
        return false;
    }
    block->previous = ctx->chain;
    ctx->chain = block;
    ctx->chained_size += size;
    ctx->cursor = (char *)(block + 1);
    ctx->room = size;
    return true;
}

void *lt_context_alloc(struct ggml_context *ctx, enum ggml_object_type type, size_t size, size_t data_size,
                       void **data) {
    if (!ctx) {
        lt_error("the context is NULL");
        return NULL;
    }
    if (size > SIZE_MAX / 8 || data_size > SIZE_MAX / 8) {
        lt_error("out of memory: no context holds an object of %zu bytes", size > data_size ? size : data_size);
        return NULL;
    }
    const size_t head = sizeof(struct object) + GGML_PAD(size, (size_t)GGML_MEM_ALIGN);
    const size_t counted = head + GGML_PAD(data_size, (size_t)GGML_MEM_ALIGN);
    const size_t alignment = ctx->owns_memory && data_size >= ALIGNED_DATA_SIZE ? LT_CACHE_LINE : GGML_MEM_ALIGN;
    const size_t needed = counted + alignment - GGML_MEM_ALIGN;
    if (needed > ctx->room && !chain_block(ctx, needed)) {
        return NULL;
    }

    struct object *object = (struct object *)ctx->cursor;
    *object = (struct object){.type = type};
    *(ctx->last ? &ctx->last->next : &ctx->first) = object;
    ctx->last = object;
    const size_t gap = gap_to(ctx->cursor + head, alignment);
    if (data) {
        *data = ctx->cursor + head + gap;
    }
    ctx->cursor += counted + gap;
    ctx->room -= counted + gap;
    ctx->used += counted;
    return object + 1;
}

bool lt_context_grows(const struct ggml_context *ctx) {
    return ctx->owns_memory;
}

void *ggml_new_buffer(struct ggml_context *ctx, size_t nbytes) {
    return lt_context_alloc(ctx, GGML_OBJECT_TYPE_WORK_BUFFER, nbytes, 0, NULL);
}

size_t ggml_used_mem(const struct ggml_context *ctx) {
    return ctx ? ctx->used : 0;
}

size_t ggml_get_mem_size(const struct ggml_context *ctx) {
    return ctx ? ctx->first_size + ctx->chained_size : 0;
}

void *ggml_get_mem_buffer(const struct ggml_context *ctx) {
    return ctx ? ctx->first_block : NULL;
}

bool ggml_get_no_alloc(struct ggml_context *ctx) {
    return ctx && ctx->no_alloc;
}

void ggml_set_no_alloc(struct ggml_context *ctx, bool no_alloc) {
    if (ctx) {
        ctx->no_alloc = no_alloc;
    }
}

size_t ggml_tensor_overhead(void) {
    return LT_OBJECT_OVERHEAD + GGML_PAD(sizeof(struct ggml_tensor), (size_t)GGML_MEM_ALIGN);
}

static struct ggml_tensor *first_tensor_from(struct object *object) {
    while (object && object->type != GGML_OBJECT_TYPE_TENSOR) {
        object = object->next;
    }
    return object ? (struct ggml_tensor *)(object + 1) : NULL;
}

struct ggml_tensor *ggml_get_first_tensor(const struct ggml_context *ctx) {
    return ctx ? first_tensor_from(ctx->first) : NULL;
}

struct ggml_tensor *ggml_get_next_tensor(const struct ggml_context *ctx, struct ggml_tensor *tensor) {
    return ctx && tensor ? first_tensor_from(((struct object *)tensor - 1)->next) : NULL;
}

struct ggml_tensor *ggml_get_tensor(struct ggml_context *ctx, const char *name) {
    struct ggml_tensor *tensor = name ? ggml_get_first_tensor(ctx) : NULL;
    while (tensor && strcmp(tensor->name, name) != 0) {
        tensor = ggml_get_next_tensor(ctx, tensor);
    }
    return tensor;
}

size_t ggml_get_max_tensor_size(const struct ggml_context *ctx) {
    size_t largest = 0;
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(ctx); tensor; tensor = ggml_get_next_tensor(ctx, tensor)) {
        const size_t size = ggml_nbytes(tensor);
        largest = size > largest ? size : largest;
    }
    return largest;
}
