#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/checkpoint/completion.h"
#include "engine/checkpoint/stager.h"
#include "engine/support/task_queue.h"

namespace cairn::detail {

/// Publishes checkpoints one at a time on a thread of its own, so that no backend's flushing waits
/// for the storage. Thread-safe.
class Publisher {
 public:
  struct Job {
    std::vector<Capture> captures;

    /// Throws if the checkpoint is not fit to be stored.
    std::function<void(const CheckpointContents&)> validate;
    DirectoryWriter::Retain retain;
    std::function<std::shared_ptr<const void>(DirectoryWriter::Stored)> make_result;
  };

  Publisher(std::shared_ptr<Storage> storage, const Takeover& takeover)
      : writer_(std::make_shared<DirectoryWriter>(std::move(storage), takeover)) {}

  [[nodiscard]] DirectoryWriter& writer() const { return *writer_; }

  /// A completion that `cancel_if` and `stop` know of.
  std::shared_ptr<Completion> expect(CheckpointId id);

  void submit(std::shared_ptr<Completion> completion, Job job);
  void post_after(std::chrono::milliseconds delay, TaskQueue::Task task);

  void cancel_if(const std::function<bool(CheckpointId)>& matches, std::string_view reason);

  /// Finishes what was submitted, and cancels the rest.
  void stop();

 private:
  std::vector<std::shared_ptr<Completion>> expected();

  const std::shared_ptr<DirectoryWriter> writer_;
  const std::shared_ptr<Stager> stager_ = std::make_shared<Stager>(writer_);
  std::mutex mutex_;
  std::vector<std::weak_ptr<Completion>> expected_;
  TaskQueue queue_{"cairn-publish"};
};

}  // namespace cairn::detail
