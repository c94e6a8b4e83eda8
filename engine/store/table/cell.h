#pragma once

#include <string>

#include "engine/store/table/backing.h"
#include "engine/store/table/generations.h"
#include "engine/store/table/record_index.h"

namespace cairn::detail {

/// The records of one state and key group.
struct Segment {
  RecordIndex index;

  /// Every address that has anything has a record here, so a miss needs no read.
  bool resident = false;
};

/// One address of one state during one operation: its record, if it has one, and all that is
/// needed to change that.
struct Cell {
  [[nodiscard]] Record* record() const { return slot != nullptr ? slot->record() : nullptr; }

  /// Puts a record into the index, in the place of the one that was there.
  void set(Record* record) {
    if (slot != nullptr) {
      slot->set_record(record);
      return;
    }
    const std::size_t before = segment.index.bytes();
    slot = segment.index.insert(record, address.hash);
    generations.change_overhead(before, segment.index.bytes());
  }

  /// Drops the record. Unless it is known to hold nothing, the segment must stop being resident.
  void remove() {
    Record* const removed = slot->record();
    const std::size_t before = segment.index.bytes();
    segment.index.erase(std::exchange(slot, nullptr));
    generations.change_overhead(before, segment.index.bytes());
    generations.drop(state, removed);
  }

  Generations& generations;
  Backing& backing;
  Segment& segment;
  StateId state;
  Address address;
  RecordIndex::Slot* slot;
};

}  // namespace cairn::detail
