#pragma once

#include <memory>

#include "cairn/snapshot.h"

namespace cairn::detail {

/// Opens a savepoint that Cairn wrote.
Snapshot open_savepoint(const std::shared_ptr<Storage>& storage);

}  // namespace cairn::detail
