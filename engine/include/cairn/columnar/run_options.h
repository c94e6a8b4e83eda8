#pragma once

#include "cairn/batch_sink.h"
#include "cairn/columnar/partition.h"

namespace cairn::columnar {

/// What becomes of a row or record that fails on its own. The others of its batch are not affected.
/// Failures of the storage and wrong calls always end the run.
enum class OnError : std::uint8_t {
  fail,  ///< The run ends with `bad_input`, naming it. The state stays at the last checkpoint.
  skip,
  dead_letter,  ///< It is skipped, and copied to GroupOptions::dead_letter_topic.
};

/// Ties a sink node to output that is committed with each checkpoint, such as a paimon::Sink.
struct SinkBinding {
  std::string node = {};

  /// Called each time that a partition is restored.
  std::function<std::unique_ptr<BatchSink>(std::int32_t partition)> make = {};

  /// For output that holds the newest row of each key: a node, such as the group-by before the
  /// sink, whose rows are all written if the output is new or does not match the checkpoint.
  std::string refill_from = {};
};

/// What both runners take. They call back on the thread that runs them.
struct RunOptions {
  PartitionOptions partition = {};

  /// A checkpoint starts when either has passed since the last one did.
  std::chrono::milliseconds every = std::chrono::seconds(1);
  std::optional<std::uint64_t> every_rows = {};

  OnError on_error = OnError::fail;

  /// Hears where each skipped row is, and what is wrong with it.
  std::function<void(const std::string& problem)> on_skipped = {};

  /// One that the restored checkpoint has can only be left out through `partition.allow_changed`.
  std::vector<SinkBinding> sinks = {};

  /// Takes the output of the sinks that go nowhere else. That is not exactly once: after a crash,
  /// rows from a file may come again, and those from Kafka may be missing.
  Emit on_output = {};

  /// Asked between batches. Once it says yes, the runner takes a last checkpoint and returns.
  std::function<bool()> should_stop = {};
};

/// A `should_stop` that says yes after SIGINT or SIGTERM. It replaces the handlers of the process.
/// A second signal of a kind ends the process at once.
std::function<bool()> stop_on_signals();

/// Since a runner was made. What it has to repeat after a failure counts again.
struct Counters {
  std::uint64_t batches = 0;
  std::uint64_t input_rows = 0;  ///< Or records.
  std::uint64_t output_rows = 0;
  std::uint64_t late_rows = 0;
  std::uint64_t skipped_rows = 0;  ///< Dead letters too.
  std::uint64_t tombstones = 0;    ///< Of sources without the column `__tombstone`.
  std::uint64_t checkpoints = 0;
  std::chrono::nanoseconds processing_time = {};
};

/// Settles what text alone cannot. A file's other rows often do; if not, it is `bad_input`.
struct TextOptions {
  enum class DateOrder : std::uint8_t { day_first, month_first };

  std::optional<char> delimiter = {};        ///< Of CSV. By default a comma, semicolon, tab or bar.
  std::optional<char> decimal_mark = {};     ///< For 1,234: a point or a comma.
  std::optional<DateOrder> date_order = {};  ///< For 01/02/2026.

  /// For a time that is a number. By default its size tells, and a small one is milliseconds.
  std::optional<arrow::TimeUnit::type> time_unit = {};
};

}  // namespace cairn::columnar
