#include "common/text.h"

#include <math.h>
#include <stdint.h>

// The bytes of the well-formed UTF-8 character that the text starts with, or 0.
static size_t decode(const char *text, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char lead = (unsigned char)text[0];
    if (lead < 0x80) {
        *code = lead;
        return 1;
    }
    const size_t length = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    *code = lead & (0xffU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (text[i] & 0x3f);
    }
    return lead >= 0xc0 && *code >= smallest[length] && *code <= 0x10ffff && *code >> 11 != 0xd800 >> 11 ? length : 0;
}

void cli_print_text(FILE *file, const char *text, size_t limit) {
    size_t done = 0;
    while (text[done] && done < limit) {
        uint32_t code = 0;
        const size_t length = decode(text + done, &code);
        if (length == 1 && (code == '\n' || code == '\t')) {
            fputs(code == '\n' ? "\\n" : "\\t", file);
        } else if (length == 0 || code < 0x20 || (code >= 0x7f && code < 0xa0)) {
            fprintf(file, "\\x%02x", length ? code : (unsigned char)text[done]);
        } else {
            fwrite(text + done, 1, length, file);
        }
        done += length ? length : 1;
    }
    fputs(text[done] ? "..." : "", file);
}

void cli_json_string(const char *text) {
    putchar('"');
    while (*text) {
        uint32_t code = 0;
        const size_t length = decode(text, &code);
        if (length == 0 || code < 0x20 || (code >= 0x7f && code < 0xa0) || code == '"' || code == '\\') {
            printf("\\u%04x", length ? code : 0xfffd);
        } else {
            fwrite(text, 1, length, stdout);
        }
        text += length ? length : 1;
    }
    putchar('"');
}

void cli_json_number(double value, int digits) {
    if (isfinite(value)) {
        printf("%.*g", digits, value);
    } else {
        fputs("null", stdout);
    }
}

const char *cli_format_bytes(double bytes, char text[32]) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++) {
        bytes /= 1024;
    }
    snprintf(text, 32, "%.*f %s", unit > 0, bytes, units[unit]);
    return text;
}
