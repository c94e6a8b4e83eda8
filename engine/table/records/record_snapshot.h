#pragma once

#include <optional>

#include "engine/table/records/changes.h"

namespace cairn::detail {

/// The entries behind a TableSnapshot. It shares the shards of each subtable with the table, which
/// copies a shard before it changes it. A pin keeps shards and records from being changed or freed.
struct RecordSnapshot {
  struct Shared {
    std::span<const Shard> shards;
    GenerationNumber written_in = 0;
  };

  [[nodiscard]] std::size_t state_count() const { return subtables.size() / key_groups.size(); }

  [[nodiscard]] const Shared& subtable(StateId state, KeyGroup group) const {
    return subtables[(state * key_groups.size()) + (group - key_groups.first)];
  }

  /// The values, lists and pages of a state and group. The pages of one map are adjacent, in order.
  [[nodiscard]] Pieces pieces(StateId state, KeyGroup group) const;

  KeyGroupRange key_groups;
  std::size_t bytes = 0;  ///< The table's memory at the time.
  GenerationNumber generation = 0;
  TransientVector<Shared> subtables = {};
  std::optional<std::uint64_t> checksum = {};  ///< Of the entries, if thorough checks are on.
};

}  // namespace cairn::detail
