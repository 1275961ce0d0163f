// The first records of a table, from which its format is worked out.
#pragma once

#include "cell.h"
#include "records.h"

#define MAX_RECORDS 200

struct record {
    size_t line, first, count;
    size_t numbers, plain_numbers; // cells that are numbers, the first count with the formatted ones
};

struct sample {
    char separator;
    bool whole; // the file has no more records
    struct texts cells;
    struct record records[MAX_RECORDS];
    size_t count;
    size_t width, n_numeric;     // columns
    enum cell_kind *kinds;       // of the columns
    struct record_reader reader; // closed, but with its fault
};

// Finds the separator, the width and the columns' kinds. The last line may be cut short unless the text is `whole`.
void read_sample(const char *text, size_t size, bool whole, struct sample *sample);
void sample_free(struct sample *sample);

// "" past the record's end.
const char *cell_at(const struct sample *sample, const struct record *record, size_t column);
bool is_numeric(enum cell_kind kind);
// Whether the title is one that row names have.
bool names_rows(const char *title);
// Whether the column holds words, or whole numbers that differ, from that record on.
bool could_name_rows(const struct sample *sample, const struct record *first, size_t column);
