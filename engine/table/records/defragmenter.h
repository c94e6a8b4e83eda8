#pragma once

#include <optional>

#include "engine/table/records/subtables.h"

namespace cairn::detail {

/// Keeps the slack of a table's slabs to about a twelfth of the table. When the sizes of entries
/// change, or most entries go, the few that stay would otherwise keep their slabs in memory.
///
/// A pass has the heap drain its emptiest slabs, and moves every record that it finds in one. It
/// leaves the records that other threads may be reading.
class Defragmenter {
 public:
  Defragmenter(TableContext& table, Subtables& subtables) : table_(table), subtables_(subtables) {}

  /// Starts a pass if one is due, looks at about so many entries, and says whether the pass goes
  /// on.
  bool step(std::size_t entries);

 private:
  void set_lasting_slack(std::size_t bytes);
  bool is_due();
  std::size_t move_records_of(const Shard& shard, const Subtables::Cursor& cursor);
  Record* moved(StateId state, Record* record);

  TableContext& table_;
  Subtables& subtables_;
  std::optional<Subtables::Cursor> pass_;
  std::size_t lasting_slack_bytes_ = 0;  // what the last pass could not remove
};

}  // namespace cairn::detail
