#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/rocksdb/direct/indexed_file.h"

namespace cairn::detail {

/// Files whose keys rise from each to the next: one file of level 0, or one of the other levels.
struct SortedRun {
  using Files = std::span<const std::shared_ptr<IndexedFile>>;

  /// The files from the first one that reaches up to `key`.
  [[nodiscard]] Files files_from(std::string_view key) const {
    return Files(files).subspan(count_below(largest_keys, key, [&](std::size_t file) {
      return std::string_view(files[file]->largest_key);
    }));
  }

  std::vector<std::shared_ptr<IndexedFile>> files;
  std::vector<KeyStart> largest_keys;  ///< Of each file.
};

/// The files of a column family at one moment, the newest run first.
using SortedRuns = std::vector<SortedRun>;

/// Arranges a family's files. The result is absent if `open` returns null for one of them.
std::optional<SortedRuns> open_sorted_runs(
    const rocksdb::ColumnFamilyMetaData& family,
    const std::function<std::shared_ptr<IndexedFile>(const rocksdb::SstFileMetaData&)>& open);

}  // namespace cairn::detail
