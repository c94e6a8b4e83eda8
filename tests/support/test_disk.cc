#include "tests/support/test_disk.h"

#include <cerrno>

namespace cairn::test {
namespace {

ssize_t failure(int error_number) {
  errno = error_number;
  return -1;
}

}  // namespace

TestDisk::TestDisk() {
  intercept_system_calls(root_, [this](const SystemCall& call) { return handle(call); });
}

void TestDisk::arm(Plan plan) {
  const std::scoped_lock lock(mutex_);
  plan_ = std::move(plan);
  candidates_ = 0;
  struck_.reset();
}

std::size_t TestDisk::heal() {
  const std::scoped_lock lock(mutex_);
  plan_.reset();
  healed_.notify_all();
  return candidates_;
}

std::optional<SystemCall> TestDisk::struck() {
  const std::scoped_lock lock(mutex_);
  return struck_;
}

bool TestDisk::is_stalled() {
  const std::scoped_lock lock(mutex_);
  return stalled_;
}

void TestDisk::observe(std::function<void(Durability&)> observer) {
  const std::scoped_lock lock(mutex_);
  observer_ = std::move(observer);
}

DiskImage TestDisk::after_crash(Survivors survivors, std::mt19937_64& random) {
  const DirectCalls direct;
  const std::scoped_lock lock(mutex_);
  return durability_.after_crash(survivors, random);
}

ssize_t TestDisk::handle(const SystemCall& call) {
  std::unique_lock lock(mutex_);
  if (plan_ && can_strike(call)) {
    const bool lasts = plan_->fault == Fault::disk_full || plan_->fault == Fault::no_descriptors;
    if (const std::size_t number = candidates_++;
        number == plan_->after || (lasts && number > plan_->after)) {
      return strike(call, lock);
    }
  }
  return perform(call, call.bytes);
}

bool TestDisk::can_strike(const SystemCall& call) const {
  using enum SystemCall::Kind;
  if (call.path.native().find(plan_->path_part) == std::string::npos) {
    return false;
  }
  switch (plan_->fault) {
    case Fault::io_error:
      break;
    case Fault::read_error:
      return call.kind == read;
    case Fault::sync_error:
      return call.kind == sync;
    case Fault::short_write:
      return call.kind == write && call.bytes > 1;
    case Fault::disk_full:
      return call.kind == create || call.kind == write || call.kind == link || call.kind == rename;
    case Fault::no_descriptors:
      return call.kind == open || call.kind == create;
    case Fault::stall:
      return (call.kind == write || call.kind == sync) &&
             std::this_thread::get_id() != test_thread_;
  }
  return true;
}

ssize_t TestDisk::strike(const SystemCall& call, std::unique_lock<std::mutex>& lock) {
  const bool first = !struck_;
  if (first) {
    struck_ = {call.kind, call.path};
  }
  switch (plan_->fault) {
    case Fault::io_error:
    case Fault::read_error:
    case Fault::sync_error:
      if (call.kind == SystemCall::Kind::sync) {
        durability_.note_failed_sync(call.descriptor);
      }
      return failure(EIO);
    case Fault::short_write:
      return perform(call, call.bytes / 2);
    case Fault::disk_full:
      return first && call.bytes > 1 ? perform(call, call.bytes / 2) : failure(ENOSPC);
    case Fault::no_descriptors:
      return failure(EMFILE);
    case Fault::stall:
      break;
  }
  stalled_ = true;
  healed_.wait_for(lock, std::chrono::milliseconds(plan_->longest_stall), [&] { return !plan_; });
  stalled_ = false;
  return perform(call, call.bytes);
}

ssize_t TestDisk::perform(const SystemCall& call, std::size_t bytes) {
  using enum SystemCall::Kind;
  std::error_code unknown;
  const bool is_new = call.kind == create && !fs::exists(call.path, unknown);
  const ssize_t result = call.kind == sync ? 0 : call.perform(bytes);
  const int error_number = errno;
  if (call.kind == sync) {
    durability_.note_synced(call.descriptor);
  } else if (is_new) {
    durability_.note_created(call.path);
  }
  const bool is_disposable =
      call.kind != sync && call.path.native().starts_with((root_ / "work").native());
  if (observer_ && call.kind != open && call.kind != read && !is_disposable) {
    observer_(durability_);
  }
  errno = error_number;
  return result;
}

}  // namespace cairn::test
