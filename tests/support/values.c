// Reading and writing the values of tensors of any type and layout, on any device.
#include <stdlib.h>
#include <string.h>

#include "support/harness.h"
#include "support/reference.h"

static size_t row_offset(const struct ggml_tensor *tensor, int64_t row) {
    int64_t i1, i2, i3;
    ggml_unravel_index(tensor, row * tensor->ne[0], NULL, &i1, &i2, &i3);
    return (size_t)i1 * tensor->nb[1] + (size_t)i2 * tensor->nb[2] + (size_t)i3 * tensor->nb[3];
}

// A copy of the tensor's bytes, as a tensor in host memory. The caller frees its data.
static struct ggml_tensor download(const struct ggml_tensor *tensor) {
    struct ggml_tensor copy = {.type = tensor->type, .data = malloc(ggml_nbytes(tensor) + 1)};
    memcpy(copy.ne, tensor->ne, sizeof copy.ne);
    memcpy(copy.nb, tensor->nb, sizeof copy.nb);
    ggml_backend_tensor_get(tensor, copy.data, 0, ggml_nbytes(tensor));
    return copy;
}

struct ggml_tensor *test_set(struct ggml_tensor *tensor, const float *values) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(tensor->type);
    const struct ggml_tensor copy = download(tensor);
    for (int64_t row = 0; !ggml_is_empty(tensor) && row < ggml_nrows(tensor); row++) {
        char *start = (char *)copy.data + row_offset(tensor, row);
        const int64_t first = row * tensor->ne[0];
        const int64_t run = ggml_is_contiguous_rows(tensor) ? tensor->ne[0] : 1;
        for (int64_t i = 0; traits->from_float_ref && i < tensor->ne[0]; i += run) {
            traits->from_float_ref(values + first + i, start + (size_t)i * tensor->nb[0], run);
        }
        for (int64_t i = first; !traits->from_float_ref && i < first + tensor->ne[0]; i++) {
            ggml_set_f32_1d(&copy, (int)i, values[i]);
        }
    }
    ggml_backend_tensor_set(tensor, copy.data, 0, ggml_nbytes(tensor));
    free(copy.data);
    return tensor;
}

double *test_read(const struct ggml_tensor *tensor) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(tensor->type);
    const struct ggml_tensor copy = download(tensor);
    double *values = reference_new(ggml_nelements(tensor));
    float *floats = calloc((size_t)tensor->ne[0] + 1, sizeof *floats);
    for (int64_t row = 0; !ggml_is_empty(tensor) && row < ggml_nrows(tensor); row++) {
        const char *start = (char *)copy.data + row_offset(tensor, row);
        const int64_t run = ggml_is_contiguous_rows(tensor) ? tensor->ne[0] : 1;
        for (int64_t i = 0; traits->to_float && i < tensor->ne[0]; i += run) {
            traits->to_float(start + (size_t)i * tensor->nb[0], floats + i, run);
        }
        for (int64_t i = 0; i < tensor->ne[0]; i++) {
            const int64_t index = row * tensor->ne[0] + i;
            if (tensor->type == GGML_TYPE_F32) {
                memcpy(&floats[i], start + (size_t)i * tensor->nb[0], sizeof *floats);
            }
            values[index] = tensor->type == GGML_TYPE_F32 || traits->to_float ? (double)floats[i]
                                                                              : ggml_get_i32_1d(&copy, (int)index);
        }
    }
    free(floats);
    free(copy.data);
    return values;
}

static float *new_floats(const struct ggml_tensor *tensor) {
    return calloc((size_t)ggml_nelements(tensor) + 1, sizeof(float));
}

static struct ggml_tensor *set_and_free(struct ggml_tensor *tensor, float *values) {
    test_set(tensor, values);
    free(values);
    return tensor;
}

struct ggml_tensor *test_fill(struct ggml_tensor *tensor, float value) {
    float *values = new_floats(tensor);
    for (int64_t i = 0, count = ggml_nelements(tensor); i < count; i++) {
        values[i] = value;
    }
    return set_and_free(tensor, values);
}

struct ggml_tensor *test_fill_random(struct test *test, struct ggml_tensor *tensor, float low, float high) {
    float *values = new_floats(tensor);
    for (int64_t i = 0, count = ggml_nelements(tensor); i < count; i++) {
        values[i] = low + (high - low) * lt_random_unit(&test->random);
    }
    return set_and_free(tensor, values);
}

struct ggml_tensor *test_fill_cycle(struct ggml_tensor *tensor, int half, float divisor) {
    float *values = new_floats(tensor);
    for (int64_t i = 0, count = ggml_nelements(tensor); i < count; i++) {
        values[i] = (float)(i % (2 * half + 1) - half) / divisor;
    }
    return set_and_free(tensor, values);
}
