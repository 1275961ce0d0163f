#include "npy.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ggml.h"

#define MAGIC "\x93NUMPY"
#define MAX_HEADER_BYTES 65535
#define CHUNK_BYTES ((size_t)1 << 20)
#define HOST_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<')

struct array {
    char kind; // f, i, u or b
    size_t item_size;
    bool swapped, fortran_order;
    size_t rows, columns;
    unsigned char *bytes;
};

static bool read_exactly(gzFile stream, void *buffer, size_t size, struct dataset *dataset) {
    return read_bytes(stream, buffer, size, dataset) == (long)size || dataset_fail(dataset, "the array is cut short");
}

// What follows a key of the header's dictionary, or "".
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    found = found ? strchr(found, ':') : NULL;
    return found ? found + 1 + strspn(found + 1, " ") : "";
}

static bool parse_type(const char *text, struct array *array, struct dataset *dataset) {
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
    for (size_t i = 0; strlen(text) > 4 && text[0] == text[4] && i < sizeof known / sizeof *known; i++) {
        if (strncmp(text + 2, known[i], 2) == 0 && strchr("<>|=", text[1])) {
            array->kind = text[2];
            array->item_size = (size_t)(text[3] - '0');
            array->swapped = strchr("<>", text[1]) && text[1] != HOST_ORDER;
            return true;
        }
    }
    return dataset_fail(dataset, "the array's type is %.*s; save it with .astype(\"float32\")",
                        (int)strcspn(text, ",\n"), text);
}

static bool parse_shape(const char *text, struct array *array, struct dataset *dataset) {
    if (*text++ != '(') {
        return dataset_fail(dataset, "the array's header has no shape");
    }
    while (*text != ')') {
        char *end = NULL;
        const size_t length = strtoull(text, &end, 10);
        if (end == text || *text == '-') {
            return dataset_fail(dataset, "the array's shape is damaged");
        }
        if (length == 0) {
            return dataset_fail(dataset, "the array is empty");
        }
        array->columns = array->rows ? array->columns * (length <= MAX_COLUMNS ? length : MAX_COLUMNS + 1) : 1;
        array->rows = array->rows ? array->rows : length;
        if (!check_size(array->rows, array->columns, dataset)) {
            return false;
        }
        text = end + strspn(end, "L, ");
    }
    return array->rows || dataset_fail(dataset, "the array has no axes");
}

static bool read_header(gzFile stream, struct array *array, struct dataset *dataset) {
    unsigned char lead[12] = {0};
    if (!read_exactly(stream, lead, 10, dataset) || memcmp(lead, MAGIC, 6) != 0 || lead[6] < 1 || lead[6] > 3) {
        return dataset_fail(dataset, "this is neither a table nor a .npy file of version 1 to 3");
    }
    if (lead[6] > 1 && (!read_exactly(stream, lead + 10, 2, dataset) || lead[10] || lead[11])) {
        return dataset_fail(dataset, "the array's header is longer than %d bytes", MAX_HEADER_BYTES);
    }
    const size_t size = lead[8] | (size_t)lead[9] << 8;
    char *header = allocate_zeros(size + 1, 1);
    const bool ok = read_exactly(stream, header, size, dataset) &&
                    parse_type(value_of(header, "descr"), array, dataset) &&
                    parse_shape(value_of(header, "shape"), array, dataset);
    array->fortran_order = value_of(header, "fortran_order")[0] == 'T';
    free(header);
    return ok;
}

// Memory grows with what the file really holds, whatever its header claims.
static bool read_items(gzFile stream, struct array *array, struct dataset *dataset) {
    const size_t total = array->rows * array->columns * array->item_size;
    size_t capacity = 0;
    for (size_t done = 0; done < total; done += CHUNK_BYTES) {
        const size_t size = total - done < CHUNK_BYTES ? total - done : CHUNK_BYTES;
        array->bytes = grow_array(array->bytes, &capacity, done + size, 1);
        if (!read_exactly(stream, array->bytes + done, size, dataset)) {
            return false;
        }
    }
    char more = 0; // reaching the end checks gzip's checksum
    return read_bytes(stream, &more, 1, dataset) == 0 || dataset_fail(dataset, "more data follows the array");
}

