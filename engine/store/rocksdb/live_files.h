#pragma once

#include <rocksdb/db.h>

#include "engine/storage/posix.h"

namespace cairn::detail {

/// Flushes the write buffers, and makes a database of the files as they then are, in a directory
/// that must not exist. Files that never change are linked if the file system allows it. The result
/// has no options file and no write-ahead log. Nothing may be written to the database meanwhile.
///
/// RocksDB's `CreateCheckpoint` would do this, but it also lists the write-ahead logs. There it can
/// wait for ever, for a signal that RocksDB 7.8 forgets when another thread has just looked for
/// obsolete files and found none.
void link_live_files(rocksdb::DB& db, const fs::path& directory);

}  // namespace cairn::detail
