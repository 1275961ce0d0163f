# Each file is a libFuzzer target that starts from the inputs in seeds/<name>/, if any, and the words in <name>.dict.
# Coverage is gathered from the readers alone, so that the rest of the library keeps its speed.
file(GLOB gguf_readers ${PROJECT_SOURCE_DIR}/src/gguf/*.c)
set_source_files_properties(${gguf_readers} TARGET_DIRECTORY lathe_objects PROPERTIES COMPILE_OPTIONS
                                                                                      -fsanitize=fuzzer-no-link)
if(TARGET lathe_umap_command)
  target_compile_options(lathe_umap_command PRIVATE -fsanitize=fuzzer-no-link)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  if(NOT name STREQUAL "gguf" AND NOT TARGET lathe_umap_command)
    continue()
  endif()
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE lathe $<TARGET_NAME_IF_EXISTS:lathe_umap_command>)
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)

  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
  file(MAKE_DIRECTORY ${corpus})
  file(GLOB seeds seeds/${name})
  file(GLOB dictionary ${name}.dict)
  list(TRANSFORM dictionary PREPEND -dict=)
  lathe_add_test(${name} fuzz fuzz_${name} -seed=1 -runs=200000 -max_total_time=5 -malloc_limit_mb=1024 -timeout=20
                 ${dictionary} ${corpus} ${seeds})
endforeach()
