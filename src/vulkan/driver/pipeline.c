// Pipelines: one for each shader and set of specialization constants, compiled on first use.
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/pool.h"
#include "vulkan/driver/api.h"
#include "vulkan/shaders.h"

static size_t bucket_of(const char *shader, const uint32_t constants[LT_VK_CONSTANTS]) {
    uint32_t hash = 0;
    for (const char *letter = shader; *letter; letter++) {
        hash = hash * 31 + (unsigned char)*letter;
    }
    for (int i = 0; i < LT_VK_CONSTANTS; i++) {
        hash = hash * 31 + constants[i];
    }
    return (hash ^ hash >> 16) % LT_VK_PIPELINE_BUCKETS;
}

static VkResult compile(const struct lt_vk_device *device, const struct lt_vk_shader *shader,
                        struct lt_vk_pipeline *pipeline) {
    const struct lt_vk_driver *vk = device->driver;
    VkSpecializationMapEntry entries[LT_VK_CONSTANTS];
    for (uint32_t i = 0; i < LT_VK_CONSTANTS; i++) {
        entries[i] = (VkSpecializationMapEntry){i, i * (uint32_t)sizeof(uint32_t), sizeof(uint32_t)};
    }
    const VkSpecializationInfo constants = {LT_VK_CONSTANTS, entries, sizeof pipeline->constants, pipeline->constants};
    VkComputePipelineCreateInfo create = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                          .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                    .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                    .pName = "main",
                                                    .pSpecializationInfo = &constants},
                                          .layout = vk->pipeline_layout};
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = device->info.subgroup_size};
    if (strstr(shader->name, "_coopmat")) {
        create.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
        create.stage.pNext = vk->sets_subgroup_size ? &subgroups : NULL;
    }
    // A software device spends far longer compiling an unrolled loop than it would save.
    const struct lt_vk_pruned pruned = lt_vk_prune_shader(shader, pipeline->constants, !device->is_software);
    const VkShaderModuleCreateInfo module = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = pruned.bytes, .pCode = pruned.code};
    VkResult created = VK_ERROR_OUT_OF_HOST_MEMORY;
    if (pruned.shared_memory > device->info.shared_memory || pipeline->constants[0] > device->info.max_invocations) {
        created = VK_ERROR_TOO_MANY_OBJECTS;
    } else if (pruned.code) {
        created = vk->CreateShaderModule(vk->handle, &module, NULL, &create.stage.module);
    }
    lt_free(pruned.code);
    if (created != VK_SUCCESS) {
        return created;
    }
    const VkResult result = vk->CreateComputePipelines(vk->handle, VK_NULL_HANDLE, 1, &create, NULL, &pipeline->handle);
    vk->DestroyShaderModule(vk->handle, create.stage.module, NULL);
    return result;
}

struct lt_vk_pipeline *lt_vk_pipeline(struct lt_vk_device *device, const char *shader,
                                      const uint32_t constants[LT_VK_CONSTANTS]) {
    struct lt_vk_pipeline **bucket = &device->driver->pipelines[bucket_of(shader, constants)];
    for (struct lt_vk_pipeline *known = *bucket; known; known = known->next) {
        if (memcmp(known->constants, constants, sizeof known->constants) == 0 &&
            strcmp(known->shader->name, shader) == 0) {
            return known;
        }
    }
    const struct lt_vk_shader *code = lt_vk_find_shader(shader);
    if (!code) {
        lt_error("%s: this build lacks the shader %s", device->name, shader);
        return NULL;
    }
    struct lt_vk_pipeline *pipeline = lt_alloc(1, sizeof *pipeline);
    if (!pipeline) {
        return NULL;
    }
    *pipeline = (struct lt_vk_pipeline){.shader = code, .result = VK_NOT_READY, .next = *bucket};
    memcpy(pipeline->constants, constants, sizeof pipeline->constants);
    *bucket = pipeline;
    return pipeline;
}

struct compilation {
    const struct lt_vk_device *device;
    struct lt_vk_pipeline **pipelines;
};

static void compile_task(void *job, int64_t task, int worker) {
    (void)worker;
    const struct compilation *compilation = job;
    struct lt_vk_pipeline *pipeline = compilation->pipelines[task];
    pipeline->result = compile(compilation->device, pipeline->shader, pipeline);
}

bool lt_vk_compile(struct lt_vk_device *device, struct lt_vk_pipeline **pipelines, size_t count) {
    size_t n_new = 0;
    for (size_t i = 0; i < count; i++) {
        if (pipelines[i]->result != VK_SUCCESS && pipelines[i]->result != VK_INCOMPLETE) {
            pipelines[i]->result = VK_INCOMPLETE;
            pipelines[n_new++] = pipelines[i];
        }
    }
    struct lt_pool *pool = n_new > 0 ? lt_pool_new() : NULL;
    if (pool) {
        const int threads = (int)lt_min(lt_os_cores(), (int64_t)n_new);
        lt_pool_run(pool, threads, (int64_t)n_new, compile_task, &(struct compilation){device, pipelines});
        lt_pool_free(pool);
    }
    bool compiled = true;
    for (size_t i = 0; i < n_new; i++) {
        char action[96];
        snprintf(action, sizeof action, "compile the shader %s", pipelines[i]->shader->name);
        pipelines[i]->result = pool ? pipelines[i]->result : VK_ERROR_OUT_OF_HOST_MEMORY;
        compiled = compiled && lt_vk_check(device, pipelines[i]->result, action);
    }
    return compiled;
}
