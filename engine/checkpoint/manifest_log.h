#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/snapshot/checkpoint_reader.h"

namespace cairn::detail {

/// The terms on which a writer takes a directory over.
struct Takeover {
  bool hosted = false;
  bool must_exist = false;
  bool fall_back = false;  ///< Even if the newest manifests cannot be read.
};

/// The sequence of manifests in a checkpoint directory, from the side of its one writer.
///
/// Takeovers and commits compete for the next slot, which only one can create. Old slots are
/// deleted, so a writer that slept may create one again; but the highest slot is never deleted, so
/// it then sees a higher one. Only the highest says which checkpoints exist, which makes the slot
/// it created harmless.
class ManifestLog {
 public:
  explicit ManifestLog(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}

  /// Fences all earlier writers, and returns what they left. It must be the first call.
  DirectoryListing take_over(const Takeover& takeover);

  /// Publishes the next manifest, and returns its size. A `checkpoint` is retained in the slot that
  /// it gets, as `retained` must say with kThisSlot.
  ///
  /// After a failure the manifest may exist or not, unless `surely_unpublished` says otherwise.
  /// The next one that succeeds settles that, by not retaining it.
  std::uint64_t append(const std::vector<Retained>& retained,
                       std::optional<CheckpointContents> checkpoint,
                       std::vector<std::string> reserved_files);
  static constexpr Slot kThisSlot = 0;

  [[nodiscard]] bool surely_unpublished() const { return surely_unpublished_; }

  /// Deletes the manifests, markers and leftovers of unfinished ones that the head does not need.
  void prune() const;

  /// Fails with `fenced` if an append has.
  void check_owner() const;

  /// The same, but it also asks the storage.
  void look_for_successor();

  /// The latest manifest, without its checkpoint.
  [[nodiscard]] const Manifest& head() const { return head_; }

 private:
  [[nodiscard]] bool is_highest(Slot slot) const;
  [[nodiscard]] bool is_own(Slot slot) const;
  void check_usable(const DirectoryListing& listing, const Takeover& takeover) const;
  void mark_head() const;

  const std::shared_ptr<Storage> storage_;
  Manifest head_;
  bool fenced_ = false;
  bool surely_unpublished_ = true;
};

}  // namespace cairn::detail
