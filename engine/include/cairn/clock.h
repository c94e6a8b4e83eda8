#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

namespace cairn {

/// Milliseconds since the Unix epoch, or on whatever scale a stream's event time has.
using Timestamp = std::int64_t;

/// The source of processing time, for TTL and timers. It is read from background threads too, so
/// it must be thread-safe. It should not run backwards: what has expired may be gone.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Timestamp now() const = 0;
};

std::shared_ptr<const Clock> system_clock();

/// A clock that moves only when told to: for tests, or to expire state by event time.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Timestamp start = 0) : now_(start) {}

  [[nodiscard]] Timestamp now() const override { return now_; }
  void set(Timestamp time) { now_ = time; }
  void advance(std::chrono::milliseconds by) { now_ += by.count(); }

 private:
  std::atomic<Timestamp> now_;
};

}  // namespace cairn
