# Turns the lines of cairn-bench and of its peer into medians and ratios, in Markdown. It fails if
# two sides have read different data. With -v chart=FILE it also draws the ratios, as SVG.

BEGIN {
  FS = "\t"
  split("value-get value-update list-append list-read map-get map-iterate map-put count-skewed " \
        "window-timers", nine, " ")
  for (i = 1; i <= 9; i++) add_measure(nine[i], 10)
  count = split("large-load 3 large-update 2 large-update-batched 3 checkpoint-first-pause 100 " \
                "checkpoint-delta-pause 100 checkpoint-first 1.5 checkpoint-delta 1.5 " \
                "savepoint-write 3 savepoint-restore 8 restore-half 3 scale-in 10", words, " ")
  for (i = 1; i < count; i += 2) add_measure(words[i], words[i + 1])
  other_words = split("group-by-1k duckdb 0.5 group-by-10m duckdb 0.25 group-by-10m-spilled duckdb 0.25 " \
                      "paimon-append pypaimon 1 paimon-upsert pypaimon 1", others, " ")
}

function add_measure(name, ratio) {
  measures[++measure_count] = name
  target[name] = ratio
}

$4 == "checksum" {
  if (($2 in checksum) && checksum[$2] != $3) {
    print "The sides read different data in " $2 ": " $1 " has " $3 ", not " checksum[$2] >"/dev/stderr"
    failed = 1
  }
  checksum[$2] = $3
  next
}

{
  if (!(($1, $2) in runs)) order[++lines] = $1 SUBSEP $2
  unit[$2] = $4
  for (i = ++runs[$1, $2]; i > 1 && sorted[$1, $2, i - 1] > $3 + 0; i--) {
    sorted[$1, $2, i] = sorted[$1, $2, i - 1]
  }
  sorted[$1, $2, i] = $3 + 0
}

function median(side, name) {
  shown[side, name] = 1
  return (side, name) in runs ? sorted[side, name, int(runs[side, name] / 2) + 1] : 0
}

function rounded(number) { return sprintf(number >= 100 ? "%.0f" : "%.3g", number) }

function text(side, name,    number) {
  if (!(number = median(side, name))) return ""
  if (unit[name] != "ops/s") return rounded(number) " " unit[name]
  if (number >= 1e6) return rounded(number / 1e6) " M/s"
  return number >= 1e3 ? rounded(number / 1e3) " k/s" : rounded(number) "/s"
}

# The peer has no batches, so those are compared with its single steps.
function of_peer(name) { return name == "large-update-batched" ? "large-update" : name }

function ratio(side, peer, name,    own, other) {
  own = median(side, name)
  other = median(peer, of_peer(name))
  if (!own || !other) return 0
  return unit[name] == "ms" ? other / own : own / other
}

function mean_ratio(side, peer,    i, sum) {
  for (i = 1; i <= 9; i++) {
    if (!ratio(side, peer, nine[i])) return 0
    sum += log(ratio(side, peer, nine[i]))
  }
  return exp(sum / 9)
}

function judged(number, wanted) { return number ? rounded(number) (number < wanted ? " (missed)" : "") : "" }

function print_ratios(    i, name) {
  print "| Measure | Cairn RocksDB | Flink RocksDB | Ratio | Target | Flink heap | Ratio | Cairn heap | Ratio |"
  print "|---|--:|--:|--:|--:|--:|--:|--:|--:|"
  for (i = 1; i <= measure_count; i++) {
    name = measures[i]
    if (!ratio("rocksdb", "flink-rocksdb", name)) continue
    printf "| `%s` | %s | %s | %s | %s | %s | %s | %s | %s |\n", name, text("rocksdb", name),
      text("flink-rocksdb", of_peer(name)), judged(ratio("rocksdb", "flink-rocksdb", name), target[name]),
      target[name], text("flink-heap", name), judged(ratio("rocksdb", "flink-heap", name), 1),
      text("heap", name), judged(ratio("heap", "flink-heap", name), 0)
    if (i == 9 && mean_ratio("rocksdb", "flink-rocksdb")) {
      printf "| **Geometric mean** | | | **%s** | 25 | | %s | | **%s** |\n",
        judged(mean_ratio("rocksdb", "flink-rocksdb"), 25), judged(mean_ratio("rocksdb", "flink-heap"), 1),
        judged(mean_ratio("heap", "flink-heap"), 3)
    }
  }
}

