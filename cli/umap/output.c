#define _XOPEN_SOURCE 700 // NOLINT(bugprone-reserved-identifier)

#include "output.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csv.h>

#include "cell.h"
#include "npy.h"

#define TEMPORARY_SUFFIX ".XXXXXX"

// A leading apostrophe keeps a spreadsheet from running the text as a formula.
static void write_text(FILE *file, const char *text) {
    const size_t length = strlen(text);
    if (length > 1 && strchr("=+-@\t\r", text[0]) && parse_cell(text).kind != CELL_NUMBER) {
        char *guarded = allocate_zeros(length + 2, 1);
        snprintf(guarded, length + 2, "'%s", text);
        csv_fwrite(file, guarded, length + 1);
        free(guarded);
    } else if (strpbrk(text, ",;\t\"\r\n")) {
        csv_fwrite(file, text, length);
    } else {
        fputs(text, file);
    }
}

static void write_delimited(FILE *file, const struct embedding *embedding, char separator) {
    const struct dataset *dataset = embedding->dataset;
    for (size_t line = 0; line <= dataset->rows && !ferror(file); line++) {
        if (dataset->row_names.count) {
            write_text(file, texts_at(&dataset->row_names, line));
            fputc(separator, file);
        }
        for (size_t c = 0; c < embedding->components; c++) {
            if (c > 0) {
                fputc(separator, file);
            }
            if (line == 0) {
                fprintf(file, "UMAP%zu", c + 1);
            } else {
                fprintf(file, "%.9g", embedding->values[(line - 1) * embedding->components + c]);
            }
        }
        if (dataset->labels.count) {
            fputc(separator, file);
            write_text(file, texts_at(&dataset->labels, line));
        }
        fputc('\n', file);
    }
}

static bool write_csv(FILE *file, const struct embedding *embedding) {
    write_delimited(file, embedding, ',');
    return true;
}

static bool write_tsv(FILE *file, const struct embedding *embedding) {
    write_delimited(file, embedding, '\t');
    return true;
}

static bool write_array(FILE *file, const struct embedding *embedding) {
    write_npy(file, embedding->values, embedding->dataset->rows, embedding->components);
    return true;
}

bool has_extension(const char *path, const char *extension) {
    const char *found = strrchr(path, '.');
    return found && strcasecmp(found, extension) == 0;
}

write_fn writer_for(const char *path) {
    if (has_extension(path, ".npy")) {
        return write_array;
    }
    return has_extension(path, ".csv") ? write_csv : has_extension(path, ".tsv") ? write_tsv : NULL;
}

// The file that a link leads to, so that the link stays, with room for the temporary suffix.
static char *resolve(const char *path) {
    char *real = realpath(path, NULL);
    const char *target = real ? real : path;
    char *copy = memcpy(allocate_zeros(strlen(target) + sizeof TEMPORARY_SUFFIX, 1), target, strlen(target));
    free(real);
    return copy;
}

bool can_create(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || access(path, W_OK) != 0)) {
        errno = S_ISREG(status.st_mode) ? errno : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    char *target = resolve(path);
    const bool writable = access(dirname(target), W_OK | X_OK) == 0;
    free(target);
    return writable;
}

// That of the file being replaced, or the usual one.
static mode_t mode_for(const char *path) {
    struct stat status;
    const mode_t mask = umask(0);
    umask(mask);
    return stat(path, &status) == 0 ? status.st_mode & 0777 : 0666 & ~mask;
}

static bool write_through(char *temporary, const char *path, write_fn write, const struct embedding *embedding) {
    const int descriptor = mkstemp(temporary);
    if (descriptor < 0) {
        return false;
    }
    FILE *file = fdopen(descriptor, "wb");
    bool ok = file && write(file, embedding) && !ferror(file) && fflush(file) == 0;
    fchmod(descriptor, mode_for(path)); // some file systems have no modes
    int cause = errno;
    if ((file ? fclose(file) : close(descriptor)) != 0 || (ok && rename(temporary, path) != 0)) {
        cause = ok ? errno : cause;
        ok = false;
    }
    if (!ok) {
        unlink(temporary);
    }
    errno = cause;
    return ok;
}

bool write_whole_file(const char *path, write_fn write, const struct embedding *embedding) {
    // These wait until the temporary file is renamed or gone.
    sigset_t endings;
    sigset_t before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    sigprocmask(SIG_BLOCK, &endings, &before);
    signal(SIGXFSZ, SIG_IGN);
    char *target = resolve(path);
    char *temporary = resolve(target);
    memcpy(temporary + strlen(temporary), TEMPORARY_SUFFIX, sizeof TEMPORARY_SUFFIX);
    const bool ok = write_through(temporary, target, write, embedding);
    free(temporary);
    free(target);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ok;
}
