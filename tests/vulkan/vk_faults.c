// Fails each of the driver's allocations, recordings, submissions and compilations in turn, and then the device itself.
// A job must give the right answer or say why not, and leave no object behind.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "ggml-vulkan.h"
#include "support/harness.h"
#include "support/jobs.h"
#include "vulkan/driver/api.h"

static struct lt_vk_device *device;
static struct lt_vk_driver real;
// That many more calls succeed, and the next one fails. Negative once it has.
static atomic_long calls_left = -1, compilations_left = -1;
static VkResult fault = VK_ERROR_OUT_OF_DEVICE_MEMORY;
static atomic_long live_objects;

static bool strikes(atomic_long *left) {
    return *left >= 0 && (*left)-- == 0;
}

static VkResult created(VkResult result) {
    live_objects += result == VK_SUCCESS;
    return result;
}

#define MAY_FAIL(name, parameters, call)              \
    static VkResult failing_##name parameters {       \
        return strikes(&calls_left) ? fault : (call); \
    }
#define OBJECT(Create, Destroy, Info, Handle, left)                                                    \
    static VkResult failing_##Create(VkDevice vk, const Info *info, const VkAllocationCallbacks *host, \
                                     Handle(*made)) {                                                  \
        return strikes(&(left)) ? fault : created(real.Create(vk, info, host, made));                  \
    }                                                                                                  \
    static void counting_##Destroy(VkDevice vk, Handle handle, const VkAllocationCallbacks *host) {    \
        live_objects -= handle != VK_NULL_HANDLE;                                                      \
        real.Destroy(vk, handle, host);                                                                \
    }

OBJECT(AllocateMemory, FreeMemory, VkMemoryAllocateInfo, VkDeviceMemory, calls_left)
OBJECT(CreateBuffer, DestroyBuffer, VkBufferCreateInfo, VkBuffer, calls_left)
OBJECT(CreateDescriptorPool, DestroyDescriptorPool, VkDescriptorPoolCreateInfo, VkDescriptorPool, calls_left)
OBJECT(CreateQueryPool, DestroyQueryPool, VkQueryPoolCreateInfo, VkQueryPool, calls_left)
OBJECT(CreateShaderModule, DestroyShaderModule, VkShaderModuleCreateInfo, VkShaderModule, compilations_left)
MAY_FAIL(BindBufferMemory, (VkDevice vk, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset),
         real.BindBufferMemory(vk, buffer, memory, offset))
MAY_FAIL(MapMemory,
         (VkDevice vk, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size, VkMemoryMapFlags flags,
          void **data),
         real.MapMemory(vk, memory, offset, size, flags, data))
MAY_FAIL(AllocateDescriptorSets, (VkDevice vk, const VkDescriptorSetAllocateInfo *info, VkDescriptorSet *sets),
         real.AllocateDescriptorSets(vk, info, sets))
MAY_FAIL(AllocateCommandBuffers, (VkDevice vk, const VkCommandBufferAllocateInfo *info, VkCommandBuffer *buffers),
         real.AllocateCommandBuffers(vk, info, buffers))
MAY_FAIL(BeginCommandBuffer, (VkCommandBuffer buffer, const VkCommandBufferBeginInfo *info),
         real.BeginCommandBuffer(buffer, info))
MAY_FAIL(QueueSubmit, (VkQueue queue, uint32_t count, const VkSubmitInfo *work, VkFence fence),
         real.QueueSubmit(queue, count, work, fence))

static VkResult failing_EndCommandBuffer(VkCommandBuffer buffer) {
    const VkResult result = real.EndCommandBuffer(buffer);
    return strikes(&calls_left) ? fault : result;
}

static VkResult failing_CreateComputePipelines(VkDevice vk, VkPipelineCache cache, uint32_t count,
                                               const VkComputePipelineCreateInfo *info,
                                               const VkAllocationCallbacks *host, VkPipeline *made) {
    return strikes(&compilations_left) ? fault : real.CreateComputePipelines(vk, cache, count, info, host, made);
}

static void log_nothing(enum ggml_log_level level, const char *text, void *data) {
    (void)level;
    (void)text;
    (void)data;
}

static ggml_backend_t open_backend(void) {
    return ggml_backend_init_by_name(getenv("LATHE_TEST_DEVICE"), NULL);
}

static int wrap_the_driver(void **state) {
    (void)state;
    ggml_backend_t backend = open_backend();
    if (!ggml_backend_is_vk(backend)) {
        return -1;
    }
    device = ggml_backend_get_device(backend)->state;
    ggml_backend_free(backend);
    ggml_log_set(log_nothing, NULL);
    struct lt_vk_driver *vk = device->driver;
    real = *vk;
    vk->AllocateMemory = failing_AllocateMemory;
    vk->FreeMemory = counting_FreeMemory;
    vk->CreateBuffer = failing_CreateBuffer;
    vk->DestroyBuffer = counting_DestroyBuffer;
    vk->CreateDescriptorPool = failing_CreateDescriptorPool;
    vk->DestroyDescriptorPool = counting_DestroyDescriptorPool;
    vk->CreateQueryPool = failing_CreateQueryPool;
    vk->DestroyQueryPool = counting_DestroyQueryPool;
    vk->CreateShaderModule = failing_CreateShaderModule;
    vk->DestroyShaderModule = counting_DestroyShaderModule;
    vk->BindBufferMemory = failing_BindBufferMemory;
    vk->MapMemory = failing_MapMemory;
    vk->AllocateDescriptorSets = failing_AllocateDescriptorSets;
    vk->AllocateCommandBuffers = failing_AllocateCommandBuffers;
    vk->BeginCommandBuffer = failing_BeginCommandBuffer;
    vk->EndCommandBuffer = failing_EndCommandBuffer;
    vk->QueueSubmit = failing_QueueSubmit;
    vk->CreateComputePipelines = failing_CreateComputePipelines;
    return 0;
}

