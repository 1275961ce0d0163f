// Sinusoids of positions: rotary embeddings and timestep embeddings.
#include <math.h>

#include "ops/gradient.h"
#include "ops/list.h"

enum { N_DIMS = 1, MODE, TRAINED_CONTEXT = 4, BASE, SCALE, BLEND, GAIN, BETA_FAST, BETA_SLOW, SECTIONS };
enum { TIMESTEP_WIDTH, TIMESTEP_PERIOD };

#define TWO_PI 6.283185307179586

void ggml_rope_yarn_corr_dims(int n_dims, int n_ctx_orig, float freq_base, float beta_fast, float beta_slow,
                              float dims[2]) {
    // The pair that makes beta turns over the trained context.
    const double pairs_per_log = n_dims / (2 * log((double)freq_base));
    dims[0] = (float)fmax(0, floor(pairs_per_log * log(n_ctx_orig / (beta_fast * TWO_PI))));
    dims[1] = (float)fmin(n_dims - 1, ceil(pairs_per_log * log(n_ctx_orig / (beta_slow * TWO_PI))));
}

// The step for angles whose frequencies fall by `base` over `pairs`.
static struct lt_step angles_step(struct lt_view table, struct lt_view positions, double base, double pairs) {
    const double ratio = pow(base, -1 / pairs);
    return (struct lt_step){.kind = LT_STEP_INDEXED,
                            .dst = table,
                            .src = {positions},
                            .ints = {LT_INDEXED_ANGLES, [LT_ANGLES_REAL] = positions.type == GGML_TYPE_F32},
                            .floats = {[LT_ANGLES_RATIO] = (float)ratio,
                                       (float)(ratio - (float)ratio),
                                       [LT_ANGLES_SCALE] = 1,
                                       [LT_ANGLES_RAMP + 1] = 1,
                                       [LT_ANGLES_GAINS] = 1,
                                       1}};
}

static int sectioning_of(int mode) {
    return mode == GGML_ROPE_TYPE_MROPE    ? LT_SECTIONS_SERIAL
           : mode == GGML_ROPE_TYPE_VISION ? LT_SECTIONS_RESTARTING
           : mode == GGML_ROPE_TYPE_IMROPE ? LT_SECTIONS_INTERLEAVED
                                           : LT_SECTIONS_NONE;
}

static int64_t pairs_of(const struct ggml_tensor *node) {
    return node->op_params[N_DIMS] / (node->op_params[MODE] == GGML_ROPE_TYPE_VISION ? 1 : 2);
}

static bool sections_fit(const int32_t *sections, int64_t row) {
    int64_t total = 0;
    for (int i = 0; i < GGML_MROPE_SECTIONS; i++) {
        total += sections[i] < 0 ? row + 1 : sections[i];
    }
    return total > 0 && total <= row;
}

static const char *rope_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *a = node->src[0];
    const struct ggml_tensor *positions = node->src[1];
    const struct ggml_tensor *factors = node->src[2];
    const int mode = node->op_params[MODE];
    const bool has_sections = sectioning_of(mode) != LT_SECTIONS_NONE;
    *shape = lt_shape_of(a);
    if (!has_sections && mode != GGML_ROPE_TYPE_NORMAL && mode != GGML_ROPE_TYPE_NEOX) {
        return "no such mode";
    }
    if (!lt_is_float_type(a->type) || node->op_params[N_DIMS] <= 0 || node->op_params[N_DIMS] % 2 != 0 ||
        2 * pairs_of(node) > a->ne[0]) {
        return "n_dims must be even, and fit in rows of floats";
    }
    if (positions->type != GGML_TYPE_I32 || !ggml_is_vector(positions) ||
        positions->ne[0] != a->ne[2] * (has_sections ? GGML_MROPE_SECTIONS : 1)) {
        return "each token needs one I32 position, or four in a mode with sections";
    }
    if (has_sections && !sections_fit(&node->op_params[SECTIONS], a->ne[0])) {
        return "the sections must add up to between 1 and the length of a row";
    }
    return factors && (factors->type != GGML_TYPE_F32 || factors->ne[0] < pairs_of(node))
               ? "each pair needs an F32 frequency factor"
               : NULL;
}

