// The CONV step: choosing a method. The choice depends on the shape alone, never on the threads.
#include "cpu/conv.h"

#include "cpu/kernels/gemm.h"
#include "cpu/program.h"

#define MIN_POINTWISE_PIXELS 160

static bool winograd_wins(const struct lt_step *step) {
    const struct lt_view *kernel = &step->src[0];
    const struct lt_window *window = &step->window;
    const bool must_be_plain = step->precision == GGML_PREC_F32 && kernel->type == GGML_TYPE_F32;
    for (int axis = 0; axis < 2; axis++) {
        if (must_be_plain || kernel->ne[axis] != 3 || window->stride[axis] != 1 || window->dilation[axis] != 1) {
            return false;
        }
    }
    // In vector multiply-adds, for each group of 16 filters.
    const int64_t *ne = step->dst.ne;
    const double channels = (double)kernel->ne[2];
    const double tiles = (double)(lt_div_up(ne[0], 4) * lt_div_up(ne[1], 4) * ne[3]);
    const double image_transform = 300.0 * (double)lt_div_up(kernel->ne[2], 16) / (double)lt_div_up(ne[2], 16);
    const double winograd = tiles * (36 * channels + image_transform + 300) + 300 * channels;
    return winograd < 9 * channels * (double)(ne[0] * ne[1] * ne[3] + 6);
}

// A 1x1 kernel over evenly spaced pixels is a product with the image as it lies.
static bool as_product(const struct lt_step *step, struct lt_step *product) {
    const int64_t *ne = step->dst.ne;
    struct lt_view image = step->src[1];
    for (int axis = 0; axis < 2; axis++) {
        if (step->src[0].ne[axis] != 1 || step->window.pad[axis] != 0 ||
            (ne[axis] - 1) * step->window.stride[axis] >= image.ne[axis]) {
            return false;
        }
        image = lt_view_slice(image, axis, 0, ne[axis], step->window.stride[axis]);
    }
    *product = *step;
    const int64_t pixels = ne[0] * ne[1];
    if ((pixels < MIN_POINTWISE_PIXELS && pixels > 1 && image.nb[2] != image.unit) ||
        !lt_view_reshape(&image, (int64_t[]){pixels, image.ne[2], ne[3], 1}) ||
        !lt_reshape_results(product, (int64_t[]){pixels, ne[2], ne[3], 1})) {
        return false;
    }
    product->kind = LT_STEP_MATMUL;
    product->src[0] = lt_view_permute(step->src[0], 2, 3, 0, 1);
    product->src[1] = lt_view_permute(image, 1, 0, 2, 3);
    product->dst = lt_view_permute(product->dst, 1, 0, 2, 3);
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        product->program.stages[i].operand = lt_view_permute(product->program.stages[i].operand, 1, 0, 2, 3);
    }
    return true;
}

struct lt_kernel *lt_cpu_conv(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel winograd = {.name = "cpu.conv.winograd"};
    static struct lt_kernel pointwise = {.name = "cpu.conv.pointwise"};
    static struct lt_kernel direct = {.name = "cpu.conv.direct"};
    struct lt_step product;
    if (as_product(step, &product)) {
        return lt_cpu_matmul(cpu, &product) ? &pointwise : NULL;
    }
    bool finite = false;
    if (winograd_wins(step) && !lt_conv_winograd(cpu, step, &finite)) {
        return NULL;
    }
    if (finite) {
        return &winograd;
    }
    return lt_conv_direct(cpu, step) ? &direct : NULL;
}
