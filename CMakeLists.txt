cmake_minimum_required(VERSION 3.21)
file(STRINGS include/lathe.h version_line REGEX "define LATHE_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(lathe VERSION ${version} LANGUAGES C)

option(LATHE_WERROR "Treat warnings as errors" OFF)
option(LATHE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    $<$<BOOL:${LATHE_WERROR}>:-Werror>)

add_subdirectory(src)
if(LATHE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
