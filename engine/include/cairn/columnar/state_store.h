#pragma once

#include <future>

#include "cairn/columnar/partition.h"

namespace cairn::columnar {

/// The checkpoints of one partition, in the hands of their one writer. Used by one thread at a
/// time.
class PartitionStore {
 public:
  virtual ~PartitionStore() = default;

  /// Cuts the partition at once. The result comes when it is durable, and is higher than every
  /// earlier id of any writer. It fails with `fenced` if another has taken over.
  ///
  /// The checkpoint must be kept, also by later writers, until `committed` is given a higher id.
  virtual std::future<CheckpointId> save(Partition& partition) = 0;

  /// A committed offset names this checkpoint now.
  virtual void committed(CheckpointId id) = 0;

  /// Fails with `not_found` if it is not there.
  virtual Snapshot load(CheckpointId id) = 0;
  virtual std::optional<Snapshot> latest() = 0;
};

/// Where the runners of one consumer group keep their state. All must see the same store.
class StateStore {
 public:
  virtual ~StateStore() = default;

  /// Fences the partition's earlier writers.
  virtual std::unique_ptr<PartitionStore> take_over(std::int32_t partition) = 0;
};

/// Incremental checkpoints in the folders `partition-N` of a directory.
std::shared_ptr<StateStore> checkpoint_store(const std::filesystem::path& directory);

/// The same in any Storage. Each partition needs one of its own.
std::shared_ptr<StateStore> checkpoint_store(
    std::function<Location(std::int32_t partition)> locate);

}  // namespace cairn::columnar
