#pragma once

#include <rocksdb/db.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "engine/store/rocksdb/family.h"

namespace cairn::detail {

/// Estimates the memory that a compaction needs for large entries, which RocksDB handles whole. It
/// holds one entry of each input, and several copies of the entry that it writes. The parts of a
/// list are joined, so there the written entry is as large as all the inputs' together.
///
/// The estimate goes by each file's average entry.
class MergeMemory {
 public:
  using Files = std::span<const rocksdb::SstFileMetaData>;

  MergeMemory(rocksdb::DB& db, const Family& family, const rocksdb::ColumnFamilyMetaData& files,
              std::size_t allowed_bytes);

  /// An input is a file of level 0, or neighbouring files of another level.
  [[nodiscard]] std::size_t bytes_for(std::span<const Files> inputs) const;
  [[nodiscard]] std::size_t allowed_bytes() const { return allowed_bytes_; }

  /// Whether the state consists of lists so long that joining any two parts takes too much.
  [[nodiscard]] bool has_only_long_lists() const;

  /// Smaller entries need no estimate.
  static constexpr std::size_t kLargeEntryBytes = std::size_t{128} << 10;

 private:
  [[nodiscard]] std::size_t entry_bytes_of(Files files) const;

  const bool joins_entries_;
  const std::size_t allowed_bytes_;
  std::map<std::string, std::uint64_t> entry_bytes_;  // by file name, uncompressed
  std::uint64_t average_entry_bytes_ = 0;
};

}  // namespace cairn::detail
