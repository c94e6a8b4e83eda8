#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cairn/state_info.h"

namespace cairn::detail::flink {

/// Is given a queue's name and one of its elements.
using VisitTimer = std::function<void(const std::string& queue, std::string_view element)>;

/// Reads one key group of the raw keyed state in which Flink checkpoints heap timers beside
/// RocksDB, and returns the queues that its savepoints have for them. Gives nullopt for other raw
/// state, and for timers whose keys or namespaces Cairn cannot delimit.
std::optional<std::vector<StateInfo>> read_raw_timers(std::string_view group,
                                                      const VisitTimer& visit);

}  // namespace cairn::detail::flink
