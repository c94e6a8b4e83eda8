#!/usr/bin/env bash
# usage: fuzz.sh FUZZER TESTS SECONDS [TARGET...]
# The corpus grows from run to run beside the fuzzer. Findings are written there too.
set -euo pipefail
export fuzzer=$1 seconds=$3
tests=$2
shift 3
mkdir -p "$(dirname "$fuzzer")/../corpus"
cd "$(dirname "$fuzzer")/../corpus"
"$tests" '[seeds]' >/dev/null
(($# > 0)) || set -- */

fuzz() {
  local target=${1%/}
  [[ -d $target ]] || { echo "There is no target $target; there are:" */ >&2 && return 1; }
  mkdir -p "../findings/$target"
  if CAIRN_FUZZ_TARGET=$target "$fuzzer" -max_total_time="$seconds" -timeout=5 -rss_limit_mb=2048 \
    -malloc_limit_mb=64 -print_final_stats=1 -artifact_prefix="../findings/$target/" "$target" \
    2>"../$target.log"; then
    printf '%-16s %9s inputs\n' "$target" "$(awk '/executed_units/ { print $2 }' "../$target.log")"
  else
    echo "$target has a finding; see $(realpath "../$target.log"). Fix it, and add its input to" \
      "tests/fuzz/findings/$target/." >&2
    return 1
  fi
}
export -f fuzz
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\0' "$@" | xargs -0 -P "$(nproc)" -n 1 bash -c 'fuzz "$0"'
