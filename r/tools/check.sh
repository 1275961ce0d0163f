#!/usr/bin/env bash
# Usage: r/tools/check.sh BUILD
# Builds the archive, then runs R CMD check --as-cran, lintr and clang-tidy. The tests run on the CPU and on lavapipe.
set -euo pipefail
cd "$(dirname "$0")/../.."
lavapipe=$(sed -n 's/^LATHE_LAVAPIPE:[A-Z]*=//p' "$1/CMakeCache.txt")
archive=$(r/tools/build.sh "$1")
results=$PWD/build/lathe.Rcheck
failed=0

# With LATHE_TEST_GPU the tests fail if they find no GPU, where they would otherwise skip it.
on_lavapipe=(VK_DRIVER_FILES="$lavapipe" VK_ICD_FILENAMES="$lavapipe" GGML_VK_VISIBLE_DEVICES=0 LATHE_TEST_GPU=1
    R_LD_LIBRARY_PATH="$(R RHOME)/lib:$PWD/build/r-loader")
# R takes lavapipe's own loader, and none of the libraries beside it.
mkdir -p build/r-loader
loader=${lavapipe%/share/*}/lib/libvulkan.so.1
[ ! -f "$loader" ] || ln -sf "$loader" build/r-loader/
# An empty repository stands in for CRAN, so that the check needs no network.
mkdir -p build/r-repository/src/contrib
: >build/r-repository/src/contrib/PACKAGES
echo "options(repos = c(CRAN = 'file://$PWD/build/r-repository'))" >build/r-repository/Rprofile
offline=(R_PROFILE_USER="$PWD/build/r-repository/Rprofile" _R_CHECK_CRAN_INCOMING_REMOTE_=false
    _R_CHECK_SYSTEM_CLOCK_=false _R_CHECK_FORCE_SUGGESTS_=false)
env "${on_lavapipe[@]}" "${offline[@]}" R CMD check --as-cran --no-manual -o build "$archive" 2>&1 | grep -v ' OK$' || failed=1
grep -qE '^Status: (OK|[0-9]+ NOTEs?)$' "$results/00check.log" || failed=1
grep -h '^\[ FAIL' "$results"/tests/testthat.Rout* | tail -n 1

read -ra r_headers <<<"$(R CMD config --cppflags | sed 's/-I/-isystem /g')"
clang-tidy-14 --quiet --header-filter='r/src/[a-z_]*\.h' r/src/*.c -- -Iinclude -Isrc "${r_headers[@]}" 2>/dev/null &
R_LIBS=$results Rscript -e 'lints <- lintr::lint_package("r"); print(lints); quit(status = length(lints) > 0)' || failed=1
wait $! || failed=1
exit $failed
