// Options, described by a table that also gives the help.
#pragma once

#include <stdbool.h>

#include "ggml-backend.h"

enum cli_exit { CLI_OK, CLI_FAILED, CLI_MISUSED };

// Set one of the four pointers. A number must lie in [low, high].
struct cli_option {
    const char *name;
    const char *placeholder; // for the value, in the help
    const char *help;
    bool *flag;
    const char **text;
    int *integer;
    double *real;
    double low, high;
};

// What most commands take. 0 threads means every core.
struct cli_common {
    const char *device;
    int threads;
    bool json;
};

#define CLI_DEVICE_OPTION(common, help) \
    { "device", "NAME", help, .text = &(common).device }
#define CLI_THREADS_OPTION(common)                                                                  \
    {                                                                                               \
        "threads", "N", "CPU threads (default: all cores)", .integer = &(common).threads, .low = 1, \
                                                            .high = GGML_MAX_N_THREADS              \
    }
#define CLI_JSON_OPTION(common) \
    { "json", NULL, "print JSON", .flag = &(common).json }

// Reads the options, of which the last is {0}, and leaves the other words in *argv and their count in *argc.
// After --help it prints `usage` and the options and ends the process, as it does after a mistake.
void cli_parse(int *argc, char ***argv, const char *usage, const struct cli_option *options);

// Prints "lathe: ..." on stderr and returns `status`.
GGML_ATTRIBUTE_FORMAT(2, 3) int cli_error(enum cli_exit status, const char *format, ...);

// The named device, or the best when `name` is NULL. Says which exist when there is no such device.
ggml_backend_dev_t cli_find_device(const char *name);
// NULL after a message.
ggml_backend_t cli_open(ggml_backend_dev_t device, int threads);
