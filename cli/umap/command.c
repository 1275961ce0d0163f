// lathe umap
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "common/text.h"
#include "common/timing.h"
#include "lathe.h"
#include "plot.h"

#define BAR_WIDTH 30
#define MOST_NOTES 10
#define LEAST_GPU_VALUES 5000000 // below which the CPU is done before a GPU has opened

static const char usage[] =
    "Usage: lathe umap INPUT --output OUT [OPTION]...\n\n"
    "Embeds the rows of INPUT: a CSV or TSV table or a .npy array, gzipped or not, or - for standard input.\n"
    "A header and a column of row names are optional. A COLUMN is a name, or a number from 1.";

struct request {
    const char *input, *output, *plot;
    struct read_options reading;
    struct lathe_umap_params params;
    struct cli_common common;
};

// The word's place among the `count` choices.
static int choose(const char *option, const char *word, const char *const *choices, int count) {
    char known[128] = "";
    for (int i = 0; i < count; i++) {
        if (strcasecmp(word, choices[i]) == 0) {
            return i;
        }
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "", choices[i]);
    }
    exit(cli_error(CLI_MISUSED, "--%s takes one of %s; not '%s'", option, known, word));
}

static void split_columns(const char *list, struct texts *columns) {
    char *copy = memcpy(allocate_zeros(strlen(list) + 1, 1), list, strlen(list));
    for (const char *name = strtok(copy, ","); name; name = strtok(NULL, ",")) {
        texts_add(columns, name);
    }
    free(copy);
}

static void parse_request(int argc, char **argv, struct request *request) {
    static const char *const metrics[] = {"euclidean", "sqeuclidean", "cosine"};
    static const char *const choices[] = {"auto", "yes", "no"};
    struct lathe_umap_params *params = &request->params;
    const char *metric = metrics[0];
    const char *header = choices[0];
    const char *row_names = choices[0];
    const char *ignored = "";
    double min_dist = params->min_dist;
    double spread = params->spread;
    int seed = 0;
    const struct cli_option options[] = {
        {"output", "OUT", "the embedding, as .csv, .tsv or .npy", .text = &request->output},
        {"plot", "OUT.png", "a scatter plot of the first two components", .text = &request->plot},
        {"labels", "COLUMN", "colours the plot, and is copied to a table", .text = &request->reading.labels},
        {"ignore", "COLUMN,...", "columns to leave out", .text = &ignored},
        {"header", "yes|no", "whether a table has a header (default: detected)", .text = &header},
        {"row-names", "yes|no", "whether its first column names the rows (default: detected)", .text = &row_names},
        {"neighbors", "K", "the size of a neighbourhood (default: 15)", .integer = &params->n_neighbors, .low = 2,
         .high = LATHE_MAX_NEIGHBORS},
        {"min-dist", "D", "how tightly points may pack (default: 0.1)", .real = &min_dist, .high = 1000},
        {"spread", "D", "the scale of the embedding (default: 1)", .real = &spread, .low = 0.01, .high = 1000},
        {"epochs", "N", "(default: 500, or 200 above 10000 rows)", .integer = &params->n_epochs, .high = 1000000},
        {"components", "C", "the embedding's columns (default: 2)", .integer = &params->n_components, .low = 1,
         .high = LATHE_MAX_COMPONENTS},
        {"metric", "M", "euclidean (default), sqeuclidean or cosine", .text = &metric},
        {"seed", "S", "(default: 0)", .integer = &seed, .high = INT_MAX},
        CLI_DEVICE_OPTION(request->common, "the device (default: a GPU from 5 million values on)"),
        CLI_THREADS_OPTION(request->common),
        CLI_JSON_OPTION(request->common),
        {0}};
    cli_parse(&argc, &argv, usage, options);
    if (argc != 1 || !request->output) {
        exit(cli_error(CLI_MISUSED, "give one INPUT and --output OUT; see `lathe umap --help`"));
    }
    request->input = argv[0];
    request->reading.header = (enum choice)choose("header", header, choices, 3);
    request->reading.row_names = (enum choice)choose("row-names", row_names, choices, 3);
    params->metric = (enum lathe_metric)choose("metric", metric, metrics, 3);
    params->seed = (uint64_t)seed;
    if (lathe_umap_fit_curve((float)min_dist, (float)spread, &params->a, &params->b) != GGML_STATUS_SUCCESS) {
        exit(CLI_MISUSED);
    }
    split_columns(ignored, &request->reading.ignored);
}

static bool same_file(const char *a, const char *b) {
    struct stat files[2];
    return stat(a, &files[0]) == 0 && stat(b, &files[1]) == 0 && files[0].st_dev == files[1].st_dev &&
           files[0].st_ino == files[1].st_ino;
}

