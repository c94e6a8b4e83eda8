#include "engine/checkpoint/stager.h"

#include "formats/fail.h"

namespace cairn::detail {

void Stager::stage(DirectoryWriter::Owner owner, std::shared_ptr<const FutureFiles> upcoming) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) {
    return;
  }
  if (!queue_) {
    queue_.emplace("cairn-stage");
  }
  queue_->post([this, owner = std::move(owner), upcoming = std::move(upcoming)] {
    const CancelCheck check_cancelled = [this] {
      if (stopped_) {
        fail(ErrorKind::cancelled, "the writer closed before a changelog's new base was stored");
      }
    };
    SubtaskState base;
    wait_for_files(*upcoming, check_cancelled).describe(base, check_cancelled);
    writer_->stage(owner, std::move(base.files), check_cancelled);
  });
}

void Stager::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  queue_.reset();
  writer_->drop_staged();
}

}  // namespace cairn::detail
