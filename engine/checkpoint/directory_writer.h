#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "cairn/capture.h"
#include "engine/checkpoint/file_ledger.h"
#include "engine/checkpoint/manifest_log.h"
#include "engine/store/store.h"

namespace cairn::detail {

/// Stores and deletes the checkpoints of one directory. Thread-safe.
///
/// Files are stored before the manifest that names them, and deleted after the one that no longer
/// does. A crash in between leaves only orphans, which the next takeover collects.
class DirectoryWriter {
 public:
  /// Changes which checkpoints are retained. It runs under the writer's lock, and may throw.
  using Retain = std::function<void(std::vector<Retained>&)>;

  struct Stored {
    Slot slot = 0;
    CheckpointContents checkpoint;
    std::uint64_t manifest_bytes = 0;
  };

  DirectoryWriter(std::shared_ptr<Storage> storage, const Takeover& takeover);

  /// Stores the files of finished captures and publishes them as one checkpoint. `retain` sees it
  /// last in its list, with slot ManifestLog::kThisSlot. One call at a time.
  Stored publish(CheckpointContents checkpoint, const CancelCheck& check_cancelled,
                 const Retain& retain);

  /// An operator's id and the index of one of its subtasks.
  using Owner = std::pair<std::string, std::uint32_t>;

  /// Stores local files ahead of the checkpoint that will need them. They are held until one has,
  /// or until the owner stages others.
  void stage(const Owner& owner, std::vector<StoredFile> files, const CancelCheck& check_cancelled);
  void drop_staged();

  /// Publishes a change of retention, if `retain` makes one.
  void update(const Retain& retain);

  /// The checkpoint has completed, so later ones may share its files.
  void confirm(CheckpointId id);

  /// For use inside a Retain.
  [[nodiscard]] bool is_confirmed(Slot slot) const { return kept_.at(slot).confirmed; }

  /// The latest manifest, without its checkpoint. Fails with `fenced` if a write has.
  [[nodiscard]] Manifest head() const;

  [[nodiscard]] const std::shared_ptr<Storage>& storage() const { return storage_; }

 private:
  struct Kept {
    std::vector<StoredFile> files = {};
    bool confirmed = false;
  };

  void store_file(StoredFile& file, std::vector<StoredFile>& held);
  void take_staged(SubtaskState& subtask);
  void release(std::span<const StoredFile> files);
  void drop_unretained();
  [[nodiscard]] std::vector<std::string> inherited_files() const;
  void collect_orphans() const;
  void confirm(Kept& kept);

  const std::shared_ptr<Storage> storage_;
  const bool hosted_;

  mutable std::mutex mutex_;
  ManifestLog log_;
  FileLedger ledger_;
  std::map<Slot, Kept> kept_;
  std::vector<StoredFile> in_doubt_;  // named by a manifest that may have been published
  std::map<Owner, std::vector<StoredFile>> staged_;
  std::uint64_t files_stored_ = 0;
};

}  // namespace cairn::detail
