// The input's length chooses the options.
#define _XOPEN_SOURCE 700 // NOLINT(bugprone-reserved-identifier)

#include "dataset.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const labels[] = {NULL, "1", "3", "type"};
    read_and_check("", data, size,
                   (struct read_options){.labels = labels[size % 4],
                                         .header = (enum choice)(size / 4 % 3),
                                         .row_names = (enum choice)(size / 12 % 3)});
    return 0;
}
