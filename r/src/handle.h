// The library's objects as external pointers, checked on every use.
#pragma once

#include "call.h"

struct handle_kind {
    const char *name;
    void (*release)(SEXP handle); // NULL for an object that the handle does not own
};

extern const struct handle_kind backend_kind, device_kind;

// The handle keeps `kept` alive, and releases its object when it is collected. Set the address afterwards, so that a
// failure in between leaks nothing.
SEXP new_handle(const struct handle_kind *kind, SEXP kept);
// Sets the address, and raises the library's failure if that is NULL.
SEXP filled(SEXP handle, void *object);
// A handle to an object that lasts as long as the process, or NULL.
SEXP lasting_handle(const struct handle_kind *kind, void *object);
// Raises an error unless the value is a live handle of that kind.
void *handle_object(SEXP value, const struct handle_kind *kind, const char *name);
void *handle_argument(SEXP frame, const char *name, const struct handle_kind *kind);
// Freeing twice does nothing.
SEXP free_handle(SEXP frame, const char *name, const struct handle_kind *kind);

#define BACKEND(name) ((ggml_backend_t)handle_argument(frame, #name, &backend_kind))
#define DEVICE(name) ((ggml_backend_dev_t)handle_argument(frame, #name, &device_kind))
