#!/usr/bin/env bash
# Usage: r/tools/build.sh BUILD
# Packs the R package, with that build's compiled shaders and Vulkan headers, into build/lathe_VERSION.tar.gz.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$(cd "$1" && pwd)
version=$(sed -n 's/^#define LATHE_VERSION "\(.*\)"/\1/p' include/lathe.h)
if ! grep -qx "Version: $version" r/DESCRIPTION; then
    echo "r/DESCRIPTION must have the library's version, $version." >&2
    exit 1
fi
if [ ! -f "$build/shaders/shader_table.c" ]; then
    echo "$1 has no compiled shaders: the archive needs a build with the Vulkan back end." >&2
    exit 1
fi
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cp -RL r "$stage/lathe"
vendor=$stage/lathe/src/vendor
mkdir -p "$vendor/shaders" "$vendor/vulkan-headers/vulkan"
cp "$build"/shaders/*.{inc,c} "$vendor/shaders"
cp "$build"/vulkan-headers/vulkan/{vulkan_core,vk_platform}.h "$vendor/vulkan-headers/vulkan"
[ ! -d "$build/vulkan-headers/vk_video" ] || cp -R "$build/vulkan-headers/vk_video" "$vendor/vulkan-headers"
# R installs the package to run its vignette, which needs no second compilation of the library.
if ! (cd "$stage" && LATHE_STATIC_LIBRARY=$build/src/liblathe.a R CMD build lathe >log 2>&1); then
    cat "$stage/log" >&2
    exit 1
fi
mv "$stage/lathe_$version.tar.gz" build/
echo "build/lathe_$version.tar.gz"
