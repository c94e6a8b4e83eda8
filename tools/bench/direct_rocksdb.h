#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "cairn/key_groups.h"

namespace rocksdb {
class DB;
}

namespace cairn::bench {

/// The baseline: RocksDB called once for each operation, with the same keys and values. It is tuned
/// as Flink's backend would be: no write-ahead log, a 192 MiB block cache, 10-bit Bloom filters and
/// the default write buffers.
class DirectRocksDb {
 public:
  explicit DirectRocksDb(std::filesystem::path directory);
  DirectRocksDb(const DirectRocksDb&) = delete;
  DirectRocksDb& operator=(const DirectRocksDb&) = delete;
  ~DirectRocksDb();

  void select(std::int64_t key);
  void put(std::int64_t value);
  std::optional<std::int64_t> get(std::int64_t key);

  /// RocksDB's own checkpoint, which is a cut only because the caller waits for it.
  void start_checkpoint();
  void finish_checkpoint() {}

 private:
  const std::filesystem::path directory_;
  const Partitioning partitioning_{1};
  std::unique_ptr<rocksdb::DB> db_;
  ByteWriter key_;
  ByteWriter value_;
  std::string found_;
  int checkpoints_ = 0;
};

}  // namespace cairn::bench
