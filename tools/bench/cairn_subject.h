#pragma once

#include <filesystem>
#include <optional>

#include "cairn/backend.h"
#include "cairn/checkpoints.h"

namespace cairn::bench {

/// Cairn through its public API, with the peer's memory and otherwise its defaults.
class CairnSubject {
 public:
  explicit CairnSubject(const std::filesystem::path& directory)
      : checkpoints_(directory / "checkpoints"),
        backend_({.name = "bench",
                  .work_dir = directory / "work",
                  .memory = MemoryBudget(std::size_t{320} << 20)}) {}

  void select(std::int64_t key) { backend_.set_current_key(key); }
  void put(std::int64_t value) { state_.put(value); }
  std::optional<std::int64_t> get(std::int64_t key) {
    select(key);
    return state_.get();
  }

  void start_checkpoint() {
    finish_checkpoint();
    const Checkpoint checkpoint = checkpoints_.begin();
    checkpoint.add(backend_);
    pending_ = checkpoint.commit();
  }
  void finish_checkpoint() {
    if (pending_) {
      pending_->wait();
    }
  }

 private:
  Checkpoints checkpoints_;
  Backend<std::int64_t> backend_;
  ValueState<std::int64_t> state_ = backend_.state(ValueDescriptor<std::int64_t>{"value"});
  std::optional<Pending<Snapshot>> pending_;
};

}  // namespace cairn::bench