// Runs a job on a back end of its own, which starts with no memory from the driver.
static double run(test_job_fn *job) {
    lathe_clear_error();
    ggml_backend_t backend = open_backend();
    const double result = backend ? job(backend) : NAN;
    ggml_backend_free(backend);
    assert_int_equal(live_objects, 0);
    return result;
}

static void assert_right_or_explained(double result, double expected, bool struck, long call) {
    // After a fault the scheduler may choose the CPU, which rounds differently.
    const bool right = struck ? fabs(result - expected) < TEST_F32_BOUND * fabs(expected) : result == expected;
    if (!right && !(struck && isnan(result) && lathe_last_error()[0])) {
        fail_msg("with call %ld failing the result is %g, not %g: %s", call, result, expected, lathe_last_error());
    }
}

// Pipelines last, so each run gets further than the one before. Returns the job's result.
static double fail_compilations(test_job_fn *job) {
    double result = NAN;
    long turn = 0;
    for (bool struck = true; struck; turn++) {
        compilations_left = turn < 2 ? turn : 2 + turn % 2;
        result = run(job);
        struck = atomic_exchange(&compilations_left, -1) < 0;
        assert_int_equal(isnan(result) != 0, struck);
        if (struck) {
            assert_last_error("cannot compile the shader");
        }
    }
    assert_true(turn > 2);
    return result;
}

static void fail_each_call(test_job_fn *job) {
    const double expected = fail_compilations(job);
    long call = 0;
    for (bool struck = true; struck; call++) {
        calls_left = call;
        const double result = run(job);
        struck = atomic_exchange(&calls_left, -1) < 0;
        assert_right_or_explained(result, expected, struck, call);
    }
    assert_true(call > 20);
}

static void computing_fails(void **state) {
    (void)state;
    fail_each_call(test_job_compute);
}

static void training_fails(void **state) {
    (void)state;
    fail_each_call(test_job_train);
}

static void umap_fails(void **state) {
    (void)state;
    fail_each_call(test_job_umap);
}

static void host_allocations_fail(void **state) {
    (void)state;
    const double expected = run(test_job_compute);
    for (long call = 0, struck = true; struck; call++) {
        lt_fail_allocation_after(call);
        const double result = run(test_job_compute);
        struck = lt_fail_allocation_after(-1) < 0;
        assert_right_or_explained(result, expected, struck, call);
    }
}

static void a_failed_upload_fails_the_graph_until_it_is_repeated(void **state) {
    struct test *test = *state;
    struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, 8, 1, 1, 1);
    struct ggml_tensor *y = ggml_neg(test->ctx, x);
    assert_matches_reference(test, y, 0);
    calls_left = 0;
    ggml_backend_tensor_memset(x, 0, 0, ggml_nbytes(x));
    for (int turn = 0; turn < 2; turn++) {
        assert_int_equal(test_compute(test, y), GGML_STATUS_FAILED);
        assert_last_error("a transfer to it failed");
    }
    test_fill(x, 2);
    assert_computes(test, y, 0, -2);
}

// There is no way back, so this comes last.
static void a_lost_device_leaves_the_cpu(void **state) {
    struct test *test = *state;
    struct ggml_tensor *y = ggml_neg(test->ctx, test_tensor(test, GGML_TYPE_F32, 8, 1, 1, 1));
    assert_matches_reference(test, y, 0);
    fault = VK_ERROR_DEVICE_LOST;
    calls_left = 0;
    for (int turn = 0; turn < 2; turn++) {
        assert_int_equal(ggml_backend_graph_compute(test->backend, test->graph), GGML_STATUS_FAILED);
        assert_last_error("the device was lost");
    }
    float value = 0;
    ggml_backend_tensor_get(y, &value, 0, sizeof value);
    assert_true(isnan(value));
    assert_null(ggml_backend_alloc_buffer(test->backend, 1));
    assert_null(open_backend());
    ggml_log_set(log_nothing, NULL);
    ggml_backend_t cpu = ggml_backend_cpu_init();
    assert_true(isfinite(test_job_compute(cpu)));
    ggml_backend_free(cpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(computing_fails),
        cmocka_unit_test(training_fails),
        cmocka_unit_test(umap_fails),
        cmocka_unit_test(host_allocations_fail),
        TEST(a_failed_upload_fails_the_graph_until_it_is_repeated),
        TEST(a_lost_device_leaves_the_cpu),
    };
    return cmocka_run_group_tests(tests, wrap_the_driver, NULL);
}
