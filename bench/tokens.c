// Times a transformer that decodes token by token, as a speech recogniser's does. Each token builds a new graph, whose
// views of the cache have new offsets and lengths.
#include <stdlib.h>

#include "common/options.h"
#include "common/timing.h"
#include "ggml-alloc.h"

enum { HEAD = 64, CONTEXT = 448, AUDIO = 1536, VOCABULARY = 51865, TOKENS = 128, MAX_LAYERS = 64 };
enum { NODES_PER_LAYER = 64 };
enum { QUERY, KEY, VALUE, OUT, CROSS_QUERY, CROSS_OUT, UP, DOWN, N_MATRICES };

struct layer {
    struct ggml_tensor *weights[N_MATRICES], *biases[N_MATRICES];
    struct ggml_tensor *cache[2], *audio[2]; // keys and values
};

struct model {
    int width, n_layers;
    struct ggml_tensor *embedding;
    struct layer layers[MAX_LAYERS];
};

static void add_tensors(struct model *model, struct ggml_context *state, struct ggml_context *weights) {
    const int64_t width = model->width;
    model->embedding = ggml_new_tensor_2d(weights, GGML_TYPE_F16, width, VOCABULARY);
    for (struct layer *layer = model->layers; layer < model->layers + model->n_layers; layer++) {
        for (int i = 0; i < N_MATRICES; i++) {
            const int64_t out = i == UP ? 4 * width : width;
            layer->weights[i] = ggml_new_tensor_2d(weights, GGML_TYPE_F16, i == DOWN ? 4 * width : width, out);
            layer->biases[i] = ggml_new_tensor_1d(weights, GGML_TYPE_F32, out);
        }
        for (int i = 0; i < 2; i++) {
            layer->cache[i] = ggml_new_tensor_2d(state, GGML_TYPE_F16, width, CONTEXT);
            layer->audio[i] = ggml_new_tensor_2d(state, GGML_TYPE_F16, width, AUDIO);
        }
    }
}

static struct ggml_tensor *linear(struct ggml_context *ctx, const struct layer *layer, int which,
                                  struct ggml_tensor *x) {
    return ggml_add(ctx, ggml_mul_mat(ctx, layer->weights[which], x), layer->biases[which]);
}

static struct ggml_tensor *norm(struct ggml_context *ctx, const struct layer *layer, struct ggml_tensor *x) {
    return ggml_add(ctx, ggml_mul(ctx, ggml_norm(ctx, x, 1e-5F), layer->biases[KEY]), layer->biases[OUT]);
}

static struct ggml_tensor *attend(struct ggml_context *ctx, struct ggml_tensor *query,
                                  struct ggml_tensor *const stored[2], int64_t length) {
    const int64_t heads = query->ne[0] / HEAD;
    struct ggml_tensor *views[2];
    for (int i = 0; i < 2; i++) {
        views[i] = ggml_view_3d(ctx, stored[i], HEAD, length, heads, stored[i]->nb[1], HEAD * stored[i]->nb[0], 0);
    }
    struct ggml_tensor *mixed =
        ggml_flash_attn_ext(ctx, ggml_reshape_3d(ctx, query, HEAD, 1, heads), views[0], views[1], NULL, 0.125F, 0, 0);
    return ggml_reshape_1d(ctx, mixed, query->ne[0]);
}

static struct ggml_tensor *decode(const struct model *model, struct ggml_context *ctx, struct ggml_cgraph *graph,
                                  struct ggml_tensor *token, int position) {
    struct ggml_tensor *x = ggml_get_rows(ctx, model->embedding, token);
    for (const struct layer *layer = model->layers; layer < model->layers + model->n_layers; layer++) {
        struct ggml_tensor *y = norm(ctx, layer, x);
        for (int i = 0; i < 2; i++) {
            struct ggml_tensor *row = ggml_view_1d(ctx, layer->cache[i], x->ne[0], position * layer->cache[i]->nb[1]);
            ggml_build_forward_expand(graph, ggml_cpy(ctx, linear(ctx, layer, KEY + i, y), row));
        }
        y = attend(ctx, linear(ctx, layer, QUERY, y), layer->cache, position + 1);
        x = ggml_add(ctx, linear(ctx, layer, OUT, y), x);
        y = attend(ctx, linear(ctx, layer, CROSS_QUERY, norm(ctx, layer, x)), layer->audio, AUDIO);
        x = ggml_add(ctx, linear(ctx, layer, CROSS_OUT, y), x);
        x = ggml_add(ctx, linear(ctx, layer, DOWN, ggml_gelu(ctx, linear(ctx, layer, UP, norm(ctx, layer, x)))), x);
    }
    return ggml_mul_mat(ctx, model->embedding, norm(ctx, model->layers, x));
}

