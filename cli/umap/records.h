// Cuts delimited text into records, leaving out those that are empty.
#pragma once

#include <csv.h>
#include <stdbool.h>

#include "dataset.h"

// Returns false to stop. `line` counts from 1.
typedef bool (*record_fn)(const struct texts *cells, size_t line, void *data);

struct record_reader {
    struct csv_parser parser;
    record_fn take;
    void *data;
    struct texts cells;
    size_t line;
    bool filled, after_return, stopped;
    const char *fault; // of the record on `line`, or NULL
};

// A space as the separator stands for any run of blanks.
void records_open(struct record_reader *reader, char separator, record_fn take, void *data);
// Each is false once `take` or a fault has stopped the reader.
bool records_feed(struct record_reader *reader, const char *bytes, size_t size);
bool records_finish(struct record_reader *reader);
// False, with a message, if there was a fault.
bool records_report(const struct record_reader *reader, struct dataset *dataset);
void records_close(struct record_reader *reader);
