#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cairn/progress.h"
#include "cairn/snapshot.h"

// Looks into snapshots without user code. Those that read entries do so on all cores and in bounded
// memory, but call back only on the caller's thread. Any thread may call them. docs/commands.md
// describes the rows.

namespace cairn {

/// Narrows work down to an operator, by name or hex id, and to a state. One that matches nothing is
/// `not_found`.
struct Scope {
  std::optional<std::string> uid = {};
  std::optional<std::string> state = {};
};

struct NeededFile {
  std::string path;           ///< Where it is, or else where it was.
  std::string recorded_path;  ///< As the metadata has it.
  std::uint64_t bytes = 0;    ///< At least, for a file that checkpoints share parts of.
  bool present = false;
};

/// The files that a snapshot needs, its metadata last. Only the metadata has to be there.
std::vector<NeededFile> needed_files(const Location& where, const OpenOptions& options = {});

/// The snapshot's info, with the entries and bytes of every state. It reads the entries unless the
/// metadata has the counts. An operator that cannot be read keeps its info and gets a warning.
SnapshotInfo count_entries(const Snapshot& snapshot,
                           const std::optional<std::string>& only_uid = {},
                           const Progress& progress = {});

struct DumpOptions {
  enum class Format : std::uint8_t { json_lines, csv };

  Scope scope = {};
  /// As a row shows it in `key` or `key_hex`. A string needs no quotes.
  std::optional<std::string> key = {};
  Format format = Format::json_lines;
  Progress progress = {};
};

/// Calls `take_text` with some whole rows at a time, each with its line break.
void dump(const Snapshot& snapshot, const DumpOptions& options,
          const std::function<void(std::string_view rows)>& take_text);

struct TopOptions {
  Scope scope = {};
  std::size_t keys = 10;
  Progress progress = {};
};

/// Sizes are those of the keys and values, before any compression.
struct TopReport {
  struct State {
    std::string uid;
    StateInfo state;
  };

  /// What one key has in one state, over all namespaces.
  struct Key {
    std::string uid;
    std::string state;
    std::optional<std::string> json;  ///< Absent if it cannot be decoded.
    std::string hex;
    KeyGroup key_group = 0;
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
  };

  /// How an operator's keyed state is spread.
  struct Skew {
    std::string uid;
    std::vector<std::uint64_t> key_group_bytes;
    std::vector<std::uint64_t> subtask_bytes;
  };

  // Each is in order, the largest first.
  std::vector<State> states = {};
  std::vector<Key> keys = {};
  std::vector<Skew> skew = {};
};

TopReport top(const Snapshot& snapshot, const TopOptions& options = {});

/// An entry's rows, without line breaks. One that was added has no `before`, and one that was
/// removed no `after`.
struct Difference {
  std::optional<std::string_view> before;
  std::optional<std::string_view> after;
};

struct DiffOptions {
  Scope scope = {};
  Progress progress = {};
};

struct DiffSummary {
  std::uint64_t added = 0;
  std::uint64_t removed = 0;
  std::uint64_t changed = 0;
  std::uint64_t changed_attachments = 0;  ///< Flink's coordinator and master states.
  std::vector<std::string> notes = {};    ///< What differs besides entries, in words.
};

/// Compares the entries of two snapshots, whatever their formats and parallelisms.
DiffSummary diff(const Snapshot& before, const Snapshot& after, const DiffOptions& options,
                 const std::function<void(const Difference&)>& take);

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
/// any other failure is thrown. Flink's own streams have no checksums: there it finds what breaks
/// the format, the types or the key groups, but not a value that has turned into another.
VerifyReport verify(const Location& where, const OpenOptions& options = {},
                    const Progress& progress = {});

}  // namespace cairn
