// Cuts delimited text into records, leaving out those that are empty.
#pragma once

#include <csv.h>
#include <stdbool.h>

#include "texts.h"

// Returns false to stop. `line` counts from 1.
typedef bool (*record_fn)(const struct texts *cells, size_t line, void *data);

struct record_reader {
    struct csv_parser parser;
    record_fn take;
    void *data;
    struct texts cells;
    size_t line;
    bool filled, after_return, stopped;
};

// A space as the separator stands for any run of blanks.
void records_open(struct record_reader *reader, char separator, record_fn take, void *data);
// Each is false once `take` has stopped the reader, and the last also when a quote is still open.
bool records_feed(struct record_reader *reader, const char *bytes, size_t size);
bool records_finish(struct record_reader *reader);
void records_close(struct record_reader *reader);
