#include "engine/checkpoint/completion.h"

#include "cairn/error.h"
#include "engine/support/log.h"

namespace cairn {
namespace detail {

bool Completion::start() {
  const std::scoped_lock lock(mutex_);
  return !std::exchange(started_, true);
}

void Completion::cancel(std::string_view reason) {
  const auto error =
      std::make_exception_ptr(Error(ErrorKind::cancelled, fmt::format("{} {}", name_, reason)));
  {
    const std::scoped_lock lock(mutex_);
    cancellation_ = error;
  }
  fail_unstarted(error);
}

void Completion::check_cancelled() {
  const std::scoped_lock lock(mutex_);
  if (cancellation_) {
    std::rethrow_exception(cancellation_);
  }
}

void Completion::fail_unstarted(std::exception_ptr error) {
  if (start()) {
    finish(nullptr, std::move(error));
  }
}

void Completion::finish_with(const std::function<std::shared_ptr<const void>()>& work) {
  std::shared_ptr<const void> result;
  std::exception_ptr error;
  try {
    result = work();
  } catch (...) {
    error = std::current_exception();
  }
  finish(std::move(result), std::move(error));
}

void Completion::finish(std::shared_ptr<const void> result, std::exception_ptr error) {
  if (error) {
    log_failure_of(name_, [&] { std::rethrow_exception(error); });
  }
  std::unique_lock lock(mutex_);
  result_ = std::move(result);
  error_ = std::move(error);
  done_ = true;
  ended_.notify_all();
  const auto callbacks = std::exchange(callbacks_, {});
  lock.unlock();
  for (const auto& callback : callbacks) {
    call(callback);
  }
}

bool Completion::has_failed() {
  const std::scoped_lock lock(mutex_);
  return error_ != nullptr;
}

bool Completion::wait_for(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  constexpr std::chrono::milliseconds kLongest = std::chrono::years(100);
  return done_ || (timeout.count() > 0 &&
                   ended_.wait_for(lock, std::min(timeout, kLongest), [&] { return done_; }));
}

std::shared_ptr<const void> Completion::wait() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return done_; });
  if (error_) {
    std::rethrow_exception(error_);
  }
  return result_;
}

void Completion::on_done(std::function<void(const PendingBase&)> callback) {
  std::unique_lock lock(mutex_);
  if (!done_) {
    callbacks_.push_back(std::move(callback));
    return;
  }
  lock.unlock();
  call(callback);
}

void Completion::call(const std::function<void(const PendingBase&)>& callback) {
  log_failure_of("a checkpoint's callback", [&] { callback(PendingBase(shared_from_this())); });
}

}  // namespace detail

bool PendingBase::wait_for(std::chrono::milliseconds timeout) const {
  return completion_->wait_for(timeout);
}

void PendingBase::cancel() const { completion_->cancel("was cancelled"); }

std::shared_ptr<const void> PendingBase::wait_for_result() const { return completion_->wait(); }

void PendingBase::call_when_done(std::function<void(const PendingBase&)> callback) const {
  completion_->on_done(std::move(callback));
}

}  // namespace cairn
