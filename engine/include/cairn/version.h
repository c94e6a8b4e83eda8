#pragma once

#include <string>

namespace cairn {

/// Such as `1.0.0`. Any thread may call these two.
std::string version();

/// Of the RocksDB library that this process has loaded.
std::string rocksdb_version();

}  // namespace cairn
