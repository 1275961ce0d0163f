// `lathe bench`. Apart from the kernel's name it uses ggml's API alone, and bench/ also builds it against ggml.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "common/measure.h"
#include "common/text.h"

#ifndef CLI_FOR_GGML
#include "bench_compare.h"
#include "lathe.h"
#endif

#define KERNEL_SIZE 128

static const char usage[] =
    "Usage: lathe bench [OPTION]... [all | PROBLEM...]\n"
    "Prints the time, GFLOP/s and error of convolutions and products: by default the headline ones, with `all` every\n"
    "standard one, with `conv` the headline convolutions as --compare shows them, or your own:\n"
    "  matmul MxNxK [batch=N]\n"
    "  conv in=N out=N size=WxH [kernel=3] [stride=1] [dilation=1] [pad=half the kernel] [batch=1]\n"
    "A convolution's pairs, such as kernel=7x1, give the width first; one number stands for both.";

struct bench {
    struct cli_common common;
    struct cli_method method;
    struct cli_problem *problems;
    size_t n_problems;
    bool compare;
    int name_width;
    int n_printed;
};

// The products and convolutions that ran since the last call.
static void take_kernel_names(char names[KERNEL_SIZE]) {
    names[0] = '\0';
#ifndef CLI_FOR_GGML
    struct lathe_kernel_stats stats[16];
    const size_t count = lathe_kernel_stats(stats, 16);
    for (size_t i = 0; i < count && i < 16; i++) {
        const size_t used = strlen(names);
        snprintf(names + used, KERNEL_SIZE - used, "%s%s", used ? " " : "", stats[i].name);
    }
    lathe_reset_kernel_stats();
#endif
}

static void print_json(const struct bench *bench, const char *device, const struct cli_problem *p,
                       const struct cli_result *result, const char *kernels) {
    char name[CLI_NAME_SIZE];
    int64_t shapes[3][4];
    cli_problem_shapes(p, shapes[0], shapes[1], shapes[2]);
    printf("%s\n {\"device\": \"%s\", \"problem\": \"%s\", \"weights\": \"%s\", \"ms\": %.5g, \"first_ms\": %.5g, "
           "\"gflops\": %.5g, \"error\": ",
           bench->n_printed ? "," : "", device, cli_problem_name(p, name), ggml_type_name(bench->method.weights),
           1e3 * result->seconds, 1e3 * result->first_seconds, 1e-9 * cli_problem_flops(p) / result->seconds);
    cli_json_number(result->error, 3);
    printf(", \"kernels\": \"%s\"", kernels);
    for (int i = 0; i < 2; i++) {
        printf(", \"%s_ne\": [%d, %d, %d, %d]", i ? "input" : "weights", (int)shapes[i][0], (int)shapes[i][1],
               (int)shapes[i][2], (int)shapes[i][3]);
    }
    if (p->is_conv) {
        printf(", \"stride\": [%d, %d], \"pad\": [%d, %d], \"dilation\": [%d, %d]", (int)p->stride[0],
               (int)p->stride[1], (int)p->pad[0], (int)p->pad[1], (int)p->dilation[0], (int)p->dilation[1]);
    }
    putchar('}');
}

static bool run_device(struct bench *bench, ggml_backend_dev_t device) {
    ggml_backend_t backend = cli_open(device, bench->common.threads);
    if (!backend) {
        return false;
    }
    if (!bench->common.json) {
        printf("%s%s (%s), %s weights\n%-*s %10s %10s %8s  kernels\n", bench->n_printed ? "\n" : "",
               ggml_backend_dev_name(device), ggml_backend_dev_description(device),
               ggml_type_name(bench->method.weights), bench->name_width, "problem", "ms", "GFLOP/s", "error");
    }
    bool all_ran = true;
    for (const struct cli_problem *problem = bench->problems; problem < bench->problems + bench->n_problems;
         problem++) {
        struct cli_result result;
        char name[CLI_NAME_SIZE];
        char kernels[KERNEL_SIZE];
        const bool ran = cli_measure(backend, problem, &bench->method, &result);
        take_kernel_names(kernels);
        if (ran && bench->common.json) {
            print_json(bench, ggml_backend_dev_name(device), problem, &result, kernels);
        } else if (ran) {
            printf("%-*s %10.4f %10.1f %8.1e  %s\n", bench->name_width, cli_problem_name(problem, name),
                   1e3 * result.seconds, 1e-9 * cli_problem_flops(problem) / result.seconds, result.error, kernels);
        }
        bench->n_printed += ran;
        all_ran = all_ran && ran;
        fflush(stdout);
    }
    ggml_backend_free(backend);
    return all_ran;
}

