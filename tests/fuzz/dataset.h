// What the targets for the readers of `lathe umap` share.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ggml.h"
#include "umap/colouring.h"
#include "umap/dataset.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Reads the prefix and then the data. The result must be a message, or a matrix with a name and a label for each row.
static inline void read_and_check(const char *prefix, const uint8_t *data, size_t size, struct read_options options) {
    static FILE *file;
    file = file ? file : tmpfile();
    rewind(file);
    GGML_ASSERT(ftruncate(fileno(file), 0) == 0 && fputs(prefix, file) >= 0 && fwrite(data, 1, size, file) == size);
    GGML_ASSERT(fflush(file) == 0 && lseek(fileno(file), 0, SEEK_SET) == 0);
    struct dataset dataset = {0};
    const bool ok = read_dataset(gzdopen(dup(fileno(file)), "rb"), &options, &dataset);
    GGML_ASSERT(ok == !dataset.error[0]);
    if (ok) {
        const volatile float last = dataset.values[dataset.rows * dataset.columns - 1];
        (void)last;
        GGML_ASSERT(dataset.row_names.count == 0 || dataset.row_names.count == dataset.rows + 1);
        GGML_ASSERT(dataset.labels.count == (options.labels ? dataset.rows + 1 : 0));
        free(choose_colours(&dataset.labels, dataset.rows).points);
    }
    dataset_free(&dataset);
}
