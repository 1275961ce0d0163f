// `lathe gguf`
#include <inttypes.h>
#include <string.h>

#include "commands.h"
#include "common/text.h"
#include "gguf.h"

#define SHOWN_ELEMENTS 8
#define SHOWN_BYTES 100

struct style {
    bool json;
    bool full;
};

static void print_string(const char *text, struct style style) {
    if (style.json) {
        cli_json_string(text);
        return;
    }
    putchar('"');
    cli_print_text(stdout, text, style.full ? SIZE_MAX : SHOWN_BYTES);
    putchar('"');
}

static void print_real(double value, int exact_digits, struct style style) {
    if (style.json) {
        cli_json_number(value, exact_digits);
    } else {
        printf("%.*g", style.full ? exact_digits : exact_digits - 2, value);
    }
}

static void print_element(const struct gguf_context *file, int64_t id, size_t i, struct style style) {
    const bool is_array = gguf_get_kv_type(file, id) == GGUF_TYPE_ARRAY;
    const enum gguf_type type = is_array ? gguf_get_arr_type(file, id) : gguf_get_kv_type(file, id);
    if (type == GGUF_TYPE_STRING) {
        print_string(is_array ? gguf_get_arr_str(file, id, i) : gguf_get_val_str(file, id), style);
        return;
    }
    const void *data = is_array ? gguf_get_arr_data(file, id) : gguf_get_val_data(file, id);
#define INTEGER(TYPE, c_type, format)                  \
    case GGUF_TYPE_##TYPE:                             \
        printf("%" format, ((const c_type *)data)[i]); \
        break
    switch (type) {
        INTEGER(UINT8, uint8_t, PRIu8);
        INTEGER(INT8, int8_t, PRId8);
        INTEGER(UINT16, uint16_t, PRIu16);
        INTEGER(INT16, int16_t, PRId16);
        INTEGER(UINT32, uint32_t, PRIu32);
        INTEGER(INT32, int32_t, PRId32);
        INTEGER(UINT64, uint64_t, PRIu64);
        INTEGER(INT64, int64_t, PRId64);
    case GGUF_TYPE_FLOAT32:
        print_real(((const float *)data)[i], 9, style);
        break;
    case GGUF_TYPE_FLOAT64:
        print_real(((const double *)data)[i], 17, style);
        break;
    default:
        fputs(((const uint8_t *)data)[i] ? "true" : "false", stdout);
    }
}

static void print_value(const struct gguf_context *file, int64_t id, struct style style) {
    if (gguf_get_kv_type(file, id) != GGUF_TYPE_ARRAY) {
        print_element(file, id, 0, style);
        return;
    }
    const size_t count = gguf_get_arr_n(file, id);
    const size_t shown = style.json || style.full || count < SHOWN_ELEMENTS ? count : SHOWN_ELEMENTS;
    putchar('[');
    for (size_t i = 0; i < shown; i++) {
        fputs(i ? ", " : "", stdout);
        print_element(file, id, i, style);
    }
    fputs(shown < count ? ", ...]" : "]", stdout);
}

static const char *type_of(const struct gguf_context *file, int64_t id, char text[48]) {
    if (gguf_get_kv_type(file, id) != GGUF_TYPE_ARRAY) {
        return gguf_type_name(gguf_get_kv_type(file, id));
    }
    snprintf(text, 48, "%s[%zu]", gguf_type_name(gguf_get_arr_type(file, id)), gguf_get_arr_n(file, id));
    return text;
}

// Returns the characters printed.
static int print_shape(const int64_t *ne) {
    int n_dims = GGML_MAX_DIMS;
    while (n_dims > 1 && ne[n_dims - 1] == 1) {
        n_dims--;
    }
    int width = 0;
    for (int axis = 0; axis < n_dims; axis++) {
        width += printf("%s%" PRId64, axis ? ", " : "[", ne[axis]);
    }
    return width + printf("]");
}