static bool choose_problems(struct bench *bench, int n_words, char **words) {
    const bool all = n_words == 1 && strcmp(words[0], "all") == 0;
    const bool products = n_words == 1 && strcmp(words[0], "matmul") == 0;
    const bool convolutions = n_words == 1 && strcmp(words[0], "conv") == 0;
    bench->compare = bench->compare || convolutions;
    if (n_words == 0 || all || products || convolutions) {
        for (size_t i = 0; i < CLI_N_STANDARD_PROBLEMS; i++) {
            const struct cli_problem *problem = &cli_standard_problems[i];
            const bool quick_product = !convolutions && !problem->is_conv && cli_problem_flops(problem) < 1e10;
            if (all || (products ? !problem->is_conv : i < CLI_N_HEADLINE_PROBLEMS || quick_product)) {
                bench->problems[bench->n_problems++] = *problem;
            }
        }
        return true;
    }
    for (int next = 0, used = 0; next < n_words; next += used) {
        used = cli_parse_problem(n_words - next, words + next, &bench->problems[bench->n_problems++]);
        if (used == 0) {
            return false;
        }
    }
    return true;
}

static bool same_name(const char *a, const char *b) {
    for (; *a && tolower((unsigned char)*a) == tolower((unsigned char)*b); a++) {
        b++;
    }
    return !*a && !*b;
}

static bool choose_type(const char *name, enum ggml_type *type) {
    for (*type = GGML_TYPE_F32; *type < GGML_TYPE_COUNT; (*type)++) {
        const struct ggml_type_traits *traits = ggml_get_type_traits(*type);
        if ((*type == GGML_TYPE_F32 || (traits->from_float_ref && traits->to_float)) &&
            same_name(name, traits->type_name)) {
            return true;
        }
    }
    cli_error(CLI_MISUSED, "--weights takes f32, f16, bf16 or a quantized type such as q4_0, not '%s'", name);
    return false;
}

static int run(struct bench *bench) {
#ifndef CLI_FOR_GGML
    if (bench->compare) {
        return cli_compare_kernels(&bench->common, bench->method, bench->problems, bench->n_problems);
    }
#endif
    for (size_t i = 0; i < bench->n_problems; i++) {
        char name[CLI_NAME_SIZE];
        const int width = (int)strlen(cli_problem_name(&bench->problems[i], name));
        bench->name_width = width > bench->name_width ? width : bench->name_width;
    }
    ggml_backend_dev_t only = bench->common.device ? cli_find_device(bench->common.device) : NULL;
    if (bench->common.device && !only) {
        return CLI_FAILED;
    }
    bool all_ran = true;
    fputs(bench->common.json ? "[" : "", stdout);
    for (size_t i = 0; i < (only ? 1 : ggml_backend_dev_count()); i++) {
        all_ran = run_device(bench, only ? only : ggml_backend_dev_get(i)) && all_ran;
    }
    fputs(bench->common.json ? "\n]\n" : "", stdout);
    return all_ran ? CLI_OK : CLI_FAILED;
}

int cli_bench(int argc, char **argv) {
    struct bench bench = {.method.seconds = 0.2};
    const char *type = "f32";
    const struct cli_option options[] = {
        CLI_DEVICE_OPTION(bench.common, "only this device (default: each)"),
        CLI_THREADS_OPTION(bench.common),
        {"weights", "TYPE", "f32 (default), f16, bf16, q4_0 and so on", .text = &type},
        {"compare", NULL, "on one device, plain beside matrix kernels and F32 beside F16", .flag = &bench.compare},
        {"precise", NULL, "mark the op GGML_PREC_F32", .flag = &bench.method.precise},
        {"direct", NULL, "call ggml_conv_2d_direct in place of ggml_conv_2d", .flag = &bench.method.direct},
        {"chain", NULL, "on a GPU, make each of the 16 ops wait for the one before", .flag = &bench.method.chain},
        {"unmarked", NULL, "do not mark the weights' buffer as holding weights", .flag = &bench.method.unmarked},
        {"seconds", "S", "time each problem for about this long (default: 0.2)", .real = &bench.method.seconds,
         .high = 3600},
        CLI_JSON_OPTION(bench.common),
        {0},
    };
    cli_parse(&argc, &argv, usage, options);
    bench.problems = calloc((size_t)argc + CLI_N_STANDARD_PROBLEMS, sizeof *bench.problems);
    if (!bench.problems) {
        return cli_error(CLI_FAILED, "out of memory");
    }
    const int status =
        choose_type(type, &bench.method.weights) && choose_problems(&bench, argc, argv) ? run(&bench) : CLI_MISUSED;
    free(bench.problems);
    return status;
}
