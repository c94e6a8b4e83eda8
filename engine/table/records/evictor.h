#pragma once

#include <vector>

#include "engine/table/records/subtables.h"

namespace cairn::detail {

/// Evicts by the clock algorithm: a hand passes over the index, spares an entry that has been
/// referenced since its last visit, and drops the other clean entries. Dropping an inline entry
/// frees no memory by itself, so the hand takes one shard at a time, and shrinks it afterwards.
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
  std::size_t buckets_passed_ = 0;  // in the shard under the hand
  std::vector<bool> held_all_;      // by state
};

}  // namespace cairn::detail
