#include "dataset.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "npy.h"
#include "table.h"

#define STREAM_BUFFER_BYTES (1U << 18)

bool dataset_fail(struct dataset *dataset, const char *format, ...) {
    if (!dataset->error[0]) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(dataset->error, sizeof dataset->error, format, arguments);
        va_end(arguments);
    }
    return false;
}

void dataset_note(struct dataset *dataset, const char *format, ...) {
    char note[sizeof dataset->error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    texts_add(&dataset->notes, note);
}

bool check_size(size_t rows, size_t columns, struct dataset *dataset) {
    return (columns <= MAX_COLUMNS && rows <= MAX_VALUES / (columns ? columns : 1)) ||
           dataset_fail(dataset, "the data is over the limit of %d columns and %u values", MAX_COLUMNS, MAX_VALUES);
}

long read_bytes(gzFile stream, void *buffer, size_t size, struct dataset *dataset) {
    const int count = gzread(stream, buffer, (unsigned)size);
    int status = Z_OK;
    gzerror(stream, &status);
    if (status == Z_OK) {
        return count;
    }
    dataset_fail(dataset, "%s", status == Z_ERRNO ? strerror(errno) : "the gzip data is damaged or cut short");
    return -1;
}

const char *column_title(const struct columns *columns, size_t column, char buffer[TITLE_SIZE]) {
    if (columns->titles.count && texts_at(&columns->titles, column)[0]) {
        return texts_at(&columns->titles, column);
    }
    snprintf(buffer, TITLE_SIZE, "column %zu", column + 1);
    return buffer;
}

static size_t count_titled(const struct columns *columns, const char *name, int (*compare)(const char *, const char *),
                           size_t *column) {
    size_t count = 0;
    for (size_t i = 0; i < columns->titles.count; i++) {
        if (compare(texts_at(&columns->titles, i), name) == 0) {
            *column = i;
            count++;
        }
    }
    return count;
}

static bool set_role(struct columns *columns, const char *name, enum column_role role, struct dataset *dataset) {
    size_t column = 0;
    size_t matches = count_titled(columns, name, strcmp, &column);
    matches = matches ? matches : count_titled(columns, name, strcasecmp, &column);
    if (matches > 1) {
        return dataset_fail(dataset, "%zu columns are named \"%s\"; give the number of one", matches, name);
    }
    if (matches == 0) {
        char *end = NULL;
        column = strtoul(name, &end, 10) - 1;
        if (*end || column >= columns->count) {
            return dataset_fail(dataset, "there is no column \"%s\"; give %sa number from 1 to %zu", name,
                                columns->titles.count ? "a name in the header or " : "", columns->count);
        }
    }
    columns->roles[column] = role;
    return true;
}

bool apply_column_options(const struct read_options *options, struct columns *columns, struct dataset *dataset) {
    for (size_t i = 0; i < options->ignored.count; i++) {
        if (!set_role(columns, texts_at(&options->ignored, i), COLUMN_IGNORED, dataset)) {
            return false;
        }
    }
    return !options->labels || set_role(columns, options->labels, COLUMN_LABELS, dataset);
}

void columns_free(struct columns *columns) {
    free(columns->roles);
    texts_free(&columns->titles);
}

bool read_dataset(gzFile stream, const struct read_options *options, struct dataset *dataset) {
    gzbuffer(stream, STREAM_BUFFER_BYTES);
    unsigned char first = 0;
    const long count = read_bytes(stream, &first, 1, dataset); // zlib may forget a fault at its next call
    if (count == 1) {
        gzungetc(first, stream);
    }
    const bool ok = count >= 0 && (first == NPY_FIRST_BYTE ? read_npy : read_table)(stream, options, dataset);
    gzclose(stream);
    return ok && ((dataset->rows && dataset->columns) || dataset_fail(dataset, "there are no numbers to embed"));
}

void dataset_free(struct dataset *dataset) {
    free(dataset->values);
    texts_free(&dataset->row_names);
    texts_free(&dataset->labels);
    texts_free(&dataset->notes);
}
