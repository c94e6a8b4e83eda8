#pragma once

#include <memory>
#include <string>

#include "engine/store/rocksdb/family_expiry.h"
#include "engine/store/rocksdb/family_reader.h"

namespace cairn::detail {

/// A state's column family.
struct Family {
  std::string state;
  rocksdb::ColumnFamilyOptions options;
  std::shared_ptr<FamilyExpiry> expiry;
  rocksdb::ColumnFamilyHandle* handle = nullptr;
  FamilyReader* reader = nullptr;
  bool restored = false;            ///< Whether the family came with a restored database.
  mutable std::uint64_t reads = 0;  ///< The table's misses, not counting prefetches.
};

}  // namespace cairn::detail
