// Printing text that came from a file or a user.
#pragma once

#include <stdio.h>

// For a terminal: control characters and broken UTF-8 come out as escapes. Ends with "..." after about `limit` bytes.
void cli_print_text(FILE *file, const char *text, size_t limit);
// To stdout. Broken UTF-8 becomes U+FFFD, and a number that is not finite becomes null.
void cli_json_string(const char *text);
void cli_json_number(double value, int digits);
// "12.3 MiB". Returns text.
const char *cli_format_bytes(double bytes, char text[32]);
