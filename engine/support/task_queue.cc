#include "engine/support/task_queue.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include "engine/support/log.h"

namespace cairn::detail {

using SteadyClock = std::chrono::steady_clock;

struct TaskQueue::Shared {
  /// Empty once there is nothing more to run.
  Task take() {
    std::unique_lock lock(mutex);
    while (tasks.empty() || tasks.begin()->first > SteadyClock::now()) {
      if (stopping) {
        return {};
      }
      if (tasks.empty()) {
        changed.wait(lock);
      } else {
        const SteadyClock::time_point due = tasks.begin()->first;
        changed.wait_until(lock, due);
      }
    }
    return std::move(tasks.extract(tasks.begin()).mapped());
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::multimap<SteadyClock::time_point, Task> tasks;  // equal times stay in posting order
  bool stopping = false;
};

TaskQueue::TaskQueue(const char* name)
    : shared_(std::make_shared<Shared>()), thread_([shared = shared_, name] {
        ::pthread_setname_np(::pthread_self(), name);
        while (const Task task = shared->take()) {
          log_failure_of(name, task);
        }
      }) {}

void TaskQueue::post_after(std::chrono::milliseconds delay, Task task) {
  // Longer delays would overflow the clock's nanoseconds.
  constexpr std::chrono::milliseconds kLongest = std::chrono::years(100);
  const std::scoped_lock lock(shared_->mutex);
  shared_->tasks.emplace(SteadyClock::now() + std::min(delay, kLongest), std::move(task));
  shared_->changed.notify_one();
}

void TaskQueue::stop() {
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->stopping = true;
    shared_->changed.notify_one();
  }
  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.detach();
  } else if (thread_.joinable()) {
    thread_.join();
  }
}

}  // namespace cairn::detail
