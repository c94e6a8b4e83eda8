#pragma once

#include <cstddef>

namespace cairn::columnar::detail {

/// A processor that can put off its writes to the backend, if no other node reads its output. The
/// partition then has it catch up before anything looks at that backend.
class Deferring {
 public:
  virtual ~Deferring() = default;

  /// Says that nobody reads the node's output, and how much memory deferred writes may take.
  virtual void allow_deferring(std::size_t most_bytes) = 0;

  // These two are called while no mark is open. If they fail, the backend may have a part of the
  // writes.

  /// Says that the batches since the last call will not be rolled back.
  virtual void keep_batches() = 0;

  /// Makes all deferred writes.
  virtual void catch_up() = 0;
};

}  // namespace cairn::columnar::detail
