#pragma once

#include <memory>
#include <vector>

#include "engine/store/rocksdb/database.h"
#include "engine/store/store_config.h"
#include "formats/manifest.h"

namespace cairn::detail {

struct RestoredDatabase {
  std::unique_ptr<Database> database;
  std::size_t state_count = 0;
  std::vector<StoredFile> linked_files = {};  ///< What it took over from a checkpoint unchanged.
};

/// A working database with the restored state, if there is any. A checkpoint's database for the
/// same key groups is linked; anything else is read and ingested as sorted files.
RestoredDatabase restore_database(const StoreConfig& config);

}  // namespace cairn::detail
