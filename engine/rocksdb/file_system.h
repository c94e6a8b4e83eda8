#pragma once

#include <rocksdb/file_system.h>

#include <memory>

namespace cairn::detail {

/// The file system on which all of Cairn's RocksDB databases run. It bounds their descriptors,
/// which RocksDB can do only for one database at a time, and only by also dropping a closed file's
/// index and filter.
///
/// - All files that are open for random reads share a pool of descriptors, which takes at most a
///   quarter of the process's soft limit. A file that has lost its descriptor is opened again by
///   its next read. That is safe because RocksDB deletes no file that it may still read.
/// - A directory is open only while it is synced. RocksDB would hold one for each column family.
/// - A database takes no lock, because its scratch directory is locked already.
/// - No options file is written. Cairn never reads one, and RocksDB would rewrite the options of
///   all column families each time that it adds one.
std::shared_ptr<rocksdb::FileSystem> frugal_file_system();

/// An environment for writing SST files with new names, which holds no descriptor between two
/// writes. A restore writes a file for each state at once, on each of its threads.
rocksdb::Env* sorted_files_env();

}  // namespace cairn::detail
