#!/usr/bin/env bash
# usage: lint.sh CACHE_DIRECTORY [--fix]
set -euo pipefail
cd "$(dirname "$0")/../.."
export passed=$1
mkdir -p "$passed"

files() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -f $file ]] || echo "$file"
  done
}

# Skips a file that has passed before with the same headers, checks and clang-tidy.
tidy() {
  local flags=(-std=c++20 -I. -Iengine/include -Iformats/include -isystem build/generated
    -Wall -Wextra -Wshadow '-DCAIRN_VERSION=""' '-DCAIRN_SOURCE_DIR=""' '-DCAIRN_PROGRAM_DIR=""')
  local inputs key
  mapfile -t inputs < <(g++ -MM "${flags[@]}" "$1" | grep -oE '[^ ]+[.](h|cc)\b')
  key=$({ clang-tidy-19 --version; cat .clang-tidy tests/.clang-tidy "$1" "${inputs[@]}"; } | sha256sum)
  if [[ ! -e $passed/${key%% *} ]]; then
    clang-tidy-19 --quiet "$1" -- "${flags[@]}" 2> >(grep -v ' generated[.]$' >&2) &&
      touch "$passed/${key%% *}"
  fi
}
export -f tidy

format=(--dry-run --Werror)
[[ ${2:-} != --fix ]] || format=(-i)
files '*.h' '*.cc' | xargs clang-format-19 "${format[@]}"
files '*.sh' tools/dev .ci/run | xargs shellcheck --external-sources --source-path=SCRIPTDIR:.
# shellcheck disable=SC2016 # the inner shell expands it
files '*.cc' | xargs -P "$(nproc)" -n 1 bash -c 'tidy "$0"'
echo "lint: no findings"
