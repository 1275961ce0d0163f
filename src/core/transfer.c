// Placing tensors in buffers, and moving their bytes.
#include "base/error.h"
#include "base/memory.h"
#include "core/buffer.h"
#include "core/tensor.h"
#include "lathe.h"

// NaN in every float type.
#define NAN_BYTE 0xff
#define RELAY_BYTES ((size_t)16 << 20)

enum ggml_status ggml_backend_tensor_alloc(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, void *addr) {
    const char *problem = NULL;
    if (!buffer || !tensor) {
        problem = "the buffer or the tensor is NULL";
    } else if (tensor->data || tensor->view_src) {
        problem = "it has storage already, or is a view";
    } else if (!lt_buffer_holds(buffer, addr, ggml_nbytes(tensor))) {
        problem = "it would not lie inside the buffer";
    } else {
        tensor->buffer = buffer;
        tensor->data = addr;
        return GGML_STATUS_SUCCESS;
    }
    char text[LT_DESCRIPTION_SIZE];
    lt_error("cannot place %s: %s", lt_describe(tensor, text), problem);
    return GGML_STATUS_FAILED;
}

enum ggml_status ggml_backend_view_init(struct ggml_tensor *tensor) {
    if (!tensor || !tensor->view_src || !tensor->view_src->data) {
        char text[LT_DESCRIPTION_SIZE];
        lt_error("cannot place %s: it is not a view of a tensor that has storage", lt_describe(tensor, text));
        return GGML_STATUS_FAILED;
    }
    tensor->buffer = tensor->view_src->buffer;
    tensor->data = (char *)tensor->view_src->data + tensor->view_offs;
    return GGML_STATUS_SUCCESS;
}

bool lt_check_range(const char *action, const struct ggml_tensor *tensor, size_t offset, size_t size) {
    char text[LT_DESCRIPTION_SIZE];
    if (tensor && lt_is_stand_in(tensor)) {
        return lt_fail("cannot %s a failed tensor: %s", action, lt_failure_cause());
    }
    if (tensor && size == 0) {
        return true;
    }
    if (!tensor || !tensor->data) {
        return lt_fail("cannot %s %s: it has no storage", action, lt_describe(tensor, text));
    }
    const size_t bytes = ggml_nbytes(tensor);
    if (offset > bytes || size > bytes - offset) {
        return lt_fail("cannot %s %zu bytes at offset %zu of %s, which has %zu", action, size, offset,
                       lt_describe(tensor, text), bytes);
    }
    ggml_backend_buffer_t buffer = lt_buffer_of(tensor);
    return lt_is_host_buffer(buffer) || lt_buffer_holds(buffer, (char *)tensor->data + offset, size) ||
           lt_fail("cannot %s %s: it lies outside its buffer", action, lt_describe(tensor, text));
}

bool lt_tensor_set(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    if (!lt_check_range("write", tensor, offset, size)) {
        return false;
    }
    if (size == 0 || !data) {
        return size == 0 || lt_fail("cannot write a tensor from NULL");
    }
    ggml_backend_buffer_t buffer = lt_buffer_of(tensor);
    if (!lt_is_host_buffer(buffer)) {
        return buffer->type->methods->write(buffer, (char *)tensor->data + offset, data, size);
    }
    memmove((char *)tensor->data + offset, data, size);
    return true;
}

bool lt_tensor_get(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    if (!lt_check_range("read", tensor, offset, size)) {
        return false;
    }
    if (size == 0 || !data) {
        return size == 0 || lt_fail("cannot read a tensor into NULL");
    }
    ggml_backend_buffer_t buffer = lt_buffer_of(tensor);
    if (!lt_is_host_buffer(buffer)) {
        return buffer->type->methods->read(buffer, (char *)tensor->data + offset, data, size);
    }
    memmove(data, (char *)tensor->data + offset, size);
    return true;
}

bool lt_tensor_memset(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size) {
    return lt_check_range("fill", tensor, offset, size) &&
           (size == 0 || lt_buffer_fill(lt_buffer_of(tensor), (char *)tensor->data + offset, value, size));
}

