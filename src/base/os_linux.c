#define _GNU_SOURCE // NOLINT: a feature-test macro

#include "base/os.h"

#ifdef __linux__

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define LINE_SIZE 512

// What follows `prefix` on the first line of a file that starts with it; "" when there is none.
static char *find_line(const char *path, const char *prefix, char line[LINE_SIZE]) {
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(line, LINE_SIZE, file)) {
        found = strncmp(line, prefix, strlen(prefix)) == 0;
    }
    if (file) {
        (void)fclose(file);
    }
    line[found ? strcspn(line, "\n") : 0] = '\0';
    return found ? line + strlen(prefix) : line;
}

static long long find_number(const char *path, const char *prefix) {
    char line[LINE_SIZE];
    return strtoll(find_line(path, prefix, line), NULL, 10);
}

static int64_t quota_cores(long long quota, long long period) {
    return quota > 0 && period > 0 ? lt_div_up(quota, period) : INT_MAX;
}

// The tightest quota from this process's cgroup up to the root.
static int64_t cgroup_cores(void) {
    int64_t cores = quota_cores(find_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", ""),
                                find_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", ""));
    char group_line[LINE_SIZE];
    char *group = find_line("/proc/self/cgroup", "0::", group_line);
    for (;;) {
        char path[LINE_SIZE + 32];
        char line[LINE_SIZE];
        (void)snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpu.max", group);
        char *period;
        const long long quota = strtoll(find_line(path, "", line), &period, 10);
        cores = lt_min(cores, quota_cores(quota, strtoll(period, NULL, 10)));
        char *last_part = strrchr(group, '/');
        if (!last_part) {
            return cores;
        }
        *last_part = '\0';
    }
}

int lt_os_cores(void) {
    cpu_set_t allowed;
    const long cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)lt_max(1, lt_min(cores, cgroup_cores()));
}

void lt_os_memory(size_t *available, size_t *total) {
    *available = (size_t)find_number("/proc/meminfo", "MemAvailable:") * 1024;
    *total = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

size_t lt_os_cache_size(int level) {
    // Index 1 is the instruction cache. Sizes are in KiB.
    return (size_t)find_number(level == 1 ? "/sys/devices/system/cpu/cpu0/cache/index0/size"
                                          : "/sys/devices/system/cpu/cpu0/cache/index2/size",
                               "") *
           1024;
}

void lt_os_cpu_name(char *name, size_t size) {
    char line[LINE_SIZE];
    const char *model = find_line("/proc/cpuinfo", "model name\t: ", line);
    (void)snprintf(name, size, "%s", model[0] ? model : "CPU");
}

void lt_os_move_to_another_core(pthread_t thread) {
    cpu_set_t allowed;
    const int own = sched_getcpu();
    if (own >= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpu_set_t others = allowed;
        CPU_CLR((size_t)own, &others);
        (void)pthread_setaffinity_np(thread, sizeof others, &others);
        (void)pthread_setaffinity_np(thread, sizeof allowed, &allowed);
    }
}

void lt_os_prefer_huge_pages(void *memory, size_t bytes) {
    (void)madvise(memory, bytes, MADV_HUGEPAGE);
}

#endif
