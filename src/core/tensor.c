#include "core/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "base/error.h"
#include "core/context.h"
#include "lathe.h"

// Keeps every product of a few sizes, strides and indices inside 64 bits.
#define MAX_TENSOR_BYTES ((int64_t)1 << (sizeof(size_t) > 4 ? 48 : 30))

static float stand_in_value = NAN;
static struct ggml_tensor stand_in = {
    .type = GGML_TYPE_F32,
    .ne = {1, 1, 1, 1},
    .nb = {sizeof(float), sizeof(float), sizeof(float), sizeof(float)},
    .data = &stand_in_value,
    .name = "(failed)",
    .padding = {LT_MARK_FAILED},
};

static _Thread_local char failure_cause[LT_MESSAGE_SIZE];

void lt_keep_failure_cause(void) {
    (void)snprintf(failure_cause, sizeof failure_cause, "%s", lathe_last_error());
}

struct ggml_tensor *lt_stand_in(void) {
    lt_keep_failure_cause();
    return &stand_in;
}

const char *lt_failure_cause(void) {
    return failure_cause[0] ? failure_cause : "a tensor could not be made";
}

bool lt_is_stand_in(const struct ggml_tensor *tensor) {
    return tensor == &stand_in;
}

static bool writable(const struct ggml_tensor *tensor) {
    return tensor && !lt_is_stand_in(tensor);
}

void lt_set_mark(struct ggml_tensor *tensor, enum lt_mark mark, bool on) {
    if (writable(tensor) && lt_has_mark(tensor, mark) != on) {
        tensor->padding[0] = (char)(tensor->padding[0] ^ (int)mark);
    }
}

bool lathe_tensor_failed(const struct ggml_tensor *tensor) {
    return !tensor || lt_has_mark(tensor, LT_MARK_FAILED);
}

struct lt_shape lt_shape_of(const struct ggml_tensor *tensor) {
    return (struct lt_shape){tensor->type, {tensor->ne[0], tensor->ne[1], tensor->ne[2], tensor->ne[3]}};
}

const char *lt_check_shape(const struct lt_shape *shape, size_t *bytes) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(shape->type);
    if (traits->blck_size == 0) {
        return "the element type is unknown";
    }
    if (traits->is_quantized && shape->ne[0] % traits->blck_size != 0) {
        return "a row is not a whole number of the type's blocks";
    }
    // Empty axes count as 1 here, because the strides of an empty tensor must not overflow either.
    int64_t size = (int64_t)traits->type_size;
    bool empty = false;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        const int64_t length = shape->ne[axis];
        if (length < 0) {
            return "an axis has a negative length";
        }
        empty = empty || length == 0;
        const int64_t units = axis == 0 && traits->is_quantized ? length / traits->blck_size : length;
        if (__builtin_mul_overflow(size, lt_max(units, 1), &size) || size > MAX_TENSOR_BYTES) {
            return "the tensor is too large";
        }
    }
    *bytes = empty ? 0 : (size_t)size;
    return NULL;
}

void lt_contiguous_strides(const struct lt_shape *shape, size_t nb[GGML_MAX_DIMS]) {
    nb[0] = ggml_type_size(shape->type);
    nb[1] = ggml_row_size(shape->type, shape->ne[0]);
    nb[2] = nb[1] * (size_t)shape->ne[1];
    nb[3] = nb[2] * (size_t)shape->ne[2];
}

static int describe_shape(const struct lt_shape *shape, char text[LT_DESCRIPTION_SIZE]) {
    int last = GGML_MAX_DIMS - 1;
    while (last > 0 && shape->ne[last] == 1) {
        last--;
    }
    int length = snprintf(text, LT_DESCRIPTION_SIZE, "%s [", ggml_type_name(shape->type));
    for (int axis = 0; axis <= last; axis++) {
        length += snprintf(text + length, LT_DESCRIPTION_SIZE - (size_t)length, "%" PRId64 "%s", shape->ne[axis],
                           axis < last ? ", " : "]");
    }
    return length;
}

const char *lt_describe(const struct ggml_tensor *tensor, char text[LT_DESCRIPTION_SIZE]) {
    if (!tensor) {
        (void)snprintf(text, LT_DESCRIPTION_SIZE, "NULL");
        return text;
    }
    const struct lt_shape shape = lt_shape_of(tensor);
    const int length = describe_shape(&shape, text);
    if (tensor->name[0]) {
        (void)snprintf(text + length, LT_DESCRIPTION_SIZE - (size_t)length, " '%.*s'", GGML_MAX_NAME - 1, tensor->name);
    }
    return text;
}

