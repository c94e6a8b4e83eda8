#pragma once

#include <atomic>

#include "engine/checkpoint/directory_writer.h"
#include "engine/support/task_queue.h"

namespace cairn::detail {

/// Stores the next bases of changelogs on a thread of its own, so that the first checkpoint on a
/// new base is as quick as any other. Thread-safe.
class Stager {
 public:
  explicit Stager(std::shared_ptr<DirectoryWriter> writer) : writer_(std::move(writer)) {}

  /// If it fails, the checkpoint that needs the files stores them.
  void stage(DirectoryWriter::Owner owner, std::shared_ptr<const FutureFiles> upcoming);

  /// Cancels what is under way, and deletes what no checkpoint has used.
  void stop();

 private:
  const std::shared_ptr<DirectoryWriter> writer_;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  std::optional<TaskQueue> queue_;  // most writers never need it
};

}  // namespace cairn::detail
