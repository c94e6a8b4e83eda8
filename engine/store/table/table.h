#pragma once

#include <cstddef>
#include <vector>

#include "engine/store/table/cell.h"

namespace cairn::detail {

/// The write-back table: for each state and key group, the records that were used or written
/// lately. It has no lock, and is used by one thread at a time.
///
/// An address that has no record has nothing in any unreleased generation, so the backing is right
/// about it. That holds because only clean records are evicted.
class Table {
 public:
  Table(KeyGroupRange key_groups, Backing& backing) : key_groups_(key_groups), backing_(backing) {}
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  /// No other thread may still be reading a frozen generation.
  ~Table();

  /// Adds the next state. `empty` says that the backing has nothing of it.
  void add_state(bool empty);

  Cell cell(StateId state, const Address& address) {
    Segment& segment = segment_of(state, address.group);
    RecordIndex::Slot* slot = segment.index.find_if(address.hash, [&](const Record& record) {
      return same_bytes(record.address(), address.bytes);
    });
    if (slot != nullptr) {
      slot->mark_used();
    }
    return {generations_, backing_, segment, state, address, slot};
  }

  void prefetch(StateId state, KeyGroup group, std::uint32_t hash) {
    segment_of(state, group).index.prefetch(hash);
  }

  [[nodiscard]] const Generations& generations() const { return generations_; }
  std::shared_ptr<const Generation> freeze() { return generations_.freeze(); }

  /// Releases the frozen generations up to `applied`, which the backing now has.
  void release_through(GenerationNumber applied);

  /// Evicts clean records that have not been used lately, until about `bytes` are freed or too few
  /// are left to be worth the search. Says whether it freed any.
  bool evict(std::size_t bytes);

 private:
  Segment& segment_of(StateId state, KeyGroup group) {
    return segments_[(state * key_groups_.size()) + (group - key_groups_.first)];
  }
  Cell cell_at(std::size_t segment, RecordIndex::Slot& slot);
  void tidy(const Generations::Emptied& emptied);
  void sweep(std::size_t segment, std::size_t target_bytes);

  const KeyGroupRange key_groups_;
  Backing& backing_;
  Generations generations_;
  std::vector<Segment> segments_;  // by state, then by key group
  std::size_t next_to_sweep_ = 0;
};

}  // namespace cairn::detail
