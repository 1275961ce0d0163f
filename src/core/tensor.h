// Making tensors, and the library's marks on them.
#pragma once

#include "base/common.h"
#include "ggml.h"

struct lt_shape {
    enum ggml_type type;
    int64_t ne[GGML_MAX_DIMS];
};

// Bits of padding[0].
enum lt_mark {
    // A builder failed here or upstream.
    LT_MARK_FAILED = 1,
    // The graph allocator placed this result, and only one copy reads it, perhaps through views. The planner may
    // write it straight to that copy's destination and leave its own storage unwritten.
    LT_MARK_ONLY_COPIED = 2,
};

static inline bool lt_has_mark(const struct ggml_tensor *tensor, enum lt_mark mark) {
    return (tensor->padding[0] & mark) != 0;
}

void lt_set_mark(struct ggml_tensor *tensor, enum lt_mark mark, bool on);

// The failed tensor that stands in where none could be made. It is shared: check lt_is_stand_in before writing to a
// tensor that may have failed. It has one element, in host memory, so allocators see it as placed already.
struct ggml_tensor *lt_stand_in(void);
bool lt_is_stand_in(const struct ggml_tensor *tensor);
// Keeps this thread's latest error, to repeat it when a failed tensor is used. lt_stand_in does so too.
void lt_keep_failure_cause(void);
const char *lt_failure_cause(void);

struct lt_shape lt_shape_of(const struct ggml_tensor *tensor);
// Why no tensor can have this shape, or NULL. Otherwise gives the bytes of a contiguous one.
const char *lt_check_shape(const struct lt_shape *shape, size_t *bytes);
void lt_contiguous_strides(const struct lt_shape *shape, size_t nb[GGML_MAX_DIMS]);

// A contiguous tensor with its own storage or, given `viewed`, one that lies `offset` bytes into that tensor.
// Reports a failure and returns the stand-in.
struct ggml_tensor *lt_new_tensor(struct ggml_context *ctx, const struct lt_shape *shape, struct ggml_tensor *viewed,
                                  size_t offset);

// Writes "f32 [3, 2]", and the tensor's name when it has one. Returns text.
#define LT_DESCRIPTION_SIZE (128 + GGML_MAX_NAME)
const char *lt_describe(const struct ggml_tensor *tensor, char text[LT_DESCRIPTION_SIZE]);

static inline bool lt_is_float_type(enum ggml_type type) {
    return type == GGML_TYPE_F32 || type == GGML_TYPE_F16 || type == GGML_TYPE_BF16;
}

// Floats, or whole rows of quantized blocks that Lathe can convert.
static inline bool lt_has_float_values(const struct ggml_tensor *tensor) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(tensor->type);
    return lt_is_float_type(tensor->type) || (traits->to_float && tensor->nb[0] == traits->type_size);
}
