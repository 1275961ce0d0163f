// The forms of the memory-bound shaders that only larger tensors reach.
#include "base/common.h"
#include "support/harness.h"

static void transposed_sources_go_through_tiles(void **state) {
    struct test *test = *state;
    const int64_t shapes[][3] = {{67, 131, 2}, {3, 1500, 2}, {1500, 3, 2}, {20, 33, 7}};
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
                                 {2048, 3}, {4099, 2},  {20000, 2},  {33001, 1}};
    for (size_t i = 0; i < LT_COUNT(shapes); i++, test_clear(test)) {
        struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, shapes[i][0], shapes[i][1], 1, 1);
        assert_matches_reference(test, ggml_soft_max(test->ctx, x), TEST_ROUNDING_BOUND);
        assert_int_equal(test_kernel_runs(test, "rows.softmax"), 1);
    }
}

// More indices than are looked through at a time, many of them equal, and more than one band of columns.
static void scattered_rows_add_up(void **state) {
    struct test *test = *state;
    enum { COUNT = 2500, TARGETS = 40 };
    static int32_t targets[COUNT];
    for (int64_t width = 7; width < 1000; width += 509, test_clear(test)) {
        struct ggml_tensor *indices = test_tensor(test, GGML_TYPE_I32, COUNT, 1, 1, 1);
        for (int i = 0; i < COUNT; i++) {
            targets[i] = (int32_t)test_pick(test, 0, TARGETS - 1);
        }
        ggml_backend_tensor_set(indices, targets, 0, sizeof targets);
        struct ggml_tensor *sums = ggml_get_rows_back(test->ctx, test_tensor(test, GGML_TYPE_F32, width, COUNT, 1, 1),
                                                      indices, test_tensor(test, GGML_TYPE_F32, width, TARGETS, 1, 1));
        assert_matches_reference(test, sums, TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "scatter"), 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(transposed_sources_go_through_tiles), TEST(rows_of_any_length_and_number),
                                       TEST(scattered_rows_add_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
