#define _XOPEN_SOURCE 700
#define _FILE_OFFSET_BITS 64

#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/os.h"
#include "ggml.h"

#define PATH_SIZE 4096
#define SUFFIX_SIZE 48

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <io.h>
#include <windows.h>

static bool find_target(const char *path, char target[PATH_SIZE], bool *special) {
    *special = false;
    errno = ENAMETOOLONG;
    return snprintf(target, PATH_SIZE, "%s", path) < PATH_SIZE;
}

static bool inherit_mode(FILE *file, const char *target) {
    (void)file;
    (void)target;
    return true;
}

static bool flush_to_disk(FILE *file) {
    return _commit(_fileno(file)) == 0;
}

static bool widen(const char *path, wchar_t wide[PATH_SIZE]) {
    return MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, PATH_SIZE) != 0;
}

static bool move_over(const char *from, const char *to) {
    wchar_t wide_from[PATH_SIZE];
    wchar_t wide_to[PATH_SIZE];
    errno = EACCES;
    return widen(from, wide_from) && widen(to, wide_to) && MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING);
}

static void remove_file(const char *path) {
    wchar_t wide[PATH_SIZE];
    if (widen(path, wide)) {
        DeleteFileW(wide);
    }
}

#else

// Follows links, so that they go on pointing at the file, and respects a file that is read-only.
static bool find_target(const char *path, char target[PATH_SIZE], bool *special) {
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    *special = exists && !S_ISREG(status.st_mode);
    if (exists && !*special) {
        return access(path, W_OK) == 0 && realpath(path, target);
    }
    errno = ENAMETOOLONG;
    return snprintf(target, PATH_SIZE, "%s", path) < PATH_SIZE;
}

// A private file must not become readable by being rewritten.
static bool inherit_mode(FILE *file, const char *target) {
    struct stat old;
    struct stat fresh;
    return stat(target, &old) != 0 || (fstat(fileno(file), &fresh) == 0 && fresh.st_mode == old.st_mode) ||
           fchmod(fileno(file), old.st_mode & 0777) == 0;
}

static bool flush_to_disk(FILE *file) {
    return fsync(fileno(file)) == 0 || errno == EINVAL;
}

static bool move_over(const char *from, const char *to) {
    return rename(from, to) == 0;
}

static void remove_file(const char *path) {
    unlink(path);
}

#endif

bool lt_file_seek(FILE *file, uint64_t position) {
    return fseeko(file, (off_t)position, SEEK_SET) == 0;
}

bool lt_file_extent(FILE *file, uint64_t *position, uint64_t *end) {
    const off_t here = ftello(file);
    if (here < 0 || fseeko(file, 0, SEEK_END) != 0) {
        return false;
    }
    const off_t last = ftello(file);
    *position = (uint64_t)here;
    *end = (uint64_t)lt_max(here, last);
    return last >= 0 && lt_file_seek(file, *position);
}

bool lt_replacement_open(struct lt_replacement *replacement, const char *path) {
    *replacement = (struct lt_replacement){.target = lt_alloc(2, PATH_SIZE + SUFFIX_SIZE)};
    bool special = false;
    if (!replacement->target) {
        errno = ENOMEM;
        return false;
    }
    if (find_target(path, replacement->target, &special)) {
        char *temporary = replacement->target + PATH_SIZE;
        snprintf(temporary, PATH_SIZE + SUFFIX_SIZE, "%.*s.%x-%x.part", PATH_SIZE - 1, replacement->target,
                 (unsigned)getpid(), (unsigned)lt_now_ns());
        replacement->file = special ? ggml_fopen(path, "wb") : ggml_fopen(temporary, "wbx");
        replacement->temporary = replacement->file && !special ? temporary : NULL;
    }
    if (replacement->file && (special || inherit_mode(replacement->file, replacement->target))) {
        return true;
    }
    return lt_replacement_close(replacement, false);
}

bool lt_replacement_close(struct lt_replacement *replacement, bool keep) {
    FILE *file = replacement->file;
    const char *temporary = replacement->temporary;
    keep = keep && fflush(file) == 0 && (!temporary || flush_to_disk(file));
    int cause = errno;
    const bool closed = file && fclose(file) == 0;
    if (keep && !(closed && (!temporary || move_over(temporary, replacement->target)))) {
        keep = false;
        cause = errno;
    }
    if (!keep && temporary) {
        remove_file(temporary);
    }
    lt_free(replacement->target);
    errno = cause;
    return keep;
}
