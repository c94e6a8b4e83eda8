#pragma once

#include "engine/table/records/defragmenter.h"
#include "engine/table/records/evictor.h"
#include "engine/table/records/record_snapshot.h"

namespace cairn::detail {

/// The entries of a Table: a subtable for each state and key group, with their eviction and their
/// snapshots. Table states the invariants and the contract of each function that it passes on.
/// values.h, lists.h and PagedMap change the entries, through the cells that this class hands out.
///
/// When a table is destroyed, no other thread may still be reading a frozen generation, and no
/// snapshot may be left.
class RecordTable {
 public:
  RecordTable(KeyGroupRange key_groups, Backing* backing, const Thresholds& thresholds,
              std::shared_ptr<PagePool> pool)
      : context_{Generations(std::move(pool), key_groups.size()), backing, thresholds},
        subtables_(context_, key_groups) {}
  RecordTable(const RecordTable&) = delete;
  RecordTable& operator=(const RecordTable&) = delete;

  void add_state(bool empty);

  [[nodiscard, gnu::always_inline]] HashedAddress hashed(std::string_view address) const {
    return {address, context_.hash_of(address)};
  }

  /// Finds an entry that is being read, and marks it as used.
  [[gnu::always_inline]] Subtable::Place find_to_read(StateId state, KeyGroup group,
                                                      const HashedAddress& key) {
    const Subtable::Place place = subtables_.at(state, group).find(key);
    if (place.slot && has_backing()) {
      place.shard->bucket(place.position.bucket).set_referenced(place.position.lane);
    }
    return place;
  }

  /// The address's bytes must outlive the cell.
  [[gnu::always_inline]] Cell cell_to_read(StateId state, KeyGroup group,
                                           const HashedAddress& key) {
    return {context_, subtables_.at(state, group),    state, group,
            key,      find_to_read(state, group, key)};
  }
  Cell cell_to_read(StateId state, const Address& address) {
    return cell_to_read(state, address.group, hashed(address.bytes));
  }

  /// As `cell_to_read`, but the shard that holds the address is first copied if a snapshot shares
  /// it. A write through any other cell could change that snapshot. It does not mark the entry as
  /// used.
  [[gnu::always_inline]] Cell cell_to_write(StateId state, KeyGroup group,
                                            const HashedAddress& key) {
    Subtable& subtable = subtables_.at(state, group);
    subtable.written_in = generations().current();
    if (generations().any_pinned()) [[unlikely]] {
      unshare(state, subtable, key.hash);
    }
    return {context_, subtable, state, group, key, subtable.find(key)};
  }
  Cell cell_to_write(StateId state, const Address& address) {
    return cell_to_write(state, address.group, hashed(address.bytes));
  }

  [[nodiscard]] const Generations& generations() const { return context_.generations; }
  [[nodiscard]] KeyGroupRange key_groups() const { return subtables_.key_groups(); }
  [[nodiscard]] const Thresholds& thresholds() const { return context_.thresholds; }
  [[nodiscard]] std::size_t state_count() const { return subtables_.state_count(); }
  [[nodiscard]] bool has_backing() const { return context_.backing != nullptr; }
  [[nodiscard]] const Subtable& subtable(StateId state, KeyGroup group) const {
    return subtables_.at(state, group);
  }

  [[nodiscard]] bool has_held_all(StateId state) const { return evictor_.has_held_all(state); }
  std::size_t take_largest_bytes() { return context_.generations.memory().take_largest_bytes(); }
  SlabHeap& heap() { return context_.generations.memory().heap(); }
  void set_crowded(bool crowded) { context_.crowded = crowded; }

  std::shared_ptr<const GenerationRecords> freeze() { return context_.generations.freeze(); }

  void release_through(GenerationNumber applied);
  bool collect(std::size_t most_records);

  std::unique_ptr<RecordSnapshot> snapshot();
  void release(std::unique_ptr<const RecordSnapshot> snapshot);

  bool evict(std::size_t bytes);

 private:
  void unshare(StateId state, Subtable& subtable, std::uint32_t hash);
  void release_inline(StateId state, InlineChanges& changes);
  void purge(const Generations::Emptied& emptied);

  TableContext context_;
  Subtables subtables_;
  Evictor evictor_{context_, subtables_};
  Defragmenter defragmenter_{context_, subtables_};
};

}  // namespace cairn::detail
