#pragma once

#include <rocksdb/sst_file_writer.h>

#include <memory>
#include <string>
#include <vector>

#include "engine/store/rocksdb/database.h"
#include "formats/cairn/change.h"

namespace cairn::detail {

/// Writes one state's changes into SST files and hands those to RocksDB, which is several times
/// faster than going through its write buffer.
class SortedFiles {
 public:
  /// Where the files will lie. Every read looks at each file of the top level, so those files are
  /// as few as possible. Files for the bottom level end at the borders of the stripes.
  enum class Level : std::uint8_t { top, bottom };

  SortedFiles(const Database& database, const Family& family, Level level);

  /// Keys must rise.
  void add(const Change& change);

  /// Ends the file that is being written, if there is one.
  void finish_file();

  /// Takes over the finished files of another writer, whose keys are all higher.
  void take_from(SortedFiles& other) {
    std::ranges::move(std::exchange(other.paths_, {}), std::back_inserter(paths_));
  }

  /// Makes all the changes visible at once.
  void ingest();

 private:
  const OpenDatabase& database_;
  const Stripes& stripes_;
  const Family& family_;
  const Level level_;
  const std::uint64_t file_bytes_;
  std::string last_group_;
  std::unique_ptr<rocksdb::SstFileWriter> writer_;
  std::vector<std::string> paths_;
};

}  // namespace cairn::detail
