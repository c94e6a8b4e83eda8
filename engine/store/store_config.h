#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "cairn/clock.h"
#include "cairn/snapshot.h"

namespace cairn::detail {

class Budget;

struct StoreConfig {
  std::filesystem::path work_dir;
  std::uint32_t max_parallelism = 0;
  KeyGroupRange key_groups;
  std::shared_ptr<Budget> budget;
  std::shared_ptr<const Clock> clock;

  /// What to start from, or both null. The store's first states are the operator's keyed ones, in
  /// their order. Neither is used once the store is open.
  const Snapshot* snapshot = nullptr;
  const OperatorInfo* restored = nullptr;
};

}  // namespace cairn::detail
