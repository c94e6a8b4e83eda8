#pragma once

#include <rocksdb/sst_file_writer.h>

#include <memory>
#include <string>
#include <vector>

#include "engine/store/rocksdb/database.h"
#include "engine/store/table/changes.h"

namespace cairn::detail {

/// Writes one state's changes into SST files and hands those to RocksDB, which is several times
/// faster than going through its write buffer.
class SortedFiles {
 public:
  SortedFiles(const OpenDatabase& database, const Family& family)
      : database_(database), family_(family) {}

  /// Keys must rise.
  void add(const Change& change);

  /// Makes all the changes visible at once.
  void ingest();

 private:
  void finish_file();

  const OpenDatabase& database_;
  const Family& family_;
  std::unique_ptr<rocksdb::SstFileWriter> writer_;
  std::vector<std::string> paths_;
};

}  // namespace cairn::detail