static void print_json(const struct gguf_context *file) {
    printf("{\"version\": %u, \"alignment\": %zu, \"data_offset\": %zu,\n\"metadata\": {", gguf_get_version(file),
           gguf_get_alignment(file), gguf_get_data_offset(file));
    for (int64_t id = 0; id < gguf_get_n_kv(file); id++) {
        char type[48];
        fputs(id ? ",\n " : "\n ", stdout);
        cli_json_string(gguf_get_key(file, id));
        printf(": {\"type\": \"%s\", \"value\": ", type_of(file, id, type));
        print_value(file, id, (struct style){.json = true});
        putchar('}');
    }
    fputs("},\n\"tensors\": [", stdout);
    for (int64_t id = 0; id < gguf_get_n_tensors(file); id++) {
        fputs(id ? ",\n {\"name\": " : "\n {\"name\": ", stdout);
        cli_json_string(gguf_get_tensor_name(file, id));
        printf(", \"type\": \"%s\", \"ne\": ", ggml_type_name(gguf_get_tensor_type(file, id)));
        print_shape(gguf_get_tensor_ne(file, id));
        printf(", \"offset\": %zu, \"bytes\": %zu}", gguf_get_tensor_offset(file, id), gguf_get_tensor_size(file, id));
    }
    puts("]}");
}

static void print_name(const char *name) {
    const size_t length = strlen(name);
    fputs("  ", stdout);
    cli_print_text(stdout, name, SIZE_MAX);
    printf("%*s", length < 40 ? (int)(41 - length) : 1, "");
}

static void print_text(const struct gguf_context *file, struct style style) {
    printf("GGUF version %u, alignment %zu\n\nMetadata: %" PRId64 "\n", gguf_get_version(file),
           gguf_get_alignment(file), gguf_get_n_kv(file));
    for (int64_t id = 0; id < gguf_get_n_kv(file); id++) {
        char type[48];
        print_name(gguf_get_key(file, id));
        printf("%-12s ", type_of(file, id, type));
        print_value(file, id, style);
        putchar('\n');
    }
    printf("\nTensors: %" PRId64 "\n", gguf_get_n_tensors(file));
    char size[32];
    double elements = 0;
    double bytes = 0;
    for (int64_t id = 0; id < gguf_get_n_tensors(file); id++) {
        const int64_t *ne = gguf_get_tensor_ne(file, id);
        print_name(gguf_get_tensor_name(file, id));
        printf("%-12s ", ggml_type_name(gguf_get_tensor_type(file, id)));
        const int width = print_shape(ne);
        printf("%*s\n", width < 24 ? 36 - width : 12, cli_format_bytes((double)gguf_get_tensor_size(file, id), size));
        elements += (double)ne[0] * (double)ne[1] * (double)ne[2] * (double)ne[3];
        bytes += (double)gguf_get_tensor_size(file, id);
    }
    printf("  %.0f elements in %s\n", elements, cli_format_bytes(bytes, size));
}

int cli_gguf(int argc, char **argv) {
    struct style style = {0};
    const struct cli_option options[] = {
        {"full", NULL, "do not shorten long strings and arrays", .flag = &style.full}, CLI_JSON_OPTION(style), {0}};
    cli_parse(&argc, &argv,
              "Usage: lathe gguf [OPTION]... FILE\nChecks a GGUF file, and shows its metadata and its tensors, whose "
              "shapes give the fastest axis first.",
              options);
    if (argc != 1) {
        return cli_error(CLI_MISUSED, "gguf takes one file");
    }
    struct gguf_context *file = gguf_init_from_file(argv[0], (struct gguf_init_params){.no_alloc = true});
    if (!file) {
        return CLI_FAILED;
    }
    if (style.json) {
        print_json(file);
    } else {
        print_text(file, style);
    }
    gguf_free(file);
    return CLI_OK;
}
