# Lathe under the names of ggml's CMake package. Select it with -Dggml_DIR=<this folder>.
include(${CMAKE_CURRENT_LIST_DIR}/../../../cmake/lathe/lathe-config.cmake)

foreach(ggml_target ggml::ggml ggml::ggml-base ggml::ggml-cpu ggml::ggml-vulkan ggml::all)
  if(NOT TARGET ${ggml_target})
    add_library(${ggml_target} INTERFACE IMPORTED)
    set_target_properties(${ggml_target} PROPERTIES INTERFACE_LINK_LIBRARIES lathe::lathe)
  endif()
endforeach()
get_target_property(GGML_INCLUDE_DIR lathe::lathe INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(GGML_LIBRARY lathe::lathe LOCATION)