struct ggml_tensor *lt_new_tensor(struct ggml_context *ctx, const struct lt_shape *shape, struct ggml_tensor *viewed,
                                  size_t offset) {
    size_t bytes = 0;
    const char *problem = lt_check_shape(shape, &bytes);
    if (problem) {
        char text[LT_DESCRIPTION_SIZE];
        describe_shape(shape, text);
        lt_error("cannot make a tensor %s: %s", text, problem);
        return lt_stand_in();
    }
    const bool stored = !viewed && !ggml_get_no_alloc(ctx);
    void *data = NULL;
    struct ggml_tensor *tensor =
        lt_context_alloc(ctx, GGML_OBJECT_TYPE_TENSOR, sizeof *tensor, stored ? bytes : 0, stored ? &data : NULL);
    if (!tensor) {
        return lt_stand_in();
    }

    *tensor = (struct ggml_tensor){.type = shape->type, .data = data};
    memcpy(tensor->ne, shape->ne, sizeof tensor->ne);
    lt_contiguous_strides(shape, tensor->nb);
    if (viewed) {
        tensor->view_src = viewed->view_src ? viewed->view_src : viewed;
        tensor->view_offs = offset + (viewed->view_src ? viewed->view_offs : 0);
        tensor->data = tensor->view_src->data ? (char *)tensor->view_src->data + tensor->view_offs : NULL;
    }
    return tensor;
}

struct ggml_tensor *ggml_new_tensor(struct ggml_context *ctx, enum ggml_type type, int n_dims, const int64_t *ne) {
    if (n_dims < 1 || n_dims > GGML_MAX_DIMS || !ne) {
        lt_error("cannot make a tensor: it needs the lengths of 1 to %d axes, not %d", GGML_MAX_DIMS, ne ? n_dims : 0);
        return lt_stand_in();
    }
    struct lt_shape shape = {type, {1, 1, 1, 1}};
    memcpy(shape.ne, ne, (size_t)n_dims * sizeof *ne);
    return lt_new_tensor(ctx, &shape, NULL, 0);
}

struct ggml_tensor *ggml_new_tensor_1d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0) {
    return ggml_new_tensor_4d(ctx, type, ne0, 1, 1, 1);
}

struct ggml_tensor *ggml_new_tensor_2d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1) {
    return ggml_new_tensor_4d(ctx, type, ne0, ne1, 1, 1);
}

struct ggml_tensor *ggml_new_tensor_3d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                       int64_t ne2) {
    return ggml_new_tensor_4d(ctx, type, ne0, ne1, ne2, 1);
}

struct ggml_tensor *ggml_new_tensor_4d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                       int64_t ne2, int64_t ne3) {
    return lt_new_tensor(ctx, &(struct lt_shape){type, {ne0, ne1, ne2, ne3}}, NULL, 0);
}

static struct ggml_tensor *new_tensor_like(struct ggml_context *ctx, const struct ggml_tensor *model,
                                           struct ggml_tensor *viewed) {
    if (!model) {
        lt_error("cannot make a tensor like NULL");
        return lt_stand_in();
    }
    const struct lt_shape shape = lt_shape_of(model);
    struct ggml_tensor *tensor = lt_new_tensor(ctx, &shape, viewed, 0);
    lt_set_mark(tensor, LT_MARK_FAILED, lathe_tensor_failed(model));
    return tensor;
}

struct ggml_tensor *ggml_dup_tensor(struct ggml_context *ctx, const struct ggml_tensor *src) {
    return new_tensor_like(ctx, src, NULL);
}

struct ggml_tensor *ggml_view_tensor(struct ggml_context *ctx, struct ggml_tensor *src) {
    struct ggml_tensor *view = new_tensor_like(ctx, src, src);
    if (writable(view)) {
        memcpy(view->nb, src->nb, sizeof view->nb);
    }
    return view;
}

const char *ggml_get_name(const struct ggml_tensor *tensor) {
    return tensor ? tensor->name : "";
}

struct ggml_tensor *ggml_set_name(struct ggml_tensor *tensor, const char *name) {
    if (writable(tensor) && name) {
        const size_t length = (size_t)lt_min((int64_t)strlen(name), GGML_MAX_NAME - 1);
        memmove(tensor->name, name, length);
        tensor->name[length] = '\0';
    }
    return tensor;
}

struct ggml_tensor *ggml_format_name(struct ggml_tensor *tensor, const char *fmt, ...) {
    char name[GGML_MAX_NAME];
    va_list arguments;
    va_start(arguments, fmt);
    (void)vsnprintf(name, sizeof name, fmt, arguments);
    va_end(arguments);
    return ggml_set_name(tensor, name);
}

void *ggml_get_data(const struct ggml_tensor *tensor) {
    return tensor ? tensor->data : NULL;
}

float *ggml_get_data_f32(const struct ggml_tensor *tensor) {
    if (tensor && tensor->type != GGML_TYPE_F32) {
        char text[LT_DESCRIPTION_SIZE];
        lt_error("ggml_get_data_f32: the tensor is %s", lt_describe(tensor, text));
        return NULL;
    }
    return ggml_get_data(tensor);
}

void ggml_set_input(struct ggml_tensor *tensor) {
    if (writable(tensor)) {
        tensor->flags |= GGML_TENSOR_FLAG_INPUT;
    }
}

void ggml_set_output(struct ggml_tensor *tensor) {
    if (writable(tensor)) {
        tensor->flags |= GGML_TENSOR_FLAG_OUTPUT;
    }
}
