#!/usr/bin/env bash
# usage: lint.sh CACHE_DIRECTORY [--fix]
set -euo pipefail
cd "$(dirname "$0")/../.."
export passed=$1
mkdir -p "$passed" build/lint

files() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -f $file ]] || echo "$file"
  done
}

# Checks a folder as one translation unit, since nearly all the time goes into the system's headers.
# It is skipped if it has passed before with the same code, checks and clang-tidy.
tidy() {
  local unit=build/lint/${1//\//-}.cc config=.clang-tidy inputs key
  local flags=(-std=c++20 -I. -Iengine/include -Iformats/include -isystem build/generated
    -Wall -Wextra '-DCAIRN_VERSION=""' '-DCAIRN_SOURCE_DIR=""' '-DCAIRN_PROGRAM_DIR=""')
  [[ ! -f $1/.clang-tidy ]] || config=$1/.clang-tidy
  files "$1/*.cc" | sed 's/.*/#include "&"/' >"$unit"
  mapfile -t inputs < <(g++ -MM "${flags[@]}" "$unit" | grep -oE '[^ ]+[.](h|cc)\b')
  key=$({ clang-tidy-19 --version && cat .clang-tidy "$config" "${inputs[@]}"; } | sha256sum)
  if [[ ! -e $passed/${key%% *} ]]; then
    clang-tidy-19 --quiet --config-file="$config" "$unit" -- "${flags[@]}" \
      2> >(grep -v ' generated[.]$' >&2) && touch "$passed/${key%% *}"
  fi
}
export -f files tidy

format=(--dry-run --Werror)
[[ ${2:-} != --fix ]] || format=(-i)
files '*.h' '*.cc' | xargs clang-format-19 "${format[@]}"
files '*.sh' tools/dev .ci/run | xargs shellcheck --external-sources --source-path=SCRIPTDIR:.
# shellcheck disable=SC2016 # the inner shell expands it
files '*.cc' | grep -oE '^(tools/)?[^/]+' | uniq | xargs -P "$(nproc)" -n 1 bash -c 'tidy "$0"'
echo "lint: no findings"
