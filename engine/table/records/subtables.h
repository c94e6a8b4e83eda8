#pragma once

#include <vector>

#include "engine/table/records/cell.h"

namespace cairn::detail {

/// A subtable for each state and key group of a table.
class Subtables {
 public:
  /// One shard of one subtable. A pass over the whole table keeps its place in one of these, which
  /// stays usable however the table changes.
  struct Cursor {
    StateId state = 0;
    KeyGroup group = 0;
    std::size_t shard = 0;
  };

  Subtables(TableContext& table, KeyGroupRange key_groups)
      : table_(table), key_groups_(key_groups) {}

  void add_state(bool resident) {
    by_state_.emplace_back(key_groups_.size(), Subtable{.resident = resident},
                           table_.generations.memory().account_of(by_state_.size()));
  }

  [[nodiscard]] KeyGroupRange key_groups() const { return key_groups_; }
  [[nodiscard]] std::size_t state_count() const { return by_state_.size(); }

  [[nodiscard]] Subtable& at(StateId state, KeyGroup group) {
    return by_state_[state][group - key_groups_.first];
  }
  [[nodiscard]] const Subtable& at(StateId state, KeyGroup group) const {
    return by_state_[state][group - key_groups_.first];
  }

  [[nodiscard]] Cursor begin_pass() const { return {0, key_groups_.first, 0}; }

  /// Moves the cursor on until it is at a shard that exists, and returns that shard, or null at the
  /// end of the table.
  Shard* settle(Cursor& cursor) {
    while (cursor.state < state_count()) {
      if (const Subtable& subtable = at(cursor.state, cursor.group);
          cursor.shard < subtable.shard_count) {
        return &subtable.shards[cursor.shard];
      }
      cursor = cursor.group + 1 < key_groups_.end ? Cursor{cursor.state, cursor.group + 1, 0}
                                                  : Cursor{cursor.state + 1, key_groups_.first, 0};
    }
    return nullptr;
  }

  [[nodiscard]] Index index_at(const Cursor& cursor) {
    return {table_, cursor.state, at(cursor.state, cursor.group)};
  }

  /// The cell of an entry in the cursor's shard. It lacks the address's bytes, which would point
  /// into an entry that may be dropped, and so it cannot make records or inline entries.
  [[nodiscard]] Cell cell_at(const Cursor& cursor, IndexSlot slot, Position position) {
    Subtable& subtable = at(cursor.state, cursor.group);
    return {table_,
            subtable,
            cursor.state,
            cursor.group,
            {{}, slot.is_inline() ? 0 : slot.hash()},
            {slot, position, &subtable.shards[cursor.shard]}};
  }

 private:
  TableContext& table_;
  const KeyGroupRange key_groups_;
  std::vector<OverheadVector<Subtable>> by_state_;
};

}  // namespace cairn::detail
