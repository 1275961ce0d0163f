cmake_minimum_required(VERSION 3.21)
file(STRINGS include/lathe.h version_line REGEX "define LATHE_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(
  lathe
  VERSION ${version}
  DESCRIPTION "A fast and precise tensor library with ggml's API"
  LANGUAGES C)

option(LATHE_BUILD_PROGRAMS "Build the command, the examples and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LATHE_BUILD_TESTS "Build the tests, where cmocka is found" ${PROJECT_IS_TOP_LEVEL})
option(LATHE_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(LATHE_WERROR "Treat warnings as errors" OFF)
option(LATHE_EMULATE_AVX512 "Build the AVX-512 kernels through SIMDe, to test them on a CPU with AVX2" OFF)
set(LATHE_VULKAN AUTO CACHE STRING "Build the Vulkan back end: ON, OFF, or AUTO for wherever its tools are found")
set(LATHE_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra "$<$<COMPILE_LANGUAGE:C>:-Wshadow;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>"
                    $<$<BOOL:${LATHE_WERROR}>:-Werror>)
if(LATHE_SANITIZE)
  add_compile_options(-fsanitize=${LATHE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LATHE_SANITIZE})
endif()

# Where tools/setup.sh puts what the system lacks.
list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/.tools/env)
include(GNUInstallDirs)
include(cmake/vulkan_tools.cmake)

add_subdirectory(src)
if(LATHE_BUILD_PROGRAMS)
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(bench)
  # Everything that a user runs or installs.
  get_property(examples DIRECTORY examples PROPERTY BUILDSYSTEM_TARGETS)
  add_custom_target(lathe_programs DEPENDS lathe_command lathe_static ${examples})
endif()
if(LATHE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LATHE_INSTALL)
  include(cmake/install.cmake)
endif()
