# Each file is a test program, and its folder says how it is run:
#   ops/     on every instruction set, and on every tier of lavapipe, a Vulkan device in software
#   cpu/     on every instruction set
#   vulkan/  on every tier of lavapipe
#   host/    once
#   cli/     once, by Python, with the programs' folder in LATHE_BUILD and the command in LATHE
#   fuzz/    for a few seconds, in a build with clang's AddressSanitizer
find_library(CMOCKA_LIBRARY cmocka PATH_SUFFIXES aarch64-linux-gnu)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
if(NOT CMOCKA_LIBRARY OR NOT CMOCKA_INCLUDE_DIR)
  message(STATUS "The tests are left out: they need cmocka.")
  return()
endif()
include(variants.cmake)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC LATHE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# cmocka 2 deprecates macros whose successors cmocka 1 lacks.
target_compile_options(test_support PUBLIC -Wno-deprecated-declarations)
target_link_libraries(test_support PUBLIC lathe_static lathe_options ${CMOCKA_LIBRARY} m Threads::Threads)

# A file named *_blas.c compares with OpenBLAS, whose own threads the sanitizers cannot follow.
find_library(OPENBLAS_LIBRARY openblas)
find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas)

foreach(folder ops cpu vulkan host)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
  if(NOT OPENBLAS_LIBRARY OR NOT CBLAS_INCLUDE_DIR OR LATHE_SANITIZE)
    list(FILTER sources EXCLUDE REGEX "_blas\\.c$")
  endif()
  if(NOT CMAKE_CXX_COMPILER)
    list(FILTER sources EXCLUDE REGEX "\\.cpp$")
  endif()
  if(folder STREQUAL "vulkan" AND NOT LATHE_VULKAN)
    continue()
  endif()
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(test_${name} ${source})
    target_link_libraries(test_${name} PRIVATE test_support)
    if(folder STREQUAL "vulkan")
      target_include_directories(test_${name} SYSTEM PRIVATE ${vulkan_headers})
    endif()
    if(name MATCHES "_blas$")
      target_include_directories(test_${name} SYSTEM PRIVATE ${CBLAS_INCLUDE_DIR})
      target_link_libraries(test_${name} PRIVATE ${OPENBLAS_LIBRARY})
    endif()
    foreach(variant IN LISTS ${folder}_variants)
      lathe_add_test(${name} ${variant} test_${name})
    endforeach()
  endforeach()
endforeach()

file(GLOB headers ${PROJECT_SOURCE_DIR}/include/ggml*.h)
add_custom_command(
  OUTPUT builders.inc
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}" -DOUTPUT=builders.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/list_builders.cmake
  DEPENDS ${headers} list_builders.cmake
  VERBATIM)
add_custom_target(test_builder_list DEPENDS builders.inc)
add_dependencies(test_wrong_arguments test_builder_list)
target_include_directories(test_wrong_arguments PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

find_program(LATHE_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.tools/python/bin)
if(LATHE_PYTHON AND TARGET lathe_command AND NOT CMAKE_CROSSCOMPILING)
  set(cli_environment LATHE=$<TARGET_FILE:lathe_command> LATHE_BUILD=${PROJECT_BINARY_DIR} ${lavapipe_driver})
  file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
  foreach(script IN LISTS scripts)
    get_filename_component(name ${script} NAME_WE)
    string(REPLACE test_ "" name ${name})
    lathe_add_test(${name} cli ${LATHE_PYTHON} -B ${script})
  endforeach()
endif()

if(LATHE_VULKAN AND LATHE_PYTHON AND NOT LATHE_SHADERS_PREBUILT)
  find_program(LATHE_SPIRV_CROSS spirv-cross)
  if(LATHE_SPIRV_CROSS)
    lathe_add_test(metal shaders ${LATHE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/vulkan/metal.py ${LATHE_SPIRV_CROSS}
                   ${LATHE_SHADER_DIR})
  else()
    message(WARNING "The shaders are not translated to Metal: that needs spirv-cross.")
  endif()
endif()

if(LATHE_SANITIZE MATCHES "address" AND CMAKE_C_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(fuzz)
endif()
