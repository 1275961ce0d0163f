// The forms of the memory-bound shaders that only larger tensors reach.
#include "base/common.h"
#include "support/harness.h"

static void transposed_sources_go_through_tiles(void **state) {
    struct test *test = *state;
    const int64_t shapes[][3] = {{67, 131, 2}, {3, 1500, 2}, {1500, 3, 2}, {20, 33, 7},
                                 {36, 68, 1},  {4, 1000, 1}, {1000, 8, 2}};
    for (size_t i = 0; i < 3 * LT_COUNT(shapes); i++, test_clear(test)) {
        const int64_t *ne = shapes[i / 3];
        struct ggml_tensor *stored =
            test_tensor(test, i % 3 == 1 ? GGML_TYPE_F16 : GGML_TYPE_F32, ne[1], ne[2], ne[0], 1);
        struct ggml_tensor *x = ggml_permute(test->ctx, stored, 2, 1, 0, 3);
        struct ggml_tensor *y = test_tensor(test, GGML_TYPE_F32, ne[0], ne[2], ne[1], 1);
        assert_matches_reference(test, i % 3 == 2 ? ggml_sub(test->ctx, y, x) : ggml_cont(test->ctx, x),
                                 i % 3 == 2 ? TEST_ROUNDING_BOUND : 0);
        assert_int_equal(test_kernel_runs(test, "map.tiles"), 1);
    }
}

// Teams of every size, with rows in registers and read again, in quads and not.
static void rows_of_any_length_and_number(void **state) {
    struct test *test = *state;
    const int64_t shapes[][2] = {{1, 5},    {3, 16500}, {36, 16500}, {197, 70},
                                 {2048, 3}, {4099, 2},  {20000, 2},  {32767, 1}};
    for (size_t i = 0; i < LT_COUNT(shapes); i++, test_clear(test)) {
        struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, shapes[i][0], shapes[i][1], 1, 1);
        assert_matches_reference(test, ggml_soft_max(test->ctx, x), TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, "rows.softmax"), 1);
    }
}

static struct ggml_tensor *transposed_tensor(struct test *test, int64_t ne0, int64_t ne1, int64_t ne2) {
    return ggml_transpose(test->ctx, test_tensor(test, GGML_TYPE_F32, ne1, ne0, ne2, 1));
}

static void transposed_rows_need_no_copy(void **state) {
    struct test *test = *state;
    const int64_t shapes[][3] = {{2, 9, 1}, {10, 8200, 2}, {96, 27, 3}, {301, 13, 1}, {1500, 8, 1}, {4096, 11, 1}};
    test->reuse_memory = true;
    for (size_t i = 0; i < LT_COUNT(shapes); i++, test_clear(test)) {
        const int64_t *ne = shapes[i];
        struct ggml_tensor *x = transposed_tensor(test, ne[0], ne[1], ne[2]);
        struct ggml_tensor *y = i % 2 ? ggml_soft_max(test->ctx, x) : ggml_rms_norm(test->ctx, x, 1e-5F);
        assert_matches_reference(test, ggml_mul(test->ctx, y, test_tensor(test, GGML_TYPE_F32, ne[0], 1, 1, 1)),
                                 TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, "rows"), 1);
        assert_int_equal(test_kernel_runs(test, "map"), 0);
    }
}

// A workgroup stores them together, in quads or not, with an operand that does not follow the order of its stores.
static void many_short_rows(void **state) {
    struct test *test = *state;
    const int64_t lengths[] = {2, 7, 12, 28};
    test->reuse_memory = true;
    for (size_t i = 0; i < LT_COUNT(lengths); i++, test_clear(test)) {
        struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, lengths[i], 5501, 3, 1);
        struct ggml_tensor *y = ggml_soft_max(test->ctx, x);
        y = i ? ggml_add(test->ctx, y, test_tensor(test, GGML_TYPE_F32, i % 2 ? 1 : lengths[i], 5501, 1, 1)) : y;
        assert_matches_reference(test, y, TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, "map"), 0);
    }
}

// At these lengths the registers hold only the first source, on one device or another.
static void long_rows_of_two_sources(void **state) {
    struct test *test = *state;
    const int64_t lengths[] = {3001, 4096, 20000, 32001, 40000};
    for (size_t i = 0; i < LT_COUNT(lengths); i++, test_clear(test)) {
        struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, lengths[i], 3, 1, 1);
        struct ggml_tensor *mask = test_tensor(test, GGML_TYPE_F32, lengths[i], 3, 1, 1);
        assert_matches_reference(test, ggml_soft_max_ext(test->ctx, x, mask, 0.5F, 0), TEST_ROUNDING_BOUND);
    }
}

static void group_norm_takes_on_its_scale_and_shift(void **state) {
    struct test *test = *state;
    const int64_t sides[] = {7, 8};
    test->reuse_memory = true;
    for (size_t i = 0; i < LT_COUNT(sides); i++, test_clear(test)) {
        struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, sides[i], sides[i], 12, 2);
        struct ggml_tensor *y = ggml_group_norm(test->ctx, x, 3, 1e-6F);
        y = ggml_mul(test->ctx, y, test_tensor(test, GGML_TYPE_F32, 1, 1, 12, 1));
        y = ggml_add(test->ctx, y, test_tensor(test, GGML_TYPE_F32, 1, 1, 12, 1));
        assert_matches_reference(test, y, TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, "map"), 0);
    }
}

