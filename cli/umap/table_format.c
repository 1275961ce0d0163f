// Finds a table's separator, header, row names and text columns from a sample of its first records.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cell.h"
#include "records.h"
#include "table.h"

#define MAX_RECORDS 200

struct record {
    size_t line, first, count;
    size_t numbers; // cells that are numbers
};

struct sample {
    struct texts cells;
    struct record records[MAX_RECORDS];
    size_t count, score;
    size_t width, n_numeric;     // columns
    enum cell_kind *kinds;       // of the columns
    struct record_reader reader; // closed, but with its fault
};

static const char *cell_at(const struct sample *sample, const struct record *record, size_t column) {
    return column < record->count ? texts_at(&sample->cells, record->first + column) : "";
}

static bool add_record(const struct texts *cells, size_t line, void *data) {
    struct sample *sample = data;
    struct record *record = &sample->records[sample->count++];
    *record = (struct record){line, sample->cells.count, cells->count, 0};
    for (size_t i = 0; i < cells->count; i++) {
        texts_add(&sample->cells, texts_at(cells, i));
        record->numbers += parse_cell(texts_at(cells, i)).kind <= CELL_FORMATTED && *texts_at(cells, i);
    }
    return sample->count < MAX_RECORDS;
}

// The width is the one whose records hold the most numbers, and the score counts those.
static void take_sample(const char *text, size_t size, bool whole, char separator, struct sample *sample) {
    *sample = (struct sample){0};
    records_open(&sample->reader, separator, add_record, sample);
    if (records_feed(&sample->reader, text, size) && whole) {
        records_finish(&sample->reader);
    }
    records_close(&sample->reader);
    for (size_t i = 0; i < sample->count; i++) {
        size_t score = 0;
        for (size_t j = 0; j < sample->count; j++) {
            score += sample->records[j].count == sample->records[i].count ? sample->records[j].numbers : 0;
        }
        if (score > sample->score) {
            sample->score = score;
            sample->width = sample->records[i].count;
        }
    }
}

// Commas and spaces also occur within cells, so they count only when the rarer separators do not split the records.
static char choose_separator(const char *text, size_t size, bool whole, struct sample *sample) {
    const char *separator = "\t;|, ";
    for (; *separator; separator++) {
        take_sample(text, size, whole, *separator, sample);
        size_t split = 0;
        for (size_t i = 0; i < sample->count; i++) {
            split += sample->records[i].count > 1;
        }
        if (sample->width > 1 && 2 * split >= sample->count) {
            return *separator;
        }
        texts_free(&sample->cells);
    }
    take_sample(text, size, whole, ',', sample);
    return ',';
}

// By a vote of the records of full width after the first, which may be a header.
static enum cell_kind column_kind(const struct sample *sample, size_t column) {
    size_t votes[CELL_TEXT + 1] = {0};
    const char *first = NULL;
    bool alone = true;
    for (const struct record *record = sample->records; record < sample->records + sample->count; record++) {
        if (record->count == sample->width && record->numbers > 0) {
            alone = !first;
            first = first ? first : cell_at(sample, record, column);
            votes[parse_cell(cell_at(sample, record, column)).kind] += !alone;
        }
    }
    if (first && alone) {
        return parse_cell(first).kind;
    }
    if (votes[CELL_TEXT] > votes[CELL_NUMBER] + votes[CELL_FORMATTED]) {
        return CELL_TEXT;
    }
    return votes[CELL_FORMATTED] > votes[CELL_NUMBER] ? CELL_FORMATTED
           : votes[CELL_NUMBER]                       ? CELL_NUMBER
                                                      : CELL_MISSING;
}

static bool is_numeric(enum cell_kind kind) {
    return kind == CELL_NUMBER || kind == CELL_FORMATTED;
}

// A first row with a stray word or a gap still counts, so that it is reported and not dropped as a title.
static bool holds_data(const struct sample *sample, const struct record *record) {
    size_t words = 0;
    size_t values = 0;
    for (size_t column = 0; column < sample->width && column < record->count; column++) {
        if (is_numeric(sample->kinds[column])) {
            const char *text = cell_at(sample, record, column);
            words += parse_cell(text).kind == CELL_TEXT;
            values += parse_cell(text).kind != CELL_TEXT && *text;
        }
    }
    return values > 0 && values >= words && (words == 0 || 2 * values >= sample->n_numeric);
}

