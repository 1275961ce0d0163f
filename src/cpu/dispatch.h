// Tables of kernels. A file in a kernels/ folder is compiled once for each instruction set and defines
// `const struct table LT_FOR_ISA(table)`; its header says LT_DECLARE_KERNELS(table); callers use LT_KERNELS(table).
#pragma once

#include "base/isa.h"

// The floats in the widest vector of any instruction set.
#define LT_MOST_LANES 16
// How many bytes ahead a kernel that runs through memory asks for it.
#define LT_FETCH_DISTANCE 2048

#if defined(__x86_64__)
#define LT_DECLARE_KERNELS(table) extern const struct table table##_scalar, table##_avx2, table##_avx512
#define LT_KERNELS(table) \
    (lt_cpu_isa() == LT_ISA_AVX512 ? &table##_avx512 : lt_cpu_isa() == LT_ISA_AVX2 ? &table##_avx2 : &table##_scalar)
#elif defined(__aarch64__)
#define LT_DECLARE_KERNELS(table) extern const struct table table##_scalar, table##_neon
#define LT_KERNELS(table) (lt_cpu_isa() == LT_ISA_NEON ? &table##_neon : &table##_scalar)
#else
#define LT_DECLARE_KERNELS(table) extern const struct table table##_scalar
#define LT_KERNELS(table) (&table##_scalar)
#endif
