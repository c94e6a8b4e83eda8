#include "engine/table/budget.h"

#include <algorithm>

#include "cairn/memory_budget.h"
#include "engine/rocksdb/compat.h"
#include "engine/table/memory/block_recycler.h"

namespace cairn {
namespace detail {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr std::size_t kSmallestCacheBytes = 2 * kMiB;
constexpr std::size_t kLargestStepBytes = std::size_t{256} << 10;
constexpr std::size_t kMostRetainedBytes = 32 * kMiB;
constexpr std::chrono::milliseconds kIdleAfter{500};

std::shared_ptr<rocksdb::Cache> make_block_cache(std::size_t bytes) {
  rocksdb::LRUCacheOptions options;
  options.capacity = bytes;
  options.num_shard_bits = 3;  // so that the whole filter of a flush fits into one shard
  options.memory_allocator = make_block_recycler();
  return rocksdb::NewLRUCache(options);
}

}  // namespace

Budget::Budget(std::size_t limit_bytes)
    : limit_bytes_(limit_bytes),
      block_cache_(make_block_cache(full_cache_bytes())),
      page_pool_(std::make_shared<PagePool>(
          std::clamp(limit_bytes / 64, kLargestStepBytes, kMostRetainedBytes))),
      index_memory_(block_cache_, thresholds) {}

std::size_t Budget::full_cache_bytes() const {
  return std::max(limit_bytes_ / 4, kSmallestCacheBytes);
}

std::size_t Budget::write_buffer_bytes() const {
  constexpr std::size_t kKiB = 1024;
  const std::size_t usual = std::clamp(full_cache_bytes() / 16, 512 * kKiB, 4 * kMiB);
  const std::size_t share = full_cache_bytes() / 2 / std::max<std::size_t>(cache_users_, 1);
  return std::min(usual, std::max(share, 128 * kKiB));
}

std::size_t Budget::cache_bytes() const {
  return block_cache_->GetUsage() + index_memory_.used_bytes();
}

std::size_t Budget::used_bytes() const { return table_bytes_ + cache_bytes() + sorting_bytes_; }

std::unique_ptr<Budget::Loan> Budget::lend_for_sorting(std::size_t wanted_bytes) {
  const std::scoped_lock lock(mutex_);
  const std::size_t left =
      (limit_bytes_ / 4) - std::min<std::size_t>(limit_bytes_ / 4, sorting_bytes_);
  return std::make_unique<Loan>(sorting_bytes_, std::max(std::min(wanted_bytes, left), kMiB));
}

void Budget::renew_table_limit() {
  std::size_t others = sorting_bytes_;
  if (cache_users_ > 0) {
    const std::size_t reserve = std::max(limit_bytes_ / 12, std::min(limit_bytes_ / 6, 24 * kMiB));
    others += reserve + std::min(cache_bytes(), limit_bytes_ / 4) + lent_bytes_;
  }
  // With less than a quarter, the tables would flush too often. A flush of large entries is worth
  // its cost even if it has only one of them.
  others = std::min(others, limit_bytes_ / 4 * 3) + flush_memory.bytes() + merge_memory.bytes();
  const std::size_t limit = limit_bytes_ - std::min(others, limit_bytes_ / 8 * 7);
  table_limit_bytes_ = limit;
  if (table_bytes_ <= limit || limit > waiting_limit_bytes_) {
    waiting_limit_bytes_ = limit;
  }
}

BudgetShare::BudgetShare(std::shared_ptr<Budget> budget, BiasedLock& table_lock, Shrink shrink)
    : budget_(std::move(budget)),
      lock_(table_lock),
      shrink_(std::move(shrink)),
      step_bytes_(std::min(budget_->limit_bytes_ / 256, kLargestStepBytes)) {
  const std::scoped_lock lock(budget_->mutex_);
  budget_->shares_.push_back(this);
  ++budget_->share_count_;
  if (shrink_) {
    ++budget_->cache_users_;
  }
}

void BudgetShare::leave() {
  const std::scoped_lock lock(budget_->mutex_);
  const std::size_t left = std::erase(budget_->shares_, this);
  budget_->share_count_ -= left;
  if (shrink_) {
    budget_->cache_users_ -= left;
  }
  left_ = true;
  set_claim(0);
  budget_->renew_table_limit();
}

void BudgetShare::claim(std::size_t used_bytes) {
  const std::size_t before = claimed_bytes();
  set_claim(used_bytes + step_bytes_);
  if (claimed_bytes() > before) {
    budget_->renew_table_limit();
  }
  // A borrower may still be at work when the share leaves, and its claim would never be returned.
  if (left_) {
    set_claim(0);
  }
}

void BudgetShare::set_claim(std::size_t bytes) {
  const std::size_t change = bytes - claimed_bytes_.exchange(bytes);
  budget_->table_bytes_ += change;
  if (!shrink_) {
    budget_->fixed_bytes_ += change;
  }
}

std::size_t BudgetShare::excess_bytes() const {
  const std::size_t claimed = budget_->table_bytes_;
  return claimed - std::min(claimed, budget_->table_limit_bytes());
}

std::size_t BudgetShare::unclaimed_bytes() const {
  const std::size_t limit = budget_->waiting_limit_bytes_;
  return limit - std::min<std::size_t>(limit, budget_->table_bytes_);
}

void BudgetShare::note_entry(std::size_t bytes) {
  // These are the copies of a value that its handle, its flush and the check of its file make, and
  // those of the smallest and of the usual compaction. The memory for a compaction is set aside
  // now, since the table may be idle when that starts.
  constexpr std::size_t kCopiesInFlush = 7;
  constexpr std::size_t kCopiesInSmallestMerge = 7;
  constexpr std::size_t kCopiesInUsualMerge = 20;
  if (bytes >= kLargestStepBytes) {
    const std::size_t usual =
        std::min(kCopiesInUsualMerge * bytes, budget_->merge_allowance_bytes());
    budget_->flush_memory.note(kCopiesInFlush * bytes);
    budget_->merge_memory.note(std::max(kCopiesInSmallestMerge * bytes, usual));
    budget_->renew_table_limit();
  }
}

bool BudgetShare::crowded() const {
  return budget_->table_bytes_ > budget_->table_limit_bytes() / 4 * 3;
}

bool BudgetShare::at_floor() const {
  return claimed_bytes() <=
         step_bytes_ + (budget_->table_limit_bytes() / 8 / budget_->share_count_);
}

bool BudgetShare::reclaim_from_others(std::size_t bytes) {
  if (budget_->share_count_ == 1) {
    return false;
  }
  const std::scoped_lock lock(budget_->mutex_);
  struct Candidate {
    bool idle;
    std::size_t claimed_bytes;
    BudgetShare* share;
  };
  std::vector<Candidate> candidates;
  for (BudgetShare* other : budget_->shares_) {
    const bool idle = other->is_idle();
    const bool can_give = other != this && other->shrink_ && !other->at_floor();
    if (can_give && (idle || !shrink_ || other->claimed_bytes() > claimed_bytes() + bytes)) {
      candidates.push_back({idle, other->claimed_bytes(), other});
    }
  }
  // Idle tables give first, and then the largest.
  std::ranges::sort(candidates, std::greater{}, [](const Candidate& candidate) {
    return std::pair(candidate.idle, candidate.claimed_bytes);
  });
  for (const Candidate& candidate : candidates) {
    BudgetShare& other = *candidate.share;
    other.lock_.try_borrow([&] { other.shrink_(bytes); });
    if (other.claimed_bytes() < candidate.claimed_bytes) {
      return true;
    }
  }
  return false;
}

bool BudgetShare::is_idle() {
  const SteadyClock::time_point now = SteadyClock::now();
  if (const std::uint64_t activity = lock_.activity(); activity != seen_activity_) {
    seen_activity_ = activity;
    seen_at_ = now;
  }
  return now - seen_at_ >= kIdleAfter;
}

}  // namespace detail

MemoryBudget::MemoryBudget(std::size_t limit_bytes)
    : budget_(std::make_shared<detail::Budget>(limit_bytes)) {}

std::size_t MemoryBudget::limit_bytes() const { return budget_->limit_bytes(); }
std::size_t MemoryBudget::used_bytes() const { return budget_->used_bytes(); }

}  // namespace cairn
