#define _DARWIN_C_SOURCE // NOLINT: a feature-test macro

#include "base/os.h"

#ifdef __APPLE__

#include <stdio.h>
#include <sys/sysctl.h>

// Narrower values land in the low bytes, which every Apple CPU stores first.
static int64_t system_number(const char *name) {
    int64_t value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 ? value : 0;
}

int lt_os_cores(void) {
    return (int)lt_max(1, system_number("hw.activecpu"));
}

void lt_os_memory(size_t *available, size_t *total) {
    *total = (size_t)system_number("hw.memsize");
    *available = *total / 100 * (size_t)system_number("kern.memorystatus_level");
}

size_t lt_os_cache_size(int level) {
    const int64_t sharing = lt_max(1, system_number("hw.perflevel0.cpusperl2"));
    return (size_t)(level == 1 ? system_number("hw.l1dcachesize") : system_number("hw.l2cachesize") / sharing);
}

void lt_os_cpu_name(char *name, size_t size) {
    size_t length = size;
    if (sysctlbyname("machdep.cpu.brand_string", name, &length, NULL, 0) != 0) {
        (void)snprintf(name, size, "CPU");
    }
}

void lt_os_move_to_another_core(pthread_t thread) {
    (void)thread;
}

void lt_os_prefer_huge_pages(void *memory, size_t bytes) {
    (void)memory;
    (void)bytes;
}

#endif
