// What the text of a table's cell means.
#pragma once

#include <stdbool.h>

enum cell_kind {
    CELL_NUMBER,    // perhaps infinite
    CELL_MISSING,   // empty, NA, NaN and the like
    CELL_FORMATTED, // a number dressed up, as in 1,234.50 or 12%
    CELL_TEXT,
};

enum decimal_mark {
    MARK_NONE,
    MARK_POINT,
    MARK_COMMA,
    MARK_COMMA_OR_GROUP, // as in 1,234
};

struct cell {
    enum cell_kind kind;
    enum decimal_mark mark;
    double value;
};

struct cell parse_cell(const char *text);
// Whether the text is one of the words, which end with NULL, in any letter case.
bool is_one_of(const char *text, const char *const *words);
