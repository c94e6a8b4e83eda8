#pragma once

#include "engine/store/store.h"
#include "engine/store/store_config.h"

namespace cairn::detail {

/// The table alone. Its first states are empty, for the caller to fill.
std::unique_ptr<Store> open_heap_store(const StoreConfig& config);

}  // namespace cairn::detail
