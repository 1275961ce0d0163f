#define _POSIX_C_SOURCE 200809L

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/gguf_sample.h"
#include "support/harness.h"
#include "support/remote.h"

#define ROOM 4096

struct bytes {
    char data[ROOM];
    size_t size;
};

static struct bytes bytes_of(const struct gguf_context *file) {
    struct bytes bytes = {0};
    FILE *stream = tmpfile();
    assert_true(gguf_write_to_file_ptr(file, stream, false));
    rewind(stream);
    bytes.size = fread(bytes.data, 1, ROOM, stream);
    fclose(stream);
    return bytes;
}

static struct bytes sample_bytes(uint32_t alignment) {
    struct ggml_context *tensors = NULL;
    struct gguf_context *file = test_gguf_sample(&tensors);
    gguf_set_val_u32(file, GGUF_KEY_GENERAL_ALIGNMENT, alignment);
    const struct bytes bytes = bytes_of(file);
    gguf_free(file);
    ggml_free(tensors);
    return bytes;
}

static void assert_sample_values(const struct gguf_context *file) {
#define VALUE(type) gguf_get_val_##type(file, gguf_find_key(file, #type))
    assert_true(VALUE(u8) == 200 && VALUE(i8) == -100 && VALUE(u16) == 60000 && VALUE(i16) == -30000);
    assert_true(VALUE(u32) == 4000000000 && VALUE(i32) == -2000000000 && VALUE(u64) == UINT64_MAX);
    assert_true(VALUE(i64) == INT64_MIN && VALUE(f32) == 0.1F && VALUE(f64) == 0.1 && VALUE(bool));
    assert_string_equal(gguf_get_val_str(file, gguf_find_key(file, "text")), "tour \xc3\xa0 bois");
    assert_memory_equal(gguf_get_arr_data(file, gguf_find_key(file, "numbers")), ((const int16_t[]){1, -2, 3}), 6);
    assert_int_equal(gguf_get_arr_n(file, gguf_find_key(file, "none")), 0);
    assert_string_equal(gguf_get_arr_str(file, gguf_find_key(file, "words"), 2), "three");
}

static void files_come_back_at_any_alignment(void **state) {
    (void)state;
    static const uint32_t alignments[] = {1, 8, 24, 32, 512};
    for (size_t i = 0; i < LT_COUNT(alignments); i++) {
        const struct bytes bytes = sample_bytes(alignments[i]);
        struct ggml_context *tensors = NULL;
        struct gguf_context *file =
            gguf_init_from_buffer(bytes.data, bytes.size, (struct gguf_init_params){.ctx = &tensors});
        assert_sample_values(file);
        assert_int_equal(gguf_get_data_offset(file) % alignments[i], 0);
        assert_int_equal(gguf_get_data_offset(file), gguf_get_meta_size(file));
        assert_int_equal(gguf_get_tensor_offset(file, 2), lt_round_up(24, alignments[i]));
        const struct ggml_tensor *blocks = ggml_get_tensor(tensors, "blocks");
        assert_true(blocks->type == GGML_TYPE_Q8_0 && blocks->ne[3] == 2 && ((uint8_t *)blocks->data)[67] == 67);
        assert_memory_equal(bytes_of(file).data, bytes.data, ROOM);
        gguf_free(file);
        ggml_free(tensors);
    }
}

static void every_truncation_is_refused(void **state) {
    (void)state;
    const struct bytes bytes = sample_bytes(1);
    for (size_t size = 1; size < bytes.size; size++) {
        struct gguf_context *file = gguf_init_from_buffer(bytes.data, size, (struct gguf_init_params){0});
        // Metadata alone is a file of its own kind.
        assert_true(!file || size == gguf_get_data_offset(file));
        gguf_free(file);
        struct ggml_context *tensors = NULL;
        assert_null(gguf_init_from_buffer(bytes.data, size, (struct gguf_init_params){.ctx = &tensors}));
        assert_null(tensors);
        assert_last_error("truncated");
    }
}

static size_t offset_after(const struct bytes *bytes, const char *name) {
    size_t offset = 0;
    while (memcmp(bytes->data + offset, name, strlen(name)) != 0) {
        offset++;
    }
    return offset + strlen(name);
}

static void faults_are_named(void **state) {
    (void)state;
    static const struct {
        const char *after;
        int offset, size;
        uint64_t value;
        const char *message;
    } faults[] = {
        {"", 0, 1, 'g', "not a GGUF file"},
        {"GGUF", 0, 4, 1, "version 1"},
        {"GGUF", 0, 4, 3 << 24, "big-endian"},
        {"GGUF", 4, 8, UINT64_MAX, "cannot hold 18446744073709551615 tensors"},
        {"GGUF", 12, 8, 1000, "cannot hold 1000 keys"},
        {"text", 0, 4, 77, "key 'text': the value has the unknown type 77"},
        {"text", 4, 8, 1 << 20, "cannot hold 1048576 bytes"},
        {"numbers", 4, 4, GGUF_TYPE_ARRAY, "arrays of arrays"},
        {"numbers", 8, 8, (uint64_t)1 << 63, "elements"},
        {"i16", -3, 1, 'u', "key 'u16': it comes twice"},
        {"alignment", 4, 4, 0, "alignment must be"},
        {"matrix", 0, 4, 5, "5 axes"},
        {"matrix", 4, 8, UINT64_MAX, "negative"},
        {"matrix", 4, 8, (uint64_t)1 << 62, "too large"},
        {"matrix", 20, 4, 99, "tensor 'matrix': it has the unknown type 99"},
        {"matrix", 20, 4, 31, "q4_0_4x4"},
        {"matrix", 20, 4, GGML_TYPE_Q4_K, "q4_K"},
        {"matrix", 24, 8, 4, "no multiple of the alignment"},
        {"blocks", 40, 8, 0, "overlaps"},
    };
    for (size_t i = 0; i < LT_COUNT(faults); i++) {
        struct bytes bytes = sample_bytes(32);
        memcpy(bytes.data + offset_after(&bytes, faults[i].after) + faults[i].offset, &faults[i].value,
               (size_t)faults[i].size);
        assert_null(gguf_init_from_buffer(bytes.data, bytes.size, (struct gguf_init_params){0}));
        assert_last_error(faults[i].message);
    }
    assert_null(gguf_init_from_file("/no/such/file", (struct gguf_init_params){0}));
    assert_last_error("/no/such/file: No such file");
    assert_null(gguf_init_from_file(".", (struct gguf_init_params){0}));
    assert_last_error("directory");
}

