#include "recipe.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define SMALLEST_PROBABILITY 1e-7F

struct dims_text {
    char text[96];
};

static struct dims_text dims_of(const struct ggml_tensor *tensor) {
    struct dims_text dims;
    int length = 0;
    for (int axis = 0; axis < 2 || axis < ggml_n_dims(tensor); axis++) {
        length += snprintf(dims.text + length, sizeof dims.text - length, axis ? " x %.0f" : "%.0f",
                           (double)tensor->ne[axis]);
    }
    return dims;
}

static void require_fit(bool fits, const struct ggml_tensor *a, const struct ggml_tensor *b, const char *rule) {
    if (!fits) {
        const struct dims_text dims[] = {dims_of(a), dims_of(b)};
        Rf_error("non-conformable arguments, %s and %s: %s", dims[0].text, dims[1].text, rule);
    }
}

static float param(const struct ingredients *given, int i) {
    return (float)given->options->params[i];
}

static int int_param(const struct ingredients *given, int i) {
    return i < given->options->n_params ? (int)given->options->params[i] : 1;
}

static struct ggml_tensor *shaped(struct ggml_context *ctx, struct ggml_tensor *x, int64_t ne0, int64_t ne1,
                                  int64_t ne2, int64_t ne3) {
    return (ggml_is_contiguous(x) ? ggml_reshape_4d : ggml_cont_4d)(ctx, x, ne0, ne1, ne2, ne3);
}

static struct ggml_tensor *permute(const struct ingredients *given) {
    int axes[GGML_MAX_DIMS];
    for (int i = 0; i < GGML_MAX_DIMS; i++) {
        axes[i] = i < given->options->n_params ? int_param(given, i) : i;
    }
    return ggml_permute(given->ctx, given->in[0], axes[0], axes[1], axes[2], axes[3]);
}

// Elementwise

typedef struct ggml_tensor *(*binary_builder)(struct ggml_context *, struct ggml_tensor *, struct ggml_tensor *);

static struct ggml_tensor *broadcast(const struct ingredients *given, binary_builder build) {
    struct ggml_tensor *a = given->in[0], *b = given->in[1];
    int64_t ne[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        require_fit(a->ne[axis] == b->ne[axis] || a->ne[axis] == 1 || b->ne[axis] == 1, a, b,
                    "each dimension must be equal, or 1 in one of them");
        ne[axis] = a->ne[axis] == 1 ? b->ne[axis] : a->ne[axis];
    }
    if (memcmp(ne, a->ne, sizeof ne) != 0) {
        a = ggml_repeat_4d(given->ctx, a, ne[0], ne[1], ne[2], ne[3]);
    }
    return build(given->ctx, a, b);
}

// The first input plus a multiple of the second.
static struct ggml_tensor *add_scaled(const struct ingredients *given) {
    require_fit(ggml_are_same_shape(given->in[0], given->in[1]), given->in[0], given->in[1],
                "they must have the same dimensions");
    return ggml_add(given->ctx, ggml_scale(given->ctx, given->in[1], param(given, 0)), given->in[0]);
}

static struct ggml_tensor *whole_power(struct ggml_context *ctx, struct ggml_tensor *x, double exponent) {
    if (exponent == 1) {
        return x;
    }
    struct ggml_tensor *square = ggml_sqr(ctx, whole_power(ctx, x, floor(exponent / 2)));
    return fmod(exponent, 2) == 0 ? square : ggml_mul(ctx, square, x);
}

static struct ggml_tensor *power(const struct ingredients *given) {
    struct ggml_context *ctx = given->ctx;
    struct ggml_tensor *x = given->in[0], *result;
    const double size = fabs(given->options->params[0]);
    if (size == 0) {
        return ggml_fill(ctx, x, 1);
    }
    if (size == floor(size)) {
        result = whole_power(ctx, x, size);
    } else if (size == 0.5) {
        result = ggml_sqrt(ctx, x);
    } else {
        // The offset and the sign keep the value and the gradient at 0 from being NaN.
        struct ggml_tensor *logarithm = ggml_log(ctx, ggml_scale_bias(ctx, x, 1, FLT_MIN));
        result = ggml_mul(ctx, ggml_exp(ctx, ggml_scale(ctx, logarithm, (float)size)), ggml_sgn(ctx, x));
    }
    return param(given, 0) > 0 ? result : ggml_div(ctx, ggml_fill(ctx, x, 1), result);
}

