#include "engine/checkpoint/publisher.h"

#include "engine/state/cut.h"
#include "engine/support/log.h"
#include "formats/fail.h"

namespace cairn::detail {
namespace {

/// It takes the job by value, so that the captures' files are gone when the result is announced.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::shared_ptr<const void> run(DirectoryWriter& writer, Stager& stager, Completion& completion,
                                Publisher::Job job) {
  const CancelCheck check_cancelled = [&] { completion.check_cancelled(); };
  CheckpointContents checkpoint{completion.id(), std::numeric_limits<Timestamp>::max()};
  for (const Capture& capture : job.captures) {
    const CheckpointContents& part = capture.data().finish(check_cancelled);
    checkpoint.time_ms = std::min(checkpoint.time_ms, part.time_ms);
    checkpoint.subtasks.push_back(part.subtasks.front());
  }
  job.validate(checkpoint);
  auto stored = writer.publish(std::move(checkpoint), check_cancelled, job.retain);
  for (std::size_t i = 0; i < job.captures.size(); ++i) {
    const SubtaskState& subtask = stored.checkpoint.subtasks[i];
    job.captures[i].data().note_stored(subtask);
    if (auto upcoming = job.captures[i].data().take_upcoming()) {
      stager.stage({subtask.operator_id, subtask.index}, std::move(upcoming));
    }
  }
  log(LogLevel::info, "stored checkpoint {} in {}", completion.id(), writer.storage()->location());
  return job.make_result(std::move(stored));
}

}  // namespace

std::shared_ptr<Completion> Publisher::expect(CheckpointId id) {
  auto completion = std::make_shared<Completion>(id, fmt::format("checkpoint {}", id));
  const std::scoped_lock lock(mutex_);
  std::erase_if(expected_, [](const auto& each) { return each.expired(); });
  expected_.push_back(completion);
  return completion;
}

void Publisher::submit(std::shared_ptr<Completion> completion, Job job) {
  const std::scoped_lock lock(mutex_);
  if (!completion->start()) {
    return;
  }
  queue_.post([writer = writer_, stager = stager_, completion = std::move(completion),
               job = std::move(job)]() mutable {
    completion->finish_with([&] { return run(*writer, *stager, *completion, std::move(job)); });
  });
}

void Publisher::post_after(std::chrono::milliseconds delay, TaskQueue::Task task) {
  queue_.post_after(delay, std::move(task));
}

std::vector<std::shared_ptr<Completion>> Publisher::expected() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Completion>> alive;
  for (const auto& each : expected_) {
    if (auto completion = each.lock()) {
      alive.push_back(std::move(completion));
    }
  }
  return alive;
}

void Publisher::cancel_if(const std::function<bool(CheckpointId)>& matches,
                          std::string_view reason) {
  for (const auto& completion : expected()) {
    if (matches(completion->id())) {
      completion->cancel(reason);
    }
  }
}

void Publisher::stop() {
  for (const auto& completion : expected()) {
    completion->fail_unstarted(std::make_exception_ptr(Error(
        ErrorKind::cancelled,
        fmt::format("checkpoint {} was not ready when its writer closed", completion->id()))));
  }
  // A job that has started but is not in the queue yet gets there first.
  {
    const std::scoped_lock lock(mutex_);
  }
  queue_.stop();
  stager_->stop();
}

}  // namespace cairn::detail
