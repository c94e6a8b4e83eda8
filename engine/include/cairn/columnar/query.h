#pragma once

#include "cairn/columnar/file_runner.h"
#include "cairn/columnar/group_runner.h"
#include "cairn/paimon/sink.h"

namespace cairn::columnar {

/// The arguments of `cairn run`, which docs/run.md explains.
struct Query {
  enum class ColumnType : std::uint8_t { text, integer, number, time };

  std::vector<std::string> inputs = {};
  std::filesystem::path state = {};
  std::string output = "-";

  /// The time of its window is a column of the input, or for Kafka may be left at its default.
  GroupBy group_by = {};

  /// For the columns whose type is not to be found from the first input.
  std::map<std::string, ColumnType> types = {};

  RunOptions run = {};
  paimon::SinkOptions paimon = {};
  FileOptions files = {};

  /// Its brokers, store, sources, sinks and `on_stop` follow from the above.
  GroupOptions kafka = {};
};

struct QueryResult {
  Counters counters;
  bool finished = true;  ///< False if it was stopped in a file, and so has given no totals.
};

/// Runs on the calling thread. For the output `-`, it calls `print` with whole lines.
QueryResult run_query(const Query& query, const std::function<void(std::string_view lines)>& print);

}  // namespace cairn::columnar
