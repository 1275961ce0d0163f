# Run in src/, compiles the library in vendor/ into objects/liblathe.a, as its CMake build does.
ifeq ($(wildcard vendor/include/lathe.h),)
$(error src/vendor lacks the library: use a source archive, or a checkout with its symbolic links)
endif
include vendor/src/flags.mk

found = $(patsubst vendor/src/%,%,$(sort $(shell find vendor/src/ -name '$1')))
containing = $(foreach path,$2,$(if $(findstring $1,$(path)),$(path)))
succeeds = $(shell { $1; } >/dev/null 2>&1 && echo yes)
macros := $(shell echo | $(CC) $(CFLAGS) -dM -E - | cut -d' ' -f2)

# The package has no use for ggml-opt.h, whose progress bar writes to stderr, which R forbids.
sources := $(filter-out train/% vulkan/absent.c,$(call found,*.c)) train/backward.c
kernels := $(call containing,/kernels/,$(sources))
sources := $(filter-out $(kernels),$(sources))
flags := -std=c11 -O3 -g0 $(library_flags) -DLT_EMBEDDED -Ivendor/include -Ivendor/src

# A source archive has the compiled shaders and the Vulkan headers. A checkout needs glslc and this machine's headers.
flags += -isystem vendor/vulkan-headers $(if $(VULKAN_SDK),-isystem '$(VULKAN_SDK)/include')
glslc := glslc --target-env=vulkan1.2 -Ivendor/src -Ivendor/src/vulkan/shaders
has_vulkan_macro = $(call succeeds,echo | $(CC) $(CFLAGS) $(flags) -include vulkan/vulkan_core.h -dM -E - | grep -w $1)
compiles_glsl = $(call succeeds,printf '\043version 460\n$1\nvoid main() {}\n' | $(glslc) -fshader-stage=comp -o /dev/null -)
shader_table := $(wildcard vendor/shaders/shader_table.c)
ifeq ($(shader_table),)
ifeq ($(call has_vulkan_macro,VK_VERSION_1_2)$(call compiles_glsl,),yesyes)
shader_table := objects/shader_table.c
shaders := $(call found,*.comp)
coopmat := \043extension GL_KHR_cooperative_matrix : require
ifneq ($(call has_vulkan_macro,VK_KHR_cooperative_matrix)$(call compiles_glsl,$(coopmat)),yesyes)
shaders := $(filter-out %_coopmat.comp,$(shaders))
endif
else
$(info Building for the CPU alone. For a GPU, install glslc and the Vulkan headers first, or use a source archive.)
sources := $(filter-out $(call containing,vulkan,$(sources)),$(sources)) vulkan/absent.c
flags += -DLT_NO_VULKAN
endif
endif

isas := SCALAR $(if $(filter __x86_64__,$(macros)),AVX2 AVX512) $(if $(filter __aarch64__,$(macros)),NEON)
AVX2_flags := $(avx2_flags)
ifeq ($(filter __MINGW32__ __clang__,$(macros)),__MINGW32__)
AVX2_flags += $(added_for_mingw_gcc)
endif
AVX512_flags := $(AVX2_flags) $(added_for_avx512)
objects := $(foreach isa,$(isas),$(kernels:%.c=objects/$(isa)/%.o)) $(sources:%.c=objects/%.o) \
    $(if $(shader_table),objects/shader_table.o)
compile = mkdir -p $(@D) && $(CC) $(CFLAGS) $(flags) $1 -MMD -c $< -o $@

objects/liblathe.a: $(objects)
	rm -f $@ && $(AR) qcs $@ $^

objects/%.o: vendor/src/%.c
	$(call compile,)

define kernel_rule
objects/$1/%.o: vendor/src/%.c
	$$(call compile,-DLT_COMPILE_$1 $($1_flags))
endef
$(foreach isa,$(isas),$(eval $(call kernel_rule,$(isa))))

objects/shader_table.o: $(shader_table)
	$(call compile,)

objects/%.inc: vendor/src/%.comp
	mkdir -p $(@D) && $(glslc) -mfmt=c -MD -MF $@.d $< -o $@

shader_names = $(basename $(notdir $(shaders)))
objects/shader_table.c: $(shaders:%.comp=objects/%.inc)
	{ echo '#include "vulkan/shaders.h"'; \
	  printf 'static const uint32_t %s_code[] =\n#include "%s.inc"\n;\n' $(foreach s,$(basename $(shaders)),$(notdir $s) $s); \
	  echo 'const struct lt_vk_shader lt_vk_shaders[] = {'; \
	  printf '{"%s", %s_code, sizeof %s_code},\n' $(foreach name,$(shader_names),$(name) $(name) $(name)); \
	  echo '{0}};'; } >$@

-include $(objects:.o=.d) $(shaders:%.comp=objects/%.inc.d)
