#pragma once

#include "cairn/batch_sink.h"
#include "cairn/paimon/stream_write.h"

namespace cairn::paimon {

/// What recovery does if the table does not show that it matches the checkpoint: the snapshots that
/// would tell have expired, or it has later commits of the job, or lacks earlier ones.
enum class OnUnknownCommit : std::uint8_t {
  fail,              ///< With `in_doubt`.
  assume_committed,  ///< Go on without the checkpoint's output. Rows may be missing or doubled.
  assume_missing,    ///< Commit it, unless the table shows it, and go on. The same holds.
};

struct SinkOptions {
  WriterOptions writer = {};
  OnUnknownCommit on_unknown_commit = OnUnknownCommit::fail;
};

/// Writes to a table exactly once. Give it to a SinkOperator or to a columnar runner before any
/// other use. Its commit user is random, and is kept in the checkpoints.
class Sink final : public BatchSink {
 public:
  explicit Sink(Table table, const SinkOptions& options = {});
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  ~Sink() override;

  /// As Writer::write, on the thread that takes the checkpoints.
  void write(const Batch& batch) override { write(batch, RowKind::insert); }
  void write(const Batch& batch, RowKind kind);

  /// For a job with several workers, each of which has a writer. A worker adds its own at its cut,
  /// and the SinkOperator joins the checkpoint after all have. Any thread may call these two.
  [[nodiscard]] Writer new_writer() const;
  void add(const Checkpoint& checkpoint, Writer& writer);

  [[nodiscard]] Batch check(const Batch& batch) const override;
  bool recover(std::span<const std::string> transactions) override;
  std::string prepare(CheckpointId id) override;
  void commit(std::string_view transaction) override;

 private:
  class Session;
  [[nodiscard]] Session& session() const;

  const Table table_;
  const SinkOptions options_;
  std::unique_ptr<Session> session_;
};

}  // namespace cairn::paimon
