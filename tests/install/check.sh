#!/usr/bin/env bash
# Usage: tests/install/check.sh BUILD
# Installs and packs that build in every supported way, and runs programs from each, outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir client
cp "$root/tests/install/CMakeLists.txt" "$root/examples/product.c" client

quietly() { "$@" >log 2>&1 || { cat log && false; }; }
check_product() { "$1" | grep -x ' 110.0  126.0   64.0' >/dev/null; }
check_command() { "$1" bench --device CPU --seconds 0 conv in=8 out=8 size=16 | grep cpu.conv >/dev/null; }
check_client() {
    rm -rf built
    quietly cmake -S client -B built -G Ninja "$@"
    quietly cmake --build built
    for program in built/product_*; do check_product "$program"; done
}

echo "install, then moved"
quietly cmake --install "$build" --prefix first
mv first prefix
check_command prefix/bin/lathe
check_client -DCMAKE_PREFIX_PATH="$work/prefix"
check_client -Dggml_DIR="$work/prefix/lib/lathe/cmake/ggml"

echo "pkg-config"
export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig
read -ra flags < <(pkg-config --cflags --libs lathe)
cc client/product.c "${flags[@]}" -o product
check_product ./product

echo "each header stands alone, in C and in C++"
for header in prefix/include/lathe/*.h; do
    c++ -std=c++11 -x c++ -Wall -Wextra -Wpedantic -Werror -fsyntax-only -include "$header" /dev/null
    [[ $header == *-cpp.h ]] || cc -std=c11 -x c -Wall -Wextra -Wpedantic -Werror -fsyntax-only -include "$header" /dev/null
done

echo "the library exports what the headers declare, and nothing else"
for header in prefix/include/lathe/*.h; do [[ $header == *-cpp.h ]] || echo "#include \"$header\""; done >all.c
gcc -fsyntax-only -aux-info declarations all.c
diff <(grep 'include/lathe/.*\*/ extern' declarations | sed -E 's/.*\*\/ [^(]*[ *]([a-zA-Z0-9_]+) \(.*/\1/' | sort -u) \
    <(nm -D --defined-only -j prefix/lib/liblathe.so | sort)
if nm -g --defined-only -j prefix/lib/liblathe.a | grep -vE '^((ggml|gguf|lathe|lt)_.*|.*:)?$'; then
    echo "These names of the static library lack a prefix." && false
fi
readelf -d prefix/lib/liblathe.so | grep NODELETE >/dev/null

echo "Debian package"
quietly cpack --config "$build/CPackConfig.cmake" -B package
dpkg -x package/*.deb unpacked
check_command unpacked/usr/bin/lathe

echo "source archive, through FetchContent and without a shader compiler"
tar -xzf "$root/$("$root/tools/dist.sh" "$build")"
git -C lathe-* init -q -b main
git -C lathe-* add -A
git -C lathe-* -c user.name=test -c user.email=test@localhost commit -qm archive
headers=$(sed -n 's/^LATHE_VULKAN_INCLUDE_DIR:PATH=//p' "$build/CMakeCache.txt")
check_client -DFROM_GIT="file://$(echo "$work"/lathe-*)" -DCMAKE_BUILD_TYPE=None -DLATHE_VULKAN=ON \
    -DLATHE_GLSLC=false -DLATHE_VULKAN_INCLUDE_DIR="$headers"
