#pragma once

#include <memory>

#include "engine/store/store.h"
#include "engine/store/store_config.h"

namespace cairn::detail {

/// RocksDB with the write-back table in front.
std::unique_ptr<Store> open_rocksdb_store(const StoreConfig& config);

}  // namespace cairn::detail
