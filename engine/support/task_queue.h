#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

namespace cairn::detail {

/// A thread that runs tasks one at a time, in the order in which they fall due. Any thread may
/// post, and what a task throws is logged.
class TaskQueue {
 public:
  using Task = std::function<void()>;

  /// `name` shows in debuggers and has at most 15 characters.
  explicit TaskQueue(const char* name);
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;
  ~TaskQueue() { stop(); }

  void post(Task task) { post_after({}, std::move(task)); }
  void post_after(std::chrono::milliseconds delay, Task task);

  /// Runs the tasks that are due, drops the others, and ends the thread. When a task of this queue
  /// calls it, all that happens after the task has returned.
  void stop();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace cairn::detail
