#!/usr/bin/env bash
# Installs what this machine lacks for the given groups: build, test, lint, cross, r.
# Packages come from conda-forge into .tools/ where micromamba, mamba or conda exists, and otherwise from the system's.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.tools
export PATH=$tools/bin:$PATH
conda=$(command -v micromamba mamba conda | head -n 1 || true)
from_conda=() from_system=() from_pip=() checks=()

has() { command -v "$@" >/dev/null; }
compiles() { printf '%b' "$1" | "${CC:-cc}" -I"$tools/env/include" -I/opt/homebrew/include -E - >/dev/null 2>&1; }
has_header() { compiles "#include <$1>"; }
has_file() { compgen -G "$tools/env/$1" >/dev/null || compgen -G "/usr/$1" >/dev/null; }
has_module() { "$tools/python/bin/python" -c "import importlib.util as u; exit(not u.find_spec('$1'))" 2>/dev/null; }
has_cmake() { cmake --version 2>/dev/null | grep -qE 'version (3\.(2[1-9]|[3-9][0-9])|[4-9])'; }
has_glslc() { [ -d compiled-shaders ] || glslc --target-env=vulkan1.3 -o /dev/null tools/probe.comp 2>/dev/null; }
has_vulkan_headers() { compiles '#include <vulkan/vulkan.h>\n#if VK_HEADER_VERSION < 300\n#error\n#endif'; }
has_cblas() { has_header cblas.h || has_header openblas/cblas.h; }
has_venv() { python3 -c 'import ensurepip' 2>/dev/null; }
has_r_package() { Rscript --default-packages=NULL -e "find.package('$1')" >/dev/null 2>&1; }
has_sanitizers() { compgen -G "$(clang -print-resource-dir 2>/dev/null)/lib/*/libclang_rt.asan*" >/dev/null; }
# An older lavapipe than conda-forge's lacks cooperative matrices.
has_lavapipe() { compgen -G "$([ -n "$conda" ] && echo "$tools/env" || echo /usr)/share/vulkan/icd.d/lvp_icd*" >/dev/null; }

# need CHECK CONDA DEBIAN HOMEBREW: the packages that provide it from each, or "" for none.
need() {
    # What once was installed in vain, such as a system's glslc that is too old, is not tried again.
    if $1 || grep -qxF "$1 $conda" "$tools/tried" 2>/dev/null; then return; fi
    checks+=("$1")
    if [ -n "$conda" ] && [ -n "$2" ]; then
        read -ra packages <<<"$2"
        from_conda+=("${packages[@]}")
    else
        read -ra packages <<<"$(has apt-get && echo "$3" || echo "${4-}")"
        from_system+=(${packages[@]+"${packages[@]}"})
    fi
}

need_module() { has_module "$1" || from_pip+=("$2"); }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

install_from_system() {
    echo "Installing with the system's package manager: $*"
    if has apt-get; then
        [ -n "${lists_updated-}" ] || as_root apt-get update -qq
        lists_updated=yes
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
            -o DPkg::Lock::Timeout=300 "$@" >/dev/null
    else
        brew install "$@"
    fi
}

install_from_conda() {
    echo "Installing from conda-forge into .tools/env: $*"
    "$conda" "$([ -d "$tools/env/conda-meta" ] && echo install || echo create)" -y -q -p "$tools/env" \
        --override-channels -c conda-forge "$@" >/dev/null
    # Only what was asked for joins the PATH, and not what it brought along.
    for program in cmake ctest cpack ninja glslc spirv-val pkg-config; do
        [ ! -x "$tools/env/bin/$program" ] || ln -sf "../env/bin/$program" "$tools/bin/"
    done
}

