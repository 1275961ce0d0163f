// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <stdio.h>

#include "dataset.h"

#define NPY_FIRST_BYTE 0x93

// Reads floats, integers or booleans in either byte order and either memory order. The first axis gives the rows.
bool read_npy(gzFile stream, const struct read_options *options, struct dataset *dataset);
// Failures show in ferror.
void write_npy(FILE *file, const float *values, size_t rows, size_t columns);