static double item_at(const struct array *array, size_t index) {
    const unsigned char *bytes = array->bytes + index * array->item_size;
    if (array->kind == 'f' && array->item_size == sizeof(double) && !array->swapped) {
        return ((const double *)array->bytes)[index];
    }
    const bool big_endian = array->swapped != (HOST_ORDER == '>');
    union {
        uint64_t bits;
        double f64;
    } item = {0};
    for (size_t i = 0; i < array->item_size; i++) {
        item.bits = item.bits << 8 | bytes[big_endian ? i : array->item_size - 1 - i];
    }
    if (array->kind != 'f') {
        const uint64_t sign = UINT64_C(1) << (8 * array->item_size - 1) % 64;
        return array->kind == 'i' ? (double)(int64_t)((item.bits ^ sign) - sign) : (double)item.bits;
    }
    const union {
        uint32_t bits;
        float f32;
    } narrow = {(uint32_t)item.bits};
    return array->item_size == 8 ? item.f64 : array->item_size == 4 ? narrow.f32 : ggml_fp16_to_fp32(narrow.bits);
}

static bool take_row(const struct array *array, const struct columns *columns, size_t row, struct dataset *dataset) {
    float *values = dataset->values + row * dataset->columns;
    for (size_t column = 0; column < array->columns; column++) {
        const double value =
            item_at(array, array->fortran_order ? column * array->rows + row : row * array->columns + column);
        if (columns->roles[column] == COLUMN_LABELS) {
            char label[TITLE_SIZE];
            snprintf(label, sizeof label, "%.*g", array->kind == 'f' && array->item_size < 8 ? 7 : 15, value);
            texts_add(&dataset->labels, label);
        } else if (columns->roles[column] == COLUMN_VALUES) {
            if (!(fabs(value) <= FLT_MAX)) {
                return dataset_fail(dataset, "row %zu, column %zu is %g, and must be finite as a 32-bit float", row + 1,
                                    column + 1, value);
            }
            *values++ = (float)value;
        }
    }
    return true;
}

static bool take_items(struct array *array, const struct read_options *options, struct dataset *dataset) {
    struct columns columns = {array->columns, allocate_zeros(array->columns, sizeof *columns.roles), {0}};
    bool ok = apply_column_options(options, &columns, dataset);
    dataset->rows = array->rows;
    for (size_t column = 0; column < array->columns; column++) {
        dataset->columns += columns.roles[column] == COLUMN_VALUES;
    }
    if (options->labels) {
        texts_add(&dataset->labels, "label");
    }
    if (array->kind == 'f' && array->item_size == sizeof(float) && !array->swapped && !array->fortran_order &&
        dataset->columns == array->columns) {
        dataset->values = (float *)array->bytes; // the library checks them
        array->bytes = NULL;
    } else {
        dataset->values = allocate_zeros(dataset->rows * dataset->columns, sizeof(float));
        for (size_t row = 0; ok && row < array->rows; row++) {
            ok = take_row(array, &columns, row, dataset);
        }
    }
    columns_free(&columns);
    return ok;
}

bool read_npy(gzFile stream, const struct read_options *options, struct dataset *dataset) {
    struct array array = {0};
    const bool ok = read_header(stream, &array, dataset) && read_items(stream, &array, dataset) &&
                    take_items(&array, options, dataset);
    free(array.bytes);
    return ok;
}

void write_npy(FILE *file, const float *values, size_t rows, size_t columns) {
    enum { DATA_OFFSET = 128, HEADER_BYTES = DATA_OFFSET - 10 };
    char header[HEADER_BYTES];
    snprintf(header, sizeof header, "{'descr': '%cf4', 'fortran_order': False, 'shape': (%zu, %zu), }", HOST_ORDER,
             rows, columns);
    fprintf(file, MAGIC "%c%c%c%c%-*s\n", 1, 0, HEADER_BYTES, 0, HEADER_BYTES - 1, header);
    fwrite(values, sizeof *values, rows * columns, file);
}
