#include "cairn/version.h"

#include <rocksdb/version.h>

namespace cairn {

std::string version() { return CAIRN_VERSION; }
std::string rocksdb_version() { return rocksdb::GetRocksVersionAsString(); }

}  // namespace cairn
