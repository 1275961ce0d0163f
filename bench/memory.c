// Times the ops that memory should bound, and graphs of many small nodes. memory.py runs it beside its peers.
#include <stdlib.h>
#include <string.h>

#include "common/options.h"
#include "common/timing.h"
#include "ggml-alloc.h"

enum { MAX_NODES = 8192, REPEATS = 500, GPU_ROUNDS = 16, DISTINCT_VALUES = 1 << 20 };

// Beside this, a submission takes no time.
#define LONG_SECONDS 0.002

// Only those that the op uses count as its traffic.
struct operands {
    struct ggml_tensor *x;         // in the case's layout
    struct ggml_tensor *y;         // the same shape, contiguous
    struct ggml_tensor *row;       // along axis 0 of x
    struct ggml_tensor *column;    // along axis 1
    struct ggml_tensor *channel;   // along axis 2
    struct ggml_tensor *square;    // [ne0, ne0]
    struct ggml_tensor *indices;   // one for each row, scattered
    struct ggml_tensor *positions; // one for each index of axis 2
};

static struct ggml_tensor *layer_norm(struct ggml_context *ctx, const struct operands *o, struct ggml_tensor *x) {
    return ggml_add(ctx, ggml_mul(ctx, ggml_norm(ctx, x, 1e-5F), o->row), o->row);
}

static struct ggml_tensor *chain(struct ggml_context *ctx, const struct operands *o, struct ggml_tensor *x) {
    for (int i = 0; i < 4 * REPEATS; i++) {
        x = ggml_add(ctx, x, o->y);
    }
    return x;
}

static struct ggml_tensor *layers(struct ggml_context *ctx, const struct operands *o, struct ggml_tensor *x) {
    for (int i = 0; i < REPEATS; i++) {
        x = ggml_add(ctx, x, ggml_silu(ctx, ggml_mul_mat(ctx, o->square, layer_norm(ctx, o, x))));
    }
    return x;
}

// The steps of a recurrent cell, whose two gates are views of one product.
static struct ggml_tensor *cells(struct ggml_context *ctx, const struct operands *o, struct ggml_tensor *x) {
    for (int i = 0; i < REPEATS; i++) {
        struct ggml_tensor *both = ggml_add(ctx, ggml_mul_mat(ctx, o->square, x), o->y);
        struct ggml_tensor *left = ggml_view_2d(ctx, both, x->ne[0] / 2, x->ne[1], both->nb[1], 0);
        struct ggml_tensor *right = ggml_view_2d(ctx, both, x->ne[0] / 2, x->ne[1], both->nb[1], both->nb[1] / 2);
        x = ggml_mul(ctx, ggml_concat(ctx, ggml_sigmoid(ctx, left), ggml_tanh(ctx, right), 0), o->row);
    }
    return x;
}

