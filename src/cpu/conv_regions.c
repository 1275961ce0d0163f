// Where much of a kernel meets padding, the result is cut into regions, each with the taps that reach the image.
#include "cpu/conv.h"

#include "plan/product_parts.h"

#define MOST_USEFUL 0.85
#define LONGEST_SIDE 4096

// Neighbouring results along an axis, and the taps that all of them have inside the image.
struct band {
    int64_t first, count;
    struct lt_inside taps;
};

static struct lt_inside taps_at(const struct lt_step *step, int axis, int64_t position) {
    return lt_positions_inside(position * step->window.stride[axis] - step->window.pad[axis],
                               step->window.dilation[axis], step->src[0].ne[axis], step->src[1].ne[axis]);
}

// Returns their number, or 0 when they are too many or a result has no taps.
static int find_bands(const struct lt_step *step, int axis, struct band bands[LT_MAX_BANDS]) {
    int count = 0;
    for (int64_t position = 0; position < step->dst.ne[axis]; position++) {
        const struct lt_inside taps = taps_at(step, axis, position);
        if (count == 0 || memcmp(&taps, &bands[count - 1].taps, sizeof taps) != 0) {
            if (count == LT_MAX_BANDS || taps.count == 0) {
                return 0;
            }
            bands[count++] = (struct band){position, 0, taps};
        }
        bands[count - 1].count++;
    }
    return count;
}

bool lt_conv_meets_much_padding(const struct lt_step *step) {
    // The padding of an axis wastes about its square over the kernel's reach.
    double useful = 1;
    for (int axis = 0; axis < 2; axis++) {
        const double pad = (double)lt_max(0, step->window.pad[axis]);
        const double reach = (double)step->src[0].ne[axis] * step->window.dilation[axis];
        useful *= 1 - pad * (pad + step->window.dilation[axis]) /
                          (reach * ((double)step->dst.ne[axis] * step->window.stride[axis] + pad));
    }
    return useful < MOST_USEFUL && lt_max(step->dst.ne[0], step->dst.ne[1]) <= LONGEST_SIDE;
}

bool lt_conv_for_regions(const struct lt_step *step, bool (*visit)(void *visitor, const struct lt_step *region),
                         void *visitor) {
    struct band bands[2][LT_MAX_BANDS];
    const int across = find_bands(step, 0, bands[0]);
    const int count = across * find_bands(step, 1, bands[1]);
    for (int i = 0; i < count; i++) {
        struct lt_step region = *step;
        for (int axis = 0; axis < 2; axis++) {
            const struct band *band = &bands[axis][axis ? i / across : i % across];
            region = lt_product_terms(&region, axis, band->taps.first, band->taps.count);
            region = lt_product_part(&region, axis, band->first, band->count);
        }
        if (!visit(visitor, &region)) {
            return false;
        }
    }
    return count > 0;
}

struct lt_view lt_conv_by_taps(const struct lt_view *kernel) {
    const int64_t *ne = kernel->ne;
    const int64_t row = lt_odd_lines(ne[3]) * (int64_t)sizeof(float);
    return (struct lt_view){.data = kernel->data,
                            .ne = {ne[0], ne[1], ne[2], ne[3]},
                            .nb = {row * ne[2], row * ne[2] * ne[0], row, sizeof(float)},
                            .type = GGML_TYPE_F32,
                            .unit = sizeof(float)};
}

bool lt_conv_separate_taps(struct lt_cpu *cpu, struct lt_view *kernel) {
    struct lt_view copy = lt_conv_by_taps(kernel);
    copy.data = lt_scratch_reserve(&cpu->reordered, (size_t)(copy.nb[1] * copy.ne[1]));
    if (copy.data) {
        lt_cpu_map(cpu, &(struct lt_step){.kind = LT_STEP_MAP, .dst = copy, .src = {*kernel}});
        *kernel = copy;
    }
    return copy.data != NULL;
}
