// `lathe devices`
#include "commands.h"
#include "common/text.h"
#include "lathe.h"

static const char *kind_of(const struct ggml_backend_dev_props *props) {
    if (props->type == GGML_BACKEND_DEVICE_TYPE_CPU) {
        return "cpu";
    }
    return props->type == GGML_BACKEND_DEVICE_TYPE_IGPU ? "integrated gpu" : "gpu";
}

static void print_json(const struct ggml_backend_dev_props *props) {
    printf(" {\"name\": \"%s\", \"type\": \"%s\", \"description\": ", props->name, kind_of(props));
    cli_json_string(props->description);
    printf(", \"memory_free\": %zu, \"memory_total\": %zu", props->memory_free, props->memory_total);
    if (props->type == GGML_BACKEND_DEVICE_TYPE_CPU) {
        printf(", \"isa\": \"%s\", \"cores\": %d", lathe_cpu_isa(), lathe_cpu_cores());
    }
    putchar('}');
}

static void print_text(const struct ggml_backend_dev_props *props) {
    char free_text[32];
    char total_text[32];
    printf("%-8s %s\n%8s %s, %s free of %s\n", props->name, props->description, "", kind_of(props),
           cli_format_bytes((double)props->memory_free, free_text),
           cli_format_bytes((double)props->memory_total, total_text));
    if (props->type == GGML_BACKEND_DEVICE_TYPE_CPU) {
        printf("%8s %s kernels on %d cores\n", "", lathe_cpu_isa(), lathe_cpu_cores());
    }
}

int cli_devices(int argc, char **argv) {
    struct cli_common common = {0};
    const struct cli_option options[] = {CLI_DEVICE_OPTION(common, "only this device"), CLI_JSON_OPTION(common), {0}};
    cli_parse(&argc, &argv, "Usage: lathe devices [OPTION]...\nLists the devices, under the names that --device takes.",
              options);
    if (argc > 0) {
        return cli_error(CLI_MISUSED, "devices takes only options, not '%s'", argv[0]);
    }
    ggml_backend_dev_t only = common.device ? cli_find_device(common.device) : NULL;
    if (common.device && !only) {
        return CLI_FAILED;
    }
    for (size_t i = 0; i < (only ? 1 : ggml_backend_dev_count()); i++) {
        struct ggml_backend_dev_props props;
        ggml_backend_dev_get_props(only ? only : ggml_backend_dev_get(i), &props);
        if (common.json) {
            puts(i ? "," : "[");
            print_json(&props);
        } else {
            print_text(&props);
        }
    }
    fputs(common.json ? "\n]\n" : "", stdout);
    return CLI_OK;
}
