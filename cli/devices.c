// `lathe devices`
#include <string.h>

#include "commands.h"
#include "common/text.h"
#include "lathe.h"

static const char *kind_of(const struct ggml_backend_dev_props *props) {
    if (props->type == GGML_BACKEND_DEVICE_TYPE_CPU) {
        return "cpu";
    }
    return props->type == GGML_BACKEND_DEVICE_TYPE_IGPU ? "integrated gpu" : "gpu";
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static void print_vulkan_json(const struct lathe_vulkan_info *info) {
    fputs(", \"driver\": ", stdout);
    cli_json_string(info->driver);
    printf(", \"subgroup_size\": %u, \"shared_memory\": %u, \"max_buffer\": %zu, \"f16\": %s, "
           "\"cooperative_matrix\": %s, \"cooperative_matrix2\": %s, \"matrix_shapes\": [",
           info->subgroup_size, info->shared_memory, info->max_buffer, truth(info->f16),
           truth(info->cooperative_matrix), truth(info->cooperative_matrix2));
    for (uint32_t i = 0; i < info->n_matrix_shapes; i++) {
        const struct lathe_matrix_shape *shape = &info->matrix_shapes[i];
        printf("%s[%u, %u, %u]", i ? ", " : "", shape->m, shape->n, shape->k);
    }
    putchar(']');
}

static void print_vulkan_text(const struct lathe_vulkan_info *info) {
    char text[32];
    printf("%8s %s\n%8s subgroups of %u, %s of shared memory, %s f16 arithmetic\n%8s %s kernels", "", info->driver, "",
           info->subgroup_size, cli_format_bytes(info->shared_memory, text), info->f16 ? "with" : "without", "",
           info->cooperative_matrix ? "cooperative-matrix" : "plain");
    if (info->n_matrix_shapes > 0) {
        fputs(info->cooperative_matrix ? "; shapes" : "; cooperative matrices are off, with shapes", stdout);
    }
    for (uint32_t i = 0; i < info->n_matrix_shapes; i++) {
        printf(" %ux%ux%u", info->matrix_shapes[i].m, info->matrix_shapes[i].n, info->matrix_shapes[i].k);
    }
    putchar('\n');
}

static void print_vulkan_notes(FILE *file) {
    const char *limitation = lathe_vulkan_build_limitation();
    const char *absence = lathe_vulkan_absence();
    if (absence) {
        fprintf(file, "No Vulkan device: %s.\n", absence);
    }
    if (limitation && (!absence || strcmp(absence, limitation) != 0)) {
        fprintf(file, "Note: %s.\n", limitation);
    }
}

static void print_json(const struct ggml_backend_dev_props *props, const struct lathe_vulkan_info *vulkan) {
    printf(" {\"name\": \"%s\", \"type\": \"%s\", \"description\": ", props->name, kind_of(props));
    cli_json_string(props->description);
    printf(", \"memory_free\": %zu, \"memory_total\": %zu", props->memory_free, props->memory_total);
    if (props->type == GGML_BACKEND_DEVICE_TYPE_CPU) {
        printf(", \"isa\": \"%s\", \"cores\": %d", lathe_cpu_isa(), lathe_cpu_cores());
    }
    if (vulkan) {
        print_vulkan_json(vulkan);
    }
    putchar('}');
}

static void print_text(const struct ggml_backend_dev_props *props, const struct lathe_vulkan_info *vulkan) {
    char free_text[32];
    char total_text[32];
    printf("%-8s %s\n%8s %s, %s free of %s\n", props->name, props->description, "", kind_of(props),
           cli_format_bytes((double)props->memory_free, free_text),
           cli_format_bytes((double)props->memory_total, total_text));
    if (props->type == GGML_BACKEND_DEVICE_TYPE_CPU) {
        printf("%8s %s kernels on %d cores\n", "", lathe_cpu_isa(), lathe_cpu_cores());
    }
    if (vulkan) {
        print_vulkan_text(vulkan);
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
        struct lathe_vulkan_info info;
        ggml_backend_dev_t device = only ? only : ggml_backend_dev_get(i);
        ggml_backend_dev_get_props(device, &props);
        const struct lathe_vulkan_info *vulkan = lathe_vulkan_device_info(device, &info) ? &info : NULL;
        if (common.json) {
            puts(i ? "," : "[");
            print_json(&props, vulkan);
        } else {
            print_text(&props, vulkan);
        }
    }
    fputs(common.json ? "\n]\n" : "", stdout);
    if (!only || ggml_backend_dev_type(only) != GGML_BACKEND_DEVICE_TYPE_CPU) {
        print_vulkan_notes(common.json ? stderr : stdout);
    }
    return CLI_OK;
}
