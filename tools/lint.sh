#!/usr/bin/env bash
# Usage: tools/lint.sh BUILD [PATTERN]...
# Runs every linter; clang-tidy on the sources of that build, or on those whose path matches a pattern.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=$1
shift
export PATH=$PWD/.tools/python/bin:$PATH
failed=0
check() { "$@" || failed=1; }

git ls-files -z '*.c' '*.h' '*.cpp' | xargs -0 clang-format-14 --dry-run --Werror || failed=1
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck || failed=1
check ruff check --quiet
check ruff format --check --quiet
# Each folder's scripts import one another, and no others.
for folder in $(git ls-files '*.py' ':!tests' | xargs dirname | sort -u); do
    check mypy --no-error-summary "$folder"/*.py
done
check python3 tools/check_layers.py
check python3 tools/tidy.py "$build" "$@"
exit $failed
