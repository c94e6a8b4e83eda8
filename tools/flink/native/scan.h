#pragma once

#include <cairn/cairn.h>

namespace cairn::jni {

/// Some states of a live snapshot: key group by key group, state by state, in the order of the
/// keys.
class Scan {
 public:
  Scan(Snapshot snapshot, const std::vector<std::string>& states, bool with_values);

  /// Entries as a 16-bit index into `states`, a key blob and a value blob. Empty at the end.
  std::string_view next_page();

 private:
  std::optional<Entry> next();

  const Snapshot snapshot_;
  const OperatorInfo& op_ = snapshot_.info().operators.front();
  const bool with_values_;
  std::vector<std::size_t> states_;
  KeyGroupRange unread_ = op_.subtasks.front().key_groups;
  std::size_t state_ = 0;
  std::unique_ptr<Cursor> cursor_;
  ByteWriter page_;
};

}  // namespace cairn::jni