#define OPS(X)                                                                                                      \
    X(copy, ggml_cont(ctx, x))                                                                                      \
    X(cast, ggml_cast(ctx, x, x->type == GGML_TYPE_F32 ? GGML_TYPE_F16 : GGML_TYPE_F32))                            \
    X(add, ggml_add(ctx, x, o->y))                                                                                  \
    X(div, ggml_div(ctx, x, o->y))                                                                                  \
    X(add_row, ggml_add(ctx, x, o->row))                                                                            \
    X(mul_column, ggml_mul(ctx, x, o->column))                                                                      \
    X(add_channel, ggml_add(ctx, x, o->channel))                                                                    \
    X(scale, ggml_scale(ctx, x, 0.5F))                                                                              \
    X(clamp, ggml_clamp(ctx, x, -0.5F, 0.5F))                                                                       \
    X(relu, ggml_relu(ctx, x))                                                                                      \
    X(gelu, ggml_gelu(ctx, x))                                                                                      \
    X(gelu_erf, ggml_gelu_erf(ctx, x))                                                                              \
    X(silu, ggml_silu(ctx, x))                                                                                      \
    X(sigmoid, ggml_sigmoid(ctx, x))                                                                                \
    X(tanh, ggml_tanh(ctx, x))                                                                                      \
    X(elu, ggml_elu(ctx, x))                                                                                        \
    X(softplus, ggml_softplus(ctx, x))                                                                              \
    X(hardswish, ggml_hardswish(ctx, x))                                                                            \
    X(exp, ggml_exp(ctx, x))                                                                                        \
    X(log, ggml_log(ctx, ggml_abs(ctx, x)))                                                                         \
    X(sqrt, ggml_sqrt(ctx, ggml_abs(ctx, x)))                                                                       \
    X(sin, ggml_sin(ctx, x))                                                                                        \
    X(sum, ggml_sum(ctx, x))                                                                                        \
    X(sum_rows, ggml_sum_rows(ctx, x))                                                                              \
    X(sum_columns, ggml_repeat_back(ctx, x, o->row))                                                                \
    X(sum_channels, ggml_repeat_back(ctx, x, o->channel))                                                           \
    X(argmax, ggml_argmax(ctx, x))                                                                                  \
    X(softmax, ggml_soft_max(ctx, x))                                                                               \
    X(masked_softmax, ggml_soft_max_ext(ctx, x, o->square, 0.125F, 0))                                              \
    X(softmax_back, ggml_soft_max_ext_back(ctx, x, o->y, 1, 0))                                                     \
    X(causal_mask, ggml_diag_mask_inf(ctx, x, 0))                                                                   \
    X(cross_entropy, ggml_cross_entropy_loss(ctx, x, o->y))                                                         \
    X(layer_norm, layer_norm(ctx, o, x))                                                                            \
    X(rms_norm, ggml_mul(ctx, ggml_rms_norm(ctx, x, 1e-5F), o->row))                                                \
    X(group_norm, ggml_add(ctx, ggml_mul(ctx, ggml_group_norm(ctx, x, 32, 1e-6F), o->channel), o->channel))         \
    X(max_pool2, ggml_pool_2d(ctx, x, GGML_OP_POOL_MAX, 2, 2, 2, 2, 0, 0))                                          \
    X(max_pool3, ggml_pool_2d(ctx, x, GGML_OP_POOL_MAX, 3, 3, 2, 2, 1, 1))                                          \
    X(mean_pool3, ggml_pool_2d(ctx, x, GGML_OP_POOL_AVG, 3, 3, 1, 1, 1, 1))                                         \
    X(global_pool, ggml_pool_2d(ctx, x, GGML_OP_POOL_AVG, (int)x->ne[0], (int)x->ne[1], 1, 1, 0, 0))                \
    X(concat_rows, ggml_concat(ctx, x, o->y, 0))                                                                    \
    X(concat_channels, ggml_concat(ctx, x, o->y, 2))                                                                \
    X(im2col,                                                                                                       \
      ggml_im2col(ctx, ggml_new_tensor_3d(ctx, GGML_TYPE_F32, 3, 3, x->ne[2]), x, 1, 1, 1, 1, 1, 1, true, x->type)) \
    X(pad, ggml_pad(ctx, x, 1, 1, 0, 0))                                                                            \
    X(repeat, ggml_repeat_4d(ctx, x, 2 * x->ne[0], 2 * x->ne[1], x->ne[2], x->ne[3]))                               \
    X(get_rows, ggml_get_rows(ctx, x, o->indices))                                                                  \
    X(get_rows_back, ggml_get_rows_back(ctx, x, o->indices, x))                                                     \
    X(swiglu, ggml_swiglu(ctx, x))                                                                                  \
    X(rope, ggml_rope(ctx, x, o->positions, (int)x->ne[0], 0))                                                      \
    X(rope_halves, ggml_rope(ctx, x, o->positions, (int)x->ne[0], GGML_ROPE_TYPE_NEOX))                             \
    X(nearest, ggml_upscale(ctx, x, 2, GGML_SCALE_MODE_NEAREST))                                                    \
    X(bilinear, ggml_upscale(ctx, x, 2, GGML_SCALE_MODE_BILINEAR))                                                  \
    X(reflect, ggml_pad_reflect_1d(ctx, x, 3, 3))                                                                   \
    X(roll, ggml_roll(ctx, x, 3, 3, 0, 0))                                                                          \
    X(argsort, ggml_argsort(ctx, x, GGML_SORT_ORDER_ASC))                                                           \
    X(top_k, ggml_top_k(ctx, x, 8))                                                                                 \
    X(chain, chain(ctx, o, x))                                                                                      \
    X(layers, layers(ctx, o, x))                                                                                    \
    X(cells, cells(ctx, o, x))

