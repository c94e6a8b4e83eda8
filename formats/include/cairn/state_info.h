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

/// A state as a backend or snapshot holds it.
struct StateInfo {
  std::string name = {};
  StateKind kind = StateKind::value;
  Type namespace_type = {};
  Type map_key_type = {};  ///< Of map and broadcast state.
  Type value_type = {};    ///< Of a value, an element or an accumulator, without its TTL stamp.

  /// Set if values carry a TTL stamp: the time to live when the state was last opened.
  std::optional<std::chrono::milliseconds> ttl = {};

  /// In a checkpoint, the size of the state's files. In a savepoint, of its keys and values.
  std::uint64_t bytes = 0;

  /// Values, whole lists, map entries or timers. Checkpoints do not count keyed entries.
  std::optional<std::uint64_t> entries = {};
};

/// The kind and types in a few words, such as `list<string> by time_window with TTL`.
std::string describe(const StateInfo& state);

}  // namespace cairn
