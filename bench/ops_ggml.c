// `lathe bench` as a program of its own, to be linked with ggml.
#include "commands.h"

int main(int argc, char **argv) {
    ggml_backend_load_all();
    return cli_bench(argc, argv);
}
