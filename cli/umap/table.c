#include "table.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cell.h"
#include "records.h"

#define CHUNK_BYTES ((size_t)1 << 18)
#define HEAD_LINES 40
#define MAX_HEAD_BYTES ((size_t)64 << 20)
#define TOTAL_TOLERANCE 0.01 // the cells may have been rounded after they were summed
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

// The first cell that was seen with one kind of decimal mark.
struct sighting {
    size_t line;
    char text[TITLE_SIZE];
};

struct table {
    struct table_format format;
    struct dataset *dataset;
    struct sighting marks[MARK_COMMA_OR_GROUP + 1];
    size_t least_cells; // of a row
    bool named_summary; // the latest row
    char *buffer;
    size_t size, capacity;
};

static bool fail_cell(const struct table *table, size_t line, size_t column, const char *text, const char *fault) {
    const struct texts *titles = &table->format.columns.titles;
    const char *title = titles->count ? texts_at(titles, column) : "";
    return dataset_fail(table->dataset, "line %zu (row %zu), column %zu%s%.60s%s: \"%.60s\" %s", line,
                        table->dataset->rows + 1, column + 1, *title ? " (" : "", title, *title ? ")" : "", text,
                        fault);
}

static bool take_value(struct table *table, const char *text, size_t line, size_t column, float *value) {
    const struct cell cell = parse_cell(text);
    if (cell.kind != CELL_NUMBER || fabs(cell.value) > FLT_MAX) {
        static const char *const faults[] = {
            [CELL_NUMBER] = "is infinite, or too large for a 32-bit float",
            [CELL_MISSING] = "is a missing value; fill it in, drop the row, or --ignore the column",
            [CELL_FORMATTED] = "is not a plain number; save it without units or grouping, or --ignore the column",
            [CELL_TEXT] = "is not a number",
        };
        return fail_cell(table, line, column, text, faults[cell.kind]);
    }
    struct sighting *mark = &table->marks[cell.mark];
    if (mark->line == 0) {
        mark->line = line;
        snprintf(mark->text, sizeof mark->text, "%s", text);
    }
    *value = (float)cell.value;
    return true;
}

static bool take_cell(struct table *table, const char *text, size_t line, size_t column, float **value) {
    static const char *const summaries[] = {"total", "totals", "grand total", "sum", "all", "mean", "average", NULL};
    const enum column_role role = table->format.columns.roles[column];
    if (role == COLUMN_VALUES) {
        return take_value(table, text, line, column, (*value)++);
    }
    if (role == COLUMN_LABELS || role == COLUMN_ROW_NAMES) {
        texts_add(role == COLUMN_LABELS ? &table->dataset->labels : &table->dataset->row_names, text);
    }
    table->named_summary = table->named_summary || is_one_of(text, summaries);
    return role != COLUMN_BLANK || !*text ||
           fail_cell(table, line, column, text, "stands in a column that is empty above");
}

static bool take_record(const struct texts *cells, size_t line, void *data) {
    struct table *table = data;
    struct dataset *dataset = table->dataset;
    const size_t width = table->format.columns.count;
    if (line < table->format.first_line) {
        return true;
    }
    size_t count = cells->count;
    while (count > width && !*texts_at(cells, count - 1)) {
        count--;
    }
    if (count < table->least_cells || count > width) {
        return dataset_fail(dataset, "line %zu (row %zu) has %zu columns, but the table has %zu", line,
                            dataset->rows + 1, count, width);
    }
    if (!check_size(dataset->rows + 1, dataset->columns, dataset)) {
        return false;
    }
    const size_t filled = dataset->rows * dataset->columns;
    dataset->values = grow_array(dataset->values, &dataset->capacity, filled + dataset->columns + 1, sizeof(float));
    float *value = dataset->values + filled;
    table->named_summary = false;
    for (size_t column = 0; column < count; column++) {
        if (!take_cell(table, texts_at(cells, column), line, column, &value)) {
            return false;
        }
    }
    dataset->rows++;
    if (dataset->labels.count == dataset->rows) { // the row ended before its label
        texts_add(&dataset->labels, "");
    }
    return true;
}

