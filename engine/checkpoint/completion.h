#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "cairn/pending.h"
#include "cairn/snapshot.h"

namespace cairn::detail {

/// What stands behind a Pending. Whoever starts it is the one to end it. Thread-safe.
class Completion : public std::enable_shared_from_this<Completion> {
 public:
  /// `name` is for messages.
  Completion(CheckpointId id, std::string name) : id_(id), name_(std::move(name)) {}

  [[nodiscard]] CheckpointId id() const { return id_; }

  /// False if something else has started it, to fail it.
  bool start();

  /// Fails it at once if the work has not started. Otherwise `check_cancelled` will.
  void cancel(std::string_view reason);
  void check_cancelled();

  /// Fails it, but only if the work has not started.
  void fail_unstarted(std::exception_ptr error);

  /// Ends it with the result or the failure of `work`.
  void finish_with(const std::function<std::shared_ptr<const void>()>& work);

  bool has_failed();
  bool wait_for(std::chrono::milliseconds timeout);
  std::shared_ptr<const void> wait();
  void on_done(std::function<void(const PendingBase&)> callback);

 private:
  void finish(std::shared_ptr<const void> result, std::exception_ptr error);
  void call(const std::function<void(const PendingBase&)>& callback);

  const CheckpointId id_;
  const std::string name_;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool started_ = false;
  bool done_ = false;
  std::exception_ptr cancellation_;
  std::shared_ptr<const void> result_;
  std::exception_ptr error_;
  std::vector<std::function<void(const PendingBase&)>> callbacks_;
};

}  // namespace cairn::detail
