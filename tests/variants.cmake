# The ways a test program is run. A variant is a label, and the environment in <variant>_environment.
include(CheckCSourceRuns)
include(CheckLanguage)
find_package(Threads REQUIRED)

if(NOT LATHE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  check_language(CXX)
  if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
  endif()
endif()

set(host_variants host)
foreach(isa IN LISTS LATHE_ISAS)
  set(${isa}_environment LATHE_ISA=${isa})
  if(isa STREQUAL "avx2" OR (isa STREQUAL "avx512" AND NOT LATHE_EMULATE_AVX512))
    string(REPLACE 512 512vl feature ${isa})
    check_c_source_runs("int main(void) { return !__builtin_cpu_supports(\"${feature}\"); }" LATHE_CPU_HAS_${isa})
    if(NOT LATHE_CPU_HAS_${isa})
      continue()
    endif()
  endif()
  list(APPEND ops_variants ${isa})
  list(APPEND cpu_variants ${isa})
endforeach()

if(LATHE_VULKAN)
  find_file(LATHE_LAVAPIPE NAMES lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json lvp_icd.json PATH_SUFFIXES share/vulkan/icd.d)
endif()
if(LATHE_VULKAN AND LATHE_LAVAPIPE)
  get_filename_component(prefix ${LATHE_LAVAPIPE}/../../../.. ABSOLUTE)
  set(lavapipe_driver VK_DRIVER_FILES=${LATHE_LAVAPIPE} VK_ICD_FILENAMES=${LATHE_LAVAPIPE})
  # An old lavapipe has no cooperative matrices, and ends a shader's loops after 65535 turns.
  file(READ ${LATHE_LAVAPIPE} manifest)
  string(JSON api_version GET "${manifest}" ICD api_version)
  if(api_version VERSION_LESS 1.4.328)
    message(WARNING "This lavapipe is old, so a few tests are left out. conda-forge's mesa-lavapipe runs them all.")
    list(APPEND lavapipe_driver LATHE_TEST_OLD_LAVAPIPE=1)
  endif()
  # Where lavapipe has a prefix of its own, the loader and the validation layer beside it go with it.
  file(GLOB libraries ${prefix}/lib/libvulkan.so.1 ${prefix}/lib/libVkLayer_khronos_validation.so)
  if(libraries)
    list(APPEND lavapipe_driver LD_LIBRARY_PATH=${prefix}/lib VK_LAYER_PATH=${prefix}/share/vulkan/explicit_layer.d)
  endif()
  set(lavapipe_environment ${lavapipe_driver} GGML_VK_VISIBLE_DEVICES=0 LATHE_TEST_DEVICE=Vulkan0 LATHE_TEST_QUICK=1)
  # At exit the validation layer drops its pointers to the driver's objects, which a sanitizer then takes for leaks.
  if(NOT LATHE_SANITIZE)
    list(APPEND lavapipe_environment VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LAYER_VALIDATE_SYNC=1
         VK_LAYER_REPORT_FLAGS=error,warn)
  endif()
  set(lavapipe_plain_environment ${lavapipe_environment} GGML_VK_DISABLE_COOPMAT=1 GGML_VK_DISABLE_F16=1
                                 LATHE_VK_LOW_LIMITS=1)
  set(vulkan_variants lavapipe lavapipe_plain)
  list(APPEND ops_variants ${vulkan_variants})
elseif(LATHE_VULKAN)
  message(WARNING "The Vulkan back end is not tested: that needs lavapipe.")
endif()

if(LATHE_SANITIZE OR CMAKE_CROSSCOMPILING OR LATHE_EMULATE_AVX512)
  set(slow_environment LATHE_TEST_QUICK=1 UBSAN_OPTIONS=print_stacktrace=1
                       LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_LIST_DIR}/leaks.supp)
endif()

function(lathe_add_test name variant)
  set(environment ${slow_environment} ${${variant}_environment})
  # Checking a pipeline's SPIR-V takes half as long as compiling it, so these leave their shaders to other programs.
  if(variant STREQUAL "lavapipe_plain"
     OR (variant STREQUAL "lavapipe" AND name MATCHES "^(autograd|conv|networks|random_graphs|sched)$"))
    list(APPEND environment VK_LAYER_CHECK_SHADERS=0 VK_LAYER_MESSAGE_ID_FILTER=VALIDATION-SETTINGS)
  endif()
  add_test(NAME ${name}.${variant} COMMAND ${ARGN})
  set_tests_properties(${name}.${variant} PROPERTIES LABELS ${variant} ENVIRONMENT
                                                     "${environment}")
  if(variant MATCHES lavapipe)
    set_tests_properties(${name}.${variant} PROPERTIES FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
  endif()
endfunction()
