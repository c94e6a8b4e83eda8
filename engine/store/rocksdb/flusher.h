#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <future>
#include <memory>
#include <mutex>

#include "engine/store/rocksdb/database.h"
#include "engine/support/task_queue.h"

namespace cairn::detail {

/// The one ordered queue to RocksDB. Frozen generations and captures both pass through it, so a
/// capture sees every generation before it and none after. Thread-safe.
///
/// Once a generation fails to apply, nothing later is applied or captured.
class Flusher {
 public:
  explicit Flusher(Database& database) : database_(database) {}

  void flush(std::shared_ptr<const Generation> generation, Timestamp frozen_at);

  /// Runs `action` between the generations flushed so far and the next. Its failure is its own.
  template <typename Action>
  auto capture(Action action) {
    auto task = std::make_shared<std::packaged_task<decltype(action())()>>(
        [this, action = std::move(action)] {
          check_healthy();
          return action();
        });
    auto result = task->get_future().share();
    queue_.post([task] { (*task)(); });
    return result;
  }

  /// Whether a generation has been applied since `take_applied`, or one has failed. Cheap.
  [[nodiscard]] bool has_news() const { return news_.load(std::memory_order_relaxed); }

  /// The newest generation that RocksDB has.
  GenerationNumber take_applied();

  /// Returns when the generation has been applied, or one has failed.
  void wait_for(GenerationNumber generation);

  /// Fails with `failed` if a generation has.
  void check_healthy();

  /// Fails as if a generation had.
  void fail(const std::exception& cause);

  /// Finishes what is queued and ends the thread.
  void finish() { queue_.stop(); }

  /// Fails what is queued with `cancelled`, and ends the thread.
  void abandon();

 private:
  void fail_with(const Error& error);

  Database& database_;
  std::atomic<bool> news_ = false;
  std::mutex mutex_;
  std::condition_variable progressed_;
  GenerationNumber applied_ = 0;
  std::optional<Error> failure_;
  TaskQueue queue_{"cairn-flush"};
};

}  // namespace cairn::detail
