#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/snapshot/snapshot_data.h"
#include "engine/storage/posix.h"

namespace cairn::detail {

enum class Linking : std::uint8_t {
  hard,      ///< The copy does not depend on the stored files.
  symbolic,  ///< Works across file systems, and does for reading.
};

/// Puts a checkpoint's database together in a new directory. SST files are linked where possible.
/// Every file is checked first, because RocksDB may abort the process on a damaged one.
void fetch_database(Storage& storage, std::span<const StoredFile> files, const fs::path& directory,
                    Linking linking);

/// Reads the database of a subtask in a checkpoint. It is fetched at the first read.
std::shared_ptr<KeyedSource> stored_database_source(std::shared_ptr<Storage> storage,
                                                    const SubtaskState& subtask);

}  // namespace cairn::detail
