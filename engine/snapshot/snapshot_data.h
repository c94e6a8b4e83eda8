#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cairn/snapshot.h"
#include "formats/manifest.h"

namespace cairn::detail {

/// One subtask's keyed state in some format. Thread-safe.
class KeyedSource {
 public:
  virtual ~KeyedSource() = default;

  /// `state`, and the states of the entries, are indexes into the subtask's `keyed_states`.
  virtual std::unique_ptr<Cursor> read(KeyGroup group, std::optional<std::size_t> state) = 0;

  /// Lets go of what reading has opened, so that a pass over many subtasks holds one at a time.
  /// Open cursors go on working, and so does `read`.
  virtual void release() {}
};

/// One subtask of a snapshot.
struct Part {
  SubtaskState subtask;
  std::shared_ptr<KeyedSource> keyed;
  std::shared_ptr<Storage> storage = {};  ///< Holds `subtask.database_files`, if there are any.
};

struct FileInStorage {
  std::shared_ptr<Storage> storage;
  StoredFile file;
};

/// What a reader of any format produces.
struct SnapshotData {
  SnapshotInfo info;
  std::vector<Part> parts = {};           ///< By operator name, then by index.
  std::vector<FileInStorage> files = {};  ///< All but the metadata file, which checks itself.

  [[nodiscard]] std::span<const Part> parts_of(std::string_view operator_name) const;
};

/// Sorts the parts and fills in the operators. Fails with `incompatible` if the subtasks of an
/// operator disagree or overlap.
Snapshot make_snapshot(SnapshotData data);

/// Fails with `incompatible` unless every subtask and key group of every operator is there.
void require_complete(const SnapshotInfo& info);

/// The first key groups of `wanted` that the operator's subtasks lack; empty if it has them all.
KeyGroupRange first_gap(const OperatorInfo& op, KeyGroupRange wanted);

/// Calls `visit` with a cursor for each of the key groups in `range` that the operator has, in
/// rising order. `state` is as in Snapshot::read.
void for_each_group(const Snapshot& snapshot, const OperatorInfo& op, KeyGroupRange range,
                    std::optional<std::size_t> state,
                    const std::function<void(KeyGroup, std::unique_ptr<Cursor>)>& visit);

/// The snapshot in a few words, for messages.
std::string name_of(const SnapshotInfo& info);

}  // namespace cairn::detail
