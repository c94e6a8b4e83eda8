#pragma once

#include <memory>

#include "engine/table/change_set.h"
#include "engine/table/records/record_snapshot.h"
#include "engine/table/records/table_check.h"

namespace cairn::detail {

/// All that a table without a backing held at the end of one generation. Any number of threads may
/// read a snapshot while the table goes on taking writes. The table keeps the old data in memory
/// until the snapshot is given back with Table::release.
class TableSnapshot {
 public:
  [[nodiscard]] GenerationNumber generation() const { return records_->generation; }
  [[nodiscard]] KeyGroupRange key_groups() const { return records_->key_groups; }
  [[nodiscard]] std::size_t state_count() const { return records_->state_count(); }

  /// The memory that the table used at the time.
  [[nodiscard]] std::size_t bytes() const { return records_->bytes; }

  /// The last generation that may have changed a state in a key group, or 0 if none has.
  [[nodiscard]] GenerationNumber last_written(StateId state, KeyGroup group) const {
    return records_->subtable(state, group).written_in;
  }

  /// The entries of a state in a key group. Those of one map are adjacent, and in order.
  [[nodiscard]] ChangeSet contents(StateId state, KeyGroup group) const {
    return {records_->pieces(state, group), Extent::contents};
  }

  /// With thorough checks, throws BrokenInvariant if a later write has reached the snapshot.
  void assert_unchanged() const { check_unchanged(*records_); }

 private:
  friend class Table;

  explicit TableSnapshot(std::unique_ptr<const RecordSnapshot> records)
      : records_(std::move(records)) {}

  std::unique_ptr<const RecordSnapshot> records_;
};

}  // namespace cairn::detail
