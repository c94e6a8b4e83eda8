#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cairn/snapshot.h"

// Looks into snapshots without user code. Any thread may call these.

namespace cairn {

struct DumpOptions {
  /// An operator's name or hex id, and a state's name. One that matches nothing is `not_found`.
  std::optional<std::string> operator_name = {};
  std::optional<std::string> state = {};

  /// A key as a row shows it. A string needs no quotes.
  std::optional<std::string> key = {};
};

/// Calls `take_row` with each entry as a JSON object on one line, without the line break.
void dump(const Snapshot& snapshot, const DumpOptions& options,
          const std::function<void(std::string_view row)>& take_row);

struct VerifiedSnapshot {
  std::string location;
  std::optional<CheckpointId> id = {};
  bool good = false;
  std::uint64_t entries = 0;  ///< Of keyed state, if it is good.
  std::uint64_t bytes = 0;
};

struct Damage {
  std::string file;
  std::string problem;
  std::vector<CheckpointId> affected = {};
};

struct VerifyReport {
  std::vector<VerifiedSnapshot> snapshots = {};  ///< Oldest first.
  std::vector<Damage> damage = {};               ///< Empty if all is well.
  std::optional<VerifiedSnapshot> newest_good = {};
};

/// Reads every byte of a snapshot, or of all checkpoints in a directory. Damage is reported, and
/// any other failure is thrown.
VerifyReport verify(const Location& where);

}  // namespace cairn
