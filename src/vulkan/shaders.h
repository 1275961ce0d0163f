// The SPIR-V that the build embeds.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lt_vk_shader {
    const char *name;
    const uint32_t *code;
    size_t bytes;
};

// Ends with an entry without a name.
extern const struct lt_vk_shader lt_vk_shaders[];

// NULL when the build lacks it.
const struct lt_vk_shader *lt_vk_find_shader(const char *name);
// Whether any shader's name ends so.
bool lt_vk_has_shaders(const char *suffix);

// A shader's code without the calls and functions that its specialization constants rule out.
struct lt_vk_pruned {
    uint32_t *code; // the caller frees it; NULL after a failure
    size_t bytes;
    uint32_t shared_memory; // the bytes that its workgroups take
};

struct lt_vk_pruned lt_vk_prune_shader(const struct lt_vk_shader *shader, const uint32_t *constants, bool unroll);