static bool relay_through_host(const struct ggml_tensor *from, struct ggml_tensor *to, size_t size) {
    void *relay = lt_alloc_bulk(size < RELAY_BYTES ? size : RELAY_BYTES);
    bool ok = relay != NULL;
    for (size_t offset = 0; ok && offset < size; offset += RELAY_BYTES) {
        const size_t part = size - offset < RELAY_BYTES ? size - offset : RELAY_BYTES;
        ok = lt_tensor_get(from, relay, offset, part) && lt_tensor_set(to, relay, offset, part);
    }
    lt_free_bulk(relay);
    return ok;
}

bool lt_tensor_copy(const struct ggml_tensor *from, struct ggml_tensor *to) {
    if (!from || !to || from->type != to->type || !ggml_are_same_shape(from, to) ||
        !(ggml_are_same_stride(from, to) || (ggml_is_contiguous(from) && ggml_is_contiguous(to)))) {
        char texts[2][LT_DESCRIPTION_SIZE];
        return lt_fail("cannot copy %s to %s: the types, shapes or strides differ", lt_describe(from, texts[0]),
                       lt_describe(to, texts[1]));
    }
    const size_t size = ggml_nbytes(from);
    if (!lt_check_range("read", from, 0, size) || !lt_check_range("write", to, 0, size)) {
        return false;
    }
    ggml_backend_buffer_t source = lt_buffer_of(from);
    ggml_backend_buffer_t target = lt_buffer_of(to);
    if (size == 0 || (source == target && from->data == to->data)) {
        return true;
    }
    if (lt_is_host_buffer(source)) {
        return lt_tensor_set(to, from->data, 0, size);
    }
    if (lt_is_host_buffer(target)) {
        return lt_tensor_get(from, to->data, 0, size);
    }
    return source->type == target->type ? target->type->methods->copy(target, to->data, source, from->data, size)
                                        : relay_through_host(from, to, size);
}

void ggml_backend_tensor_set(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    lt_tensor_set(tensor, data, offset, size);
}

void ggml_backend_tensor_get(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    if (lt_tensor_get(tensor, data, offset, size) || !data) {
        return;
    }
    // A size that a sound tensor cannot hold may be wrong for the caller's memory too.
    const size_t trusted = lathe_tensor_failed(tensor) ? size : ggml_nbytes(tensor);
    memset(data, NAN_BYTE, size < trusted ? size : trusted);
}

void ggml_backend_tensor_memset(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size) {
    lt_tensor_memset(tensor, value, offset, size);
}

void ggml_backend_tensor_copy(const struct ggml_tensor *src, struct ggml_tensor *dst) {
    lt_tensor_copy(src, dst);
}

// Fills the longest runs that have no gaps.
static bool fill_elements(struct ggml_tensor *tensor, uint8_t value) {
    struct ggml_tensor run = *tensor;
    struct ggml_tensor runs = {.ne = {1, 1, 1, 1}};
    for (int axis = GGML_MAX_DIMS - 1; axis >= 0 && !ggml_is_contiguously_allocated(&run); axis--) {
        run.ne[axis] = axis == 0 ? ggml_blck_size(tensor->type) : 1;
        runs.ne[axis] = tensor->ne[axis] / run.ne[axis];
    }
    bool ok = true;
    for (int64_t i = 0; ok && i < ggml_nelements(&runs); i++) {
        int64_t index[GGML_MAX_DIMS];
        ggml_unravel_index(&runs, i, &index[0], &index[1], &index[2], &index[3]);
        size_t offset = 0;
        for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
            offset += (size_t)index[axis] * tensor->nb[axis];
        }
        ok = lt_tensor_memset(tensor, value, offset, ggml_nbytes(&run));
    }
    return ok;
}

bool lt_tensor_fill_nan(struct ggml_tensor *tensor) {
    return fill_elements(tensor, NAN_BYTE);
}

struct ggml_tensor *ggml_set_zero(struct ggml_tensor *tensor) {
    if (lt_check_range("fill", tensor, 0, 0)) {
        fill_elements(tensor, 0);
    }
    return tensor;
}
