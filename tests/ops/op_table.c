// Keeps the table in docs/ops.md true.
#include <stdio.h>
#include <stdlib.h>

#include "ops/op.h"
#include "support/harness.h"

#define SIDE 256
#define TEXT_SIZE 128

static void do_nothing(struct ggml_tensor *dst, int ith, int nth, void *userdata) {
    (void)dst, (void)ith, (void)nth, (void)userdata;
}

static void ignore_one(struct ggml_tensor *dst, const struct ggml_tensor *a, int ith, int nth, void *userdata) {
    (void)a;
    do_nothing(dst, ith, nth, userdata);
}

static void ignore_two(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b, int ith,
                       int nth, void *userdata) {
    (void)b;
    ignore_one(dst, a, ith, nth, userdata);
}

static void ignore_three(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b,
                         const struct ggml_tensor *c, int ith, int nth, void *userdata) {
    (void)c;
    ignore_two(dst, a, b, ith, nth, userdata);
}

#define NEW(type, ...) \
    ggml_new_tensor(c, type, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})
#define MAIN(...) NEW(type, __VA_ARGS__)
#define FLOATS(...) NEW(GGML_TYPE_F32, __VA_ARGS__)
#define INDICES(...) NEW(GGML_TYPE_I32, __VA_ARGS__)
#define SAMPLE(CODE, ...) \
    case GGML_OP_##CODE:  \
        return __VA_ARGS__;

static struct ggml_tensor *sample_of_layers(struct ggml_context *c, enum ggml_op op, enum ggml_type type) {
    struct ggml_tensor *a = MAIN(SIDE, 3);
    struct ggml_tensor *b = FLOATS(SIDE, 3);
    int64_t image[] = {SIDE, 3, 1, 1};
    // clang-format off
    switch (op) {
    SAMPLE(MUL_MAT, ggml_mul_mat(c, a, b))
    SAMPLE(MUL_MAT_ID, ggml_mul_mat_id(c, a, FLOATS(SIDE), INDICES(1)))
    SAMPLE(OUT_PROD, ggml_out_prod(c, a, b))
    SAMPLE(FLASH_ATTN_EXT, ggml_flash_attn_ext(c, b, a, a, NULL, 1, 0, 0))
    SAMPLE(ROPE, ggml_rope(c, a, INDICES(1), 4, GGML_ROPE_TYPE_NEOX))
    SAMPLE(ROPE_BACK, ggml_rope_ext_back(c, a, INDICES(1), NULL, 4, GGML_ROPE_TYPE_NEOX, 0, 1e4F, 1, 0, 1, 0, 0))
    SAMPLE(TIMESTEP_EMBEDDING, ggml_timestep_embedding(c, MAIN(SIDE), 8, 100))
    SAMPLE(GET_REL_POS, ggml_get_rel_pos(c, a, 2, 2))
    SAMPLE(ADD_REL_POS, ggml_add_rel_pos(c, MAIN(SIDE, 4), FLOATS(16, 2, 2), FLOATS(16, 2, 2)))
    SAMPLE(CONV_2D, ggml_conv_2d(c, a, b, 1, 1, 0, 0, 1, 1))
    SAMPLE(CONV_2D_DW, ggml_conv_2d_dw(c, a, b, 1, 1, 0, 0, 1, 1))
    SAMPLE(CONV_3D, ggml_conv_3d_direct(c, a, b, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1))
    SAMPLE(CONV_TRANSPOSE_1D, ggml_conv_transpose_1d(c, a, FLOATS(4), 1, 0, 1))
    SAMPLE(CONV_TRANSPOSE_2D, ggml_conv_transpose_2d_p0(c, a, b, 1))
    SAMPLE(SSM_CONV, ggml_ssm_conv(c, a, b))
    SAMPLE(IM2COL, ggml_im2col(c, b, a, 1, 1, 0, 0, 1, 1, true, GGML_TYPE_F32))
    SAMPLE(IM2COL_BACK, ggml_im2col_back(c, MAIN(3L * SIDE), b, image, 1, 1, 0, 0, 1, 1, true))
    SAMPLE(IM2COL_3D, ggml_im2col_3d(c, b, a, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, GGML_TYPE_F32))
    SAMPLE(POOL_1D, ggml_pool_1d(c, a, GGML_OP_POOL_MAX, 2, 2, 0))
    SAMPLE(POOL_2D, ggml_pool_2d(c, a, GGML_OP_POOL_MAX, 1, 1, 1, 1, 0, 0))
    SAMPLE(POOL_2D_BACK, ggml_pool_2d_back(c, a, b, GGML_OP_POOL_MAX, 1, 1, 1, 1, 0, 0))
    SAMPLE(UPSCALE, ggml_upscale(c, a, 2, GGML_SCALE_MODE_BILINEAR))
    SAMPLE(CROSS_ENTROPY_LOSS, ggml_cross_entropy_loss(c, a, b))
    SAMPLE(CROSS_ENTROPY_LOSS_BACK, ggml_cross_entropy_loss_back(c, FLOATS(1), a, b))
    SAMPLE(OPT_STEP_ADAMW, (ggml_set_param(a), ggml_opt_step_adamw(c, a, b, FLOATS(SIDE, 3), FLOATS(SIDE, 3), FLOATS(7))))
    SAMPLE(OPT_STEP_SGD, (ggml_set_param(a), ggml_opt_step_sgd(c, a, b, FLOATS(2))))
    SAMPLE(MAP_CUSTOM1, ggml_map_custom1(c, a, ignore_one, 1, NULL))
    SAMPLE(MAP_CUSTOM2, ggml_map_custom2(c, a, b, ignore_two, 1, NULL))
    SAMPLE(MAP_CUSTOM3, ggml_map_custom3(c, a, b, b, ignore_three, 1, NULL))
    SAMPLE(CUSTOM, ggml_custom_inplace(c, a, &b, 1, do_nothing, 1, NULL))
    default:
        return NULL;
    }
    // clang-format on
}

