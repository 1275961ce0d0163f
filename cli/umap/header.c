#include "header.h"

#include <math.h>
#include <string.h>
#include <strings.h>

// The fewest numbers in a record that are unlikely to be so by chance.
#define LEAST_EVENLY_SPACED 5
#define LEAST_SORTED 10

static size_t count_in_numeric_columns(const struct sample *sample, const struct record *record, bool words) {
    size_t count = 0;
    for (size_t column = 0; column < sample->width && column < record->count; column++) {
        const char *text = cell_at(sample, record, column);
        count += is_numeric(sample->kinds[column]) && *text && (parse_cell(text).kind == CELL_TEXT) == words;
    }
    return count;
}

// A first row with a stray word or a gap still counts, so that it is reported and not dropped as a title.
static bool holds_data(const struct sample *sample, const struct record *record) {
    const size_t words = count_in_numeric_columns(sample, record, true);
    const size_t values = count_in_numeric_columns(sample, record, false);
    return values > 0 && values >= words && (words == 0 || 2 * values >= sample->n_numeric);
}

// What a record's numbers have of the look of titles, such as years, wavelengths or pandas' 0, 1, 2.
struct sequence {
    size_t count;
    double first, step;
    bool whole, sorted, evenly_spaced;
};

static struct sequence sequence_in(const struct sample *sample, const struct record *record) {
    struct sequence sequence = {.whole = true, .sorted = true, .evenly_spaced = true};
    double before = 0;
    for (size_t column = 0; column < record->count; column++) {
        const struct cell cell = parse_cell(cell_at(sample, record, column));
        if (cell.kind != CELL_NUMBER) {
            continue;
        }
        const double step = cell.value - before;
        sequence.first = sequence.count == 0 ? cell.value : sequence.first;
        sequence.step = sequence.count == 1 ? step : sequence.step;
        if (sequence.count++ > 0) {
            sequence.sorted &= step * sequence.step > 0;
            sequence.evenly_spaced &= fabs(step - sequence.step) < 1e-6 * sequence.step;
        }
        sequence.whole &= cell.mark == MARK_NONE;
        before = cell.value;
    }
    return sequence;
}

static bool has_fractions(const struct sample *sample, const struct record *first) {
    for (size_t i = first->first; i < sample->cells.count; i++) {
        if (parse_cell(texts_at(&sample->cells, i)).mark != MARK_NONE) {
            return true;
        }
    }
    return false;
}

// Whether each number of the record lies outside the range of those below it.
static bool stands_apart(const struct sample *sample, const struct record *record) {
    const struct record *end = sample->records + sample->count;
    for (size_t column = 0; column < record->count; column++) {
        const struct cell cell = parse_cell(cell_at(sample, record, column));
        bool least = true;
        bool most = true;
        for (const struct record *other = record + 1; cell.kind == CELL_NUMBER && other < end; other++) {
            const double value = parse_cell(cell_at(sample, other, column)).value;
            least &= cell.value < value;
            most &= cell.value > value;
        }
        if (!least && !most) {
            return false;
        }
    }
    return true;
}

static enum choice sequence_is_titles(const struct sample *sample, const struct record *record) {
    const struct sequence own = sequence_in(sample, record);
    const struct sequence next = sequence_in(sample, record + 1);
    const bool spaced = own.evenly_spaced && own.count >= 3 && !next.evenly_spaced;
    const bool sorted = own.sorted && own.count >= LEAST_SORTED && !next.sorted;
    const bool counts = own.evenly_spaced && own.whole && own.first == 0 && own.step == 1;
    if (((counts || spaced) && own.whole && has_fractions(sample, record)) ||
        ((spaced || sorted) && sample->count > LEAST_SORTED && stands_apart(sample, record))) {
        return CHOICE_YES;
    }
    return sorted || (counts && own.count >= 3) || (spaced && own.count >= LEAST_EVENLY_SPACED) ? CHOICE_AUTO
                                                                                                : CHOICE_NO;
}

// Whether a first record of numbers is a header all the same; CHOICE_AUTO if it cannot be told.
static enum choice numbers_are_titles(const struct sample *sample, const struct record *record,
                                      const struct read_options *options) {
    if (options->header != CHOICE_AUTO || record + 1 == sample->records + sample->count) {
        return options->header == CHOICE_YES ? CHOICE_YES : CHOICE_NO;
    }
    bool titled = record->count + 1 == sample->width ||
                  (names_rows(cell_at(sample, record, 0)) && could_name_rows(sample, record + 1, 0));
    for (size_t column = 0; options->labels && column < record->count; column++) {
        const char *text = cell_at(sample, record, column);
        titled = titled || (strcasecmp(text, options->labels) == 0 && parse_cell(text).kind == CELL_TEXT);
    }
    return titled ? CHOICE_YES : sequence_is_titles(sample, record);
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

// Lines such as "Year,2024" may stand above a header. The data then starts with the first record that is mostly filled.
static const struct record *first_of_data(const struct sample *sample) {
    const struct record *end = sample->records + sample->count;
    const struct record *first = sample->records;
    while (first < end && !holds_data(sample, first)) {
        first++;
    }
    const struct record *filled = first;
    while (filled < end &&
           (2 * count_in_numeric_columns(sample, filled, false) <= sample->n_numeric || !holds_data(sample, filled))) {
        filled++;
    }
    const bool titled = first < filled && filled < end && filled[-1].numbers == 0 && !header_above(sample, first) &&
                        could_be_header(sample, filled - 1);
    return titled ? filled : first;
}

const struct record *find_header(const struct sample *sample, const struct read_options *options, struct texts *titles,
                                 struct dataset *dataset) {
    const struct record *first = first_of_data(sample);
    if (first == sample->records + sample->count) {
        records_report(&sample->reader, dataset);
        dataset_fail(dataset, "there are no rows of numbers%s", sample->whole ? "" : " near the start of the file");
        return NULL;
    }
    const struct record *header = header_above(sample, first);
    if (header && header + 1 < first && first[-1].plain_numbers > 0) { // no row of units, so it is to be reported
        first--;
    }
    const enum choice numbered = header ? CHOICE_NO : numbers_are_titles(sample, first, options);
    if (numbered == CHOICE_AUTO) {
        dataset_fail(dataset,
                     "the numbers on line %zu are in order, and may be a header or data; give --header yes or no",
                     first->line);
        return NULL;
    }
    if (numbered == CHOICE_YES && options->header == CHOICE_AUTO && first->plain_numbers == sample->width) {
        dataset_note(dataset, "the numbers on line %zu are taken for a header; --header no keeps them", first->line);
    }
    header = numbered == CHOICE_YES ? first++ : header;
    if (header && options->header == CHOICE_NO) {
        first = header;
        header = NULL;
    } else if (header) {
        take_header(sample, *header, titles);
    }
    const ptrdiff_t skipped = first - sample->records - (header != NULL);
    if (skipped > 0) {
        dataset_note(dataset, "left out %td line%s of titles or units, up to line %zu", skipped, skipped > 1 ? "s" : "",
                     first[header == first - 1 ? -2 : -1].line);
    }
    return first;
}
