// Gives each of a table's columns its role.
#include <string.h>

#include "header.h"
#include "table.h"

#define MATRIX_MARKET "%%MatrixMarket"
#define LEAST_COUNTED_ROWS 3

// R's read.csv calls the row numbers that write.csv saved X, which elsewhere may be a coordinate.
static bool numbers_rows(const struct sample *sample, const struct record *first, size_t column, const char *title) {
    static const char *const titles[] = {"X", "X.1", "Unnamed: 0.1", "no", "no.", "nr", "nr.", "#", "obs", NULL};
    const struct record *end = sample->records + sample->count;
    bool counts = is_one_of(title, titles) && strcmp(title, "x") != 0 && end - first >= LEAST_COUNTED_ROWS;
    for (const struct record *record = first + 1; counts && record < end; record++) {
        counts = parse_cell(cell_at(sample, record, column)).value ==
                 parse_cell(cell_at(sample, record - 1, column)).value + 1;
    }
    return counts && could_name_rows(sample, first, column);
}

static void assign_roles(const struct sample *sample, const struct record *first, const struct read_options *options,
                         struct columns *columns, struct dataset *dataset) {
    bool leading = true;
    for (size_t column = 0; column < columns->count; column++) {
        const char *title = columns->titles.count ? texts_at(&columns->titles, column) : NULL;
        const enum cell_kind kind = sample->kinds[column];
        enum column_role *role = &columns->roles[column];
        if (*role == COLUMN_VALUES && kind == CELL_MISSING && !(title && *title)) {
            *role = COLUMN_BLANK;
            continue;
        }
        const bool identifies =
            title && options->row_names != CHOICE_NO &&
            (numbers_rows(sample, first, column, title) ||
             (names_rows(title) && (leading || (*title && could_name_rows(sample, first, column)))));
        const bool names =
            options->row_names == CHOICE_AUTO ? kind == CELL_TEXT || identifies : options->row_names == CHOICE_YES;
        if (*role == COLUMN_VALUES && leading && names) {
            *role = COLUMN_ROW_NAMES;
        } else if (*role == COLUMN_VALUES && (kind == CELL_TEXT || identifies)) {
            char buffer[TITLE_SIZE];
            dataset_note(dataset, "%.80s %s and is left out", column_title(columns, column, buffer),
                         kind == CELL_TEXT ? "holds text" : "numbers the rows");
            *role = COLUMN_IGNORED;
        }
        leading = false;
    }
}

bool infer_table_format(const char *text, size_t size, bool whole, const struct read_options *options,
                        struct table_format *format, struct dataset *dataset) {
    if (size >= strlen(MATRIX_MARKET) && memcmp(text, MATRIX_MARKET, strlen(MATRIX_MARKET)) == 0) {
        return dataset_fail(dataset, "this is a Matrix Market file; save it as a dense table or as .npy");
    }
    struct sample sample;
    read_sample(text, size, whole, &sample);
    format->separator = sample.separator;
    format->columns.count = sample.width;
    format->columns.roles = allocate_zeros(sample.width, sizeof *format->columns.roles);
    const struct record *first = find_header(&sample, options, &format->columns.titles, dataset);
    const bool ok = first && apply_column_options(options, &format->columns, dataset);
    if (ok) {
        format->first_line = first < sample.records + sample.count ? first->line : first[-1].line + 1;
        assign_roles(&sample, first, options, &format->columns, dataset);
    }
    sample_free(&sample);
    return ok;
}