// A node whose main operand has the type. The table says which operand that is.
static struct ggml_tensor *sample(struct ggml_context *c, enum ggml_op op, enum ggml_type type) {
    struct ggml_tensor *a = MAIN(SIDE, 3);
    struct ggml_tensor *b = FLOATS(SIDE, 3);
    // clang-format off
    switch (op) {
    SAMPLE(NONE, a)
    SAMPLE(RESHAPE, ggml_reshape_1d(c, a, 3L * SIDE))
    SAMPLE(VIEW, ggml_view_1d(c, a, SIDE, 0))
    SAMPLE(PERMUTE, ggml_permute(c, a, 0, 2, 1, 3))
    SAMPLE(TRANSPOSE, ggml_transpose(c, a))
    SAMPLE(DUP, ggml_dup(c, a))
    SAMPLE(CPY, ggml_cpy(c, b, ggml_cast(c, b, type)))
    SAMPLE(CONT, ggml_cont(c, a))
    SAMPLE(REPEAT, ggml_repeat_4d(c, a, SIDE, 6, 1, 1))
    SAMPLE(CONCAT, ggml_concat(c, a, a, 1))
    SAMPLE(PAD, ggml_pad(c, a, 0, 1, 0, 0))
    SAMPLE(PAD_REFLECT_1D, ggml_pad_reflect_1d(c, a, 1, 1))
    SAMPLE(ROLL, ggml_roll(c, a, 1, 1, 0, 0))
    SAMPLE(DIAG, ggml_diag(c, MAIN(SIDE)))
    SAMPLE(WIN_PART, ggml_win_part(c, a, 2))
    SAMPLE(WIN_UNPART, ggml_win_unpart(c, MAIN(SIDE, 2, 2, 1), 2, 2, 2))
    SAMPLE(ACC, ggml_acc(c, a, a, a->nb[1], a->nb[2], a->nb[3], 0))
    SAMPLE(SET, ggml_set(c, a, a, a->nb[1], a->nb[2], a->nb[3], 0))
    SAMPLE(GET_ROWS, ggml_get_rows(c, a, INDICES(2)))
    SAMPLE(GET_ROWS_BACK, ggml_get_rows_back(c, a, INDICES(3), b))
    SAMPLE(DIAG_MASK_INF, ggml_diag_mask_inf(c, a, 0))
    SAMPLE(DIAG_MASK_ZERO, ggml_diag_mask_zero(c, a, 0))
    SAMPLE(ARANGE, type == GGML_TYPE_F32 ? ggml_arange(c, 0, 5, 1) : NULL)
    SAMPLE(FILL, ggml_fill(c, a, 1))
    SAMPLE(ADD, ggml_add(c, a, b))
    SAMPLE(ADD1, ggml_add1(c, a, FLOATS(1)))
    SAMPLE(ADD_ID, ggml_add_id(c, a, b, INDICES(3)))
    SAMPLE(SUB, ggml_sub(c, a, b))
    SAMPLE(MUL, ggml_mul(c, a, b))
    SAMPLE(DIV, ggml_div(c, a, b))
    SAMPLE(SCALE, ggml_scale(c, a, 2))
    SAMPLE(CLAMP, ggml_clamp(c, a, 0, 1))
    SAMPLE(SQR, ggml_sqr(c, a))
    SAMPLE(SQRT, ggml_sqrt(c, a))
    SAMPLE(LOG, ggml_log(c, a))
    SAMPLE(SIN, ggml_sin(c, a))
    SAMPLE(COS, ggml_cos(c, a))
    SAMPLE(UNARY, ggml_gelu(c, a))
    SAMPLE(LEAKY_RELU, ggml_leaky_relu(c, a, 0.1F, false))
    SAMPLE(SILU_BACK, ggml_silu_back(c, a, b))
    SAMPLE(GLU, ggml_swiglu(c, a))
    SAMPLE(SUM, ggml_sum(c, a))
    SAMPLE(SUM_ROWS, ggml_sum_rows(c, a))
    SAMPLE(MEAN, ggml_mean(c, a))
    SAMPLE(REPEAT_BACK, ggml_repeat_back(c, a, FLOATS(SIDE)))
    SAMPLE(ARGMAX, ggml_argmax(c, a))
    SAMPLE(ARGSORT, ggml_argsort(c, a, GGML_SORT_ORDER_ASC))
    SAMPLE(TOP_K, ggml_top_k(c, a, 2))
    SAMPLE(COUNT_EQUAL, ggml_count_equal(c, a, a))
    SAMPLE(NORM, ggml_norm(c, a, 1e-5F))
    SAMPLE(RMS_NORM, ggml_rms_norm(c, a, 1e-5F))
    SAMPLE(RMS_NORM_BACK, ggml_rms_norm_back(c, a, b, 1e-5F))
    SAMPLE(L2_NORM, ggml_l2_norm(c, a, 1e-5F))
    SAMPLE(GROUP_NORM, ggml_group_norm(c, a, 1, 1e-5F))
    SAMPLE(SOFT_MAX, ggml_soft_max(c, a))
    SAMPLE(SOFT_MAX_BACK, ggml_soft_max_ext_back(c, a, b, 1, 0))
    default:
        return sample_of_layers(c, op, type);
    }
    // clang-format on
}