// Reductions and losses

// The parameter is 0 for one result, 1 for one in each row, and 2 for one in each column.
static struct ggml_tensor *sum(const struct ingredients *given) {
    struct ggml_context *ctx = given->ctx;
    switch (int_param(given, 0)) {
    case 0:
        return ggml_sum(ctx, given->in[0]);
    case 1:
        return ggml_transpose(ctx, ggml_sum_rows(ctx, ggml_transpose(ctx, given->in[0])));
    default:
        return ggml_sum_rows(ctx, given->in[0]);
    }
}

static struct ggml_tensor *mean(const struct ingredients *given) {
    struct ggml_tensor *sums = sum(given);
    return ggml_scale(given->ctx, sums, (float)ggml_nelements(sums) / (float)ggml_nelements(given->in[0]));
}

static struct ggml_tensor *channel_means(const struct ingredients *given) {
    struct ggml_context *ctx = given->ctx;
    const int64_t *ne = given->in[0]->ne;
    struct ggml_tensor *planes = ggml_mean(ctx, shaped(ctx, given->in[0], ne[0] * ne[1], ne[2], ne[3], 1));
    return ggml_transpose(ctx, ggml_mean(ctx, ggml_transpose(ctx, shaped(ctx, planes, ne[2], ne[3], 1, 1))));
}

static struct ggml_tensor *standardize_channels(const struct ingredients *given) {
    struct ggml_context *ctx = given->ctx;
    const int64_t *ne = given->in[0]->ne;
    struct ggml_tensor *rows =
        shaped(ctx, ggml_permute(ctx, given->in[0], 0, 1, 3, 2), ne[0] * ne[1] * ne[3], ne[2], 1, 1);
    return ggml_permute(ctx, shaped(ctx, ggml_norm(ctx, rows, param(given, 0)), ne[0], ne[1], ne[3], ne[2]), 0, 1, 3,
                        2);
}

static struct ggml_tensor *target_of(const struct ingredients *given) {
    require_fit(ggml_are_same_shape(given->in[0], given->in[1]), given->in[0], given->in[1],
                "the prediction and the target must have the same dimensions");
    return given->in[1];
}

static struct ggml_tensor *mse_loss(const struct ingredients *given) {
    struct ggml_context *ctx = given->ctx;
    struct ggml_tensor *squares = ggml_sqr(ctx, ggml_sub(ctx, given->in[0], target_of(given)));
    return ggml_scale(ctx, ggml_sum(ctx, squares), 1 / (float)ggml_nelements(squares));
}

static struct ggml_tensor *cross_entropy(const struct ingredients *given) {
    struct ggml_context *ctx = given->ctx;
    struct ggml_tensor *logs = ggml_log(ctx, ggml_clamp(ctx, given->in[0], SMALLEST_PROBABILITY, INFINITY));
    return ggml_scale(ctx, ggml_sum(ctx, ggml_mul(ctx, logs, target_of(given))), -1 / (float)ggml_nrows(logs));
}

// Products and convolutions

static struct ggml_tensor *weights(const struct ingredients *given, struct ggml_tensor *x) {
    const enum ggml_type type = given->options->weights_type;
    return type == x->type ? x : ggml_cast(given->ctx, x, type);
}

static struct ggml_tensor *marked(const struct ingredients *given, struct ggml_tensor *product) {
    if (given->options->precision != GGML_PREC_DEFAULT) {
        ggml_mul_mat_set_prec(product, given->options->precision);
    }
    return product;
}

