#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/state/backend_core.h"

// The two kinds of cut. Neither waits, and what they hold does not depend on the backend.

namespace cairn::detail {

/// All of a backend at a cut except its keyed entries.
class SubtaskCut {
 public:
  explicit SubtaskCut(BackendCore& core);

  [[nodiscard]] SubtaskState finish() const;

 private:
  SubtaskState subtask_;
  std::vector<std::function<OperatorState()>> operator_states_;
};

/// What a Capture holds. Thread-safe.
class CaptureData {
 public:
  CaptureData(BackendCore& core, CheckpointId id);

  /// Waits for the files and checks them. The result has one subtask, whose files are in
  /// `directory`.
  const CheckpointContents& finish(const CancelCheck& check_cancelled);

  /// For use after `finish`.
  [[nodiscard]] const std::filesystem::path& directory() const { return files_.get()->directory(); }

 private:
  const std::shared_future<std::shared_ptr<LocalFiles>> files_;
  const SubtaskCut cut_;
  std::mutex mutex_;
  CheckpointContents contents_;
};

Snapshot cut_snapshot(BackendCore& core);

}  // namespace cairn::detail
