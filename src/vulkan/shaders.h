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
// The shader's code without the calls that these specialization constants rule out. The caller frees it.
uint32_t *lt_vk_prune_shader(const struct lt_vk_shader *shader, const uint32_t *constants, bool unroll, size_t *bytes);