static struct ggml_tensor *build(struct ggml_context *ctx, const char *name, const struct operands *o) {
    struct ggml_tensor *x = o->x;
#ifdef CLI_FOR_GGML
    // Most of ggml's ops take contiguous operands only, and its clamp overwrites them.
    x = strcmp(name, "copy") != 0 && (!ggml_is_contiguous(x) || strcmp(name, "clamp") == 0) ? ggml_cont(ctx, x) : x;
#endif
#define BUILD(op, expression)     \
    if (strcmp(name, #op) == 0) { \
        return expression;        \
    }
    OPS(BUILD)
    return NULL;
}

struct problem {
    char op[32];
    int64_t ne[GGML_MAX_DIMS];
    int order[GGML_MAX_DIMS]; // the axes as they lie in memory, fastest first
    enum ggml_type type;
};

static bool parse(const char *text, struct problem *problem) {
    *problem = (struct problem){.ne = {1, 1, 1, 1}, .order = {0, 1, 2, 3}, .type = GGML_TYPE_F32};
    const size_t length = strcspn(text, ":");
    (void)snprintf(problem->op, sizeof problem->op, "%.*s", (int)length, text);
    char *rest = (char *)text + length;
    for (int axis = 0; axis < GGML_MAX_DIMS && *rest == (axis ? 'x' : ':'); axis++) {
        problem->ne[axis] = strtoll(rest + 1, &rest, 10);
    }
    if (*rest == ':' && strspn(rest + 1, "0123") == GGML_MAX_DIMS) {
        for (int i = 0; i < GGML_MAX_DIMS; i++) {
            problem->order[i] = *++rest - '0';
        }
        rest++;
    }
    problem->type = strcmp(rest, ":f16") == 0 ? GGML_TYPE_F16 : GGML_TYPE_F32;
    return text[length] && (!*rest || problem->type == GGML_TYPE_F16);
}

static struct operands make_operands(struct ggml_context *ctx, const struct problem *problem) {
    const int64_t *ne = problem->ne;
    const int *order = problem->order;
    struct ggml_tensor *stored =
        ggml_new_tensor_4d(ctx, problem->type, ne[order[0]], ne[order[1]], ne[order[2]], ne[order[3]]);
    return (struct operands){ggml_permute(ctx, stored, order[0], order[1], order[2], order[3]),
                             ggml_new_tensor(ctx, problem->type, GGML_MAX_DIMS, ne),
                             ggml_new_tensor_1d(ctx, GGML_TYPE_F32, ne[0]),
                             ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 1, ne[1]),
                             ggml_new_tensor_3d(ctx, GGML_TYPE_F32, 1, 1, ne[2]),
                             ggml_new_tensor_2d(ctx, GGML_TYPE_F32, ne[0], ne[0]),
                             ggml_new_tensor_1d(ctx, GGML_TYPE_I32, ne[1]),
                             ggml_new_tensor_1d(ctx, GGML_TYPE_I32, ne[2])};
}

// A large tensor repeats the values of its start.
static bool fill(struct ggml_tensor *tensor) {
    const int64_t total = ggml_nelements(tensor);
    const int64_t count = total < DISTINCT_VALUES || tensor->type == GGML_TYPE_I32 ? total : DISTINCT_VALUES;
    const size_t unit = ggml_element_size(tensor);
    float *values = malloc((size_t)count * sizeof *values);
    if (!values) {
        return false;
    }
    cli_fill_random(values, (size_t)count, 1);
    for (int64_t i = 0; tensor->type != GGML_TYPE_F32 && i < count; i++) {
        const int32_t index = (int32_t)((double)(values[i] + 1) / 2 * (double)(count - 1));
        const ggml_fp16_t half = ggml_fp32_to_fp16(values[i]);
        memcpy((char *)values + (size_t)i * unit, tensor->type == GGML_TYPE_I32 ? (const void *)&index : &half, unit);
    }
    for (int64_t first = 0; first < total; first += count) {
        const int64_t part = total - first < count ? total - first : count;
        ggml_backend_tensor_set(tensor, values, (size_t)first * unit, (size_t)part * unit);
    }
    free(values);
    return true;
}

// Submitting a graph would hide a GPU's time for one op, so there a short graph holds its nodes several times.
static int repeat_nodes(ggml_backend_t backend, struct ggml_cgraph *graph) {
    const int n_nodes = ggml_graph_n_nodes(graph);
    if (ggml_backend_dev_type(ggml_backend_get_device(backend)) == GGML_BACKEND_DEVICE_TYPE_CPU || n_nodes >= REPEATS) {
        return 1;
    }
    ggml_backend_graph_compute(backend, graph);
    const double start = cli_now();
    ggml_backend_graph_compute(backend, graph);
    const int rounds = cli_now() - start > LONG_SECONDS ? 1 : GPU_ROUNDS;
    for (int i = 0; i < (rounds - 1) * n_nodes; i++) {
        ggml_graph_add_node(graph, ggml_graph_node(graph, i));
    }
    return rounds;
}

