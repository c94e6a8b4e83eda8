#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/table/biased_lock.h"
#include "engine/table/index_memory.h"
#include "engine/table/memory/page_pool.h"
#include "engine/table/recent_peak.h"
#include "engine/table/thresholds.h"

namespace cairn::detail {

class BudgetShare;

/// The state behind a MemoryBudget, which any number of backends share.
///
/// The tables get what nothing else needs. While a backend uses RocksDB, these come first:
/// - RocksDB's block cache and write buffers and IndexMemory, which together may take a quarter;
/// - loans, for sorting and for what each database and column family takes;
/// - the copies that flushes and compactions make of large entries;
/// - a reserve, for their other buffers and for the gaps between allocations.
///
/// All functions are thread-safe.
class Budget {
 public:
  explicit Budget(std::size_t limit_bytes);

  [[nodiscard]] std::size_t limit_bytes() const { return limit_bytes_; }
  [[nodiscard]] std::size_t used_bytes() const;
  [[nodiscard]] const std::shared_ptr<rocksdb::Cache>& block_cache() const { return block_cache_; }

  [[nodiscard]] std::size_t full_cache_bytes() const;

  /// The size of the write buffer of one database. All of them together take at most half the
  /// cache, as long as that leaves each 128 KiB.
  [[nodiscard]] std::size_t write_buffer_bytes() const;

  [[nodiscard]] const std::shared_ptr<PagePool>& page_pool() const { return page_pool_; }
  [[nodiscard]] IndexMemory& index_memory() { return index_memory_; }

  /// Counts memory that is not in a table, for as long as it lives. The budget must outlive it.
  class Loan {
   public:
    Loan(std::atomic<std::size_t>& total, std::size_t bytes) : total_(total), bytes_(bytes) {
      total_ += bytes_;
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { total_ -= bytes_; }

    [[nodiscard]] std::size_t bytes() const { return bytes_; }

   private:
    std::atomic<std::size_t>& total_;
    const std::size_t bytes_;
  };

  [[nodiscard]] std::unique_ptr<Loan> lend(std::size_t bytes) {
    return std::make_unique<Loan>(lent_bytes_, bytes);
  }

  /// Lends up to `wanted_bytes`. All sorts together get a quarter of the limit, but each gets at
  /// least 1 MiB.
  [[nodiscard]] std::unique_ptr<Loan> lend_for_sorting(std::size_t wanted_bytes);

  /// What a compaction should take at most for large entries.
  [[nodiscard]] std::size_t merge_allowance_bytes() const { return limit_bytes_ / 4; }

  RecentPeak flush_memory;
  RecentPeak merge_memory;

  /// The thresholds of the stores that share this budget. They must be set before a store is
  /// opened.
  Thresholds thresholds;

 private:
  friend class BudgetShare;

  [[nodiscard]] std::size_t cache_bytes() const;

  /// Brings `table_limit_bytes` up to date, which is too slow to do at each look.
  void renew_table_limit();
  [[nodiscard]] std::size_t table_limit_bytes() const { return table_limit_bytes_; }

  /// The limit for the tables that cannot shrink. It does not depend on the work of the moment,
  /// because exceeding it is an error.
  [[nodiscard]] std::size_t fixed_limit_bytes() const {
    return limit_bytes_ - (cache_users_ > 0 ? limit_bytes_ / 3 : 0);
  }

  const std::size_t limit_bytes_;
  const std::shared_ptr<rocksdb::Cache> block_cache_;
  const std::shared_ptr<PagePool> page_pool_;
  IndexMemory index_memory_;
  std::atomic<std::size_t> table_limit_bytes_ = limit_bytes_;

  /// The limit at which writes wait. When the table limit falls below the claims during a flush,
  /// this stays behind until the flush ends, or one write would have to wait for all of it.
  std::atomic<std::size_t> waiting_limit_bytes_ = 0;

  std::atomic<std::size_t> lent_bytes_ = 0;
  std::atomic<std::size_t> sorting_bytes_ = 0;
  std::atomic<std::size_t> table_bytes_ = 0;
  std::atomic<std::size_t> fixed_bytes_ = 0;  // the part of that in tables that cannot shrink
  std::atomic<std::size_t> share_count_ = 0;
  std::atomic<std::size_t> cache_users_ = 0;
  std::mutex mutex_;
  std::vector<BudgetShare*> shares_;
};

/// One table's claim on a budget. A table claims memory in steps, so that most operations touch no
/// shared counter. The functions are called with the table's lock held.
class BudgetShare {
 public:
  /// Frees about this many bytes of the table, or starts to, without waiting, and lowers the claim.
  /// It is null for a heap table, which has nowhere else to put its data.
  using Shrink = std::function<void(std::size_t bytes)>;

  BudgetShare(std::shared_ptr<Budget> budget, BiasedLock& table_lock, Shrink shrink);
  BudgetShare(const BudgetShare&) = delete;
  BudgetShare& operator=(const BudgetShare&) = delete;
  ~BudgetShare() { leave(); }

  /// Gives the claim up for good. After this, `shrink` is not running and is not called. It needs
  /// no lock.
  void leave();

  /// Claims what the table uses and a step more, even if that is over the limit.
  void claim(std::size_t used_bytes);
  [[nodiscard]] std::size_t claimed_bytes() const {
    return claimed_bytes_.load(std::memory_order_relaxed);
  }

  /// By how much all claims together are over the limit.
  [[nodiscard]] std::size_t excess_bytes() const;

  /// By how much they may grow before writes have to wait.
  [[nodiscard]] std::size_t unclaimed_bytes() const;

  /// Says that this table is not waiting for a flush, so writes can be held to the present limit.
  void note_no_flush() { budget_->waiting_limit_bytes_ = budget_->table_limit_bytes(); }

  /// Whether the claims are so little over the limit that a write should only be slowed down.
  [[nodiscard]] bool may_overdraw() const {
    return budget_->table_bytes_ < budget_->waiting_limit_bytes_ + (budget_->limit_bytes_ / 32);
  }

  /// Whether the claims would be over the limit even if every table that can shrink were empty.
  [[nodiscard]] bool cannot_fit() const {
    return budget_->fixed_bytes_ > budget_->fixed_limit_bytes();
  }

  /// Says that the table has taken an entry of this size, which a flush may have to copy.
  void note_entry(std::size_t bytes);

  /// Whether the claims would be well under the limit if this one were smaller by `bytes`.
  [[nodiscard]] bool would_fit_without(std::size_t bytes) const {
    return budget_->table_bytes_ < bytes + (budget_->table_limit_bytes() / 32 * 31);
  }

  /// Whether the claims are near enough to the limit that flushing should start.
  [[nodiscard]] bool crowded() const;

  /// Whether this claim is so small that it should go over the limit sooner than shrink.
  [[nodiscard]] bool at_floor() const;

  /// Makes another table shrink, and returns false if none did. The other table must be idle or
  /// larger than this table, unless this table cannot shrink itself.
  bool reclaim_from_others(std::size_t bytes);

 private:
  using SteadyClock = std::chrono::steady_clock;

  bool is_idle();
  void set_claim(std::size_t bytes);

  const std::shared_ptr<Budget> budget_;
  BiasedLock& lock_;
  const Shrink shrink_;
  const std::size_t step_bytes_;
  std::atomic<std::size_t> claimed_bytes_ = 0;
  std::atomic<bool> left_ = false;

  // Guarded by the budget's mutex.
  std::uint64_t seen_activity_ = 0;
  SteadyClock::time_point seen_at_ = SteadyClock::now();
};

}  // namespace cairn::detail
