#include "engine/rocksdb/direct/sorted_runs.h"

namespace cairn::detail {

std::optional<SortedRuns> open_sorted_runs(
    const rocksdb::ColumnFamilyMetaData& family,
    const std::function<std::shared_ptr<IndexedFile>(const rocksdb::SstFileMetaData&)>& open) {
  SortedRuns runs;
  // RocksDB lists level 0 from the newest file on, and the other levels in the order of their keys.
  for (const rocksdb::LevelMetaData& level : family.levels) {
    for (const rocksdb::SstFileMetaData& described : level.files) {
      std::shared_ptr<IndexedFile> file = open(described);
      if (file == nullptr) {
        return std::nullopt;
      }
      if (level.level == 0 || &described == &level.files.front()) {
        runs.emplace_back();
      }
      runs.back().largest_keys.emplace_back(file->largest_key);
      runs.back().files.push_back(std::move(file));
    }
  }
  return runs;
}

}  // namespace cairn::detail
