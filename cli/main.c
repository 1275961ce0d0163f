#include <string.h>

#include "commands.h"
#include "common/text.h"
#include "lathe.h"

struct command {
    const char *name;
    const char *subject; // a second word, or NULL
    int (*run)(int argc, char **argv);
    const char *summary;
};

// A command with a subject comes before the one without.
static const struct command commands[] = {
    {"devices", NULL, cli_devices, "list the devices that can compute"},
    {"gguf", NULL, cli_gguf, "show a GGUF file's metadata and tensors"},
#ifdef CLI_HAS_UMAP
    {"umap", NULL, cli_umap, "embed a table's rows, and plot them"},
#endif
    {"bench", "umap", cli_bench_umap, "time distances, neighbours and UMAP on each device"},
    {"bench", NULL, cli_bench, "time convolutions and products on each device"},
    {0},
};

static void print_usage(FILE *file) {
    fputs("Usage: lathe COMMAND [OPTION]...\n\nCommands:\n", file);
    for (const struct command *command = commands; command->name; command++) {
        const int width = fprintf(file, "  %s %s", command->name, command->subject ? command->subject : "");
        fprintf(file, "%*s%s\n", 16 - width, "", command->summary);
    }
    fputs("\n`lathe COMMAND --help` describes one, and `lathe --version` prints the version.\n", file);
}

// Messages may quote a file, which must not steer the terminal.
static void print_message(enum ggml_log_level level, const char *text, void *data) {
    (void)level;
    (void)data;
    char line[2048];
    const size_t length = strlen(text);
    snprintf(line, sizeof line, "%.*s", (int)length - (length > 0 && text[length - 1] == '\n'), text);
    cli_print_text(stderr, line, sizeof line);
    fputc('\n', stderr);
}

// `bench conv in=64 ...` gives a shape to `bench`, and is not `bench conv`.
static bool has_shape(int argc, char **argv) {
    for (int i = 3; i < argc; i++) {
        if (argv[i][0] != '-' && strchr(argv[i], '=')) {
            return true;
        }
    }
    return false;
}

static int run(int argc, char **argv) {
    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_usage(argc < 2 ? stderr : stdout);
        return argc < 2 ? CLI_MISUSED : CLI_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("lathe %s (ggml %s API)\n", lathe_version(), ggml_version());
        return CLI_OK;
    }
    for (const struct command *command = commands; command->name; command++) {
        const bool subject_fits =
            !command->subject || (argc > 2 && strcmp(argv[2], command->subject) == 0 && !has_shape(argc, argv));
        if (strcmp(argv[1], command->name) == 0 && subject_fits) {
            const int skipped = command->subject ? 2 : 1;
            return command->run(argc - skipped, argv + skipped);
        }
    }
    return cli_error(CLI_MISUSED, "there is no command '%s'; see `lathe --help`", argv[1]);
}

int main(int argc, char **argv) {
    ggml_log_set(print_message, NULL);
    const int status = run(argc, argv);
    return fflush(stdout) == 0 && !ferror(stdout) ? status : cli_error(CLI_FAILED, "cannot write the output");
}
