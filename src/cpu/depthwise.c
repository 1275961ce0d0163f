// The DEPTHWISE step: choosing a method, by the shape alone.
#include "cpu/depthwise.h"

#include <math.h>

struct lt_kernel *lt_cpu_depthwise(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct {
        struct lt_kernel kernel;
        double (*cost)(const struct lt_step *step);
        bool (*run)(struct lt_cpu *cpu, const struct lt_step *step, int n_threads);
    } methods[] = {
        {{.name = "cpu.depthwise.boxes"}, lt_depthwise_boxes_cost, lt_depthwise_boxes},
        {{.name = "cpu.depthwise.channels"}, lt_depthwise_channels_cost, lt_depthwise_channels},
        {{.name = "cpu.depthwise.stencil"}, lt_depthwise_stencil_cost, lt_depthwise_stencil},
        {{.name = "cpu.depthwise.rows"}, lt_depthwise_rows_cost, lt_depthwise_rows},
    };
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < LT_COUNT(methods); i++) {
        const double cost = methods[i].cost(step);
        best = cost < least ? i : best;
        least = fmin(least, cost);
    }
    const int n_threads = lt_cpu_threads_for(cpu, (int64_t)fmin(least, 1e15));
    return methods[best].run(cpu, step, n_threads) ? &methods[best].kernel : NULL;
}
