#include "lathe.h"

const char *lathe_version(void) {
    return LATHE_VERSION;
}

const char *ggml_version(void) {
    return "0.21.0";
}

const char *ggml_commit(void) {
    return "lathe-" LATHE_VERSION;
}
