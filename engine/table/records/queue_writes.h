#pragma once

#include <vector>

#include "engine/table/records/record_table.h"

namespace cairn::detail {

/// Adds elements to queues and removes them.
///
/// A queue is a map in each key group, and finding an element there is a search of sorted pages.
/// But a window operator registers the same timer for each event of the window. So the table also
/// keeps *witnesses*: an absent value whose address is an element says that the queue has that
/// element. A witness is found by one hash look-up, is never flushed, and may be evicted.
class QueueWrites {
 public:
  explicit QueueWrites(RecordTable& table) : table_(table) {}

  /// Whether a write of a map entry is one to a queue.
  static bool applies_to(const Address& address, std::string_view key, std::string_view value) {
    return address.bytes.empty() && !key.empty() && value.empty();
  }

  void add(StateId state, KeyGroup group, const HashedAddress& element);
  void remove(StateId state, KeyGroup group, const HashedAddress& element);

 private:
  /// Notes whether an element was there already, and says whether new elements get a witness.
  bool repeats_are_common(StateId state, bool is_repeat);

  RecordTable& table_;
  const HashedAddress queue_ = table_.hashed({});
  std::vector<std::int32_t> repeat_scores_;  // by state
};

}  // namespace cairn::detail
