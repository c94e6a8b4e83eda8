#pragma once

#include "engine/store/store.h"
#include "engine/store/store_config.h"

namespace cairn::detail {

/// For input that is sorted by key: it holds the current key's state alone.
std::unique_ptr<Store> open_batch_store(const StoreConfig& config);

}  // namespace cairn::detail
