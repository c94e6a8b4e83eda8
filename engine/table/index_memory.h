#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "engine/table/thresholds.h"

namespace rocksdb {
class Cache;
}

namespace cairn::detail {

/// The memory for the indexes and filters that the backends of one budget keep of their working
/// files. It is taken off RocksDB's block cache, which has less to do while they are in use.
///
/// Together they may take three quarters of the cache's full size. Two thirds of that may go to
/// *required* leases, which last for as long as their owners want. The other leases are *optional*.
/// Each of those saves a read of about one block, so their worth is measured by their *cost*: the
/// bytes that the same kind of index or filter takes for the file's whole sorted run. When a new
/// lease does not fit, the costliest are revoked. All functions are thread-safe.
class IndexMemory {
 public:
  class Lease;

  /// `thresholds` must outlive this object.
  IndexMemory(std::shared_ptr<rocksdb::Cache> block_cache, const Thresholds& thresholds);

  [[nodiscard]] std::size_t used_bytes() const { return used_bytes_; }

  // These two return null if there is no room. This object must outlive the leases.

  std::unique_ptr<Lease> lease_required(std::size_t bytes);

  /// `revoke` must free the memory. Any thread may call it, until the lease has been destroyed, and
  /// it must not use this object.
  std::unique_ptr<Lease> lease_optional(std::size_t bytes, std::uint64_t cost,
                                        std::function<void()> revoke);

 private:
  using LeasesByCost = std::multimap<std::uint64_t, Lease*>;

  [[nodiscard]] std::size_t limit_bytes() const {
    return thresholds_.index_memory_bytes.value_or(full_cache_bytes_ / 4 * 3);
  }
  [[nodiscard]] std::size_t required_limit_bytes() const { return limit_bytes() / 3 * 2; }
  bool make_room(std::size_t bytes, std::uint64_t lowest_cost_to_revoke);
  void change_use(std::size_t before, std::size_t after);

  const std::shared_ptr<rocksdb::Cache> block_cache_;
  const std::size_t full_cache_bytes_;
  const Thresholds& thresholds_;

  mutable std::mutex mutex_;  // guards the rest, and the members of the leases
  std::atomic<std::size_t> used_bytes_ = 0;
  std::size_t required_bytes_ = 0;
  LeasesByCost optional_;
};

/// Holds some of the memory until it is destroyed.
class IndexMemory::Lease {
 public:
  explicit Lease(IndexMemory& memory) : memory_(memory) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// Replaces the estimate with which an optional lease was taken.
  void correct_to(std::size_t bytes);

 private:
  friend class IndexMemory;

  IndexMemory& memory_;
  std::size_t bytes_ = 0;
  bool is_required_ = false;

  // These are set for an optional lease that has not been revoked.
  std::function<void()> revoke_;
  LeasesByCost::iterator position_;
};

}  // namespace cairn::detail
