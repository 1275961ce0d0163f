// The files that `lathe umap` writes. Each appears whole or not at all. Failures leave their cause in errno.
#pragma once

#include <stdio.h>

#include "dataset.h"

struct embedding {
    const float *values;
    size_t components;
    const struct dataset *dataset; // gives the rows, their names and their labels
};

// Returns false on a failure that ferror does not show.
typedef bool (*write_fn)(FILE *file, const struct embedding *embedding);

// For a path that ends in .csv, .tsv or .npy; NULL for any other.
write_fn writer_for(const char *path);
bool has_extension(const char *path, const char *extension);
// A quick look before the work starts.
bool can_create(const char *path);
bool write_whole_file(const char *path, write_fn write, const struct embedding *embedding);
