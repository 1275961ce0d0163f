#!/usr/bin/env bash
# Usage: tools/dist.sh BUILD
# Packs the files that git tracks, with that build's compiled shaders, into build/lathe-VERSION.tar.gz.
set -euo pipefail
cd "$(dirname "$0")/.."
name=lathe-$(sed -n 's/^#define LATHE_VERSION "\(.*\)"/\1/p' include/lathe.h)
if [ ! -d "$1/shaders" ]; then
    echo "$1 has no compiled shaders: an archive needs a build with the Vulkan back end." >&2
    exit 1
fi
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/$name"
git ls-files -z | tar --null -T - -cf - | tar -xf - -C "$stage/$name"
cp -R "$1/shaders" "$stage/$name/compiled-shaders"
# Dependency files name this machine's folders.
find "$stage/$name/compiled-shaders" -name '*.d' -delete
tar -czf "build/$name.tar.gz" -C "$stage" "$name"
echo "build/$name.tar.gz"
