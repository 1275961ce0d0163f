#include "base/error.h"
#include "core/tensor.h"
#include "quant/quant.h"

static bool check_chunk(enum ggml_type type, int64_t start, int64_t nrows, int64_t n_per_row) {
    if (!lt_is_float_type(type) && !lt_layout_of(type)) {
        return lt_fail("ggml_quantize_chunk: cannot convert to type %s", ggml_type_name(type));
    }
    if (n_per_row <= 0 || n_per_row % ggml_blck_size(type) != 0) {
        return lt_fail("ggml_quantize_chunk: rows of %lld elements are not whole blocks of %s, which hold %lld",
                       (long long)n_per_row, ggml_type_name(type), (long long)ggml_blck_size(type));
    }
    if (nrows < 0 || start < 0 || start % n_per_row != 0) {
        return lt_fail("ggml_quantize_chunk: %lld rows from element %lld are not whole rows of %lld elements",
                       (long long)nrows, (long long)start, (long long)n_per_row);
    }
    return true;
}

size_t ggml_quantize_chunk(enum ggml_type type, const float *src, void *dst, int64_t start, int64_t nrows,
                           int64_t n_per_row, const float *imatrix) {
    if (!check_chunk(type, start, nrows, n_per_row) || nrows == 0) {
        return 0;
    }
    if (!src || !dst) {
        lt_error("ggml_quantize_chunk: the source or the destination is NULL");
        return 0;
    }
    const size_t row_bytes = ggml_row_size(type, n_per_row);
    for (int64_t row = start / n_per_row; row < start / n_per_row + nrows; row++) {
        const float *from = src + row * n_per_row;
        char *to = (char *)dst + (size_t)row * row_bytes;
        if (lt_layout_of(type)) {
            lt_encode(type, from, imatrix, to, n_per_row);
        } else if (type == GGML_TYPE_F32) {
            memmove(to, from, row_bytes);
        } else {
            ggml_get_type_traits(type)->from_float_ref(from, to, n_per_row);
        }
    }
    return (size_t)nrows * row_bytes;
}

bool ggml_quantize_requires_imatrix(enum ggml_type type) {
    return type == GGML_TYPE_IQ2_XXS || type == GGML_TYPE_IQ2_XS || type == GGML_TYPE_IQ1_S;
}

void ggml_quantize_init(enum ggml_type type) {
    (void)type;
}

void ggml_quantize_free(void) {}
