#pragma once

#include <atomic>

#include "engine/store/store_config.h"
#include "engine/table/budget.h"
#include "engine/table/table.h"

namespace cairn::detail {

/// A table with its lock and its share of the budget. A store owns it together with the store's
/// heap snapshots, which may outlive the store.
struct SharedTable {
  SharedTable(const StoreConfig& config, Backing* backing, BudgetShare::Shrink shrink)
      : table(config.key_groups, backing, config.thresholds(),
              Access::data(config.options.memory)->page_pool()),
        share(Access::data(config.options.memory), lock, std::move(shrink)) {
    table.on_fragmentation([this] { needs_maintenance = true; });
  }

  /// Brings the claim on the budget up to date.
  void renew_claim() { share.claim(table.used_bytes()); }

  /// Guards `table` and `share`.
  BiasedLock lock;

  /// Any thread sets this to make the next operation stop for maintenance: to release a generation
  /// that has been applied, to free garbage, or to report a failure.
  std::atomic<bool> needs_maintenance = false;

  Table table;
  BudgetShare share;
};

}  // namespace cairn::detail
