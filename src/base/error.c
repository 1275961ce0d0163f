#include "base/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lathe.h"

static _Thread_local char last_error[LT_MESSAGE_SIZE];
static _Atomic(ggml_abort_callback_t) abort_callback;

// LT_EMBEDDED is for a host, such as R, that forbids any mention of stderr and abort.
static void log_to_stderr(enum ggml_log_level level, const char *text, void *user_data) {
    (void)user_data;
    if (level != GGML_LOG_LEVEL_DEBUG) {
#ifdef LT_EMBEDDED
        (void)text;
#else
        (void)fputs(text, stderr);
#endif
    }
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static ggml_log_callback log_function = log_to_stderr;
static void *log_data;

void ggml_log_set(ggml_log_callback log_callback, void *user_data) {
    pthread_mutex_lock(&log_lock);
    log_function = log_callback ? log_callback : log_to_stderr;
    log_data = user_data;
    pthread_mutex_unlock(&log_lock);
}

void ggml_log_get(ggml_log_callback *log_callback, void **user_data) {
    pthread_mutex_lock(&log_lock);
    *log_callback = log_function;
    *user_data = log_data;
    pthread_mutex_unlock(&log_lock);
}

static void log_line(enum ggml_log_level level, const char *message) {
    char line[LT_MESSAGE_SIZE + 16];
    (void)snprintf(line, sizeof line, "lathe: %s\n", message);
    ggml_log_callback function;
    void *data;
    ggml_log_get(&function, &data);
    function(level, line, data);
}

void lt_log(enum ggml_log_level level, const char *format, ...) {
    char message[LT_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_line(level, message);
}

void lt_error(const char *format, ...) {
    char message[LT_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
    log_line(GGML_LOG_LEVEL_ERROR, message);
}

const char *lathe_last_error(void) {
    return last_error;
}

void lathe_clear_error(void) {
    last_error[0] = '\0';
}

ggml_abort_callback_t ggml_set_abort_callback(ggml_abort_callback_t callback) {
    return atomic_exchange(&abort_callback, callback);
}

#ifndef LT_EMBEDDED
void ggml_abort(const char *file, int line, const char *fmt, ...) {
    char reason[LT_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, fmt);
    (void)vsnprintf(reason, sizeof reason, fmt, arguments);
    va_end(arguments);

    char message[2 * LT_MESSAGE_SIZE];
    (void)snprintf(message, sizeof message, "%s:%d: %s", file, line, reason);
    const ggml_abort_callback_t callback = atomic_load(&abort_callback);
    (void)fflush(NULL);
    if (callback) {
        callback(message);
    } else {
        (void)fprintf(stderr, "%s\n", message);
    }
    abort();
}
#endif

const char *ggml_status_to_string(enum ggml_status status) {
    switch (status) {
    case GGML_STATUS_ALLOC_FAILED:
        return "out of memory";
    case GGML_STATUS_FAILED:
        return "failed";
    case GGML_STATUS_SUCCESS:
        return "success";
    case GGML_STATUS_ABORTED:
        return "stopped by the abort callback";
    }
    return "unknown status";
}
