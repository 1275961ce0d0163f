// Seeded graphs for tests of allocators: products, sums, views, copies and in-place updates of small square matrices.
#pragma once

#include "support/harness.h"

#define TANGLE_LEAVES 4
#define TANGLE_MAX_OPS 60

struct tangle {
    struct ggml_tensor *tensors[TANGLE_LEAVES + TANGLE_MAX_OPS]; // the leaves come first
    int count;
};

// Adds it to test->graph, without storage. Some results are flagged as outputs.
void tangle_build(struct test *test, struct tangle *tangle);
// Fills the leaves, once they have storage, and runs the reference.
void tangle_prepare(struct test *test, const struct tangle *tangle);
void tangle_assert_outputs(const struct tangle *tangle);