// The parameters say which of the two to transpose first. A third input is added to each column.
static struct ggml_tensor *matmul(const struct ingredients *given) {
    struct ggml_tensor *a = weights(given, given->in[0]), *b = given->in[1];
    a = int_param(given, 0) ? a : ggml_transpose(given->ctx, a);
    b = int_param(given, 1) ? ggml_transpose(given->ctx, b) : b;
    require_fit(a->ne[0] == b->ne[0], given->in[0], given->in[1], "the inner dimensions of the product differ");
    struct ggml_tensor *product = marked(given, ggml_mul_mat(given->ctx, a, b));
    return given->in[2] ? ggml_add(given->ctx, product, given->in[2]) : product;
}

// Parameters: two strides, two paddings and two dilations.
static struct ggml_tensor *conv2d(const struct ingredients *given) {
    struct ggml_context *ctx = given->ctx;
    struct ggml_tensor *image = given->in[0], *kernel = given->in[1], *bias = given->in[2];
    require_fit(image->ne[2] == kernel->ne[2], image, kernel, "the image and the kernel differ in channels");
    struct ggml_tensor *result =
        marked(given, ggml_conv_2d(ctx, weights(given, kernel), image, int_param(given, 0), int_param(given, 1),
                                   int_param(given, 2), int_param(given, 3), int_param(given, 4), int_param(given, 5)));
    if (!bias) {
        return result;
    }
    require_fit(ggml_nelements(bias) == kernel->ne[3], kernel, bias, "the bias needs one value for each filter");
    return ggml_add(ctx, result, shaped(ctx, bias, 1, 1, kernel->ne[3], 1));
}

// Parameters: the kind, two window sizes, two strides and two paddings.
static struct ggml_tensor *pool2d(const struct ingredients *given) {
    return ggml_pool_2d(given->ctx, given->in[0], int_param(given, 0), int_param(given, 1), int_param(given, 2),
                        int_param(given, 3), int_param(given, 4), param(given, 5), param(given, 6));
}

static struct ggml_tensor *split_heads(struct ggml_context *ctx, struct ggml_tensor *x, int heads) {
    return ggml_permute(ctx, shaped(ctx, x, x->ne[0] / heads, heads, x->ne[1], x->ne[2]), 0, 2, 1, 3);
}

// Inputs: queries, keys, values and perhaps a dropout mask. Parameters: the heads, whether causal, the scale.
static struct ggml_tensor *attention(const struct ingredients *given) {
    struct ggml_context *ctx = given->ctx;
    const int heads = int_param(given, 0);
    require_fit(ggml_are_same_shape(given->in[1], given->in[2]), given->in[1], given->in[2],
                "there must be as many keys as values");
    struct ggml_tensor *q = split_heads(ctx, given->in[0], heads);
    struct ggml_tensor *scores = marked(given, ggml_mul_mat(ctx, split_heads(ctx, given->in[1], heads), q));
    scores = ggml_scale(ctx, scores, param(given, 2));
    struct ggml_tensor *shares = ggml_soft_max(ctx, int_param(given, 1) ? ggml_diag_mask_inf(ctx, scores, 0) : scores);
    shares = given->in[3] ? ggml_mul(ctx, shares, given->in[3]) : shares;
    struct ggml_tensor *v = ggml_transpose(ctx, split_heads(ctx, given->in[2], heads));
    struct ggml_tensor *mixed = ggml_permute(ctx, marked(given, ggml_mul_mat(ctx, v, shares)), 0, 2, 1, 3);
    return shaped(ctx, mixed, given->in[0]->ne[0], q->ne[1], q->ne[3], 1);
}

#define CTX given->ctx
#define IN(i) given->in[i]
#define AXES int_param(given, 0), int_param(given, 1), int_param(given, 2), int_param(given, 3)

