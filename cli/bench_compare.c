#include "bench_compare.h"

#include <string.h>

#include "common/text.h"
#include "lathe.h"

enum { N_TYPES = 2, MAX_COLUMNS = 2 * N_TYPES, CELL_WIDTH = 21 };

static const struct {
    enum ggml_type type;
    double bound;
} types[N_TYPES] = {{GGML_TYPE_F32, 1e-5}, {GGML_TYPE_F16, 5e-4}};

struct table {
    ggml_backend_t backend;
    bool is_vulkan, json;
    int n_columns, name_width, n_printed;
};

static const char *kernels_of(const struct table *table, int column) {
    if (!table->is_vulkan) {
        return lathe_cpu_isa();
    }
    return column < N_TYPES ? "plain" : "coopmat";
}

// False after a message, also for a result that breaks its promise.
static bool measure_row(const struct table *table, const struct cli_problem *problem, struct cli_method method,
                        struct cli_result results[MAX_COLUMNS]) {
    for (int column = 0; column < table->n_columns; column++) {
        method.weights = types[column % N_TYPES].type;
        lathe_vulkan_allow_matrices(table->backend, column >= N_TYPES);
        if (!cli_measure(table->backend, problem, &method, &results[column])) {
            return false;
        }
        if (!(results[column].error < types[column % N_TYPES].bound)) {
            char name[CLI_NAME_SIZE];
            cli_error(CLI_FAILED, "%s with %s weights on %s kernels is wrong: it is %g off the CPU's result",
                      cli_problem_name(problem, name), ggml_type_name(method.weights), kernels_of(table, column),
                      results[column].error);
            return false;
        }
    }
    return true;
}

static void print_row(struct table *table, const struct cli_problem *problem,
                      const struct cli_result results[MAX_COLUMNS]) {
    int fastest = 0;
    for (int column = 1; column < table->n_columns; column++) {
        fastest = results[column].seconds < results[fastest].seconds ? column : fastest;
    }
    char name[CLI_NAME_SIZE];
    cli_problem_name(problem, name);
    printf("%-*s", table->json ? 0 : table->name_width, table->json ? "" : name);
    for (int column = 0; column < table->n_columns; column++) {
        const struct cli_result *result = &results[column];
        if (table->json) {
            printf("%s\n {\"device\": \"%s\", \"problem\": \"%s\", \"kernels\": \"%s\", \"weights\": \"%s\", "
                   "\"ms\": %.5g, \"error\": %.3g, \"fastest\": %s}",
                   table->n_printed++ ? "," : "", ggml_backend_name(table->backend), name, kernels_of(table, column),
                   ggml_type_name(types[column % N_TYPES].type), 1e3 * result->seconds, result->error,
                   column == fastest ? "true" : "false");
        } else {
            printf(" %11.4f%c (%.0e)", 1e3 * result->seconds, column == fastest ? '*' : ' ', result->error);
        }
    }
    fputs(table->json ? "" : "\n", stdout);
    fflush(stdout);
}

static void print_head(const struct table *table) {
    ggml_backend_dev_t device = ggml_backend_get_device(table->backend);
    printf("%s (%s)\nMilliseconds, and the error against double arithmetic on the CPU. * marks the fastest.\n%-*s",
           ggml_backend_dev_name(device), ggml_backend_dev_description(device), table->name_width, "problem");
    for (int column = 0; column < table->n_columns; column++) {
        printf("%*s %s", CELL_WIDTH - 4, kernels_of(table, column), ggml_type_name(types[column % N_TYPES].type));
    }
    putchar('\n');
}

static void explain_missing_columns(const struct table *table) {
    const char *reason = lathe_vulkan_build_limitation();
    if (!reason && table->is_vulkan) {
        reason = "the device has none, or the environment turns them off";
    } else if (!reason) {
        reason = lathe_vulkan_absence() ? lathe_vulkan_absence() : "the device is not a Vulkan one";
    }
    fprintf(table->json ? stderr : stdout, "No cooperative-matrix kernels to compare: %s.\n", reason);
}

int cli_compare_kernels(const struct cli_common *common, struct cli_method method, const struct cli_problem *problems,
                        size_t n_problems) {
    ggml_backend_dev_t device = cli_find_device(common->device);
    struct table table = {.backend = cli_open(device, common->threads), .json = common->json};
    if (!table.backend) {
        return CLI_FAILED;
    }
    struct lathe_vulkan_info info;
    table.is_vulkan = lathe_vulkan_device_info(device, &info);
    table.n_columns = table.is_vulkan && info.cooperative_matrix ? MAX_COLUMNS : N_TYPES;
    for (size_t i = 0; i < n_problems; i++) {
        char name[CLI_NAME_SIZE];
        const int width = (int)strlen(cli_problem_name(&problems[i], name));
        table.name_width = width > table.name_width ? width : table.name_width;
    }
    if (table.json) {
        putchar('[');
    } else {
        print_head(&table);
    }
    int status = CLI_OK;
    for (size_t i = 0; i < n_problems; i++) {
        struct cli_result results[MAX_COLUMNS] = {0};
        if (measure_row(&table, &problems[i], method, results)) {
            print_row(&table, &problems[i], results);
        } else {
            status = CLI_FAILED;
        }
    }
    fputs(table.json ? "\n]\n" : "", stdout);
    if (table.n_columns < MAX_COLUMNS) {
        explain_missing_columns(&table);
    }
    ggml_backend_free(table.backend);
    return status;
}
