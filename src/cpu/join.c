// The JOIN step.
#include "plan/join.h"

#include "cpu/cpu.h"

static void run_map(void *cpu, const struct lt_step *map) {
    lt_cpu_map(cpu, map);
}

struct lt_kernel *lt_cpu_join(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.join"};
    lt_split_join(step, run_map, cpu);
    return &kernel;
}