// A spreadsheet's last row of sums or means is no observation.
static void drop_summary(struct dataset *dataset) {
    const size_t last = (dataset->rows - 1) * dataset->columns;
    bool totals = true;
    bool means = true;
    for (size_t column = 0; column < dataset->columns && (totals || means); column++) {
        double sum = 0;
        double size = 0;
        for (size_t at = column; at < last; at += dataset->columns) {
            sum += dataset->values[at];
            size += fabsf(dataset->values[at]);
        }
        const double value = dataset->values[last + column];
        totals &= fabs(value - sum) <= TOTAL_TOLERANCE * size;
        means &= fabs(value * (double)(dataset->rows - 1) - sum) <= TOTAL_TOLERANCE * size;
    }
    if (totals || means) {
        dataset->rows--;
        dataset->row_names.count -= dataset->row_names.count > 0;
        dataset->labels.count -= dataset->labels.count > 0;
        dataset_note(dataset, "the last row holds %s and is left out", totals ? "totals" : "means");
    }
}

// A comma is decimal when no number has a point and some comma cannot separate thousands.
static bool check_marks(const struct table *table) {
    const struct sighting *point = &table->marks[MARK_POINT];
    const struct sighting *sure = &table->marks[MARK_COMMA];
    const struct sighting *comma = sure->line ? sure : &table->marks[MARK_COMMA_OR_GROUP];
    if (comma->line && point->line) {
        return dataset_fail(table->dataset,
                            "line %zu has \"%s\" and line %zu has \"%s\"; save the numbers with one "
                            "decimal mark and no grouping",
                            comma->line, comma->text, point->line, point->text);
    }
    return !comma->line || sure->line ||
           dataset_fail(table->dataset,
                        "line %zu: the comma in \"%s\" may mark decimals or thousands; save the numbers "
                        "with a decimal point and no grouping",
                        comma->line, comma->text);
}

// Appends to the buffer, and returns the number of bytes as read_bytes does.
static long read_chunk(gzFile stream, struct table *table) {
    table->buffer = grow_array(table->buffer, &table->capacity, table->size + CHUNK_BYTES, 1);
    const long count = read_bytes(stream, table->buffer + table->size, CHUNK_BYTES, table->dataset);
    if (count > 0 && memchr(table->buffer + table->size, '\0', (size_t)count)) {
        dataset_fail(table->dataset, "this is not UTF-8 text; save it as \"CSV UTF-8\" or as .npy");
        return -1;
    }
    table->size += count > 0 ? (size_t)count : 0;
    return count;
}

static long read_head(gzFile stream, struct table *table) {
    long count = CHUNK_BYTES;
    for (size_t lines = 0; count == CHUNK_BYTES && lines < HEAD_LINES && table->size < MAX_HEAD_BYTES;) {
        count = read_chunk(stream, table);
        for (long i = 1; i <= count; i++) {
            const char byte = table->buffer[table->size - (size_t)i];
            lines += byte == '\n' || byte == '\r';
        }
    }
    if (table->size >= 3 && memcmp(table->buffer, BYTE_ORDER_MARK, 3) == 0) {
        table->size -= 3;
        memmove(table->buffer, table->buffer + 3, table->size);
    }
    return count;
}

static void take_titles(struct table *table) {
    const struct columns *columns = &table->format.columns;
    struct dataset *dataset = table->dataset;
    for (size_t column = 0; column < columns->count; column++) {
        const char *title = columns->titles.count ? texts_at(&columns->titles, column) : "";
        dataset->columns += columns->roles[column] == COLUMN_VALUES;
        if (columns->roles[column] == COLUMN_VALUES || columns->roles[column] == COLUMN_ROW_NAMES) {
            table->least_cells = column + 1;
        }
        if (columns->roles[column] == COLUMN_ROW_NAMES) {
            texts_add(&dataset->row_names, title);
        } else if (columns->roles[column] == COLUMN_LABELS) {
            texts_add(&dataset->labels, *title ? title : "label");
        }
    }
}

static bool read_records(gzFile stream, struct table *table) {
    struct record_reader reader;
    take_titles(table);
    records_open(&reader, table->format.separator, take_record, table);
    bool ok = true;
    while (ok && table->size > 0) {
        ok = records_feed(&reader, table->buffer, table->size);
        table->size = 0;
        ok = ok && read_chunk(stream, table) >= 0;
    }
    ok = ok && records_finish(&reader);
    records_report(&reader, table->dataset);
    records_close(&reader);
    return ok;
}

bool read_table(gzFile stream, const struct read_options *options, struct dataset *dataset) {
    struct table table = {.dataset = dataset};
    const long count = read_head(stream, &table);
    const bool ok =
        count >= 0 &&
        infer_table_format(table.buffer, table.size, count < (long)CHUNK_BYTES, options, &table.format, dataset) &&
        read_records(stream, &table) && check_marks(&table);
    if (ok && table.named_summary && dataset->rows > 2) {
        drop_summary(dataset);
    }
    free(table.buffer);
    columns_free(&table.format.columns);
    return ok;
}
