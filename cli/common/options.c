#include "common/options.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define MAX_OPTIONS 32
#define FIRST_CODE 256

int cli_error(enum cli_exit status, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fputs("lathe: ", stderr);
    cli_print_text(stderr, message, sizeof message);
    fputc('\n', stderr);
    return status;
}

static void print_help(const char *usage, const struct cli_option *options) {
    printf("%s\n\nOptions:\n", usage);
    for (const struct cli_option *option = options; option->name; option++) {
        const int width = printf("  --%s %s", option->name, option->placeholder ? option->placeholder : "");
        printf("%*s%s\n", width < 22 ? 23 - width : 1, "", option->help);
    }
    printf("%-23s%s\n", "  --help", "print this");
}

static void store(const struct cli_option *option, const char *value) {
    if (option->flag) {
        *option->flag = true;
        return;
    }
    if (option->text) {
        *option->text = value;
        return;
    }
    char *end = NULL;
    const double number = option->integer ? (double)strtoll(value, &end, 10) : strtod(value, &end);
    if (end == value || *end || !(number >= option->low && number <= option->high)) {
        exit(cli_error(CLI_MISUSED, "--%s takes a %s from %.10g to %.10g, not '%s'", option->name,
                       option->integer ? "whole number" : "number", option->low, option->high, value));
    }
    if (option->integer) {
        *option->integer = (int)number;
    } else {
        *option->real = number;
    }
}

void cli_parse(int *argc, char ***argv, const char *usage, const struct cli_option *options) {
    struct option table[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < MAX_OPTIONS && options[i].name; i++) {
        table[i + 1] =
            (struct option){options[i].name, options[i].flag ? no_argument : required_argument, NULL, FIRST_CODE + i};
    }
    opterr = 0;
    for (int code = 0; (code = getopt_long(*argc, *argv, ":h", table, NULL)) != -1;) {
        if (code == 'h') {
            print_help(usage, options);
            exit(CLI_OK);
        }
        if (code == ':') {
            exit(cli_error(CLI_MISUSED, "%s needs a value", (*argv)[optind - 1]));
        }
        if (code < FIRST_CODE) {
            const char letter[] = {'-', (char)optopt, '\0'};
            exit(cli_error(CLI_MISUSED, "cannot use the option %s; see --help",
                           optopt > 0 && optopt < FIRST_CODE ? letter : (*argv)[optind - 1]));
        }
        store(&options[code - FIRST_CODE], optarg);
    }
    *argc -= optind;
    *argv += optind;
}

ggml_backend_dev_t cli_find_device(const char *name) {
    static const enum ggml_backend_dev_type preferred[] = {GGML_BACKEND_DEVICE_TYPE_GPU, GGML_BACKEND_DEVICE_TYPE_IGPU,
                                                           GGML_BACKEND_DEVICE_TYPE_CPU};
    ggml_backend_dev_t device = name ? ggml_backend_dev_by_name(name) : NULL;
    for (size_t i = 0; !name && !device && i < sizeof preferred / sizeof *preferred; i++) {
        device = ggml_backend_dev_by_type(preferred[i]);
    }
    if (!device) {
        char known[512] = "";
        for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
            const size_t used = strlen(known);
            snprintf(known + used, sizeof known - used, " %s", ggml_backend_dev_name(ggml_backend_dev_get(i)));
        }
        cli_error(CLI_FAILED, "there is no device '%s'; the devices are:%s", name ? name : "", known);
    }
    return device;
}

ggml_backend_t cli_open(ggml_backend_dev_t device, int threads) {
    ggml_backend_t backend = device ? ggml_backend_dev_init(device, NULL) : NULL;
    if (backend && threads > 0) {
        const ggml_backend_set_n_threads_t set_threads =
            (ggml_backend_set_n_threads_t)ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(device),
                                                                            "ggml_backend_set_n_threads");
        if (set_threads) {
            set_threads(backend, threads);
        }
    }
    return backend;
}