static int check_outputs(const struct request *request) {
    if (!writer_for(request->output)) {
        return cli_error(CLI_MISUSED, "--output must end in .csv, .tsv or .npy, not '%s'", request->output);
    }
    if (request->plot && !has_extension(request->plot, ".png")) {
        return cli_error(CLI_MISUSED, "--plot must end in .png, not '%s'", request->plot);
    }
    const char *const paths[] = {request->output, request->plot, NULL};
    for (const char *const *path = paths; *path; path++) {
        if (same_file(*path, strcmp(request->input, "-") == 0 ? "/dev/stdin" : request->input)) {
            return cli_error(CLI_MISUSED, "%s is the input, and would be overwritten", *path);
        }
        if (!can_create(*path)) {
            return cli_error(CLI_FAILED, "cannot write %s: %s", *path, strerror(errno));
        }
    }
    return CLI_OK;
}

static int read_input(const struct request *request, struct dataset *dataset) {
    gzFile stream = strcmp(request->input, "-") == 0 ? gzdopen(STDIN_FILENO, "rb") : gzopen(request->input, "rb");
    if (!stream || !read_dataset(stream, &request->reading, dataset)) {
        return cli_error(CLI_FAILED, "%s: %s", request->input, stream ? dataset->error : strerror(errno));
    }
    const size_t count = dataset->notes.count;
    for (size_t i = 0; i < count; i++) {
        if (i < MOST_NOTES || i + 1 == count) {
            cli_error(CLI_OK, "%s", texts_at(&dataset->notes, i));
        } else if (i == MOST_NOTES) {
            cli_error(CLI_OK, "... and %zu more", count - MOST_NOTES - 1);
        }
    }
    return CLI_OK;
}

static bool show_progress(const char *stage, float fraction, void *data) {
    (void)data;
    const int done = (int)(fraction * BAR_WIDTH);
    fprintf(stderr, "\r%-15s [%.*s%*s] %3.0f%%", stage, done, "##############################", BAR_WIDTH - done, "",
            100 * fraction);
    return true;
}

static void print_report(const struct request *request, const struct dataset *dataset, const char *device,
                         double seconds) {
    if (request->common.json) {
        printf("{\"rows\": %zu, \"columns\": %zu, \"components\": %d, \"device\": ", dataset->rows, dataset->columns,
               request->params.n_components);
        cli_json_string(device);
        printf(", \"seconds\": %.4f}\n", seconds);
    } else if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "Embedded %zu rows of %zu columns on %s in %.2f s.\n", dataset->rows, dataset->columns, device,
                seconds);
    }
}

static int embed(struct request *request, const struct dataset *dataset, float *values) {
    const bool small = dataset->rows * dataset->columns < LEAST_GPU_VALUES;
    ggml_backend_dev_t device = cli_find_device(request->common.device || !small ? request->common.device : "CPU");
    ggml_backend_t backend = cli_open(device, request->common.threads);
    if (!backend) {
        return CLI_FAILED;
    }
    request->params.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    const struct lathe_matrix data = {dataset->values, (int64_t)dataset->rows, (int64_t)dataset->columns};
    const double start = cli_now();
    const bool done = lathe_umap(backend, &data, &request->params, values) == GGML_STATUS_SUCCESS;
    const double seconds = cli_now() - start;
    ggml_backend_free(backend);
    if (request->params.progress) {
        fprintf(stderr, "\r%*s\r", BAR_WIDTH + 24, "");
    }
    if (!done) {
        return CLI_FAILED;
    }
    const struct embedding embedding = {values, (size_t)request->params.n_components, dataset};
    if (!write_whole_file(request->output, writer_for(request->output), &embedding)) {
        return cli_error(CLI_FAILED, "cannot write %s: %s", request->output, strerror(errno));
    }
    if (request->plot && !write_whole_file(request->plot, write_plot, &embedding)) {
        return cli_error(CLI_FAILED, "cannot write %s: %s", request->plot, strerror(errno));
    }
    print_report(request, dataset, ggml_backend_dev_name(device), seconds);
    return CLI_OK;
}

int cli_umap(int argc, char **argv) {
    struct request request = {.params = lathe_umap_default_params()};
    struct dataset dataset = {0};
    parse_request(argc, argv, &request);
    int status = check_outputs(&request);
    status = status == CLI_OK ? read_input(&request, &dataset) : status;
    if (status == CLI_OK) {
        float *values = allocate_zeros(dataset.rows, (size_t)request.params.n_components * sizeof *values);
        status = embed(&request, &dataset, values);
        free(values);
    }
    dataset_free(&dataset);
    texts_free(&request.reading.ignored);
    return status;
}
