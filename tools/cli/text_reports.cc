#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports.h"
#include "terminal.h"

namespace cairn::cli {
namespace {

template <typename Number>
std::string or_unknown(const std::optional<Number>& number, const char* unknown) {
  return number ? std::to_string(*number) : unknown;
}

void print_operator(const OperatorInfo& op) {
  print_line("");
  print_line(fmt::format("operator {} (id {})", printable(op.name), op.id));
  print_line(fmt::format("  parallelism {}, max parallelism {}, {} keys",
                         op.partitioning.parallelism(), op.partitioning.max_parallelism(),
                         printable(to_string(op.key_type))));
  std::vector<Row> states{{"STATE", "TYPE", "ENTRIES", "SIZE"}};
  for (const StateInfo& state : op.states) {
    const std::string ttl = state.ttl ? fmt::format(" of {} ms", state.ttl->count()) : "";
    states.push_back({state.name, describe(state) + ttl, or_unknown(state.entries, "-"),
                      format_bytes(state.bytes)});
  }
  print_table(states, "llrr", "  ");
  if (op.partitioning.parallelism() > 1) {
    std::vector<Row> subtasks{{"SUBTASK", "KEY GROUPS", "SIZE"}};
    for (const SubtaskInfo& subtask : op.subtasks) {
      subtasks.push_back({std::to_string(subtask.index), to_string(subtask.key_groups),
                          format_bytes(subtask.bytes)});
    }
    print_table(subtasks, "llr", "  ");
  }
}

}  // namespace

void print_text(const std::vector<ListedCheckpoint>& checkpoints) {
  std::vector<Row> rows{{"CHECKPOINT", "TIME", "SIZE", "ADDED"}};
  for (const ListedCheckpoint& listed : checkpoints) {
    if (!listed.snapshot) {
      rows.push_back({or_unknown(listed.id, "?"), "-", "-", "-", listed.problem});
      continue;
    }
    const SnapshotInfo& info = listed.snapshot->info();
    rows.push_back({std::to_string(info.id), format_time(info.time), format_bytes(info.bytes),
                    format_bytes(info.added_bytes), listed.pinned ? "pinned" : ""});
  }
  print_table(rows, "rlrrl");
}

void print_text(const SnapshotInfo& snapshot) {
  const bool savepoint = snapshot.kind == SnapshotKind::savepoint;
  print_line(fmt::format("{} {}, taken {}, {}",
                         savepoint ? "savepoint of checkpoint" : "checkpoint", snapshot.id,
                         format_time(snapshot.time), format_bytes(snapshot.bytes)));
  print_line("  " + printable(snapshot.location));
  for (const OperatorInfo& op : snapshot.operators) {
    print_operator(op);
  }
}

void print_text(const VerifyReport& report) {
  std::vector<Row> rows{{"CHECKPOINT", "RESULT", "ENTRIES", "SIZE"}};
  for (const VerifiedSnapshot& each : report.snapshots) {
    rows.push_back({or_unknown(each.id, "?"), each.good ? "good" : "DAMAGED",
                    each.good ? std::to_string(each.entries) : "-", format_bytes(each.bytes)});
  }
  print_table(rows, "rlrr");
  for (const Damage& damage : report.damage) {
    const std::string affected =
        damage.affected.empty()
            ? ""
            : fmt::format(" (affects checkpoint {})", fmt::join(damage.affected, ", "));
    print_line("damaged: " + printable(damage.problem) + affected);
  }
  if (report.damage.empty()) {
    return;
  }
  print_line(report.newest_good ? fmt::format("the newest good checkpoint is {}: {}",
                                              or_unknown(report.newest_good->id, "?"),
                                              printable(report.newest_good->location))
                                : "no good checkpoint is left here");
}

void print_text(const Conversion& conversion) {
  std::uint64_t entries = 0;
  for (const OperatorInfo& op : conversion.savepoint.operators) {
    for (const StateInfo& state : op.states) {
      entries += state.entries.value_or(0);
    }
  }
  print_line(fmt::format("wrote {} from {} {}: {} entries, {}",
                         printable(conversion.savepoint.location), to_string(conversion.from.kind),
                         conversion.from.id, entries, format_bytes(conversion.savepoint.bytes)));
}

}  // namespace cairn::cli