static bool run_token(const struct model *model, ggml_backend_t backend, ggml_gallocr_t allocator,
                      struct ggml_context *ctx, int32_t position) {
    static float scores[VOCABULARY];
    ggml_reset(ctx);
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, (size_t)NODES_PER_LAYER * (model->n_layers + 1), false);
    struct ggml_tensor *token = ggml_new_tensor_1d(ctx, GGML_TYPE_I32, 1);
    ggml_set_input(token);
    struct ggml_tensor *logits = decode(model, ctx, graph, token, position);
    ggml_build_forward_expand(graph, logits);
    if (!ggml_gallocr_alloc_graph(allocator, graph)) {
        return false;
    }
    ggml_backend_tensor_set(token, &position, 0, sizeof position);
    const bool computed = ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS;
    ggml_backend_tensor_get(logits, scores, 0, sizeof scores);
    return computed;
}

int main(int argc, char **argv) {
    struct cli_common common = {0};
    static struct model model = {.width = 768, .n_layers = 12};
    const struct cli_option options[] = {
        CLI_DEVICE_OPTION(common, "default: the best"),
        CLI_THREADS_OPTION(common),
        {"width", "N", "a multiple of 64 (default: 768)", .integer = &model.width, .low = HEAD, .high = 8192},
        {"layers", "N", "default: 12", .integer = &model.n_layers, .low = 1, .high = MAX_LAYERS},
        {0},
    };
    cli_parse(&argc, &argv, "Usage: bench-tokens [OPTION]...\nPrints the time that a decoder takes for a token.",
              options);
    ggml_backend_load_all();
    ggml_backend_t backend = cli_open(cli_find_device(common.device), common.threads);
    if (!backend) {
        return CLI_FAILED;
    }
    const size_t n_nodes = (size_t)NODES_PER_LAYER * (model.n_layers + 1);
    const struct ggml_init_params room = {n_nodes * ggml_tensor_overhead() + ggml_graph_overhead_custom(n_nodes, false),
                                          NULL, true};
    struct ggml_context *contexts[] = {ggml_init(room), ggml_init(room), ggml_init(room)};
    add_tensors(&model, contexts[0], contexts[1]);
    ggml_backend_buffer_t buffers[] = {ggml_backend_alloc_ctx_tensors(contexts[0], backend),
                                       ggml_backend_alloc_ctx_tensors(contexts[1], backend)};
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    bool ran = buffers[0] && buffers[1];
    for (int i = 0; ran && i < 2; i++) {
        ggml_backend_buffer_clear(buffers[i], 0x11); // a small number in either type
        ggml_backend_buffer_set_usage(buffers[i],
                                      i ? GGML_BACKEND_BUFFER_USAGE_WEIGHTS : GGML_BACKEND_BUFFER_USAGE_ANY);
    }
    // The even positions compile the pipelines, and the odd ones, which no earlier graph had, are timed.
    double seconds = 0;
    for (int odd = 0; odd < 2; odd++) {
        const double start = cli_now();
        for (int i = 0; ran && i < TOKENS; i++) {
            ran = run_token(&model, backend, allocator, contexts[2], 2 * i + odd);
        }
        seconds = cli_now() - start;
    }
    if (ran) {
        printf("%s, width %d, %d layers: %.0f us a token\n", ggml_backend_name(backend), model.width, model.n_layers,
               1e6 * seconds / TOKENS);
    }
    ggml_gallocr_free(allocator);
    for (int i = 0; i < 3; i++) {
        ggml_backend_buffer_free(i < 2 ? buffers[i] : NULL);
        ggml_free(contexts[i]);
    }
    ggml_backend_free(backend);
    return ran ? CLI_OK : CLI_FAILED;
}
