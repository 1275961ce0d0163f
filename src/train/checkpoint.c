// Parameters and optimizer state in a GGUF file.
#include "base/error.h"
#include "core/buffer.h"
#include "core/tensor.h"
#include "gguf.h"
#include "train/opt.h"

static const char *const updates_key = "lathe.opt.updates";
static const char *const random_key = "lathe.opt.random";

// Named after the position of its parameter in the file, as the parameter's own name may leave no room.
static const char *moment_name(int moment, int64_t parameter, char name[GGML_MAX_NAME]) {
    (void)snprintf(name, GGML_MAX_NAME, "lathe.opt.moment%d.%lld", moment + 1, (long long)parameter);
    return name;
}

static bool describe_state(const struct ggml_opt_context *opt, struct gguf_context *file) {
    for (size_t i = 0; i < opt->n_parameters; i++) {
        const struct ggml_tensor *value = opt->parameters[i].value;
        if (gguf_find_tensor(file, value->name) >= 0) {
            return lt_fail("lathe_opt_save: two parameters are named \"%s\"", value->name);
        }
        gguf_add_tensor(file, value);
    }
    size_t n_tensors = opt->n_parameters;
    for (size_t i = 0; i < opt->n_parameters; i++) {
        for (int moment = 0; moment < LT_MOMENTS && opt->parameters[i].moments[moment]; moment++) {
            struct ggml_tensor named = *opt->parameters[i].moments[moment];
            moment_name(moment, (int64_t)i, named.name);
            gguf_add_tensor(file, &named);
            n_tensors++;
        }
    }
    gguf_set_val_i64(file, updates_key, opt->updates);
    gguf_set_val_u64(file, random_key, opt->random.state);
    return (size_t)gguf_get_n_tensors(file) == n_tensors && gguf_get_n_kv(file) == 2;
}

static bool has_parameters(const struct ggml_opt_context *opt, const char *function) {
    return (opt && opt->n_parameters > 0) || lt_fail("%s: the context has met no parameter yet", function);
}

bool lathe_opt_save(ggml_opt_context_t opt_ctx, const char *path) {
    struct gguf_context *file = has_parameters(opt_ctx, __func__) ? gguf_init_empty() : NULL;
    const bool saved = file && describe_state(opt_ctx, file) && gguf_write_to_file(file, path, false);
    gguf_free(file);
    return saved;
}

struct checkpoint {
    const char *path;
    struct gguf_context *file;
    struct ggml_context *tensors;
};

static bool restore(const struct checkpoint *from, const char *name, struct ggml_tensor *to, bool write) {
    const struct ggml_tensor *stored = ggml_get_tensor(from->tensors, name);
    if (!stored) {
        return lt_fail("lathe_opt_load: %s has no tensor \"%s\"", from->path, name);
    }
    if (stored->type != to->type || !ggml_are_same_shape(stored, to) || !ggml_is_contiguous(to)) {
        char text[2][LT_DESCRIPTION_SIZE];
        return lt_fail("lathe_opt_load: %s has %s, which does not fit %s", from->path, lt_describe(stored, text[0]),
                       lt_describe(to, text[1]));
    }
    return !write || lt_tensor_set(to, stored->data, 0, ggml_nbytes(to));
}

static bool restore_all(const struct ggml_opt_context *opt, const struct checkpoint *from, bool with_state,
                        bool write) {
    bool ok = true;
    for (size_t i = 0; ok && i < opt->n_parameters; i++) {
        const struct lt_parameter *parameter = &opt->parameters[i];
        ok = restore(from, parameter->value->name, parameter->value, write);
        for (int moment = 0; ok && with_state && moment < LT_MOMENTS && parameter->moments[moment]; moment++) {
            char name[GGML_MAX_NAME];
            moment_name(moment, gguf_find_tensor(from->file, parameter->value->name), name);
            ok = restore(from, name, parameter->moments[moment], write);
        }
    }
    return ok;
}

static int64_t find_key(const struct gguf_context *file, const char *name, enum gguf_type type) {
    const int64_t key = gguf_find_key(file, name);
    return key >= 0 && gguf_get_kv_type(file, key) == type ? key : -1;
}

bool lathe_opt_load(ggml_opt_context_t opt_ctx, const char *path) {
    struct checkpoint from = {.path = path};
    if (has_parameters(opt_ctx, __func__)) {
        from.file = gguf_init_from_file(path, (struct gguf_init_params){.ctx = &from.tensors});
    }
    if (!from.file) {
        return false;
    }
    const int64_t updates = find_key(from.file, updates_key, GGUF_TYPE_INT64);
    const int64_t random = find_key(from.file, random_key, GGUF_TYPE_UINT64);
    const bool with_state = updates >= 0 && random >= 0;
    bool ok = restore_all(opt_ctx, &from, with_state, false);
    if (ok) {
        ggml_opt_reset(opt_ctx, true);
        ok = restore_all(opt_ctx, &from, with_state, true);
    }
    if (ok && with_state) {
        opt_ctx->updates = lt_max(0, gguf_get_val_i64(from.file, updates));
        opt_ctx->random.state = gguf_get_val_u64(from.file, random);
    }
    gguf_free(from.file);
    ggml_free(from.tensors);
    return ok;
}
