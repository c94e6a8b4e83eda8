#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cairn/snapshot.h"

namespace cairn {

/// Of one keyed state, or of all. The counts run from the opening of the backend.
struct StoreMetrics {
  /// The share of reads that did not go to the disk; 1 before the first.
  [[nodiscard]] double hit_rate() const {
    return misses == 0 ? 1 : static_cast<double>(hits) / static_cast<double>(hits + misses);
  }

  /// Values, whole lists, map entries or timers. With RocksDB it is an estimate, once the state has
  /// been restored, has outgrown its memory or has a TTL.
  std::uint64_t entries = 0;
  std::uint64_t memory_bytes = 0;  ///< In the table. RocksDB's cache belongs to the whole budget.
  std::uint64_t disk_bytes = 0;    ///< Of its working files, without the changelog.
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t stalls = 0;  ///< Writes that had to wait for memory.
  std::chrono::nanoseconds stall_time{};
};

struct StateMetrics : StoreMetrics {
  std::string name;
};

/// One backend's part in a checkpoint.
struct CheckpointMetrics {
  CheckpointId id = 0;
  std::chrono::nanoseconds pause{};  ///< For which the cut held the backend's thread.

  /// From the cut until it was durable. Absent until then, and if a host stores the files itself.
  std::optional<std::chrono::nanoseconds> duration = {};
  std::uint64_t added_bytes = 0;
};

struct BackendMetrics : StoreMetrics {
  std::string name;
  std::uint32_t subtask = 0;
  std::vector<StateMetrics> states;
  std::vector<CheckpointMetrics> checkpoints;  ///< The latest 64 cuts, oldest first.
  std::uint64_t completed_checkpoints = 0;
};

/// In Prometheus's text format, with the latest completed checkpoint of each backend.
std::string to_prometheus(std::span<const BackendMetrics> backends);

inline std::string to_prometheus(const BackendMetrics& backend) {
  return to_prometheus({&backend, 1});
}

}  // namespace cairn
