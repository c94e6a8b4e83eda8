#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "cairn/clock.h"
#include "cairn/key_groups.h"
#include "cairn/memory_budget.h"
#include "cairn/snapshot.h"

namespace cairn {

struct BackendOptions {
  /// The operator's name, by which its state is found in a snapshot: Flink's uid. Required.
  std::string name = {};

  /// Where the backend keeps its working files, in a folder of its own that is deleted with it.
  /// Backends can share one. On the same file system as the checkpoints, files are linked and not
  /// copied. The default is the system's temporary directory.
  std::filesystem::path work_dir = {};

  /// The state to start from, which may have been stored at any parallelism.
  std::optional<Snapshot> restore_from = {};

  /// Start empty if `restore_from` has no operator of this name. Otherwise that is an error.
  bool allow_new_operator = false;

  /// This backend is subtask `subtask` of `parallelism`, and holds that one's key groups.
  std::uint32_t subtask = 0;
  std::uint32_t parallelism = 1;

  /// The number of key groups. It cannot change once state has been stored.
  std::uint32_t max_parallelism = kDefaultMaxParallelism;

  /// For hosts that assign key groups their own way.
  std::optional<KeyGroupRange> key_groups = {};

  MemoryBudget memory = {};

  std::shared_ptr<const Clock> clock = system_clock();
};

}  // namespace cairn
