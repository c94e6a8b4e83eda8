#pragma once

#include "cairn/columnar/run_options.h"
#include "cairn/progress.h"

namespace cairn::columnar {

struct FileOptions {
  TextOptions text = {};
  Progress progress = {};
};

/// Runs one partition of a topology over files of CSV, JSON Lines, Parquet or Arrow, and keeps with
/// its state how far it has read each. It is used by one thread at a time.
class FileRunner {
 public:
  /// Takes the directory over, and restores its newest checkpoint.
  FileRunner(const Topology& topology, const Location& checkpoints, const RunOptions& run = {},
             const FileOptions& options = {});
  FileRunner(const FileRunner&) = delete;
  FileRunner& operator=(const FileRunner&) = delete;
  ~FileRunner();

  /// Gives a source the rows of the file that it has not had. Its columns are found by name, and
  /// converted. False if it was told to stop first.
  ///
  /// Fails with `incompatible` if the part that was read has changed. After any failure the runner
  /// is of no use, and a new one goes on from the last checkpoint.
  bool read(const std::string& source, const std::filesystem::path& file);

  /// Makes all that was read durable, and waits for that.
  void checkpoint();

  /// Valid until the next `read`.
  [[nodiscard]] Partition& partition();
  [[nodiscard]] Counters counters() const;

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace cairn::columnar
