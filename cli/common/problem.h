// The products and convolutions that benchmarks run, and their values in double arithmetic.
#pragma once

#include "ggml.h"

#define CLI_NAME_SIZE 160

struct cli_problem {
    bool is_conv;
    int64_t batch;
    int64_t m, n, k;                                            // a product
    int64_t in, out;                                            // a convolution's channels,
    int64_t size[2], kernel[2], stride[2], pad[2], dilation[2]; // and the rest, width first
};

// Reads one problem, as in "matmul 300x300x250" or "conv in=3 out=64 size=224x224 kernel=7 stride=2", from the front
// of the words. Returns how many it used, or 0 after a message.
int cli_parse_problem(int n_words, char *const *words, struct cli_problem *problem);
// The headline convolutions come first, then the other convolutions, then the products.
extern const struct cli_problem cli_standard_problems[];
#define CLI_N_HEADLINE_PROBLEMS 5
#define CLI_N_STANDARD_PROBLEMS 16

// Words that cli_parse_problem reads back. Returns name.
const char *cli_problem_name(const struct cli_problem *problem, char name[CLI_NAME_SIZE]);
void cli_problem_shapes(const struct cli_problem *problem, int64_t weights[4], int64_t input[4], int64_t result[4]);
// The products that make up one element of the result.
int64_t cli_problem_depth(const struct cli_problem *problem);
// As the plain method counts them, whichever is used.
double cli_problem_flops(const struct cli_problem *problem);
double cli_problem_element(const struct cli_problem *problem, const float *weights, const float *input, int64_t index);
