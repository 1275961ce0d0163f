#include "cell.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_NUMBER_LENGTH 400
#define MAX_PLAIN_DIGITS 19 // that fit 64 bits

bool is_one_of(const char *text, const char *const *words) {
    while (*words && strcasecmp(text, *words) != 0) {
        words++;
    }
    return *words;
}

// Digits with at most one point, as most cells are. strtod would take most of the time of reading.
static bool parse_plain(const char *text, struct cell *cell) {
    static const double powers[MAX_PLAIN_DIGITS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                                        1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
    uint64_t digits = 0;
    size_t count = 0;
    const char *point = NULL;
    const char *at = text + (*text == '-');
    for (; (*at >= '0' && *at <= '9') || (*at == '.' && !point); at++) {
        if (*at == '.') {
            point = at;
        } else {
            digits = digits * 10 + (uint64_t)(*at - '0');
            count++;
        }
    }
    if (*at || count == 0 || count > MAX_PLAIN_DIGITS) {
        return false;
    }
    const double size = (double)digits / powers[point ? at - point - 1 : 0];
    *cell = (struct cell){CELL_NUMBER, point ? MARK_POINT : MARK_NONE, *text == '-' ? -size : size};
    return true;
}

static enum decimal_mark mark_of(const char *text) {
    const char *digits = text + strspn(text, "+-");
    const char *comma = strchr(digits, ',');
    if (!comma) {
        return strchr(text, '.') ? MARK_POINT : MARK_NONE;
    }
    const bool could_group = comma > digits && comma - digits <= 3 && *digits != '0' && strlen(comma + 1) == 3 &&
                             strspn(comma + 1, "0123456789") == 3;
    return could_group ? MARK_COMMA_OR_GROUP : MARK_COMMA;
}

static bool parse_number(const char *text, struct cell *cell) {
    char copy[MAX_NUMBER_LENGTH + 1];
    const size_t length = strlen(text);
    if (length == 0 || length > MAX_NUMBER_LENGTH || strpbrk(text, "xX")) {
        return false;
    }
    char *comma = strchr(memcpy(copy, text, length + 1), ',');
    if (comma) {
        *comma = '.';
    }
    char *end = NULL;
    const double value = strtod(copy, &end);
    *cell = (struct cell){isnan(value) ? CELL_MISSING : CELL_NUMBER, mark_of(text), value};
    return end > copy && end[strspn(end, " \t")] == '\0';
}

// Digits and signs without letters. Dates and times are text.
static bool is_formatted(const char *text) {
    bool after_digit = false;
    for (; *text; text++) {
        if (isalpha((unsigned char)*text) || (after_digit && text[1] && strchr("-/:_", *text))) {
            return false;
        }
        after_digit = after_digit || isdigit((unsigned char)*text);
    }
    return after_digit;
}

struct cell parse_cell(const char *text) {
    static const char *const missing[] = {"", "NA", "N/A", "#N/A", "<NA>", "null", "None", NULL};
    struct cell cell;
    if (parse_plain(text, &cell) || parse_number(text, &cell)) {
        return cell;
    }
    return (struct cell){.kind = is_one_of(text, missing) ? CELL_MISSING
                                 : is_formatted(text)     ? CELL_FORMATTED
                                                          : CELL_TEXT};
}
