#pragma once

#include "engine/rocksdb/open_database.h"
#include "engine/snapshot/keyed_source.h"
#include "formats/cairn/entry_layout.h"

namespace cairn::detail {

/// Column families by the names of their states.
using Families = std::map<std::string, rocksdb::ColumnFamilyHandle*, std::less<>>;

/// Reads a database that holds these key groups, as it is at the time of this call.
std::shared_ptr<KeyedSource> database_source(std::shared_ptr<OpenDatabase> database,
                                             const Families& families, KeyGroupRange groups,
                                             GroupPrefix prefix);

/// Returns the least key that is above all keys that start with `prefix`. A key group's prefix
/// never starts with FF, so such a key exists.
inline std::string after_prefix(std::string prefix) {
  prefix.erase(prefix.find_last_not_of('\xFF') + 1);
  ++prefix.back();
  return prefix;
}

}  // namespace cairn::detail
