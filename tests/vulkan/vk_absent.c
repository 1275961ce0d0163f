// Without a loader, a driver or a device there is a message, and the CPU still works. Devices are found once for a
// process, so each case runs in a child.
#define _POSIX_C_SOURCE 200809L

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ggml-vulkan.h"
#include "support/harness.h"

static bool adds_on_the_cpu(ggml_backend_t backend) {
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){0});
    struct ggml_tensor *sum = ggml_add(ctx, ggml_new_f32(ctx, 2), ggml_new_f32(ctx, 3));
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, sum);
    return ggml_backend_is_cpu(backend) && ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS &&
           ggml_get_f32_1d(sum, 0) == 5;
}

static bool is_absent_because(const char *cause) {
    size_t memory[2] = {1, 1};
    ggml_backend_vk_get_device_memory(0, &memory[0], &memory[1]);
    return ggml_backend_vk_get_device_count() == 0 && ggml_backend_dev_count() == 1 && memory[0] + memory[1] == 0 &&
           strstr(lathe_vulkan_absence(), cause) && !ggml_backend_vk_init(0) && strstr(lathe_last_error(), cause) &&
           ggml_backend_vk_host_buffer_type() == ggml_backend_cpu_buffer_type() &&
           adds_on_the_cpu(ggml_backend_init_best());
}

// A NULL value removes the variable.
static void assert_absent_with(const char *variable, const char *value, const char *cause) {
    const pid_t child = fork();
    if (child == 0) {
        const int failed = value ? setenv(variable, value, 1) : unsetenv(variable);
        _exit(failed || !is_absent_because(cause));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void no_loader(void **state) {
    (void)state;
    assert_absent_with("LATHE_VK_LOADER", "libabsent.so", "loader is not installed");
}

static void no_driver(void **state) {
    (void)state;
    assert_absent_with("VK_DRIVER_FILES", "absent.json", "no Vulkan driver");
}

static void no_visible_device(void **state) {
    (void)state;
    assert_absent_with("GGML_VK_VISIBLE_DEVICES", "63", "names no device");
}

static void a_software_device_is_not_listed_unasked(void **state) {
    (void)state;
    const char *driver = getenv("VK_DRIVER_FILES");
    if (!driver || !strstr(driver, "lvp_icd")) {
        skip();
    }
    assert_absent_with("GGML_VK_VISIBLE_DEVICES", NULL, "is a software device");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_loader),
        cmocka_unit_test(no_driver),
        cmocka_unit_test(no_visible_device),
        cmocka_unit_test(a_software_device_is_not_listed_unasked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
