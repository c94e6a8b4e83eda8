#pragma once

#include "engine/table/records/cell.h"
#include "engine/table/records/record_snapshot.h"
#include "engine/table/thresholds.h"

namespace cairn::detail {

/// The records of a Table: a subtable for each state and key group, with their eviction and their
/// snapshots. Table states the invariants and the contract of each function that it passes on.
/// values.h and PagedMap change the records, through the cells that this class hands out.
class RecordTable {
 public:
  RecordTable(KeyGroupRange key_groups, Backing* backing, const Thresholds& thresholds)
      : key_groups_(key_groups), backing_(backing), thresholds_(thresholds) {}
  RecordTable(const RecordTable&) = delete;
  RecordTable& operator=(const RecordTable&) = delete;

  /// No other thread may still be reading a frozen generation, and no snapshot may be left.
  ~RecordTable();

  void add_state(bool empty);

  /// The address must outlive the cell.
  [[gnu::always_inline]] Cell cell_to_read(StateId state, const Address& address) {
    Subtable& subtable = subtable_of(state, address.group);
    RecordIndex::Slot* slot =
        subtable.index.find_if(address.hash, [&](RecordIndex::Slot candidate) {
          candidate.prefetch_record();
          return same_bytes(candidate.record()->address(), address.bytes);
        });
    if (slot != nullptr && backing_ != nullptr) {
      slot->set_referenced();
    }
    return {generations_, backing_, subtable, state, address, slot};
  }

  /// As `cell_to_read`, but the part of the index that holds the address is first copied if a
  /// snapshot shares it. A write through any other cell could change that snapshot.
  [[gnu::always_inline]] Cell cell_to_write(StateId state, const Address& address) {
    Subtable& subtable = subtable_of(state, address.group);
    subtable.written_in = generations_.current();
    if (generations_.any_pinned()) [[unlikely]] {
      subtable.index.unshare(address.hash);
    }
    return cell_to_read(state, address);
  }

  void prefetch_slot(StateId state, KeyGroup group, std::uint32_t hash) {
    subtable_of(state, group).index.prefetch(hash);
  }
  void prefetch_record(StateId state, KeyGroup group, std::uint32_t hash) {
    (void)subtable_of(state, group).index.find_if(hash, [](RecordIndex::Slot candidate) {
      candidate.prefetch_record();
      return true;
    });
  }

  [[nodiscard]] const Generations& generations() const { return generations_; }
  [[nodiscard]] KeyGroupRange key_groups() const { return key_groups_; }
  [[nodiscard]] const Thresholds& thresholds() const { return thresholds_; }
  [[nodiscard]] std::size_t state_count() const { return held_all_.size(); }
  [[nodiscard]] bool has_backing() const { return backing_ != nullptr; }
  [[nodiscard]] const Subtable& subtable(StateId state, KeyGroup group) const {
    return subtables_[subtable_number(state, group)];
  }

  [[nodiscard]] bool has_held_all(StateId state) const { return held_all_[state]; }

  std::shared_ptr<const GenerationRecords> freeze() { return generations_.freeze(); }

  void release_through(GenerationNumber applied);

  bool collect(std::size_t most_records) { return generations_.collect(most_records); }

  std::unique_ptr<RecordSnapshot> snapshot();
  void release(std::unique_ptr<const RecordSnapshot> snapshot);

  /// Evicts by the clock algorithm: a hand passes over the index, spares a record that has been
  /// referenced since its last visit, and drops the other clean records.
  bool evict(std::size_t bytes);

 private:
  [[nodiscard]] std::size_t subtable_number(StateId state, KeyGroup group) const {
    return (state * group_count_) + (group - key_groups_.first);
  }
  Subtable& subtable_of(StateId state, KeyGroup group) {
    return subtables_[subtable_number(state, group)];
  }

  void purge(const Generations::Emptied& emptied);
  void evict_from(std::size_t number, std::size_t target_bytes);

  const KeyGroupRange key_groups_;
  const std::size_t group_count_ = key_groups_.size();
  Backing* const backing_;
  Generations generations_;
  std::vector<Subtable> subtables_;  // by state, then by key group
  std::vector<bool> held_all_;       // by state
  std::size_t next_to_evict_from_ = 0;
  const Thresholds thresholds_;
};

}  // namespace cairn::detail
