#include "base/isa.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/os.h"
#include "lathe.h"

static const char *const names[LT_ISA_COUNT] = {"scalar", "avx2", "avx512", "neon"};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static enum lt_isa chosen;
static int cores;
static int64_t level2_bytes;

static bool cpu_has(enum lt_isa isa) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    // Every CPU with AVX2 also has F16C.
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#ifdef LT_EMULATE_AVX512
    const bool avx512 = avx2;
#else
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
    return isa == LT_ISA_SCALAR || (isa == LT_ISA_AVX2 && avx2) || (isa == LT_ISA_AVX512 && avx512);
#elif defined(__aarch64__)
    return isa == LT_ISA_SCALAR || isa == LT_ISA_NEON;
#else
    return isa == LT_ISA_SCALAR;
#endif
}

static enum lt_isa choose_isa(void) {
    const char *wanted = getenv("LATHE_ISA");
    enum lt_isa best = LT_ISA_SCALAR;
    for (enum lt_isa isa = LT_ISA_SCALAR; isa < LT_ISA_COUNT; isa++) {
        if (cpu_has(isa)) {
            best = isa;
            if (wanted && strcmp(wanted, names[isa]) == 0) {
                return isa;
            }
        }
    }
    if (wanted && wanted[0]) {
        lt_log(GGML_LOG_LEVEL_WARN, "LATHE_ISA=%s is not an instruction set of this CPU; using %s", wanted,
               names[best]);
    }
    return best;
}

static void detect(void) {
    chosen = choose_isa();
    const char *text = getenv("LATHE_CORES");
    const long wanted = text ? strtol(text, NULL, 10) : 0;
    cores = (int)lt_min(wanted > 0 ? wanted : lt_os_cores(), GGML_MAX_N_THREADS);
    const int64_t reported = (int64_t)lt_os_cache_size(2);
    level2_bytes = reported ? lt_clamp(reported, 256 << 10, 2 << 20) : 512 << 10;
}

enum lt_isa lt_cpu_isa(void) {
    pthread_once(&once, detect);
    return chosen;
}

int64_t lt_cpu_level2_bytes(void) {
    pthread_once(&once, detect);
    return level2_bytes;
}

const char *lathe_cpu_isa(void) {
    return names[lt_cpu_isa()];
}

int lathe_cpu_cores(void) {
    pthread_once(&once, detect);
    return cores;
}
