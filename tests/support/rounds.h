// LATHE_TEST_ROUNDS lengthens the seeded searches for faults.
#pragma once

#include <stdlib.h>

static inline long test_rounds(long usual) {
    const char *asked = getenv("LATHE_TEST_ROUNDS");
    return asked ? strtol(asked, NULL, 10) : usual;
}
