// Multiplies two matrices on the best device.
#include "ggml-backend.h"

int main(void) {
    const float a_rows[4][2] = {{2, 8}, {5, 1}, {4, 2}, {8, 6}};
    const float b_columns[3][2] = {{10, 5}, {9, 9}, {5, 4}};
    float c_columns[3][4];

    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    struct ggml_tensor *a = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 2, 4);
    struct ggml_tensor *b = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 2, 3);
    struct ggml_tensor *c = ggml_mul_mat(ctx, a, b);
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, c);

    ggml_backend_t backend = ggml_backend_init_best();
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, backend);
    ggml_backend_tensor_set(a, a_rows, 0, sizeof a_rows);
    ggml_backend_tensor_set(b, b_columns, 0, sizeof b_columns);
    const enum ggml_status status = ggml_backend_graph_compute(backend, graph);
    ggml_backend_tensor_get(c, c_columns, 0, sizeof c_columns);

    for (int row = 0; row < 4; row++) {
        printf("%6.1f %6.1f %6.1f\n", c_columns[0][row], c_columns[1][row], c_columns[2][row]);
    }
    ggml_backend_buffer_free(buffer);
    ggml_backend_free(backend);
    ggml_free(ctx);
    return status != GGML_STATUS_SUCCESS;
}
