#include "sample.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *cell_at(const struct sample *sample, const struct record *record, size_t column) {
    return column < record->count ? texts_at(&sample->cells, record->first + column) : "";
}

static bool add_record(const struct texts *cells, size_t line, void *data) {
    struct sample *sample = data;
    struct record *record = &sample->records[sample->count++];
    *record = (struct record){.line = line, .first = sample->cells.count, .count = cells->count};
    for (size_t i = 0; i < cells->count; i++) {
        const enum cell_kind kind = parse_cell(texts_at(cells, i)).kind;
        texts_add(&sample->cells, texts_at(cells, i));
        record->numbers += kind != CELL_TEXT && *texts_at(cells, i);
        record->plain_numbers += kind == CELL_NUMBER;
    }
    return sample->count < MAX_RECORDS;
}

// How well a separator suits the text.
struct fit {
    bool splits;             // most records
    size_t records, numbers; // of the sample's width, and the plain numbers in them
};

// The width is the one whose records hold the most numbers.
static struct fit split_with(const char *text, size_t size, bool whole, char separator, struct sample *sample) {
    texts_free(&sample->cells);
    *sample = (struct sample){.separator = separator};
    records_open(&sample->reader, separator, add_record, sample);
    if (records_feed(&sample->reader, text, size) && whole) {
        records_finish(&sample->reader);
    }
    records_close(&sample->reader);
    const struct record *end = sample->records + sample->count;
    size_t best = 0;
    size_t split = 0;
    struct fit fit = {0};
    for (const struct record *record = sample->records; record < end; record++) {
        size_t numbers = 0;
        struct fit alike = {0};
        for (const struct record *other = sample->records; other < end; other++) {
            if (other->count == record->count) {
                numbers += other->numbers;
                alike.records++;
                alike.numbers += other->plain_numbers;
            }
        }
        if (numbers > best) {
            best = numbers;
            fit = alike;
            sample->width = record->count;
        }
        split += record->count > 1;
    }
    fit.splits = sample->width > 1 && 2 * split >= sample->count;
    return fit;
}

// Commas and spaces also occur within cells, so the rarer separators come first. But names such as gi|12|x hold those
// too, and then commas give more numbers in records that are as even.
static void choose_separator(const char *text, size_t size, bool whole, struct sample *sample) {
    for (const char *separator = "\t;|, "; *separator; separator++) {
        const struct fit fit = split_with(text, size, whole, *separator, sample);
        if (fit.splits && strchr(";|", *separator)) {
            const struct fit commas = split_with(text, size, whole, ',', sample);
            if (!commas.splits || commas.numbers <= fit.numbers || commas.records < fit.records) {
                split_with(text, size, whole, *separator, sample);
            }
        }
        if (fit.splits) {
            return;
        }
    }
    split_with(text, size, whole, ',', sample);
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

bool is_numeric(enum cell_kind kind) {
    return kind == CELL_NUMBER || kind == CELL_FORMATTED;
}

void read_sample(const char *text, size_t size, bool whole, struct sample *sample) {
    *sample = (struct sample){0};
    choose_separator(text, size, whole, sample);
    sample->whole = whole && sample->count < MAX_RECORDS;
    sample->kinds = allocate_zeros(sample->width, sizeof *sample->kinds);
    for (size_t column = 0; column < sample->width; column++) {
        sample->kinds[column] = column_kind(sample, column);
        sample->n_numeric += is_numeric(sample->kinds[column]);
    }
}

void sample_free(struct sample *sample) {
    free(sample->kinds);
    texts_free(&sample->cells);
}

// Also cell_id, Sample ID and SampleID, but not lipid.
bool names_rows(const char *title) {
    static const char *const titles[] = {"",         "Unnamed: 0", "...1", "id",     "index", "row",     "rowname",
                                         "rownames", "row.names",  "name", "sample", "cell",  "barcode", NULL};
    static const char *const endings[] = {"_id", " id", ".id", NULL};
    const size_t length = strlen(title);
    return is_one_of(title, titles) ||
           (length > 3 && (is_one_of(title + length - 3, endings) ||
                           (islower((unsigned char)title[length - 3]) && strcmp(title + length - 2, "ID") == 0)));
}

bool could_name_rows(const struct sample *sample, const struct record *first, size_t column) {
    const struct record *end = sample->records + sample->count;
    for (const struct record *record = first; sample->kinds[column] == CELL_NUMBER && record < end; record++) {
        bool distinct = parse_cell(cell_at(sample, record, column)).mark == MARK_NONE;
        for (const struct record *other = first; distinct && other < record; other++) {
            distinct = strcmp(cell_at(sample, other, column), cell_at(sample, record, column)) != 0;
        }
        if (!distinct) {
            return false;
        }
    }
    return sample->kinds[column] != CELL_MISSING;
}