static size_t read_little(void *data, void *output, uint64_t offset, size_t size) {
    const struct bytes *bytes = data;
    assert_in_range(size, 1, 5);
    memcpy(output, bytes->data + offset, size);
    return size;
}

static void version_2_comes_through_a_callback(void **state) {
    (void)state;
    struct bytes bytes = sample_bytes(32);
    bytes.data[4] = 2;
    struct gguf_context *file =
        gguf_init_from_callback(read_little, &bytes, 5, UINT64_MAX, (struct gguf_init_params){0});
    assert_int_equal(gguf_get_version(file), 2);
    assert_sample_values(file);
    gguf_free(file);
}

static void keys_are_replaced_copied_and_removed(void **state) {
    (void)state;
    struct ggml_context *tensors = NULL;
    struct gguf_context *file = test_gguf_sample(&tensors);
    struct gguf_context *copy = gguf_init_empty();
    gguf_set_kv(copy, file);
    assert_sample_values(copy);
    gguf_set_val_str(copy, gguf_get_key(copy, 0), gguf_get_val_str(copy, gguf_find_key(copy, "text")));
    assert_int_equal(gguf_find_key(copy, "u8"), gguf_get_n_kv(file) - 1);
    assert_int_equal(gguf_remove_key(copy, "i8"), 0);
    assert_int_equal(gguf_remove_key(copy, "i8"), -1);
    assert_int_equal(gguf_get_val_u32(copy, gguf_find_key(copy, "u8")), 0);
    assert_last_error("'u8' holds str, not u32");
    assert_string_equal(gguf_get_val_str(copy, -1), "");

    const struct bytes bytes = bytes_of(copy);
    gguf_free(copy);
    copy = gguf_init_from_buffer(bytes.data, bytes.size, (struct gguf_init_params){0});
    assert_true(gguf_get_n_tensors(copy) == 0 && gguf_get_n_kv(copy) == gguf_get_n_kv(file) - 1);
    gguf_free(copy);
    gguf_free(file);
    ggml_free(tensors);
}

static void tensors_are_written_from_any_device_and_retyped(void **state) {
    struct test *test = *state;
    struct test_remote remote;
    ggml_backend_t backend = test_open_remote(&remote, SIZE_MAX);
    struct ggml_tensor *first = ggml_set_name(ggml_new_tensor_1d(test->ctx, GGML_TYPE_F32, 16), "first");
    struct ggml_tensor *second = ggml_set_name(ggml_new_tensor_1d(test->ctx, GGML_TYPE_F32, 8), "second");
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(test->ctx, backend);
    struct gguf_context *file = gguf_init_empty();
    gguf_add_tensor(file, first);
    gguf_add_tensor(file, test_fill(second, 7));
    gguf_set_tensor_type(file, "first", GGML_TYPE_F16);
    assert_int_equal(gguf_get_tensor_offset(file, 1), 32);
    assert_false(gguf_write_to_file_ptr(file, stdout, false));
    assert_last_error("no new data");
    static const ggml_fp16_t halves[16];
    gguf_set_tensor_data(file, "first", halves);
    const struct bytes bytes = bytes_of(file);
    assert_memory_equal(bytes.data + bytes.size - sizeof(float), &(float){7}, sizeof(float));
    gguf_free(file);
    ggml_backend_buffer_free(buffer);
    ggml_backend_free(backend);
}

static void a_file_is_replaced_whole_or_not_at_all(void **state) {
    (void)state;
    char folder[] = "gguf-XXXXXX";
    char path[32];
    char link[32];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/model", folder);
    snprintf(link, sizeof link, "%s/link", folder);
    struct ggml_context *tensors = NULL;
    struct gguf_context *file = test_gguf_sample(&tensors);
    assert_true(gguf_write_to_file(file, path, true) && chmod(path, 0600) == 0 && symlink("model", link) == 0);
    assert_true(gguf_write_to_file(file, link, false));
    const size_t size = bytes_of(file).size;

    gguf_add_tensor(file, ggml_get_tensor(tensors, "matrix"));
    assert_false(gguf_write_to_file(file, path, true));
    assert_last_error("an earlier change");
    struct stat status;
    assert_true(stat(path, &status) == 0 && (size_t)status.st_size == size && (status.st_mode & 0777) == 0600);
    assert_true(unlink(link) == 0 && unlink(path) == 0 && rmdir(folder) == 0);
    gguf_free(file);
    ggml_free(tensors);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(files_come_back_at_any_alignment),
        TEST(every_truncation_is_refused),
        TEST(faults_are_named),
        TEST(version_2_comes_through_a_callback),
        TEST(keys_are_replaced_copied_and_removed),
        TEST(tensors_are_written_from_any_device_and_retyped),
        TEST(a_file_is_replaced_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
