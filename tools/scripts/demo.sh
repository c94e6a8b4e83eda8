#!/usr/bin/env bash
# usage: demo.sh PROGRAM_DIRECTORY [FILE...]
set -euo pipefail
export LC_ALL=C
PATH=$1:$PATH
shift

work=$(mktemp -d "${TMPDIR:-/tmp}/cairn-demo.XXXXXX")
counter=
trap '[[ -z $counter ]] || kill -KILL "$counter" 2>/dev/null; rm -rf "$work"' EXIT

step() { printf '\n== %s\n' "$*"; }
show() {
  echo "\$ $*"
  "$@"
}
fail() {
  echo "demo: $*" >&2
  exit 1
}
words_of() { tr -s ' \t\n\v\f\r' '\n' <"$1" | { grep -av '^$' || true; }; }
checkpoints() { { cairn list --json state/checkpoints 2>/dev/null || true; } | wc -l; }

if (($# == 0)); then
  # The compiler's headers are real text, and are there wherever Cairn builds.
  origin="the C and C++ headers of this machine"
  { find /usr/include -type f -print0 | sort -z | xargs -0 cat 2>/dev/null || true; } |
    head -c 40M >"$work/text"
else
  origin=$*
  for file in "$@"; do
    [[ -r $file && ! -d $file ]] || fail "cannot read $file"
    cat <"$file"
    echo
  done >"$work/text"
fi
cd "$work"
words_of text >words
total=$(wc -l <words)
((total >= 10)) || fail "$origin has $total words, too few to stop in the middle of"
count=(wordcount --state state --every $(((total + 9) / 10)) --keep 20)

step "Count $total words from $origin, with a checkpoint after each tenth"
echo "\$ ${count[*]} text"
# The first run gets only a part of the text, through a pipe, so it cannot finish before the kill.
mkfifo pipe
"${count[@]}" pipe >/dev/null &
counter=$!
exec 3>pipe
head -c "$(($(wc -c <text) - $(tail -n $((total / 2)) words | wc -c) - 1))" text >&3
until (($(checkpoints) >= 2)); do
  kill -0 "$counter" 2>/dev/null || fail "wordcount stopped"
  sleep 0.02
done

step "Kill it in the middle of the text"
show kill -KILL "$counter"
wait "$counter" 2>/dev/null || true
counter=
exec 3>&-
echo "It had completed $(checkpoints) checkpoints. What it counted after the last is gone."

step "Run it again. It restores the counts and its place in the text"
echo "\$ ${count[*]} text"
"${count[@]}" text | sort >counts
sort -rn counts | sed -n 1,5p | cut -c 1-70 | cat -v

step "Compare with a count by sort and uniq"
sort words | uniq -c | sed -E 's/^ *([0-9]+) /\1\t/' | sort | cmp -s - counts ||
  fail "the counts differ"
echo "All $(wc -l <counts) counts are the same: no word was lost or counted twice."

step "Checkpoints are incremental: each stored only the ADDED part of its SIZE"
show cairn list state/checkpoints
echo "Now and then RocksDB merges its files, and the next checkpoint stores the merged one."

step "Convert the last one to a savepoint in Apache Flink's format, without the program"
show cairn convert state/checkpoints savepoint
show cairn inspect savepoint
echo "\$ cairn dump savepoint --state count | head -3"
cairn dump savepoint --state count | head -3
