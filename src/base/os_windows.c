#include "base/os.h"

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <windows.h>

#include "ggml.h"

int64_t lt_now_ns(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * 1000000000 + ticks.QuadPart % rate.QuadPart * 1000000000 / rate.QuadPart;
}

unsigned lt_fork_count(void) {
    return 0;
}

int lt_os_cores(void) {
    DWORD_PTR process = 0;
    DWORD_PTR system = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &process, &system);
    return process != system ? __builtin_popcountll(process) : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

void lt_os_memory(size_t *available, size_t *total) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    *available = (size_t)status.ullAvailPhys;
    *total = (size_t)status.ullTotalPhys;
}

size_t lt_os_cache_size(int level) {
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION items[1024];
    DWORD bytes = sizeof items;
    const size_t count = GetLogicalProcessorInformation(items, &bytes) ? bytes / sizeof items[0] : 0;
    for (size_t i = 0; i < count; i++) {
        if (items[i].Relationship == RelationCache && items[i].Cache.Level == level &&
            items[i].Cache.Type != CacheInstruction) {
            return items[i].Cache.Size;
        }
    }
    return 0;
}

void lt_os_cpu_name(char *name, size_t size) {
    DWORD length = (DWORD)size;
    if (RegGetValueA(HKEY_LOCAL_MACHINE, "HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0", "ProcessorNameString",
                     RRF_RT_REG_SZ, NULL, name, &length) != ERROR_SUCCESS) {
        (void)snprintf(name, size, "CPU");
    }
}

void lt_os_block_signals(void) {}

void *lt_os_alloc_aligned(size_t alignment, size_t bytes) {
    return _aligned_malloc(bytes, alignment);
}

void lt_os_free_aligned(void *memory) {
    _aligned_free(memory);
}

void lt_os_move_to_another_core(pthread_t thread) {
    (void)thread;
}

void lt_os_prefer_huge_pages(void *memory, size_t bytes) {
    (void)memory;
    (void)bytes;
}

void *lt_os_open_library(const char *name) {
    return LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

void *lt_os_find_symbol(void *library, const char *name) {
    return (void *)GetProcAddress(library, name);
}

FILE *ggml_fopen(const char *fname, const char *mode) {
    wchar_t wide_name[4096];
    wchar_t wide_mode[16];
    const bool converted = MultiByteToWideChar(CP_UTF8, 0, fname, -1, wide_name, LT_COUNT(wide_name)) &&
                           MultiByteToWideChar(CP_UTF8, 0, mode, -1, wide_mode, LT_COUNT(wide_mode));
    return converted ? _wfopen(wide_name, wide_mode) : NULL;
}

#endif
