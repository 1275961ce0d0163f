// Files, where C11 falls short. A failure leaves its cause in errno and reports nothing.
#pragma once

#include <stdio.h>

#include "base/common.h"

// The position of a seekable stream, which stays as it is, and that of its end.
bool lt_file_extent(FILE *file, uint64_t *position, uint64_t *end);
bool lt_file_seek(FILE *file, uint64_t position);

// A file that takes the place of another only once it is complete.
struct lt_replacement {
    FILE *file;
    char *target;
    char *temporary; // NULL when the target is a device or a pipe, which is written directly
};

bool lt_replacement_open(struct lt_replacement *replacement, const char *path);
// Closes it, and puts it in place if `keep`. False unless it is in place.
bool lt_replacement_close(struct lt_replacement *replacement, bool keep);
