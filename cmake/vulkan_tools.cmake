# Decides whether the Vulkan back end is built, and turns LATHE_VULKAN into ON or OFF for the rest of the build.

# A source archive brings its shaders compiled.
if(EXISTS ${PROJECT_SOURCE_DIR}/compiled-shaders)
  set(default_shaders ${PROJECT_SOURCE_DIR}/compiled-shaders)
endif()
set(LATHE_COMPILED_SHADERS "${default_shaders}" CACHE PATH "The shaders/ folder of another build, to use in place of glslc")

set(lacking "")
if(LATHE_VULKAN)
  # The headers serve every target, so a cross build takes the host's.
  find_path(LATHE_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include
            NO_CMAKE_FIND_ROOT_PATH)
  if(LATHE_VULKAN_INCLUDE_DIR)
    file(STRINGS ${LATHE_VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h recent REGEX "define VK_NV_cooperative_matrix2 ")
  endif()
  if(NOT recent)
    list(APPEND lacking "Vulkan headers 1.3.300 or later")
    unset(LATHE_VULKAN_INCLUDE_DIR CACHE)
  endif()

  if(LATHE_COMPILED_SHADERS)
    set(LATHE_SHADERS_PREBUILT TRUE)
    set(LATHE_SHADER_DIR ${LATHE_COMPILED_SHADERS})
  else()
    set(LATHE_SHADERS_PREBUILT FALSE)
    set(LATHE_SHADER_DIR ${PROJECT_BINARY_DIR}/shaders)
    find_program(LATHE_GLSLC glslc HINTS ENV VULKAN_SDK PATH_SUFFIXES bin NO_CMAKE_FIND_ROOT_PATH)
    execute_process(COMMAND ${LATHE_GLSLC} --target-env=vulkan1.3 -o - ${CMAKE_CURRENT_LIST_DIR}/probe.comp
                    RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
    if(refused)
      list(APPEND lacking "glslc 2024.4 or later")
      unset(LATHE_GLSLC CACHE)
    endif()
  endif()
endif()

list(JOIN lacking " and " lacking)
if(lacking AND NOT LATHE_VULKAN STREQUAL "AUTO")
  message(FATAL_ERROR "The Vulkan back end needs ${lacking}. See docs/building.md.")
elseif(lacking)
  message(WARNING "Lathe is built for the CPU alone: the Vulkan back end needs ${lacking}. See docs/building.md.")
  set(LATHE_VULKAN OFF)
elseif(LATHE_VULKAN)
  set(LATHE_VULKAN ON)
  # A folder with these headers alone, since their neighbours may be another system's or another version's.
  set(vulkan_headers ${PROJECT_BINARY_DIR}/vulkan-headers)
  file(COPY ${LATHE_VULKAN_INCLUDE_DIR}/vulkan ${LATHE_VULKAN_INCLUDE_DIR}/vk_video DESTINATION ${vulkan_headers}
       FILES_MATCHING PATTERN *.h)
endif()
