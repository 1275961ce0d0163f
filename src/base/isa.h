// What CPU kernels need to know of the machine, detected once.
#pragma once

#include <stdint.h>

enum lt_isa { LT_ISA_SCALAR, LT_ISA_AVX2, LT_ISA_AVX512, LT_ISA_NEON, LT_ISA_COUNT };

enum lt_isa lt_cpu_isa(void);
// One core's second-level cache, for block sizes that do not change results.
int64_t lt_cpu_level2_bytes(void);
