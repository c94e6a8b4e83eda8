#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cairn/clock.h"
#include "cairn/key_groups.h"
#include "cairn/state_info.h"
#include "cairn/storage.h"

namespace cairn {

namespace detail {
struct SnapshotData;
}

/// Rises with each checkpoint of a directory. A savepoint keeps that of its checkpoint.
using CheckpointId = std::int64_t;

enum class SnapshotKind : std::uint8_t {
  checkpoint,
  savepoint,
  live,  ///< A backend's state at one moment. It is not stored, and ends with the process.
};

std::string_view to_string(SnapshotKind kind);

struct SubtaskInfo {
  std::uint32_t index = 0;
  KeyGroupRange key_groups = {};
  std::uint64_t bytes = 0;  ///< Of all its states.
};

struct OperatorInfo {
  std::string name = {};  ///< Flink's uid.
  std::string id = {};    ///< Flink's operator id, in hex.
  Partitioning partitioning{1};
  Type key_type = {};
  std::vector<StateInfo> states = {};  ///< Over all subtasks: the keyed ones first, each by name.
  std::vector<SubtaskInfo> subtasks = {};
};

struct SnapshotInfo {
  SnapshotKind kind = SnapshotKind::checkpoint;
  CheckpointId id = 0;
  Timestamp time = 0;
  std::string location = {};      ///< A checkpoint's manifest, or a savepoint's directory.
  std::uint64_t bytes = 0;        ///< Of all the files that it needs.
  std::uint64_t added_bytes = 0;  ///< Of those that no earlier checkpoint had stored.
  std::vector<OperatorInfo> operators = {};
};

/// A piece of keyed state, in the layout of docs/formats.md.
struct Entry {
  std::size_t state = 0;  ///< An index into the operator's `states`.
  std::string_view key;
  std::string_view value;
};

/// The entries of one key group: state by state, each in the order of its key bytes. Used by one
/// thread at a time. It may outlive its snapshot.
class Cursor {
 public:
  virtual ~Cursor() = default;

  /// The next entry, valid until the next call, or nullopt at the end.
  virtual std::optional<Entry> next() = 0;
};

/// A checkpoint, a savepoint or a backend's state at one moment, all read the same way. Reading
/// never changes what is stored. Copies are cheap, and any thread may use them.
///
/// It does not keep a checkpoint from being deleted by retention; Checkpoints::pin does.
class Snapshot {
 public:
  /// Opens a savepoint's directory, a metadata file, or a directory of checkpoints. The last gives
  /// the checkpoint with this `id`, or else the newest. Only metadata is read.
  static Snapshot open(const Location& where, std::optional<CheckpointId> id = std::nullopt);

  /// Joins snapshots of different subtasks or operators into one. It takes the highest id.
  static Snapshot combine(std::span<const Snapshot> parts);

  [[nodiscard]] const SnapshotInfo& info() const;

  /// Finds an operator by name or hex id. The `not_found` error lists those that exist.
  [[nodiscard]] const OperatorInfo& find_operator(std::string_view name_or_id) const;

  /// Reads a key group of an operator: all keyed states, or the one with index `state`.
  [[nodiscard]] std::unique_ptr<Cursor> read(std::string_view operator_name, KeyGroup group,
                                             std::optional<std::size_t> state = {}) const;

  // For Cairn's own use.
  explicit Snapshot(std::shared_ptr<const detail::SnapshotData> data) : data_(std::move(data)) {}
  [[nodiscard]] const detail::SnapshotData& data() const { return *data_; }

 private:
  std::shared_ptr<const detail::SnapshotData> data_;
};

struct ListedCheckpoint {
  std::optional<CheckpointId> id = {};  ///< Unknown if the newest manifest is damaged.
  std::string manifest = {};
  bool pinned = false;
  std::optional<Snapshot> snapshot = {};  ///< Absent if the manifest cannot be read.
  std::string problem = {};               ///< Why not.
};

/// The complete checkpoints in a directory, oldest first. It does not disturb their writer.
std::vector<ListedCheckpoint> list_checkpoints(const Location& directory);

}  // namespace cairn
