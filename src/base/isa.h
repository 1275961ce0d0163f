// The instruction set that CPU kernels use, chosen once.
#pragma once

enum lt_isa { LT_ISA_SCALAR, LT_ISA_AVX2, LT_ISA_AVX512, LT_ISA_NEON, LT_ISA_COUNT };

enum lt_isa lt_cpu_isa(void);
