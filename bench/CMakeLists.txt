# Benchmarks in plain ggml calls are built twice when LATHE_PEER_GGML names an installed ggml: NAME and NAME-ggml.
set(LATHE_PEER_GGML "" CACHE PATH "The prefix of an installed ggml, to build the benchmarks against it as well")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
set(cli ${PROJECT_SOURCE_DIR}/cli)

if(LATHE_PEER_GGML)
  find_package(ggml REQUIRED PATHS ${LATHE_PEER_GGML} NO_DEFAULT_PATH)
  file(GLOB common_sources CONFIGURE_DEPENDS ${cli}/common/*.c)
  add_library(ggml_cli_common STATIC ${common_sources})
  target_include_directories(ggml_cli_common PUBLIC ${cli} ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(ggml_cli_common PUBLIC CLI_FOR_GGML)
  target_link_libraries(ggml_cli_common PUBLIC ggml::ggml ggml::ggml-base m)
  # The same search path must find the libraries that ggml itself needs.
  target_link_options(ggml_cli_common PUBLIC $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)

  add_executable(ops-ggml ops_ggml.c ${cli}/bench.c)
  target_link_libraries(ops-ggml PRIVATE ggml_cli_common)
endif()

function(lathe_add_benchmark name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE lathe_cli_common)
  if(LATHE_PEER_GGML)
    add_executable(${name}-ggml ${ARGN})
    target_link_libraries(${name}-ggml PRIVATE ggml_cli_common)
  endif()
endfunction()

lathe_add_benchmark(bench-resnet resnet.c ../examples/resnet/network.c)

find_package(ZLIB)
if(ZLIB_FOUND)
  add_executable(bench-training training.c ../examples/train/model.c ../examples/train/idx.c)
  target_link_libraries(bench-training PRIVATE lathe_cli_common ZLIB::ZLIB)
endif()
lathe_add_benchmark(bench-memory memory.c)
lathe_add_benchmark(bench-overhead overhead.c)
if(UNIX) # it reads its peak memory with getrusage
  lathe_add_benchmark(bench-decoder decoder.c network.c)
endif()
lathe_add_benchmark(bench-layers layers.c network.c)
lathe_add_benchmark(bench-tokens tokens.c)
lathe_add_benchmark(bench-transfers transfers.c)