// Also cell_id, Sample ID and SampleID, but not lipid.
static bool names_rows(const char *title) {
    static const char *const titles[] = {"",         "Unnamed: 0", "...1", "id",     "index", "row",     "rowname",
                                         "rownames", "row.names",  "name", "sample", "cell",  "barcode", NULL};
    static const char *const endings[] = {"_id", " id", ".id", NULL};
    const size_t length = strlen(title);
    return is_one_of(title, titles) ||
           (length > 3 && (is_one_of(title + length - 3, endings) ||
                           (islower((unsigned char)title[length - 3]) && strcmp(title + length - 2, "ID") == 0)));
}

// How many of the record's cells count up from 0 as pandas numbers columns, or 0 if other numbers are among them.
static size_t counted_titles(const struct sample *sample, const struct record *record) {
    size_t count = 0;
    for (size_t column = 0; column < record->count; column++) {
        const struct cell cell = parse_cell(cell_at(sample, record, column));
        if (cell.kind == CELL_NUMBER && (cell.mark != MARK_NONE || cell.value != (double)count++)) {
            return 0;
        }
    }
    return count;
}

static bool has_fractions(const struct sample *sample, const struct record *first) {
    for (size_t i = first->first; i < sample->cells.count; i++) {
        if (parse_cell(texts_at(&sample->cells, i)).mark != MARK_NONE) {
            return true;
        }
    }
    return false;
}

// Whether the first column holds words, or whole numbers that differ, below the record.
static bool could_name_rows(const struct sample *sample, const struct record *above) {
    for (const struct record *record = above + 1;
         sample->kinds[0] == CELL_NUMBER && record < sample->records + sample->count; record++) {
        bool distinct = parse_cell(cell_at(sample, record, 0)).mark == MARK_NONE;
        for (const struct record *other = above + 1; distinct && other < record; other++) {
            distinct = strcmp(cell_at(sample, other, 0), cell_at(sample, record, 0)) != 0;
        }
        if (!distinct) {
            return false;
        }
    }
    return sample->kinds[0] != CELL_MISSING;
}

// Whether a first record of numbers is a header all the same; CHOICE_AUTO if it cannot be told.
static enum choice numbers_are_titles(const struct sample *sample, const struct record *record,
                                      const struct read_options *options) {
    if (options->header != CHOICE_AUTO || sample->count == 1) {
        return options->header == CHOICE_YES ? CHOICE_YES : CHOICE_NO;
    }
    bool titled = record->count + 1 == sample->width ||
                  (names_rows(cell_at(sample, record, 0)) && could_name_rows(sample, record));
    for (size_t column = 0; options->labels && column < record->count; column++) {
        const char *text = cell_at(sample, record, column);
        titled = titled || (strcasecmp(text, options->labels) == 0 && parse_cell(text).kind == CELL_TEXT);
    }
    const size_t counted = counted_titles(sample, record);
    if (titled || (counted >= 2 && has_fractions(sample, record))) {
        return CHOICE_YES;
    }
    return counted >= 3 ? CHOICE_AUTO : CHOICE_NO;
}

// R leaves out the title of the row names, and NumPy starts its header with a #.
static void take_header(const struct sample *sample, struct record header, struct texts *titles) {
    if (header.count == sample->width + 1 && strcmp(cell_at(sample, &header, 0), "#") == 0) {
        header.first++;
        header.count--;
    }
    size_t last = sample->width - 1;
    while (last > 0 && sample->kinds[last] == CELL_MISSING) {
        last--;
    }
    const size_t shift = header.count + 1 == sample->width && !*cell_at(sample, &header, last);
    for (size_t column = 0; column < sample->width; column++) {
        const char *title = column < shift ? "" : cell_at(sample, &header, column - shift);
        texts_add(titles, column == 0 && strncmp(title, "# ", 2) == 0 ? title + 2 : title);
    }
}

