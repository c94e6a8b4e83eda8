#pragma once

#include <arrow/type_fwd.h>

#include "cairn/sink.h"

namespace cairn {

/// A two-phase sink of Arrow batches: where cairn::columnar and cairn::paimon meet.
/// A runner calls it on its own thread.
class BatchSink : public TwoPhaseSink {
 public:
  /// Returns the batch in the form that `write` takes best, or fails with `bad_input` if it would
  /// refuse a row. It has no effect, so a runner can still roll the batch back.
  [[nodiscard]] virtual std::shared_ptr<arrow::RecordBatch> check(
      const std::shared_ptr<arrow::RecordBatch>& batch) const = 0;

  virtual void write(const std::shared_ptr<arrow::RecordBatch>& batch) = 0;
};

}  // namespace cairn
