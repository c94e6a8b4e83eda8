#pragma once

#include <rocksdb/db.h>
#include <rocksdb/version.h>

#if __has_include(<rocksdb/advanced_cache.h>)
#include <rocksdb/advanced_cache.h>
#else
#include <rocksdb/cache.h>
#endif

#include <memory>
#include <string>
#include <vector>

// All that differs between RocksDB 7.8 and 11.

#if ROCKSDB_MAJOR == 8 && ROCKSDB_MINOR >= 1 && ROCKSDB_MINOR <= 5
#error "RocksDB 8.1 to 8.5 can lose data when a read fails in a compaction. Use another release."
#endif

namespace cairn::detail {

/// From release 10 on, RocksDB may insist on writing its options file.
constexpr bool kOptionsFileIsOptional = ROCKSDB_MAJOR < 10;

inline void make_options_file_optional([[maybe_unused]] rocksdb::DBOptions& options) {
#if ROCKSDB_MAJOR < 10
  options.fail_if_options_file_error = false;
#endif
}

/// Undoes one call of `DisableFileDeletions`.
inline void enable_file_deletions(rocksdb::DB* db) {
#if ROCKSDB_MAJOR < 9
  db->EnableFileDeletions(/*force=*/false).PermitUncheckedError();
#else
  db->EnableFileDeletions().PermitUncheckedError();
#endif
}

inline rocksdb::Status open_rocksdb(const rocksdb::DBOptions& options, const std::string& path,
                                    const std::vector<rocksdb::ColumnFamilyDescriptor>& families,
                                    bool read_only,
                                    std::vector<rocksdb::ColumnFamilyHandle*>& handles,
                                    std::unique_ptr<rocksdb::DB>& db) {
  const auto open = [&](auto* result) {
    return read_only ? rocksdb::DB::OpenForReadOnly(options, path, families, &handles, result)
                     : rocksdb::DB::Open(options, path, families, &handles, result);
  };
#if ROCKSDB_MAJOR >= 10
  return open(&db);
#else
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = open(&opened);
  db.reset(opened);
  return status;
#endif
}

}  // namespace cairn::detail
