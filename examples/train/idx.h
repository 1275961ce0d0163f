// Reads Fashion-MNIST, or MNIST, in its IDX files.
#pragma once

#include "model.h"

// `part` is "train" or "t10k". The files may be gzipped. Pixels are from 0 to 1, labels one-hot. NULL after a message.
ggml_opt_dataset_t idx_read(const char *folder, const char *part);
