// Single elements of tensors, on any device.
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/half.h"
#include "core/buffer.h"
#include "core/tensor.h"
#include "ggml-cpu.h"

union element {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint16_t half;
    float f32;
    double f64;
};

static int64_t saturate(double value, double limit) {
    return isnan(value) ? 0 : (int64_t)fmax(-limit - 1, fmin(value, limit));
}

static union element encode(enum ggml_type type, double value) {
    switch (type) {
    case GGML_TYPE_I8:
        return (union element){.i8 = (int8_t)saturate(value, INT32_MAX)};
    case GGML_TYPE_I16:
        return (union element){.i16 = (int16_t)saturate(value, INT32_MAX)};
    case GGML_TYPE_I32:
        return (union element){.i32 = (int32_t)saturate(value, INT32_MAX)};
    case GGML_TYPE_I64:
        return (union element){.i64 = saturate(value, 0x1p62)};
    case GGML_TYPE_F16:
        return (union element){.half = lt_float_to_f16((float)value)};
    case GGML_TYPE_BF16:
        return (union element){.half = lt_float_to_bf16((float)value)};
    case GGML_TYPE_F32:
        return (union element){.f32 = (float)value};
    default:
        return (union element){.f64 = value};
    }
}

static double decode(enum ggml_type type, union element element) {
    switch (type) {
    case GGML_TYPE_I8:
        return element.i8;
    case GGML_TYPE_I16:
        return element.i16;
    case GGML_TYPE_I32:
        return element.i32;
    case GGML_TYPE_I64:
        return (double)element.i64;
    case GGML_TYPE_F16:
        return lt_f16_to_float(element.half);
    case GGML_TYPE_BF16:
        return lt_bf16_to_float(element.half);
    case GGML_TYPE_F32:
        return element.f32;
    default:
        return element.f64;
    }
}

struct index {
    int64_t i[GGML_MAX_DIMS];
};

static struct index unravel(const struct ggml_tensor *tensor, int64_t i) {
    struct index index = {{i}};
    if (tensor && i >= tensor->ne[0]) {
        ggml_unravel_index(tensor, i, &index.i[0], &index.i[1], &index.i[2], &index.i[3]);
    }
    return index;
}

static bool locate(const struct ggml_tensor *tensor, struct index index, size_t *offset) {
    char text[LT_DESCRIPTION_SIZE];
    if (!tensor || ggml_blck_size(tensor->type) != 1) {
        lt_error("%s has no single elements", lt_describe(tensor, text));
        return false;
    }
    *offset = 0;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        if (index.i[axis] < 0 || index.i[axis] >= tensor->ne[axis]) {
            return lt_fail("index %" PRId64 " is outside axis %d of %s", index.i[axis], axis,
                           lt_describe(tensor, text));
        }
        *offset += (size_t)index.i[axis] * tensor->nb[axis];
    }
    return true;
}

// NOLINTBEGIN(clang-analyzer-core.NullDereference): locate refuses NULL
static double get(const struct ggml_tensor *tensor, struct index index) {
    size_t offset;
    union element element = {0};
    const bool found =
        locate(tensor, index, &offset) && lt_tensor_get(tensor, &element, offset, ggml_element_size(tensor));
    return found ? decode(tensor->type, element) : NAN;
}

static bool set(const struct ggml_tensor *tensor, struct index index, double value) {
    size_t offset;
    if (!locate(tensor, index, &offset)) {
        return false;
    }
    const union element element = encode(tensor->type, value);
    return lt_tensor_set((struct ggml_tensor *)tensor, &element, offset, ggml_element_size(tensor));
}
// NOLINTEND(clang-analyzer-core.NullDereference)

static struct ggml_tensor *set_all(struct ggml_tensor *tensor, double value) {
    if ((tensor && ggml_is_empty(tensor)) || !set(tensor, unravel(tensor, 0), value)) {
        return tensor;
    }
    char run[4096];
    const size_t size = ggml_element_size(tensor);
    const int64_t count = ggml_nelements(tensor);
    int64_t run_length = 1;
    if (ggml_is_contiguous_rows(tensor)) {
        run_length = ggml_is_contiguous(tensor) ? count : tensor->ne[0];
    }
    const int64_t part = lt_min(run_length, (int64_t)(sizeof run / size));
    const union element element = encode(tensor->type, value);
    for (int64_t i = 0; i < part; i++) {
        memcpy(run + (size_t)i * size, &element, size);
    }
    size_t offset;
    for (int64_t i = 0; i < count && locate(tensor, unravel(tensor, i), &offset);) {
        const int64_t length = lt_min(part, run_length - i % run_length);
        i = lt_tensor_set(tensor, run, offset, (size_t)length * size) ? i + length : count;
    }
    return tensor;
}

struct ggml_tensor *ggml_set_i32(struct ggml_tensor *tensor, int32_t value) {
    return set_all(tensor, value);
}

struct ggml_tensor *ggml_set_f32(struct ggml_tensor *tensor, float value) {
    return set_all(tensor, value);
}

// A constant has storage even in a context that gives other tensors none.
static struct ggml_tensor *new_scalar(struct ggml_context *ctx, enum ggml_type type, double value) {
    const bool no_alloc = ggml_get_no_alloc(ctx);
    ggml_set_no_alloc(ctx, false);
    struct ggml_tensor *tensor = ggml_new_tensor_1d(ctx, type, 1);
    ggml_set_no_alloc(ctx, no_alloc);
    return lt_is_stand_in(tensor) ? tensor : set_all(tensor, value);
}

struct ggml_tensor *ggml_new_i32(struct ggml_context *ctx, int32_t value) {
    return new_scalar(ctx, GGML_TYPE_I32, value);
}

struct ggml_tensor *ggml_new_f32(struct ggml_context *ctx, float value) {
    return new_scalar(ctx, GGML_TYPE_F32, value);
}

int32_t ggml_get_i32_1d(const struct ggml_tensor *tensor, int i) {
    return (int32_t)saturate(get(tensor, unravel(tensor, i)), INT32_MAX);
}

void ggml_set_i32_1d(const struct ggml_tensor *tensor, int i, int32_t value) {
    set(tensor, unravel(tensor, i), value);
}

float ggml_get_f32_1d(const struct ggml_tensor *tensor, int i) {
    return (float)get(tensor, unravel(tensor, i));
}

void ggml_set_f32_1d(const struct ggml_tensor *tensor, int i, float value) {
    set(tensor, unravel(tensor, i), value);
}

int32_t ggml_get_i32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3) {
    return (int32_t)saturate(get(tensor, (struct index){{i0, i1, i2, i3}}), INT32_MAX);
}

void ggml_set_i32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3, int32_t value) {
    set(tensor, (struct index){{i0, i1, i2, i3}}, value);
}

float ggml_get_f32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3) {
    return (float)get(tensor, (struct index){{i0, i1, i2, i3}});
}

void ggml_set_f32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3, float value) {
    set(tensor, (struct index){{i0, i1, i2, i3}}, value);
}
