#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>

namespace cairn::detail {

/// The most memory that one kind of background work has needed lately. Such work allocates inside
/// RocksDB, and the C library keeps that memory for the next time, so it counts for a while after
/// the work has ended. All functions are thread-safe.
class RecentPeak {
 public:
  void note(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (const auto now = Clock::now(); bytes >= bytes_ || now > expiry_) {
      bytes_ = bytes;
      expiry_ = now + kLifetime;
    }
  }

  [[nodiscard]] std::size_t bytes() const {
    const std::scoped_lock lock(mutex_);
    return bytes_ > 0 && Clock::now() <= expiry_ ? bytes_ : 0;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kLifetime{30};

  mutable std::mutex mutex_;
  std::size_t bytes_ = 0;
  Clock::time_point expiry_;
};

}  // namespace cairn::detail