static bool could_be_header(const struct sample *sample, const struct record *record) {
    size_t missing = 0;
    for (size_t column = 0; column < sample->width; column++) {
        missing += !*cell_at(sample, record, column) && sample->kinds[column] != CELL_MISSING;
    }
    return missing <= 1 && (missing == 0 || sample->width > 2 || record->count == sample->width || record->line == 1);
}

static size_t count_changes(const struct sample *sample, const struct record *record) {
    size_t count = 0;
    for (size_t column = 0; column < record->count; column++) {
        const char *text = cell_at(sample, record, column);
        count += *text && (column == 0 || strcmp(text, cell_at(sample, record, column - 1)) != 0);
    }
    return count;
}

// The record above the data, or the one above that if a row of units, which repeat, comes between.
static const struct record *header_above(const struct sample *sample, const struct record *data) {
    const struct record *header = data > sample->records && could_be_header(sample, data - 1) ? data - 1 : NULL;
    const struct record *upper = data - sample->records >= 2 ? data - 2 : NULL;
    return upper && upper->count == data[-1].count && could_be_header(sample, upper) &&
                   count_changes(sample, upper) > count_changes(sample, data - 1)
               ? upper
               : header;
}

static bool find_header(const struct sample *sample, const struct read_options *options, struct table_format *format,
                        struct dataset *dataset) {
    const struct record *end = sample->records + sample->count;
    const struct record *first = sample->records;
    while (first < end && !holds_data(sample, first)) {
        first++;
    }
    if (first == end) {
        return records_report(&sample->reader, dataset) && dataset_fail(dataset, "there are no rows of numbers");
    }
    const struct record *header = header_above(sample, first);
    const enum choice numbered = header ? CHOICE_NO : numbers_are_titles(sample, first, options);
    if (numbered == CHOICE_AUTO) {
        return dataset_fail(dataset, "line %zu counts 0, 1, 2 and may be a header or data; give --header yes or no",
                            first->line);
    }
    header = numbered == CHOICE_YES ? first++ : header;
    if (header && options->header == CHOICE_NO) {
        first = header;
    } else if (header) {
        take_header(sample, *header, &format->columns.titles);
    }
    format->first_line = first < end ? first->line : first[-1].line + 1;
    return true;
}

static void assign_roles(const struct sample *sample, const struct read_options *options, struct columns *columns,
                         struct dataset *dataset) {
    bool leading = true;
    for (size_t column = 0; column < columns->count; column++) {
        const char *title = columns->titles.count ? texts_at(&columns->titles, column) : NULL;
        const enum cell_kind kind = sample->kinds[column];
        enum column_role *role = &columns->roles[column];
        if (*role == COLUMN_VALUES && kind == CELL_MISSING && !(title && *title)) {
            *role = COLUMN_BLANK;
            continue;
        }
        const bool names = options->row_names == CHOICE_AUTO ? kind == CELL_TEXT || (title && names_rows(title))
                                                             : options->row_names == CHOICE_YES;
        if (*role == COLUMN_VALUES && leading && names) {
            *role = COLUMN_ROW_NAMES;
        } else if (*role == COLUMN_VALUES && kind == CELL_TEXT) {
            char buffer[TITLE_SIZE];
            char note[128];
            snprintf(note, sizeof note, "%.80s holds text and is left out", column_title(columns, column, buffer));
            texts_add(&dataset->notes, note);
            *role = COLUMN_IGNORED;
        }
        leading = false;
    }
}

bool infer_table_format(const char *text, size_t size, bool whole, const struct read_options *options,
                        struct table_format *format, struct dataset *dataset) {
    struct sample sample;
    format->separator = choose_separator(text, size, whole, &sample);
    format->columns.count = sample.width;
    format->columns.roles = allocate_zeros(sample.width, sizeof *format->columns.roles);
    sample.kinds = allocate_zeros(sample.width, sizeof *sample.kinds);
    for (size_t column = 0; column < sample.width; column++) {
        sample.kinds[column] = column_kind(&sample, column);
        sample.n_numeric += is_numeric(sample.kinds[column]);
    }
    const bool ok =
        find_header(&sample, options, format, dataset) && apply_column_options(options, &format->columns, dataset);
    if (ok) {
        assign_roles(&sample, options, &format->columns, dataset);
    }
    free(sample.kinds);
    texts_free(&sample.cells);
    return ok;
}
