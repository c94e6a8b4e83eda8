#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cairn/type.h"

namespace cairn {

/// The numbers are stored and never reused.
enum class StateKind : std::uint8_t {
  value = 0,
  list = 1,
  map = 2,
  reducing = 3,
  aggregating = 4,
  folding = 5,
  queue = 6,  ///< A priority queue. Timers are kept in these.
  operator_list = 7,
  operator_union = 8,
  broadcast = 9,
};

/// Whether states of this kind belong to keys, and not to the subtask as a whole.
constexpr bool is_keyed(StateKind kind) { return kind <= StateKind::queue; }

/// The kind as `cairn dump` names it. That calls a queue a `timer`.
std::string_view to_string(StateKind kind);

inline constexpr std::chrono::milliseconds kUnknownTtl = std::chrono::milliseconds::max();

/// A state as a backend or snapshot holds it.
struct StateInfo {
  std::string name = {};
  StateKind kind = StateKind::value;
  Type namespace_type = {};
  Type map_key_type = {};  ///< Of map and broadcast state.
  Type value_type = {};    ///< Of a value, an element or an accumulator, without its TTL stamp.

  /// Set if values carry a TTL stamp: the time to live when the state was last opened. Flink does
  /// not store it, so its states have kUnknownTtl.
  std::optional<std::chrono::milliseconds> ttl = {};

  /// Where `entries` is known, the size of the keys and values. Otherwise that of the state's
  /// files in one of Cairn's checkpoints, and 0 in Flink's snapshots.
  std::uint64_t bytes = 0;

  /// Values, whole lists, map entries or timers. Only Cairn's savepoints store the count of
  /// keyed entries; `count_entries` finds it for the others.
  std::optional<std::uint64_t> entries = {};

  /// For a state that came from Flink, its record there, which savepoints give back unchanged.
  std::string flink_definition = {};
};

/// The kind and types in a few words, such as `list<string> by time_window with TTL`.
std::string describe(const StateInfo& state);

}  // namespace cairn
