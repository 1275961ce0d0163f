#include "support/gguf_sample.h"

struct gguf_context *test_gguf_sample(struct ggml_context **tensors) {
    struct gguf_context *file = gguf_init_empty();
    gguf_set_val_u8(file, "u8", 200);
    gguf_set_val_i8(file, "i8", -100);
    gguf_set_val_u16(file, "u16", 60000);
    gguf_set_val_i16(file, "i16", -30000);
    gguf_set_val_u32(file, "u32", 4000000000);
    gguf_set_val_i32(file, "i32", -2000000000);
    gguf_set_val_u64(file, "u64", UINT64_MAX);
    gguf_set_val_i64(file, "i64", INT64_MIN);
    gguf_set_val_f32(file, "f32", 0.1F);
    gguf_set_val_f64(file, "f64", 0.1);
    gguf_set_val_bool(file, "bool", true);
    gguf_set_val_str(file, "text", "tour \xc3\xa0 bois");
    gguf_set_arr_data(file, "numbers", GGUF_TYPE_INT16, (const int16_t[]){1, -2, 3}, 3);
    gguf_set_arr_data(file, "none", GGUF_TYPE_FLOAT32, NULL, 0);
    gguf_set_arr_str(file, "words", (const char *[]){"one", "", "three"}, 3);

    *tensors = ggml_init((struct ggml_init_params){0});
    struct ggml_tensor *made[] = {ggml_set_name(ggml_new_tensor_2d(*tensors, GGML_TYPE_F32, 3, 2), "matrix"),
                                  ggml_set_name(ggml_new_tensor_1d(*tensors, GGML_TYPE_F16, 0), "empty"),
                                  ggml_set_name(ggml_new_tensor_4d(*tensors, GGML_TYPE_Q8_0, 32, 1, 1, 2), "blocks")};
    for (int i = 0; i < 3; i++) {
        for (size_t byte = 0; ggml_n_dims(made[i]) > 1 && byte < ggml_nbytes(made[i]); byte++) {
            ((uint8_t *)made[i]->data)[byte] = (uint8_t)byte;
        }
        gguf_add_tensor(file, made[i]);
    }
    return file;
}
