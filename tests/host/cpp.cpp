// Every header compiles as C++, and the owning pointers free what they hold.
#include "ggml-cpp.h"
#include "ggml-cpu.h"
#include "lathe.h"

int main() {
    const ggml_backend_ptr backend(ggml_backend_cpu_init());
    ggml_backend_t backends[] = {backend.get()};
    const ggml_backend_sched_ptr sched(ggml_backend_sched_new(backends, nullptr, 1, 16, false, true));
    const ggml_gallocr_ptr allocator(ggml_gallocr_new(ggml_backend_cpu_buffer_type()));
    const gguf_context_ptr file(gguf_init_empty());
    const ggml_context_ptr ctx(ggml_init({0, nullptr, true}));
    ggml_tensor *x = ggml_new_tensor_1d(ctx.get(), GGML_TYPE_F32, 3);
    const ggml_backend_buffer_ptr buffer(ggml_backend_alloc_ctx_tensors(ctx.get(), backend.get()));
    ggml_tensor *y = ggml_mul_mat(ctx.get(), ggml_set_f32(x, 2), x);
    ggml_cgraph *graph = ggml_new_graph(ctx.get());
    ggml_build_forward_expand(graph, y);
    const bool right =
        ggml_backend_sched_graph_compute(sched.get(), graph) == GGML_STATUS_SUCCESS && ggml_get_f32_1d(y, 0) == 12;
    return right && allocator && file ? 0 : 1;
}
