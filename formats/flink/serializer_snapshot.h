#pragma once

#include <string>

#include "cairn/state_info.h"

namespace cairn::detail::flink {

/// The snapshot of the Flink serializer that reads and writes the same bytes as `type`.
std::string serializer_snapshot(const Type& type);

/// The same for a keyed state's values: the type inside its TTL, list or map serializer.
std::string value_serializer_snapshot(const StateInfo& state);

}  // namespace cairn::detail::flink