static void narrow_columns_are_shared(void **state) {
    struct test *test = *state;
    const int64_t shapes[][2] = {{3, 22000}, {31, 2200}};
    for (size_t i = 0; i < LT_COUNT(shapes); i++, test_clear(test)) {
        struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, shapes[i][0], 67, shapes[i][1], 1);
        struct ggml_tensor *shape = test_tensor(test, GGML_TYPE_F32, shapes[i][0], 1, shapes[i][1], 1);
        assert_matches_reference(test, ggml_repeat_back(test->ctx, x, shape), TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, "column_sum"), 1);
    }
}

static void channels_last_pooling_needs_no_copy(void **state) {
    struct test *test = *state;
    const int widths[] = {4, 8, 27, 40};
    for (size_t i = 0; i < LT_COUNT(widths); i++, test_clear(test)) {
        struct ggml_tensor *stored = test_tensor(test, GGML_TYPE_F32, 5, widths[i], 9, 2);
        struct ggml_tensor *x = ggml_permute(test->ctx, stored, 2, 0, 1, 3);
        const enum ggml_op_pool kind = i % 2 ? GGML_OP_POOL_MAX : GGML_OP_POOL_AVG;
        assert_matches_reference(test, ggml_pool_2d(test->ctx, x, kind, 3, 3, 2, 2, 1, 1), TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, "map"), 0);
    }
}

static void joins_are_one_pass(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    for (int i = 0; i < 8; i++, test_clear(test)) {
        const int width = i < 4 ? 8 : 5;
        struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, width, 6, 3, 2);
        struct ggml_tensor *joined[] = {ggml_concat(test->ctx, x, test_tensor(test, GGML_TYPE_F32, 4, 6, 3, 2), 0),
                                        ggml_concat(test->ctx, x, test_tensor(test, GGML_TYPE_F32, width, 6, 1, 2), 2),
                                        ggml_pad_ext(test->ctx, x, 1, 3, 0, 2, 1, 0, 0, 0),
                                        ggml_roll(test->ctx, x, -4, 0, 2, 0)};
        struct ggml_tensor *y = joined[i % 4];
        y = ggml_add(test->ctx, y, test_tensor(test, GGML_TYPE_F32, 1, y->ne[1], y->ne[2], 1));
        assert_matches_reference(test, y, TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, "join"), 1);
        assert_int_equal(test_kernel_runs(test, "map"), 0);
    }
}

// More indices than are looked through at a time, and more than one band of columns. Some rows of the table get many
// terms, some few and some none.
static void scattered_rows_add_up(void **state) {
    struct test *test = *state;
    enum { COUNT = 2500, POPULAR = 20, TARGETS = 900 };
    static int32_t targets[COUNT];
    const int64_t widths[] = {7, 33, 516};
    for (size_t w = 0; w < LT_COUNT(widths); w++, test_clear(test)) {
        struct ggml_tensor *indices = test_tensor(test, GGML_TYPE_I32, COUNT, 1, 1, 1);
        for (int i = 0; i < COUNT; i++) {
            targets[i] = (int32_t)test_pick(test, 0, (i % 9 || w == 1 ? TARGETS : POPULAR) - 1);
        }
        ggml_backend_tensor_set(indices, targets, 0, sizeof targets);
        struct ggml_tensor *sums =
            ggml_get_rows_back(test->ctx, test_tensor(test, GGML_TYPE_F32, widths[w], COUNT, 1, 1), indices,
                               test_tensor(test, GGML_TYPE_F32, widths[w], TARGETS, 1, 1));
        assert_matches_reference(test, sums, TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "scatter.slots"), 1);
    }
}

// Several rows in a workgroup, runs that are sorted again, and runs that are merged, whole or cut short.
static void sorts_of_many_runs(void **state) {
    struct test *test = *state;
    const int cases[][3] = {{5, 300, 5},     {100, 21, 3},    {9001, 1, 9001},
                            {70001, 1, 100}, {9000, 2, 2000}, {13000, 1, 5000}};
    for (size_t i = 0; i < LT_COUNT(cases); i++, test_clear(test)) {
        struct ggml_tensor *keys = test_tensor(test, GGML_TYPE_BF16, cases[i][0], cases[i][1], 1, 1);
        assert_matches_reference(test, ggml_top_k(test->ctx, keys, cases[i][2]), 0);
        assert_int_equal(test_kernel_runs(test, "sort.merge") > 0, cases[i][2] >= 2000);
    }
}

// From two million elements on, the shaders unroll further and leave out checks.
static void steps_that_fill_a_device(void **state) {
    struct test *test = *state;
    test->reuse_memory = true;
    for (int i = 0; i < 4; i++, test_clear(test)) {
        struct ggml_tensor *x = i == 3 ? transposed_tensor(test, 1451, 1449, 1)
                                       : test_tensor(test, GGML_TYPE_F32, i ? 300 : 197, i ? 7001 : 10701, 1, 1);
        x = i < 2 ? ggml_soft_max(test->ctx, x) : x;
        assert_matches_reference(test, ggml_add(test->ctx, x, test_tensor(test, GGML_TYPE_F32, x->ne[0], 1, 1, 1)),
                                 TEST_ROUNDING_BOUND);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(transposed_sources_go_through_tiles),
        TEST(rows_of_any_length_and_number),
        TEST(transposed_rows_need_no_copy),
        TEST(many_short_rows),
        TEST(long_rows_of_two_sources),
        TEST(group_norm_takes_on_its_scale_and_shift),
        TEST(narrow_columns_are_shared),
        TEST(channels_last_pooling_needs_no_copy),
        TEST(joins_are_one_pass),
        TEST(scattered_rows_add_up),
        TEST(sorts_of_many_runs),
        TEST(steps_that_fill_a_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
