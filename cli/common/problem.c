#include "common/problem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/options.h"

#define MAX_LENGTH (1 << 30)
#define MAX_ELEMENTS 0x1p32

#define CONV(in_, out_, side, kernel_, stride_, batch_)                                                    \
    {                                                                                                      \
        .is_conv = true, .batch = (batch_), .in = (in_), .out = (out_), .size = {side, side},              \
        .kernel = {kernel_, kernel_}, .stride = {stride_, stride_}, .pad = {(kernel_) / 2, (kernel_) / 2}, \
        .dilation = {                                                                                      \
            1,                                                                                             \
            1                                                                                              \
        }                                                                                                  \
    }
#define MATMUL(m_, n_, k_) \
    { .batch = 1, .m = (m_), .n = (n_), .k = (k_) }

const struct cli_problem cli_standard_problems[CLI_N_STANDARD_PROBLEMS] = {
    CONV(512, 512, 32, 3, 1, 1), CONV(256, 512, 64, 3, 1, 1), CONV(128, 256, 128, 3, 1, 1), CONV(64, 128, 256, 3, 1, 1),
    CONV(32, 64, 256, 3, 1, 1),  CONV(64, 64, 56, 3, 1, 1),   CONV(512, 512, 7, 3, 1, 8),   CONV(3, 64, 224, 7, 2, 1),
    CONV(256, 64, 56, 1, 1, 1),  CONV(128, 256, 56, 3, 2, 1), MATMUL(1024, 1024, 1024),     MATMUL(1536, 1500, 384),
    MATMUL(300, 300, 250),       MATMUL(4096, 1, 4096),       MATMUL(4096, 9, 4096),        MATMUL(4096, 4096, 4096),
};

// Reads "3x5" and the like. One number stands for all.
static bool parse_lengths(const char *text, int64_t *lengths, int count, int64_t smallest) {
    for (int i = 0; i < count; i++) {
        char *end = NULL;
        lengths[i] = isdigit((unsigned char)*text) ? strtoll(text, &end, 10) : -1;
        if (!end || lengths[i] < smallest || lengths[i] > MAX_LENGTH) {
            return false;
        }
        if (*end == '\0') {
            for (int rest = 1; i == 0 && rest < count; rest++) {
                lengths[rest] = lengths[0];
            }
            return i == 0 || i == count - 1;
        }
        if (tolower((unsigned char)*end) != 'x') {
            return false;
        }
        text = end + 1;
    }
    return false;
}

static bool parse_word(const char *word, struct cli_problem *p) {
    const struct {
        const char *key;
        int64_t *lengths;
        int count;
    } fields[] = {{"batch=", &p->batch, 1}, {"in=", &p->in, 1},           {"out=", &p->out, 1},
                  {"size=", p->size, 2},    {"kernel=", p->kernel, 2},    {"stride=", p->stride, 2},
                  {"pad=", p->pad, 2},      {"dilation=", p->dilation, 2}};
    for (size_t i = 0; i < (p->is_conv ? sizeof fields / sizeof *fields : 1); i++) {
        const size_t length = strlen(fields[i].key);
        if (strncmp(word, fields[i].key, length) == 0) {
            return parse_lengths(word + length, fields[i].lengths, fields[i].count, fields[i].lengths != p->pad);
        }
    }
    int64_t lengths[3];
    if (p->is_conv || p->m > 0 || !parse_lengths(word, lengths, 3, 1)) {
        return false;
    }
    p->m = lengths[0];
    p->n = lengths[1];
    p->k = lengths[2];
    return true;
}

static int64_t same_padding(const struct cli_problem *p, int axis) {
    return p->dilation[axis] * (p->kernel[axis] - 1) / 2;
}

static int64_t output_length(const struct cli_problem *p, int axis) {
    const int64_t room = p->size[axis] + 2 * p->pad[axis] - p->dilation[axis] * (p->kernel[axis] - 1) - 1;
    return room < 0 ? 0 : room / p->stride[axis] + 1;
}

static double elements(const int64_t ne[4]) {
    return (double)ne[0] * (double)ne[1] * (double)ne[2] * (double)ne[3];
}

static const char *find_fault(const struct cli_problem *p) {
    if (p->is_conv ? !p->in || !p->out || !p->size[0] : !p->m) {
        return p->is_conv ? "it needs in=, out= and size=" : "it needs a shape, MxNxK";
    }
    int64_t shapes[3][4];
    cli_problem_shapes(p, shapes[0], shapes[1], shapes[2]);
    for (int i = 0; i < 3; i++) {
        if (elements(shapes[i]) > MAX_ELEMENTS || p->pad[0] > MAX_LENGTH || p->pad[1] > MAX_LENGTH) {
            return "an operand or the result is over the limit of 2^32 elements";
        }
    }
    return elements(shapes[2]) > 0 ? NULL : "the kernel is larger than the padded image";
}

static bool is_kind(const char *word) {
    return strcmp(word, "conv") == 0 || strcmp(word, "matmul") == 0;
}