static bool is_read(struct ggml_cgraph *graph, const struct ggml_tensor *tensor) {
    for (int i = 0; i < ggml_graph_n_nodes(graph) * GGML_MAX_SRC; i++) {
        if (ggml_graph_node(graph, i / GGML_MAX_SRC)->src[i % GGML_MAX_SRC] == tensor) {
            return true;
        }
    }
    return false;
}

static bool is_supported(ggml_backend_t backend, struct ggml_cgraph *graph) {
    bool supported = true;
    for (int i = 0; supported && i < ggml_graph_n_nodes(graph); i++) {
        supported = ggml_backend_supports_op(backend, ggml_graph_node(graph, i));
    }
    return supported;
}

static bool time_problem(ggml_backend_t backend, const char *text, double seconds, bool prints) {
    struct problem problem;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){
        ggml_graph_overhead_custom(MAX_NODES, false) + MAX_NODES * ggml_tensor_overhead(), NULL, true});
    const struct operands operands = parse(text, &problem) ? make_operands(ctx, &problem) : (struct operands){0};
    struct ggml_tensor *result = operands.x ? build(ctx, problem.op, &operands) : NULL;
    if (!result) {
        ggml_free(ctx);
        cli_error(CLI_FAILED, "'%s' is no case; see --help", text);
        return false;
    }
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, MAX_NODES, false);
    ggml_build_forward_expand(graph, result);
    if (!is_supported(backend, graph)) {
        ggml_free(ctx);
        cli_error(CLI_FAILED, "the device cannot compute '%s'", text);
        return false;
    }
    struct ggml_tensor *const all[] = {operands.x->view_src, operands.y,      operands.row,     operands.column,
                                       operands.channel,     operands.square, operands.indices, operands.positions};
    enum { N_OPERANDS = sizeof all / sizeof(void *) };
    ggml_backend_buffer_t buffers[N_OPERANDS] = {0};
    size_t bytes = ggml_nbytes(result);
    bool ok = true;
    for (int i = 0; ok && i < N_OPERANDS; i++) {
        if (is_read(graph, all[i])) {
            bytes += ggml_nbytes(all[i]);
            buffers[i] = ggml_backend_alloc_buffer(backend, ggml_nbytes(all[i]));
            ok = buffers[i] &&
                 ggml_backend_tensor_alloc(buffers[i], all[i], ggml_backend_buffer_get_base(buffers[i])) ==
                     GGML_STATUS_SUCCESS &&
                 fill(all[i]);
        }
    }
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    struct cli_timing timing;
    ok = ok && ggml_gallocr_alloc_graph(allocator, graph);
    const int rounds = repeat_nodes(backend, graph);
    ok = ok && cli_time_graph(backend, graph, seconds, &timing);
    if (ok && prints) {
        printf("{\"case\": \"%s\", \"us\": %.5g, \"bytes\": %zu, \"nodes\": %d}\n", text, 1e6 * timing.median / rounds,
               bytes, ggml_graph_n_nodes(graph) / rounds);
        (void)fflush(stdout);
    }
    ggml_gallocr_free(allocator);
    for (int i = 0; i < N_OPERANDS; i++) {
        ggml_backend_buffer_free(buffers[i]);
    }
    ggml_free(ctx);
    return ok;
}

#define OP_NAME(op, expression) " " #op

int main(int argc, char **argv) {
    struct cli_common common = {0};
    double seconds = 0.02;
    const struct cli_option options[] = {
        CLI_DEVICE_OPTION(common, "default: the best"),
        CLI_THREADS_OPTION(common),
        {"seconds", "S", "time each for about this long (default: 0.02)", .real = &seconds, .high = 3600},
        {0},
    };
    cli_parse(&argc, &argv,
              "Usage: bench-memory [OPTION]... OP:SHAPE[:ORDER][:f16]...\n"
              "Prints a line of JSON for each case, such as gelu:512x300:1023. ORDER lists the axes as they lie in\n"
              "memory, fastest first. The ops:" OPS(OP_NAME),
              options);
    ggml_backend_load_all();
    ggml_backend_t backend = cli_open(cli_find_device(common.device), common.threads);
    // New threads take a while to find cores of their own.
    bool ok = backend && time_problem(backend, "copy:1000000", 0.1, false);
    for (int i = 0; ok && i < argc; i++) {
        ok = time_problem(backend, argv[i], seconds, true);
    }
    ggml_backend_free(backend);
    return ok ? CLI_OK : CLI_FAILED;
}
