#pragma once

#include <memory>
#include <vector>

#include "engine/snapshot/rocksdb/open_database.h"
#include "engine/snapshot/snapshot_data.h"
#include "formats/entry_layout.h"

namespace cairn::detail {

/// Reads a database as it is at the time of this call. `families` has one entry for each state.
std::shared_ptr<KeyedSource> database_source(std::shared_ptr<OpenDatabase> database,
                                             std::vector<rocksdb::ColumnFamilyHandle*> families,
                                             GroupPrefix prefix);

}  // namespace cairn::detail