function print_memory(    i, name, names) {
  print "\n| Peak memory | Cairn RocksDB | Flink RocksDB | Flink heap | Cairn heap |"
  print "|---|--:|--:|--:|--:|"
  for (i = 1; i <= split("value list map count window large", names, " "); i++) {
    name = names[i]
    if (("rocksdb", name) in runs) {
      printf "| `%s` | %s | %s | %s | %s |\n", name, text("rocksdb", name), text("flink-rocksdb", name),
        text("flink-heap", name), text("heap", name)
    }
  }
}

function print_in_flink(name, wanted,    own) {
  if (!(own = ratio("flink-cairn", "flink-rocksdb", name))) return
  if (!in_flink++) print "\n| In Flink | Cairn | Flink RocksDB | Ratio | Target |\n|---|--:|--:|--:|--:|"
  printf "| `%s` | %s | %s | %s | %s |\n", name, text("flink-cairn", name), text("flink-rocksdb", name),
    judged(own, wanted), wanted
}

function print_backend(    i, mean) {
  for (i = 1; i <= 9; i++) print_in_flink(nine[i])
  if (mean = mean_ratio("flink-cairn", "flink-rocksdb")) print "| **Geometric mean** | | | **" judged(mean, 6) "** | 6 |"
  print_in_flink("job-window", 3)
  print_in_flink("job-sql-join", 3)
  for (i = 10; i <= measure_count; i++) print_in_flink(measures[i], measures[i] ~ /^large/ ? 1 : "")
}

function print_other_peers(    i, name, peer) {
  for (i = 1; i < other_words; i += 3) {
    name = others[i]
    peer = others[i + 1]
    if (!ratio("cairn", peer, name)) continue
    if (!headed++) print "\n| Measure | Peer | Cairn | Peer's | Ratio | Target | Cairn's memory | Peer's |\n|---|---|--:|--:|--:|--:|--:|--:|"
    printf "| `%s` | %s | %s | %s | %s | %s | %s | %s |\n", name, peer, text("cairn", name), text(peer, name),
      judged(ratio("cairn", peer, name), others[i + 2]), others[i + 2], text("cairn", name "-memory"),
      text(peer, name "-memory")
  }
}

function print_rest(    i, parts) {
  print ""
  for (i = 1; i <= lines; i++) {
    split(order[i], parts, SUBSEP)
    if (!(order[i] in shown)) printf "%-14s %-28s %s\n", parts[1], parts[2], text(parts[1], parts[2])
  }
}

function x_of(number) { return 190 + 110 * log(number < 0.5 ? 1 : number * 2) / log(10) }

function draw(    i, y, name, own, height) {
  height = 22 * measure_count + 56
  print "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='" height "' " \
        "font-family='sans-serif' font-size='12'>" >chart
  print "<rect width='100%' height='100%' fill='white'/>" >chart
  print "<text x='190' y='16'>Times as fast as Flink's RocksDB backend; a tick marks the target</text>" >chart
  for (i = 1; i <= 10000; i *= 10) {
    printf "<path d='M%d 26V%d' stroke='#ddd'/><text x='%d' y='%d' text-anchor='middle'>%d</text>\n",
      x_of(i), height - 22, x_of(i), height - 8, i >chart
  }
  for (i = 1; i <= measure_count; i++) {
    name = measures[i]
    own = ratio("rocksdb", "flink-rocksdb", name)
    y = 22 * i + 10
    printf "<text x='182' y='%d' text-anchor='end'>%s</text>", y + 11, name >chart
    printf "<rect x='190' y='%d' width='%d' height='14' fill='%s'/>", y, x_of(own) - 190,
      (own < target[name] ? "#d9822b" : "#3572a5") >chart
    printf "<path d='M%d %dv18' stroke='black'/>", x_of(target[name]), y - 2 >chart
    printf "<text x='%d' y='%d'>%s</text>\n", x_of(own > target[name] ? own : target[name]) + 6, y + 11,
      rounded(own) >chart
  }
  print "</svg>" >chart
}

END {
  for (i = 1; i <= lines; i++) has_flink += order[i] ~ /^flink/
  if (has_flink) {
    print_ratios()
    print_memory()
  }
  print_backend()
  print_other_peers()
  print_rest()
  if (chart) draw()
  exit failed
}
