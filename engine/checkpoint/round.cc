#include "engine/checkpoint/round.h"

#include <algorithm>

#include "engine/snapshot/paths.h"
#include "engine/snapshot/snapshot_data.h"
#include "engine/storage/stored_files.h"
#include "engine/support/log.h"
#include "formats/fail.h"

namespace cairn::detail {

void keep_newest(std::vector<Retained>& retained, std::size_t keep) {
  const auto newest = retained.end() - static_cast<std::ptrdiff_t>(std::min(keep, retained.size()));
  retained.erase(
      std::remove_if(retained.begin(), newest, [](const Retained& each) { return !each.pinned; }),
      newest);
}

Round::Round(std::shared_ptr<Publisher> publisher, CheckpointId id,
             const CheckpointOptions& options, std::size_t keep)
    : publisher_(std::move(publisher)),
      completion_(publisher_->expect(id)),
      participants_(options.participants),
      pinned_(options.pinned),
      keep_(keep) {}

Round::~Round() {
  if (!committed_ || !has_all()) {
    log_failure_of("abandoning a checkpoint", [&] { completion_->cancel("was abandoned"); });
  }
}

void Round::add(RawBackend& backend) {
  std::unique_lock lock(mutex_);
  if (completion_->has_failed()) {
    return;
  }
  try {
    if (has_all()) {
      fail(ErrorKind::misuse, "checkpoint {} already has all its participants", id());
    }
    captures_.push_back(backend.capture(id()));
  } catch (...) {
    lock.unlock();  // callbacks run next
    completion_->fail_unstarted(std::current_exception());
    throw;
  }
  ++added_;
  submit_if_ready();
}

Pending<Snapshot> Round::commit() {
  const std::scoped_lock lock(mutex_);
  if (participants_ == 0 && added_ == 0 && !completion_->has_failed()) {
    fail(ErrorKind::misuse, "checkpoint {} has no backend; add one before the commit", id());
  }
  if (!std::exchange(committed_, true)) {
    submit_if_ready();
  }
  return Pending<Snapshot>(PendingBase(completion_));
}

void Round::time_out() {
  std::unique_lock lock(mutex_);
  if (has_all()) {
    return;
  }
  const Error error(ErrorKind::timed_out,
                    fmt::format("checkpoint {} timed out with {} of its {} participants", id(),
                                added_, participants_));
  lock.unlock();
  completion_->fail_unstarted(std::make_exception_ptr(error));
}

void Round::submit_if_ready() {
  if (!committed_ || !has_all()) {
    return;
  }
  const std::shared_ptr<Storage> storage = publisher_->writer().storage();
  const auto validate = [storage](const CheckpointContents& checkpoint) {
    with_context(fmt::format("cannot commit checkpoint {}", checkpoint.id),
                 [&] { require_complete(checkpoint_snapshot(storage, "", checkpoint, 0).info()); });
  };
  const auto retain = [own = id(), pinned = pinned_,
                       keep = keep_](std::vector<Retained>& retained) {
    const auto newest = std::ranges::max(retained, {}, &Retained::checkpoint_id).checkpoint_id;
    if (newest > own) {
      fail(ErrorKind::cancelled, "checkpoint {} was overtaken by checkpoint {}", own, newest);
    }
    retained.back().pinned = pinned;
    keep_newest(retained, keep);
  };
  const auto make_result = [storage](DirectoryWriter::Stored stored) {
    return std::make_shared<Snapshot>(
        checkpoint_snapshot(storage, locate(*storage, manifest_path(stored.slot)),
                            std::move(stored.checkpoint), stored.manifest_bytes));
  };
  publisher_->submit(completion_, {std::exchange(captures_, {}), validate, retain, make_result});
}

}  // namespace cairn::detail
