#pragma once

#include "tests/support/support.h"

namespace cairn::test {

/// One run of a job in Flink, with the snapshots that it left and what they hold.
struct FlinkCase {
  FlinkCase(const std::string& flink_version, const std::string& case_name);

  /// Its checkpoint, native savepoint and canonical savepoint, as far as it has them.
  [[nodiscard]] std::vector<fs::path> snapshots() const;

  [[nodiscard]] Snapshot checkpoint() const { return Snapshot::open(path / "checkpoints"); }
  [[nodiscard]] Snapshot savepoint() const { return Snapshot::open(path / "savepoint-canonical"); }

  /// The operator that has the states of the job `simple`, or in the job `sql` its only one.
  [[nodiscard]] std::string main_uid() const;

  std::string version;
  std::string name;
  fs::path path;
  std::string job;
  Strings expected;  ///< The rows that Flink found, sorted.
};

std::vector<FlinkCase> flink_cases();

/// What Cairn must refuse a snapshot for; empty if it has to convert it.
std::string refusal_of(const fs::path& snapshot);

/// The rows that do, or do not, hold a text.
Strings rows_with(const Strings& rows, std::string_view text, bool wanted = true);

/// The rows without their key groups, sorted, to compare across max parallelisms.
Strings without_groups(Strings rows);

/// The differences, as `cairn diff` prints them, and the notes.
Strings differences(const Snapshot& before, const Snapshot& after);

}  // namespace cairn::test