install_from_pip() {
    echo "Installing from PyPI into .tools/python: $*"
    [ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install -q --disable-pip-version-check "$@"
}

# A failure is no reason to stop: most needs are optional, and CMake says what it leaves out.
install_needs() {
    mkdir -p "$tools/bin"
    if [ ${#checks[@]} -gt 0 ]; then
        local installed=true
        [ ${#from_system[@]} = 0 ] || install_from_system "${from_system[@]}" || installed=false
        [ ${#from_conda[@]} = 0 ] || install_from_conda "${from_conda[@]}" || installed=false
        hash -r
        for check in "${checks[@]}"; do
            if ! $check; then
                echo "Still missing or too old: ${check#has[_ ]}. See docs/building.md." >&2
                if $installed; then echo "$check $conda" >>"$tools/tried"; fi
            fi
        done
    fi
    [ ${#from_pip[@]} = 0 ] || install_from_pip "${from_pip[@]}" || true
    from_conda=() from_system=() from_pip=() checks=()
}

needs_of_build() {
    need has_cmake cmake cmake cmake
    need has_glslc shaderc glslc shaderc
    need has_vulkan_headers "libvulkan-headers libvulkan-loader" libvulkan-dev "vulkan-headers molten-vk"
    need "has_header zlib.h" zlib zlib1g-dev
    need "has_header png.h" "libpng zlib" libpng-dev libpng
    need "has_header jpeglib.h" libjpeg-turbo libjpeg-dev jpeg-turbo
}

needs_of_test() {
    need "has_header cmocka.h" cmocka libcmocka-dev cmocka
    need has_cblas openblas libopenblas-dev
    need "has ninja" ninja ninja-build ninja
    need "has c++" "" g++
    need "has pkg-config" pkg-config pkgconf pkgconf
    need has_venv "" python3-venv python
    need has_lavapipe "mesa-lavapipe libvulkan-loader" "mesa-vulkan-drivers libvulkan1"
    need "has_file share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json" vulkan-validation-layers \
        vulkan-validationlayers
    need "has_file share/datasets/fashion-mnist" "" dataset-fashion-mnist
    need "has spirv-cross" "" spirv-cross spirv-cross
    need_module gguf gguf
}

# Formatting differs between releases, so the versions are fixed.
needs_of_lint() {
    need "has clang-format-14" "" clang-format-14
    need "has run-clang-tidy-14" "" clang-tidy-14
    need "has shellcheck" "" shellcheck shellcheck
    need_module ruff "ruff==0.17.*"
    need_module mypy "mypy==2.5.*"
}

needs_of_cross() {
    need "has git" "" git
    need "has file" "" file
    need "has dpkg-shlibdeps" "" dpkg-dev
    need has_sanitizers "" "clang libclang-rt-dev llvm"
    need "has_header simde/x86/avx512.h" "" libsimde-dev
    need "has aarch64-linux-gnu-gcc" "" "gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
    need "has qemu-aarch64" "" qemu-user
    need "has x86_64-w64-mingw32-gcc-posix" "" gcc-mingw-w64-x86-64-posix
    need_module ziglang "ziglang==0.14.*"
}

needs_of_r() {
    need "has R" "" r-base-core r
    need "has qpdf" "" qpdf qpdf
    for package in testthat lintr uwot knitr markdown remotes; do need "has_r_package $package" "" "r-cran-$package"; done
}

finish_cross() {
    printf '#!/bin/sh\nexec "%s" "$@"\n' "$(echo "$tools"/python/lib/*/site-packages/ziglang/zig)" >"$tools/bin/zig"
    printf '#!/bin/sh\nexec "%s" ar "$@"\n' "$tools/bin/zig" >"$tools/bin/zig-ar"
    chmod +x "$tools/bin/zig" "$tools/bin/zig-ar"
    [ ! -d "$tools/arm64/usr" ] || return 0
    echo "Unpacking Debian's cmocka for Arm into .tools/arm64"
    mkdir -p "$tools/arm64/lists/partial"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
        -o Dir::State::lists="$tools/arm64/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$tools/arm64")
    (cd "$tools/arm64" && "${apt[@]}" update && "${apt[@]}" download libcmocka0 libcmocka-dev)
    for package in "$tools"/arm64/*.deb; do dpkg -x "$package" "$tools/arm64"; done
}

# The other checks need a compiler.
need "has_header stdio.h" "" "gcc libc6-dev"
install_needs
# What the programs link comes from the system if it can, because an install must outlive this folder.
need "has_header jpeglib.h" "" libjpeg-dev jpeg-turbo
need "has_header cairo/cairo.h" "" "libcairo2-dev fonts-dejavu-core" cairo
need "has_header csv.h" "" libcsv-dev libcsv
install_needs
for group in "$@"; do "needs_of_$group"; done
install_needs
[[ " $* " != *" cross "* ]] || finish_cross
