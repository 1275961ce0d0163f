#include "convert.h"

#include "base/common.h"

// Elements sent to or from a device at a time.
#define TRANSFER ((int64_t)1 << 21)

static bool is_in_reach(const struct ggml_tensor *tensor) {
    return ggml_is_contiguous(tensor) && ggml_backend_buffer_is_host(tensor->buffer);
}

// Moves a range of elements between packed memory and the tensor. A tensor with gaps goes a row or a block at a time.
static void transfer(const struct ggml_tensor *tensor, char *packed, int64_t first, int64_t count, bool writing) {
    const bool contiguous = ggml_is_contiguous(tensor);
    const int64_t block = ggml_blck_size(tensor->type);
    for (int64_t done = 0, length; done < count; done += length) {
        int64_t index[GGML_MAX_DIMS];
        ggml_unravel_index(tensor, first + done, &index[0], &index[1], &index[2], &index[3]);
        const int64_t in_row = ggml_is_contiguous_rows(tensor) ? tensor->ne[0] - index[0] : block;
        length = contiguous ? count : lt_min(in_row, count - done);
        size_t offset = index[0] / block * tensor->nb[0];
        for (int axis = 1; axis < GGML_MAX_DIMS; axis++) {
            offset += index[axis] * tensor->nb[axis];
        }
        char *bytes = packed + ggml_row_size(tensor->type, done);
        if (writing) {
            ggml_backend_tensor_set((struct ggml_tensor *)tensor, bytes, offset, ggml_row_size(tensor->type, length));
        } else {
            ggml_backend_tensor_get(tensor, bytes, offset, ggml_row_size(tensor->type, length));
        }
        raise_failure();
    }
}

// Memory for one transfer of any type. It is kept, since fresh pages cost more than the conversion.
static char *staging(void) {
    static double *memory;
    if (!memory) {
        memory = R_Calloc(TRANSFER, double);
    }
    return (char *)memory;
}

static void require_range(const struct ggml_tensor *tensor, int64_t first, int64_t count) {
    const int64_t total = ggml_nelements(tensor);
    if (first > total || count > total - first) {
        Rf_error("%.0f values from element %.0f on do not fit a tensor of %.0f", (double)count, (double)first,
                 (double)total);
    }
    if ((first | count) % ggml_blck_size(tensor->type) != 0) {
        Rf_error("type %s is read and written in blocks of %d values", ggml_type_name(tensor->type),
                 (int)ggml_blck_size(tensor->type));
    }
    if (count > 0 && !tensor->data) {
        Rf_error("the tensor has no storage: it was never allocated, or its buffer was freed or reused");
    }
}

bool write_elements(struct ggml_tensor *tensor, SEXP values, int64_t first) {
    const int64_t count = XLENGTH(values);
    if (count > 0 && Rf_isReal(values)) {
        (void)REAL_RO(values); // a lazy value may need the staging memory to produce itself
    }
    require_range(tensor, first, count);
    if (count > 0 && is_in_reach(tensor)) {
        return encode(tensor->type, values, 0, count, (char *)tensor->data + ggml_row_size(tensor->type, first));
    }
    bool finite = true;
    for (int64_t done = 0; done < count; done += TRANSFER) {
        const int64_t length = lt_min(TRANSFER, count - done);
        finite &= encode(tensor->type, values, done, length, staging());
        transfer(tensor, staging(), first + done, length, true);
    }
    return finite;
}

SEXP read_elements(const struct ggml_tensor *tensor, int64_t first, int64_t count) {
    require_range(tensor, first, count);
    SEXP values = PROTECT(new_reals(count));
    if (count > 0 && is_in_reach(tensor)) {
        decode(tensor->type, (char *)tensor->data + ggml_row_size(tensor->type, first), REAL(values), count);
    } else {
        for (int64_t done = 0; done < count; done += TRANSFER) {
            const int64_t length = lt_min(TRANSFER, count - done);
            transfer(tensor, staging(), first + done, length, false);
            decode(tensor->type, staging(), REAL(values) + done, length);
        }
    }
    if (is_integer_type(tensor->type) && tensor->type != GGML_TYPE_I64) {
        values = Rf_coerceVector(values, INTSXP);
    }
    UNPROTECT(1);
    return values;
}

int64_t element_at(const struct ggml_tensor *tensor, int64_t offset) {
    const int64_t size = (int64_t)ggml_type_size(tensor->type);
    if (offset % size != 0) {
        Rf_error("`offset` counts bytes, and must be a multiple of %d for type %s", (int)size,
                 ggml_type_name(tensor->type));
    }
    return offset / size * ggml_blck_size(tensor->type);
}
