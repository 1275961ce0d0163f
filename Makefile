# A thin layer over the CMake presets; docs/building.md describes each target.
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
BUILD := build/release
MAKEFLAGS += --no-print-directory
# The user's own tools come first, unless tools/setup.sh found them too old.
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# `env` makes every version of make search the PATH above.
CMAKE := env cmake
CONFIGURE := $(CMAKE) --preset release --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
COMPILE := $(CMAKE) --build $(BUILD) --parallel $(JOBS)

.PHONY: all run test install dist deb r-package lint clean configure
.NOTPARALLEL:

all: configure
	@$(COMPILE) --target lathe_programs

configure:
	@tools/setup.sh build
	@$(CONFIGURE)

run: all
	@$(BUILD)/bin/lathe devices
	@echo
	@$(BUILD)/bin/lathe bench

test:
	@tools/setup.sh build test
	@$(CONFIGURE)
	@$(COMPILE)
	@env ctest --preset release --parallel $(JOBS)

install: all
	@$(CMAKE) --install $(BUILD) --prefix "$(PREFIX)"

dist: all
	@tools/dist.sh $(BUILD)

deb: all
	@env cpack --config $(BUILD)/CPackConfig.cmake -B build

r-package: configure
	@tools/setup.sh r
	@$(COMPILE) --target lathe_static
	@r/tools/build.sh $(BUILD)

lint:
	@tools/setup.sh build test lint
	@$(CONFIGURE)
	@$(COMPILE) --target lathe
	@tools/lint.sh $(BUILD)

clean:
	rm -rf build