// "adam" takes a parameter, its gradient, two moments that it overwrites, and the hyperparameters.
// clang-format off
#define RECIPES(X) \
    X(add, RANK_OF_INPUTS, broadcast(given, ggml_add)) \
    X(sub, RANK_OF_INPUTS, broadcast(given, ggml_sub)) \
    X(mul, RANK_OF_INPUTS, broadcast(given, ggml_mul)) \
    X(div, RANK_OF_INPUTS, broadcast(given, ggml_div)) \
    X(add_scaled, RANK_OF_INPUTS, add_scaled(given)) \
    X(affine, RANK_OF_INPUTS, ggml_scale_bias(CTX, IN(0), param(given, 0), param(given, 1))) \
    X(clamp, RANK_OF_INPUTS, ggml_clamp(CTX, IN(0), param(given, 0), param(given, 1))) \
    X(pow, RANK_OF_INPUTS, power(given)) \
    X(relu, RANK_OF_INPUTS, ggml_relu(CTX, IN(0))) \
    X(gelu, RANK_OF_INPUTS, ggml_gelu_erf(CTX, IN(0))) \
    X(sigmoid, RANK_OF_INPUTS, ggml_sigmoid(CTX, IN(0))) \
    X(tanh, RANK_OF_INPUTS, ggml_tanh(CTX, IN(0))) \
    X(exp, RANK_OF_INPUTS, ggml_exp(CTX, IN(0))) \
    X(expm1, RANK_OF_INPUTS, ggml_expm1(CTX, IN(0))) \
    X(log, RANK_OF_INPUTS, ggml_log(CTX, IN(0))) \
    X(sqrt, RANK_OF_INPUTS, ggml_sqrt(CTX, IN(0))) \
    X(abs, RANK_OF_INPUTS, ggml_abs(CTX, IN(0))) \
    X(sin, RANK_OF_INPUTS, ggml_sin(CTX, IN(0))) \
    X(cos, RANK_OF_INPUTS, ggml_cos(CTX, IN(0))) \
    X(softmax, RANK_OF_INPUTS, ggml_soft_max(CTX, IN(0))) \
    X(standardize_rows, RANK_OF_INPUTS, ggml_transpose(CTX, ggml_norm(CTX, ggml_transpose(CTX, IN(0)), param(given, 0)))) \
    X(standardize_channels, RANK_OF_INPUTS, standardize_channels(given)) \
    X(channel_means, RANK_OF_MATRIX, channel_means(given)) \
    X(sum, RANK_OF_MATRIX, sum(given)) \
    X(mean, RANK_OF_MATRIX, mean(given)) \
    X(mse_loss, RANK_OF_MATRIX, mse_loss(given)) \
    X(cross_entropy, RANK_OF_MATRIX, cross_entropy(given)) \
    X(softmax_cross_entropy, RANK_OF_MATRIX, ggml_cross_entropy_loss(CTX, IN(0), target_of(given))) \
    X(transpose, RANK_OF_INPUTS, ggml_transpose(CTX, IN(0))) \
    X(permute, RANK_OF_PARAMS, permute(given)) \
    X(reshape, RANK_OF_PARAMS, shaped(CTX, IN(0), AXES)) \
    X(columns, RANK_OF_MATRIX, ggml_get_rows(CTX, IN(0), IN(1))) \
    X(matmul, RANK_OF_INPUTS, matmul(given)) \
    X(conv2d, RANK_OF_INPUTS, conv2d(given)) \
    X(pool2d, RANK_OF_INPUTS, pool2d(given)) \
    X(attention, RANK_OF_MATRIX, attention(given)) \
    X(adam, RANK_OF_INPUTS, ggml_opt_step_adamw(CTX, ggml_cont(CTX, IN(0)), IN(1), IN(2), IN(3), IN(4)))
// clang-format on

#define DEFINE_RECIPE(name, rank, result)                                      \
    static struct ggml_tensor *build_##name(const struct ingredients *given) { \
        return result;                                                         \
    }
#define LIST_RECIPE(name, rank, result) {#name, build_##name, rank},

RECIPES(DEFINE_RECIPE)

const struct recipe *recipe_named(const char *name) {
    static const struct recipe recipes[] = {RECIPES(LIST_RECIPE)};
    for (size_t i = 0; i < sizeof recipes / sizeof *recipes; i++) {
        if (strcmp(recipes[i].name, name) == 0) {
            return &recipes[i];
        }
    }
    Rf_error("`%s` is not defined for tensors", name);
}
