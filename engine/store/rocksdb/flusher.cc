#include "engine/store/rocksdb/flusher.h"

#include "engine/support/log.h"

namespace cairn::detail {

void Flusher::flush(std::shared_ptr<const Generation> generation, Timestamp frozen_at) {
  queue_.post([this, generation = std::move(generation), frozen_at] {
    try {
      check_healthy();
      database_.apply(*generation, frozen_at);
    } catch (const std::exception& cause) {
      fail(cause);
      return;
    }
    const std::scoped_lock lock(mutex_);
    applied_ = generation->number;
    news_ = true;
    progressed_.notify_all();
  });
}

GenerationNumber Flusher::take_applied() {
  const std::scoped_lock lock(mutex_);
  news_ = failure_.has_value();
  return applied_;
}

void Flusher::wait_for(GenerationNumber generation) {
  std::unique_lock lock(mutex_);
  progressed_.wait(lock, [&] { return applied_ >= generation || failure_; });
}

void Flusher::check_healthy() {
  const std::scoped_lock lock(mutex_);
  if (failure_) {
    throw Error(failure_->kind(), failure_->what());
  }
}

void Flusher::fail(const std::exception& cause) {
  fail_with(
      {ErrorKind::failed,
       fmt::format("the backend failed and must be restored from a checkpoint: {}", cause.what())});
}

void Flusher::abandon() {
  fail_with({ErrorKind::cancelled, "the backend was disposed of"});
  database_.interrupt();
  queue_.stop();
}

void Flusher::fail_with(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (failure_) {
    return;
  }
  if (error.kind() == ErrorKind::failed) {
    log(LogLevel::error, "{}", error.what());
  }
  failure_ = error;
  news_ = true;
  progressed_.notify_all();
}

}  // namespace cairn::detail
