// Questions about a tensor's shape and strides.
#include "core/tensor.h"

int64_t ggml_nelements(const struct ggml_tensor *tensor) {
    return tensor->ne[0] * ggml_nrows(tensor);
}

int64_t ggml_nrows(const struct ggml_tensor *tensor) {
    return tensor->ne[1] * tensor->ne[2] * tensor->ne[3];
}

size_t ggml_nbytes(const struct ggml_tensor *tensor) {
    if (ggml_is_empty(tensor)) {
        return 0;
    }
    const struct ggml_type_traits *traits = ggml_get_type_traits(tensor->type);
    const int64_t units = traits->is_quantized ? tensor->ne[0] / traits->blck_size : tensor->ne[0];
    size_t bytes = traits->type_size + (size_t)(units - 1) * tensor->nb[0];
    for (int axis = 1; axis < GGML_MAX_DIMS; axis++) {
        bytes += (size_t)(tensor->ne[axis] - 1) * tensor->nb[axis];
    }
    return bytes;
}

size_t ggml_nbytes_pad(const struct ggml_tensor *tensor) {
    return GGML_PAD(ggml_nbytes(tensor), (size_t)GGML_MEM_ALIGN);
}

size_t ggml_element_size(const struct ggml_tensor *tensor) {
    return ggml_type_size(tensor->type);
}

int ggml_n_dims(const struct ggml_tensor *tensor) {
    int count = GGML_MAX_DIMS;
    while (count > 1 && tensor->ne[count - 1] <= 1) {
        count--;
    }
    return count;
}

void ggml_unravel_index(const struct ggml_tensor *tensor, int64_t i, int64_t *i0, int64_t *i1, int64_t *i2,
                        int64_t *i3) {
    int64_t *const indices[GGML_MAX_DIMS] = {i0, i1, i2, i3};
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        const int64_t length = lt_max(tensor->ne[axis], 1);
        if (indices[axis]) {
            *indices[axis] = axis < GGML_MAX_DIMS - 1 ? i % length : i;
        }
        i /= length;
    }
}

bool ggml_is_empty(const struct ggml_tensor *tensor) {
    return tensor->ne[0] <= 0 || tensor->ne[1] <= 0 || tensor->ne[2] <= 0 || tensor->ne[3] <= 0;
}

bool ggml_is_view(const struct ggml_tensor *tensor) {
    return tensor->view_src != NULL;
}

bool ggml_is_scalar(const struct ggml_tensor *tensor) {
    return tensor->ne[0] == 1 && ggml_is_vector(tensor);
}

bool ggml_is_vector(const struct ggml_tensor *tensor) {
    return tensor->ne[1] == 1 && ggml_is_matrix(tensor);
}

bool ggml_is_matrix(const struct ggml_tensor *tensor) {
    return tensor->ne[2] == 1 && ggml_is_3d(tensor);
}

bool ggml_is_3d(const struct ggml_tensor *tensor) {
    return tensor->ne[3] == 1;
}

bool ggml_is_transposed(const struct ggml_tensor *tensor) {
    return tensor->nb[0] > tensor->nb[1];
}

bool ggml_is_permuted(const struct ggml_tensor *tensor) {
    return ggml_is_transposed(tensor) || tensor->nb[1] > tensor->nb[2] || tensor->nb[2] > tensor->nb[3];
}

bool ggml_is_contiguous_rows(const struct ggml_tensor *tensor) {
    return tensor->nb[0] == ggml_type_size(tensor->type) || tensor->ne[0] == ggml_blck_size(tensor->type);
}

static bool is_contiguous_above(const struct ggml_tensor *tensor, int free_axes) {
    size_t expected = ggml_row_size(tensor->type, tensor->ne[0]);
    for (int axis = 1; axis < GGML_MAX_DIMS; axis++) {
        if (axis <= free_axes) {
            expected = tensor->nb[axis];
        } else if (tensor->ne[axis] != 1 && tensor->nb[axis] != expected) {
            return false;
        }
        expected *= (size_t)tensor->ne[axis];
    }
    return ggml_is_contiguous_rows(tensor);
}

bool ggml_is_contiguous(const struct ggml_tensor *tensor) {
    return is_contiguous_above(tensor, 0);
}

bool ggml_is_contiguous_0(const struct ggml_tensor *tensor) {
    return is_contiguous_above(tensor, 0);
}

bool ggml_is_contiguous_1(const struct ggml_tensor *tensor) {
    return is_contiguous_above(tensor, 1);
}

bool ggml_is_contiguous_2(const struct ggml_tensor *tensor) {
    return is_contiguous_above(tensor, 2);
}

bool ggml_is_contiguous_channels(const struct ggml_tensor *tensor) {
    return tensor->nb[2] == ggml_type_size(tensor->type) && tensor->nb[2] < tensor->nb[0] &&
           tensor->nb[0] < tensor->nb[1];
}

bool ggml_is_contiguously_allocated(const struct ggml_tensor *tensor) {
    return ggml_nbytes(tensor) == ggml_row_size(tensor->type, ggml_nelements(tensor));
}

bool ggml_are_same_shape(const struct ggml_tensor *t0, const struct ggml_tensor *t1) {
    return memcmp(t0->ne, t1->ne, sizeof t0->ne) == 0;
}

bool ggml_are_same_stride(const struct ggml_tensor *t0, const struct ggml_tensor *t1) {
    return memcmp(t0->nb, t1->nb, sizeof t0->nb) == 0;
}

bool ggml_can_repeat(const struct ggml_tensor *t0, const struct ggml_tensor *t1) {
    if (ggml_is_empty(t0)) {
        return ggml_is_empty(t1);
    }
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        if (t0->ne[axis] != 1 && t0->ne[axis] != t1->ne[axis] && t1->ne[axis] % t0->ne[axis] != 0) {
            return false;
        }
    }
    return true;
}
