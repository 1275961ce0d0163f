// The input of `lathe umap`: a table or a NumPy array, gzipped or not.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <zlib.h>

#include "texts.h"

#define MAX_COLUMNS 2000000
#define MAX_VALUES 4000000000U
#define MAX_CELL_BYTES 1000000

enum choice { CHOICE_AUTO, CHOICE_YES, CHOICE_NO };

// A column is given by its name or by its number from 1.
struct read_options {
    const char *labels;   // or NULL
    struct texts ignored; // columns
    enum choice header, row_names;
};

// Starts zero-initialised.
struct dataset {
    float *values;
    size_t rows, columns, capacity;
    // Each is empty, or has the column's title and then a text for each row.
    struct texts row_names, labels;
    struct texts notes; // say what was left out
    char error[512];
};

// Takes over the stream. On failure, `error` says why.
bool read_dataset(gzFile stream, const struct read_options *options, struct dataset *dataset);
void dataset_free(struct dataset *dataset);

// For the readers

enum column_role { COLUMN_VALUES, COLUMN_ROW_NAMES, COLUMN_LABELS, COLUMN_IGNORED, COLUMN_BLANK };

struct columns {
    size_t count;
    enum column_role *roles;
    struct texts titles; // empty without a header
};

// Keeps the first message, and returns false.
__attribute__((format(printf, 2, 3))) bool dataset_fail(struct dataset *dataset, const char *format, ...);
__attribute__((format(printf, 2, 3))) void dataset_note(struct dataset *dataset, const char *format, ...);
bool check_size(size_t rows, size_t columns, struct dataset *dataset);
// Returns the number of bytes, which is below `size` only at the end, or -1 after dataset_fail.
long read_bytes(gzFile stream, void *buffer, size_t size, struct dataset *dataset);
// Sets the roles of the columns that the options name.
bool apply_column_options(const struct read_options *options, struct columns *columns, struct dataset *dataset);
// The column's title, or "column 3", in a buffer of the caller's.
#define TITLE_SIZE 32
const char *column_title(const struct columns *columns, size_t column, char buffer[TITLE_SIZE]);
void columns_free(struct columns *columns);
