#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <utility>

namespace cairn::detail {

/// Decides when a compaction that can wait may start, so that each checkpoint stores about what has
/// changed, and none stores much more than its neighbours. Flushes earn credit, and compactions
/// spend it. Thread-safe.
class CompactionPace {
 public:
  void note_flush(std::uint64_t bytes) {
    // Even a tiny flush leaves a file that has to be merged.
    const auto earned =
        kCreditPerByte * std::max<std::int64_t>(static_cast<std::int64_t>(bytes), 16'384);
    const std::scoped_lock lock(mutex_);
    earned_since_checkpoint_ += earned;
    credit_ += earned;
    left_for_checkpoint_ += earned;
  }

  void note_compaction(std::uint64_t output_bytes) {
    const std::scoped_lock lock(mutex_);
    credit_ -= static_cast<std::int64_t>(output_bytes);
    has_compacted_ = true;
    left_for_checkpoint_ -= static_cast<std::int64_t>(output_bytes);
  }

  void note_checkpoint(std::uint64_t state_bytes) {
    const std::scoped_lock lock(mutex_);
    const std::int64_t earned = std::exchange(earned_since_checkpoint_, 0);
    // What a burst of writes has earned must not be spent in the small checkpoints after it.
    credit_ = std::min(credit_, kCheckpointsOfCredit * earned);
    has_compacted_ = false;
    left_for_checkpoint_ = std::max(static_cast<std::int64_t>(state_bytes / 16), earned);
  }

  /// How much more output the next checkpoint can take. A compaction that frees space needs only
  /// room and no credit, since deletes are small and earn little.
  [[nodiscard]] std::uint64_t room_bytes() const {
    const std::scoped_lock lock(mutex_);
    return static_cast<std::uint64_t>(std::max<std::int64_t>(left_for_checkpoint_, 0));
  }

  /// Whether a compaction may start. Only the first one after a checkpoint may overdraw the room.
  [[nodiscard]] bool has_room_for(std::uint64_t output_bytes) const {
    const std::scoped_lock lock(mutex_);
    return left_for_checkpoint_ > (has_compacted_ ? static_cast<std::int64_t>(output_bytes) : 0);
  }

  [[nodiscard]] std::uint64_t credit_bytes() const {
    const std::scoped_lock lock(mutex_);
    return static_cast<std::uint64_t>(std::max<std::int64_t>(credit_, 0));
  }

 private:
  static constexpr std::int64_t kCreditPerByte = 5;
  static constexpr std::int64_t kCheckpointsOfCredit = 16;

  mutable std::mutex mutex_;
  bool has_compacted_ = false;  // since the last checkpoint

  // All three count bytes of output. The first two go below zero when a compaction overdraws them.
  std::int64_t credit_ = 0;
  std::int64_t left_for_checkpoint_ = 0;
  std::int64_t earned_since_checkpoint_ = 0;
};

}  // namespace cairn::detail
