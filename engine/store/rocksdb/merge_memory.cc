#include "engine/store/rocksdb/merge_memory.h"

#include <algorithm>

namespace cairn::detail {
namespace {

/// The result of the merge, the block that holds it, which moves once as it grows, and the
/// compressed block.
constexpr std::size_t kCopiesOfOutput = 4;

bool has_large_entries(const rocksdb::LevelMetaData& level) {
  return std::ranges::any_of(level.files, [](const rocksdb::SstFileMetaData& file) {
    return file.num_entries > 0 && file.size / file.num_entries >= MergeMemory::kLargeEntryBytes;
  });
}

}  // namespace

MergeMemory::MergeMemory(rocksdb::DB& db, const Family& family,
                         const rocksdb::ColumnFamilyMetaData& files, std::size_t allowed_bytes)
    : joins_entries_(family.holds_lists), allowed_bytes_(allowed_bytes) {
  // Only the files' properties have the sizes before compression, and reading those may open files.
  rocksdb::TablePropertiesCollection properties;
  if ((!family.has_flushed_large_entry && std::ranges::none_of(files.levels, has_large_entries)) ||
      !db.GetPropertiesOfAllTables(family.handle, &properties).ok()) {
    return;
  }
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
  for (const auto& [path, file] : properties) {
    const std::uint64_t values = file->num_entries - file->num_deletions;
    entry_bytes_[path.substr(path.rfind('/'))] =
        file->raw_value_size / std::max<std::uint64_t>(values, 1);
    bytes += file->raw_value_size;
    entries += values;
  }
  average_entry_bytes_ = bytes / std::max<std::uint64_t>(entries, 1);
}

std::size_t MergeMemory::entry_bytes_of(Files files) const {
  std::uint64_t largest = 0;
  for (const rocksdb::SstFileMetaData& file : files) {
    if (const auto found = entry_bytes_.find(file.name); found != entry_bytes_.end()) {
      largest = std::max(largest, found->second);
    }
  }
  return largest >= kLargeEntryBytes ? largest : 0;
}

std::size_t MergeMemory::bytes_for(std::span<const Files> inputs) const {
  std::size_t sum = 0;
  std::size_t largest = 0;
  for (const Files input : inputs) {
    sum += entry_bytes_of(input);
    largest = std::max(largest, entry_bytes_of(input));
  }
  return sum + (kCopiesOfOutput * (joins_entries_ ? sum : largest));
}

bool MergeMemory::has_only_long_lists() const {
  // The margin is for the files whose lists are longer than the average.
  constexpr std::size_t kParts = 3;
  return joins_entries_ && average_entry_bytes_ >= kLargeEntryBytes &&
         kParts * average_entry_bytes_ * (1 + kCopiesOfOutput) > allowed_bytes_;
}

}  // namespace cairn::detail
