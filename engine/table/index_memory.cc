#include "engine/table/index_memory.h"

#include <algorithm>
#include <utility>

#include "engine/rocksdb/compat.h"

namespace cairn::detail {

IndexMemory::IndexMemory(std::shared_ptr<rocksdb::Cache> block_cache, const Thresholds& thresholds)
    : block_cache_(std::move(block_cache)),
      full_cache_bytes_(block_cache_->GetCapacity()),
      thresholds_(thresholds) {}

std::unique_ptr<IndexMemory::Lease> IndexMemory::lease_required(std::size_t bytes) {
  auto lease = std::make_unique<Lease>(*this);
  const std::scoped_lock lock(mutex_);
  if (required_bytes_ + bytes > required_limit_bytes() || !make_room(bytes, 0)) {
    return nullptr;
  }
  lease->is_required_ = true;
  required_bytes_ += bytes;
  change_use(0, lease->bytes_ = bytes);
  return lease;
}

std::unique_ptr<IndexMemory::Lease> IndexMemory::lease_optional(std::size_t bytes,
                                                                std::uint64_t cost,
                                                                std::function<void()> revoke) {
  auto lease = std::make_unique<Lease>(*this);
  const std::scoped_lock lock(mutex_);
  // Leases of a similar cost would take turns in revoking each other.
  if (!make_room(bytes, 2 * cost)) {
    return nullptr;
  }
  lease->position_ = optional_.emplace(cost, lease.get());
  lease->revoke_ = std::move(revoke);
  change_use(0, lease->bytes_ = bytes);
  return lease;
}

/// Revokes nothing unless that makes enough room.
bool IndexMemory::make_room(std::size_t bytes, std::uint64_t lowest_cost_to_revoke) {
  auto first_to_revoke = optional_.end();
  for (std::size_t needed = used_bytes_ + bytes; needed > limit_bytes();) {
    if (first_to_revoke == optional_.begin()) {
      return false;
    }
    --first_to_revoke;
    if (first_to_revoke->first < lowest_cost_to_revoke) {
      return false;
    }
    needed -= first_to_revoke->second->bytes_;
  }
  while (first_to_revoke != optional_.end()) {
    Lease& lease = *first_to_revoke->second;
    std::exchange(lease.revoke_, nullptr)();
    change_use(std::exchange(lease.bytes_, 0), 0);
    first_to_revoke = optional_.erase(first_to_revoke);
  }
  return true;
}

void IndexMemory::change_use(std::size_t before, std::size_t after) {
  if (before != after) {
    used_bytes_ += after - before;
    block_cache_->SetCapacity(full_cache_bytes_ -
                              std::min<std::size_t>(used_bytes_, full_cache_bytes_));
  }
}

IndexMemory::Lease::~Lease() {
  const std::scoped_lock lock(memory_.mutex_);
  if (is_required_) {
    memory_.required_bytes_ -= bytes_;
  } else if (revoke_) {
    memory_.optional_.erase(position_);
  }
  memory_.change_use(bytes_, 0);
}

void IndexMemory::Lease::correct_to(std::size_t bytes) {
  const std::scoped_lock lock(memory_.mutex_);
  if (revoke_) {
    memory_.change_use(std::exchange(bytes_, bytes), bytes);
  }
}

}  // namespace cairn::detail
