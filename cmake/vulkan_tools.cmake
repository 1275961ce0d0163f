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
  if(NOT LATHE_VULKAN_INCLUDE_DIR)
    list(APPEND lacking "the Vulkan headers")
  endif()

  if(LATHE_COMPILED_SHADERS)
    set(LATHE_SHADERS_PREBUILT TRUE)
    set(LATHE_SHADER_DIR ${LATHE_COMPILED_SHADERS})
  else()
    set(LATHE_SHADERS_PREBUILT FALSE)
    set(LATHE_SHADER_DIR ${PROJECT_BINARY_DIR}/shaders)
    find_program(LATHE_GLSLC glslc HINTS ENV VULKAN_SDK PATH_SUFFIXES bin NO_CMAKE_FIND_ROOT_PATH)
    if(NOT LATHE_GLSLC)
      list(APPEND lacking glslc)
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
  file(GLOB folders ${LATHE_VULKAN_INCLUDE_DIR}/vulkan ${LATHE_VULKAN_INCLUDE_DIR}/vk_video)
  file(COPY ${folders} DESTINATION ${vulkan_headers} FILES_MATCHING PATTERN *.h)
endif()
