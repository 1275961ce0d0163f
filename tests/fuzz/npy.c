// The input is what follows the magic string.
#define _XOPEN_SOURCE 700 // NOLINT(bugprone-reserved-identifier)

#include "dataset.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_and_check("\x93NUMPY", data, size, (struct read_options){0});
    read_and_check("\x93NUMPY", data, size, (struct read_options){.labels = "2"});
    return 0;
}