static struct lt_view plan_angles(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int32_t *params = node->op_params;
    const struct lt_view table = lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){pairs_of(node), node->ne[2], 2, 1});
    struct lt_view positions = lt_view_of(node->src[1]);
    lt_view_reshape(&positions, (int64_t[]){node->ne[2], positions.ne[0] / node->ne[2], 1, 1});
    struct lt_step step = angles_step(table, positions, lt_float_param(node, BASE), params[N_DIMS] / 2.0);
    step.src[1] = lt_view_of(node->src[2]);
    step.ints[LT_ANGLES_SECTIONING] = sectioning_of(params[MODE]);
    memcpy(&step.ints[LT_ANGLES_SECTIONS], &params[SECTIONS], GGML_MROPE_SECTIONS * sizeof *params);
    step.floats[LT_ANGLES_SCALE] = lt_float_param(node, SCALE);
    float gain = lt_float_param(node, GAIN);
    if (lt_float_param(node, BLEND) != 0) {
        float *ramp = &step.floats[LT_ANGLES_RAMP];
        ggml_rope_yarn_corr_dims(params[N_DIMS], params[TRAINED_CONTEXT], lt_float_param(node, BASE),
                                 lt_float_param(node, BETA_FAST), lt_float_param(node, BETA_SLOW), ramp);
        ramp[1] = fmaxf(ramp[1] - ramp[0], 0.5F);
        step.floats[LT_ANGLES_BLEND] = lt_float_param(node, BLEND);
        gain *= 1 - 0.1F * logf(lt_float_param(node, SCALE));
    }
    step.floats[LT_ANGLES_GAINS] = gain;
    step.floats[LT_ANGLES_GAINS + 1] = node->op == GGML_OP_ROPE ? gain : -gain;
    lt_plan_add(plan, &step);
    return table;
}

static void lower_rope(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int64_t turned = 2 * pairs_of(node);
    const bool neighbours = node->op_params[MODE] == GGML_ROPE_TYPE_NORMAL;
    const struct lt_view from = lt_view_of(node->src[0]);
    const struct lt_view to = lt_view_of(node);
    const struct lt_view result = lt_view_slice(to, 0, 0, turned, 1);
    struct lt_step step = {.kind = LT_STEP_INDEXED,
                           .dst = to.type == GGML_TYPE_F32 ? result : lt_plan_temporary(plan, GGML_TYPE_F32, result.ne),
                           .ints = {LT_INDEXED_ROTATE, neighbours ? 2 : 1, neighbours ? 1 : (int32_t)(turned / 2)}};
    step.src[0] = lt_plan_rows(plan, lt_view_slice(from, 0, 0, turned, 1), GGML_TYPE_F32);
    step.src[1] = plan_angles(plan, node);
    lt_plan_add(plan, &step);
    if (to.type != GGML_TYPE_F32) {
        lt_plan_copy(plan, result, step.dst);
    }
    const int64_t rest = to.ne[0] - turned;
    lt_plan_copy(plan, lt_view_slice(to, 0, turned, rest, 1), lt_view_slice(from, 0, turned, rest, 1));
}

static struct ggml_tensor *rope_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                         struct ggml_tensor *grad) {
    (void)source;
    struct lt_node opposite = {.op = node->op == GGML_OP_ROPE ? GGML_OP_ROPE_BACK : GGML_OP_ROPE,
                               .src = {grad, node->src[1], node->src[2]}};
    memcpy(opposite.params, node->op_params, sizeof opposite.params);
    return lt_build(ctx, &opposite);
}

const struct lt_op lt_op_rope = {
    .n_sources = 2, .shape = rope_shape, .lower = lower_rope, .gradient = rope_gradient, .constant_sources = 2 | 4};

#define YARN_PARAMETERS                                                                                                \
    int mode, int n_ctx_orig, float freq_base, float freq_scale, float ext_factor, float attn_factor, float beta_fast, \
        float beta_slow
#define YARN_ARGUMENTS mode, n_ctx_orig, freq_base, freq_scale, ext_factor, attn_factor, beta_fast, beta_slow

static struct ggml_tensor *build_rope(struct ggml_context *ctx, struct lt_node node, int n_dims, const int *sections,
                                      YARN_PARAMETERS) {
    const float reals[] = {freq_base, freq_scale, ext_factor, attn_factor, beta_fast, beta_slow};
    node.params[N_DIMS] = n_dims;
    node.params[MODE] = mode;
    node.params[TRAINED_CONTEXT] = n_ctx_orig;
    memcpy(&node.params[BASE], reals, sizeof reals);
    if (sections && sectioning_of(mode) != LT_SECTIONS_NONE) {
        memcpy(&node.params[SECTIONS], sections, GGML_MROPE_SECTIONS * sizeof *sections);
    }
    return lt_build(ctx, &node);
}

