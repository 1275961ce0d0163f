// The CONV step: choosing a method.
#include "cpu/conv.h"

struct lt_kernel *lt_cpu_conv(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel direct = {.name = "cpu.conv.direct"};
    return lt_conv_direct(cpu, step) ? &direct : NULL;
}
