// The commands. Each gets the words from its own last name on, and returns a cli_exit.
#pragma once

#include "common/options.h"

int cli_devices(int argc, char **argv);
int cli_gguf(int argc, char **argv);
int cli_bench(int argc, char **argv);
int cli_bench_umap(int argc, char **argv);
int cli_umap(int argc, char **argv);