#define DEFINE_ROPE(suffix, OP, target)                                                                               \
    struct ggml_tensor *ggml_rope_multi##suffix(struct ggml_context *ctx, struct ggml_tensor *a,                      \
                                                struct ggml_tensor *b, struct ggml_tensor *c, int n_dims,             \
                                                int sections[GGML_MROPE_SECTIONS], YARN_PARAMETERS) {                 \
        return build_rope(ctx, (struct lt_node){.op = (OP), .src = {a, b, c}, .over = (target)}, n_dims, sections,    \
                          YARN_ARGUMENTS);                                                                            \
    }                                                                                                                 \
    struct ggml_tensor *ggml_rope_ext##suffix(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, \
                                              struct ggml_tensor *c, int n_dims, YARN_PARAMETERS) {                   \
        return ggml_rope_multi##suffix(ctx, a, b, c, n_dims, (int[GGML_MROPE_SECTIONS]){0}, YARN_ARGUMENTS);          \
    }
DEFINE_ROPE(, GGML_OP_ROPE, NULL)
DEFINE_ROPE(_inplace, GGML_OP_ROPE, a)
DEFINE_ROPE(_back, GGML_OP_ROPE_BACK, NULL)

struct ggml_tensor *ggml_rope(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int n_dims,
                              int mode) {
    return ggml_rope_ext(ctx, a, b, NULL, n_dims, mode, 0, 10000, 1, 0, 1, 0, 0);
}

struct ggml_tensor *ggml_rope_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                      int n_dims, int mode) {
    return ggml_rope_ext_inplace(ctx, a, b, NULL, n_dims, mode, 0, 10000, 1, 0, 1, 0, 0);
}

static const char *timestep_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *times = node->src[0];
    *shape = (struct lt_shape){GGML_TYPE_F32, {lt_max(node->op_params[TIMESTEP_WIDTH], 0), times->ne[0], 1, 1}};
    if (!lt_is_float_type(times->type) || !ggml_is_vector(times)) {
        return "the timesteps must be a vector of floats";
    }
    return shape->ne[0] > 0 && node->op_params[TIMESTEP_PERIOD] > 0 ? NULL : "dim and max_period must be above 0";
}

static void lower_timestep(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int64_t half = node->ne[0] / 2;
    const struct lt_view rows = lt_view_of(node);
    struct lt_view table = lt_view_slice(rows, 0, 0, half, 1);
    table.ne[2] = 2;
    table.nb[2] = half * table.nb[0];
    const struct lt_step step = angles_step(table, lt_plan_rows(plan, lt_view_of(node->src[0]), GGML_TYPE_F32),
                                            node->op_params[TIMESTEP_PERIOD], (double)half);
    lt_plan_add(plan, &step);
    lt_plan_fill(plan, lt_view_slice(rows, 0, 2 * half, node->ne[0] % 2, 1), 0);
}

static struct ggml_tensor *timestep_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                             struct ggml_tensor *grad) {
    const int64_t half = node->ne[0] / 2;
    if (half == 0) {
        return NULL;
    }
    const float decay = -logf((float)node->op_params[TIMESTEP_PERIOD]) / (float)half;
    struct ggml_tensor *frequencies = ggml_exp(ctx, ggml_scale(ctx, ggml_arange(ctx, 0, (float)half, 1), decay));
    struct ggml_tensor *of_sines = ggml_mul(ctx, lt_sliced(ctx, grad, 0, half, half), lt_sliced(ctx, node, 0, 0, half));
    struct ggml_tensor *of_cosines =
        ggml_mul(ctx, lt_sliced(ctx, grad, 0, 0, half), lt_sliced(ctx, node, 0, half, half));
    return lt_reshaped(ctx, ggml_mul_mat(ctx, frequencies, ggml_sub(ctx, of_sines, of_cosines)), node->src[source]->ne);
}

const struct lt_op lt_op_timestep_embedding = {
    .n_sources = 1, .shape = timestep_shape, .lower = lower_timestep, .gradient = timestep_gradient};

struct ggml_tensor *ggml_timestep_embedding(struct ggml_context *ctx, struct ggml_tensor *timesteps, int dim,
                                            int max_period) {
    return lt_build(
        ctx, &(struct lt_node){.op = GGML_OP_TIMESTEP_EMBEDDING, .src = {timesteps}, .params = {dim, max_period}});
}