static bool takes(struct test *test, enum ggml_op op, enum ggml_type type) {
    struct ggml_tensor *node = sample(test->ctx, op, type);
    const bool supported = node && !lathe_tensor_failed(node) && ggml_backend_supports_op(test->backend, node);
    assert_true(!supported || node->op == op);
    return supported;
}

// A word stands for all of its types or none.
static void describe_types(struct test *test, enum ggml_op op, char text[TEXT_SIZE]) {
    static const struct {
        const char *word;
        int count;
        enum ggml_type types[10];
    } groups[] = {{"F32", 1, {GGML_TYPE_F32}},
                  {"F16, BF16", 2, {GGML_TYPE_F16, GGML_TYPE_BF16}},
                  {"I32", 1, {GGML_TYPE_I32}},
                  {"quantized",
                   10,
                   {GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1, GGML_TYPE_Q8_0, GGML_TYPE_Q2_K,
                    GGML_TYPE_Q3_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K, GGML_TYPE_Q6_K}}};
    int used = 0;
    for (size_t g = 0; g < LT_COUNT(groups); g++) {
        const bool taken = takes(test, op, groups[g].types[0]);
        for (int i = 1; i < groups[g].count; i++) {
            assert_int_equal(takes(test, op, groups[g].types[i]), taken);
        }
        used += taken ? snprintf(text + used, (size_t)(TEXT_SIZE - used), "%s%s", used ? ", " : "", groups[g].word) : 0;
    }
    if (used == 0) {
        (void)snprintf(text, TEXT_SIZE, "none");
    }
}

// Finds the row "| `OP`, ... | remarks | CPU | Vulkan | gradient |" that names the op.
static bool read_row(FILE *page, enum ggml_op op, char cells[3][TEXT_SIZE]) {
    char name[TEXT_SIZE];
    char line[1024];
    (void)snprintf(name, sizeof name, "`%s`", ggml_op_name(op));
    assert_int_equal(fseek(page, 0, SEEK_SET), 0);
    while (fgets(line, sizeof line, page)) {
        const char *found = strstr(line, name);
        if (found && line[0] == '|' && found < strchr(line + 1, '|')) {
            return sscanf(line, "|%*[^|]|%*[^|]| %127[^|]| %127[^|]| %127[^|]", cells[0], cells[1], cells[2]) == 3;
        }
    }
    return false;
}

static bool says(const char *cell, const char *text) {
    return strlen(cell) == strlen(text) + 1 && strncmp(cell, text, strlen(text)) == 0;
}

static void each_op_has_its_row(void **state) {
    struct test *test = *state;
    FILE *page = fopen(LATHE_SOURCE_DIR "/docs/ops.md", "r");
    assert_non_null(page);
    int wrong = 0;
    for (enum ggml_op op = GGML_OP_NONE; op < GGML_OP_COUNT; op++, test_clear(test)) {
        char types[TEXT_SIZE];
        char cells[3][TEXT_SIZE];
        describe_types(test, op, types);
        assert_true(!lt_op_of(op) || sample(test->ctx, op, GGML_TYPE_F32));
        const char *gradient = lt_op_of(op) && lt_op_of(op)->gradient ? "yes" : "no";
        const bool found = read_row(page, op, cells);
        const char *cell = cells[!test_on_cpu(test) && !(found && says(cells[1], "the same"))];
        if (!found || !says(cell, types) || !says(cells[2], gradient)) {
            print_error("`%s` should say: %s; gradient: %s\n", ggml_op_name(op), types, gradient);
            wrong++;
        }
    }
    assert_int_equal(fclose(page), 0);
    assert_int_equal(wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(each_op_has_its_row)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
