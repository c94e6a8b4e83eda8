#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cairn/verdict.h"
#include "engine/table/table.h"

namespace cairn::detail {

/// One pass over a state of a table without a backing, which drops or rewrites entries as a filter
/// says. The pass goes in short steps, and the table may be used between them. It may miss an entry
/// that moves in the index meanwhile; a later pass then finds it.
class FilterPass {
 public:
  /// Judges a stored value, list or map value. For a rewrite it puts the new bytes into
  /// `rewritten`.
  using Filter = std::function<Verdict(std::string_view value, std::string& rewritten)>;

  /// The entries of a map can only be kept or dropped.
  FilterPass(Table& table, StateId state, bool is_map)
      : table_(table), state_(state), is_map_(is_map), groups_left_(table.key_groups()) {}

  /// Looks at a few thousand entries. The caller must have the table to itself meanwhile.
  void step(const Filter& filter);

  [[nodiscard]] bool done() const { return groups_left_.empty(); }

 private:
  /// An address of the current key group, of which the filter may want to change something.
  struct Candidate {
    std::string address;
    std::string next_map_key = {};
  };

  std::vector<Candidate> find_candidates(const Shard& shard, const Filter& filter);
  void filter_value(const Candidate& value, const Filter& filter);

  /// Filters some entries of the last map in `maps_left_`, and says how many it looked at.
  std::size_t filter_map(const Filter& filter);

  Table& table_;
  const StateId state_;
  const bool is_map_;
  KeyGroupRange groups_left_;
  std::size_t next_shard_ = 0;
  std::vector<Candidate> maps_left_;
  std::string rewritten_;
};

}  // namespace cairn::detail
