// Delimited text, as R, pandas, NumPy and spreadsheets save it.
#pragma once

#include "dataset.h"

struct table_format {
    char separator;
    size_t first_line; // of the data
    struct columns columns;
};

// Works out the format from the first lines. The last of them may be cut short unless the text is `whole`.
bool infer_table_format(const char *text, size_t size, bool whole, const struct read_options *options,
                        struct table_format *format, struct dataset *dataset);
bool read_table(gzFile stream, const struct read_options *options, struct dataset *dataset);
