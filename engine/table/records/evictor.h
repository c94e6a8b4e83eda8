#pragma once

#include <vector>

#include "engine/table/records/subtables.h"

namespace cairn::detail {

/// Evicts by the clock algorithm: a hand passes over the index, spares an entry that has been
/// referenced since its last visit, and drops the other clean entries.
///
/// Each pass over the table looks at one of Bucket::kClasses classes of entries, so that all shards
/// stay about equally full. Dropping an inline entry frees no memory by itself, so the hand shrinks
/// a shard from which it has dropped many.
class Evictor {
 public:
  Evictor(TableContext& table, Subtables& subtables)
      : table_(table), subtables_(subtables), hand_(subtables.begin_pass()) {}

  void add_state(bool empty) { held_all_.push_back(empty); }
  [[nodiscard]] bool has_held_all(StateId state) const { return held_all_[state]; }

  /// Evicts until the table uses `target_bytes`, or too little is left to be worth the search.
  void evict_down_to(std::size_t target_bytes);

 private:
  /// These two return false if they stopped before their end, because the target was reached.
  bool evict_from(Shard& shard, std::size_t target_bytes);
  bool evict_entry(Cell cell, std::size_t target_bytes);

  TableContext& table_;
  Subtables& subtables_;
  Subtables::Cursor hand_;
  std::size_t passes_ = 0;

  // These are about the shard under the hand.
  std::uint32_t next_bucket_ = 0;
  std::size_t inline_dropped_ = 0;

  std::vector<bool> held_all_;  // by state
};

}  // namespace cairn::detail