int cli_parse_problem(int n_words, char *const *words, struct cli_problem *problem) {
    if (!is_kind(words[0])) {
        cli_error(CLI_MISUSED, "'%s' is nothing to measure; see --help", words[0]);
        return 0;
    }
    *problem = (struct cli_problem){.is_conv = words[0][0] == 'c',
                                    .batch = 1,
                                    .kernel = {3, 3},
                                    .stride = {1, 1},
                                    .pad = {-1, -1},
                                    .dilation = {1, 1}};
    int used = 1;
    for (; used < n_words && !is_kind(words[used]); used++) {
        if (!parse_word(words[used], problem)) {
            cli_error(CLI_MISUSED, "cannot read '%s' as part of a %s; see --help", words[used], words[0]);
            return 0;
        }
    }
    for (int axis = 0; axis < 2; axis++) {
        problem->pad[axis] = problem->pad[axis] < 0 ? same_padding(problem, axis) : problem->pad[axis];
    }
    const char *fault = find_fault(problem);
    if (fault) {
        cli_error(CLI_MISUSED, "cannot measure that %s: %s", words[0], fault);
    }
    return fault ? 0 : used;
}

static void append(char name[CLI_NAME_SIZE], const char *key, const int64_t pair[2], bool usual) {
    const size_t used = strlen(name);
    if (!usual) {
        snprintf(name + used, CLI_NAME_SIZE - used, pair[0] == pair[1] ? " %s=%d" : " %s=%dx%d", key, (int)pair[0],
                 (int)pair[1]);
    }
}

const char *cli_problem_name(const struct cli_problem *problem, char name[CLI_NAME_SIZE]) {
    const struct cli_problem *p = problem;
    if (p->is_conv) {
        snprintf(name, CLI_NAME_SIZE, "conv in=%d out=%d", (int)p->in, (int)p->out);
        append(name, "size", p->size, false);
        append(name, "kernel", p->kernel, p->kernel[0] == 3 && p->kernel[1] == 3);
        append(name, "stride", p->stride, p->stride[0] == 1 && p->stride[1] == 1);
        append(name, "dilation", p->dilation, p->dilation[0] == 1 && p->dilation[1] == 1);
        append(name, "pad", p->pad, p->pad[0] == same_padding(p, 0) && p->pad[1] == same_padding(p, 1));
    } else {
        snprintf(name, CLI_NAME_SIZE, "matmul %dx%dx%d", (int)p->m, (int)p->n, (int)p->k);
    }
    append(name, "batch", (const int64_t[]){p->batch, p->batch}, p->batch == 1);
    return name;
}

void cli_problem_shapes(const struct cli_problem *problem, int64_t weights[4], int64_t input[4], int64_t result[4]) {
    const struct cli_problem *p = problem;
    const size_t size = 4 * sizeof(int64_t);
    if (p->is_conv) {
        memcpy(weights, (const int64_t[]){p->kernel[0], p->kernel[1], p->in, p->out}, size);
        memcpy(input, (const int64_t[]){p->size[0], p->size[1], p->in, p->batch}, size);
        memcpy(result, (const int64_t[]){output_length(p, 0), output_length(p, 1), p->out, p->batch}, size);
    } else {
        memcpy(weights, (const int64_t[]){p->k, p->m, p->batch, 1}, size);
        memcpy(input, (const int64_t[]){p->k, p->n, p->batch, 1}, size);
        memcpy(result, (const int64_t[]){p->m, p->n, p->batch, 1}, size);
    }
}

int64_t cli_problem_depth(const struct cli_problem *problem) {
    return problem->is_conv ? problem->kernel[0] * problem->kernel[1] * problem->in : problem->k;
}

double cli_problem_flops(const struct cli_problem *problem) {
    int64_t shapes[3][4];
    cli_problem_shapes(problem, shapes[0], shapes[1], shapes[2]);
    return 2 * elements(shapes[2]) * (double)cli_problem_depth(problem);
}

static double conv_element(const struct cli_problem *p, const float *weights, const float *input, int64_t index) {
    const int64_t width = output_length(p, 0);
    const int64_t height = output_length(p, 1);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a problem without a result is refused
    const int64_t plane = index / (width * height);
    const float *filter = weights + plane % p->out * cli_problem_depth(p);
    const float *image = input + plane / p->out * p->in * p->size[0] * p->size[1];
    double sum = 0;
    for (int64_t v = 0; v < p->kernel[1]; v++) {
        for (int64_t u = 0; u < p->kernel[0]; u++) {
            const int64_t x = index % width * p->stride[0] + u * p->dilation[0] - p->pad[0];
            const int64_t y = index / width % height * p->stride[1] + v * p->dilation[1] - p->pad[1];
            for (int64_t c = 0; c < p->in && x >= 0 && x < p->size[0] && y >= 0 && y < p->size[1]; c++) {
                sum += (double)filter[(c * p->kernel[1] + v) * p->kernel[0] + u] *
                       image[(c * p->size[1] + y) * p->size[0] + x];
            }
        }
    }
    return sum;
}

double cli_problem_element(const struct cli_problem *problem, const float *weights, const float *input, int64_t index) {
    if (problem->is_conv) {
        return conv_element(problem, weights, input, index);
    }
    const float *row = weights + (index / (problem->m * problem->n) * problem->m + index % problem->m) * problem->k;
    const float *column = input + index / problem->m * problem->k;
    double sum = 0;
    for (int64_t k = 0; k < problem->k; k++) {
        sum += (double)row[k] * column[k];
    }
    return sum;
}
