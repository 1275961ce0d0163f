// What is the same on every system.
#include "base/os.h"

#include <stdlib.h>

#include "ggml.h"

bool lt_env_flag(const char *name) {
    const char *value = getenv(name);
    return value && value[0] && strcmp(value, "0") != 0;
}

void ggml_time_init(void) {}

int64_t ggml_time_ms(void) {
    return lt_now_ns() / 1000000;
}

int64_t ggml_time_us(void) {
    return lt_now_ns() / 1000;
}
