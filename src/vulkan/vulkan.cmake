# Compiles every shaders/*.comp under src/ to SPIR-V, as C text in LATHE_SHADER_DIR. A shader whose name ends in
# _coopmat is left out when glslc or the Vulkan headers lack cooperative matrices.
set(shader_table ${LATHE_SHADER_DIR}/shader_table.c)
set(glslc ${LATHE_GLSLC} --target-env=vulkan1.2 -Werror -I${PROJECT_SOURCE_DIR}/src
          -I${PROJECT_SOURCE_DIR}/src/vulkan/shaders)

function(lathe_has_extension result glsl_name vulkan_name)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe.comp)
  file(WRITE ${probe} "#version 460\n#extension ${glsl_name} : require\nvoid main() {}\n")
  execute_process(COMMAND ${glslc} ${probe} -o ${probe}.spv RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  file(STRINGS ${LATHE_VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h declared REGEX "^#define ${vulkan_name} 1")
  if(declared AND NOT failed)
    set(${result} ON PARENT_SCOPE)
  else()
    message(STATUS "Building without the ${glsl_name} shaders: glslc or the Vulkan headers are too old")
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

if(NOT LATHE_SHADERS_PREBUILT)
  file(GLOB_RECURSE shaders CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.comp)
  lathe_has_extension(has_coopmat GL_KHR_cooperative_matrix VK_KHR_cooperative_matrix)
  if(NOT has_coopmat)
    list(FILTER shaders EXCLUDE REGEX "_coopmat\\.comp$")
  endif()

  foreach(shader IN LISTS shaders)
    cmake_path(GET shader STEM name)
    set(words ${LATHE_SHADER_DIR}/${name}.inc)
    set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${name}.comp.d)
    add_custom_command(
      OUTPUT ${words}
      COMMAND ${glslc} -mfmt=c -MD -MF ${depfile} ${shader} -o ${words}
      DEPENDS ${shader}
      DEPFILE ${depfile}
      COMMENT "Compiling shader ${name}")
    list(APPEND shader_words ${words})
    string(APPEND arrays "static const uint32_t ${name}_code[] =\n#include \"${name}.inc\"\n;\n")
    string(APPEND entries "    {\"${name}\", ${name}_code, sizeof ${name}_code},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${shader_table} CONTENT
       "#include \"vulkan/shaders.h\"\n${arrays}const struct lt_vk_shader lt_vk_shaders[] = {\n${entries}    {0}};\n")
  set_source_files_properties(${shader_table} PROPERTIES OBJECT_DEPENDS "${shader_words}")
endif()
target_sources(lathe_objects PRIVATE ${shader_table})
