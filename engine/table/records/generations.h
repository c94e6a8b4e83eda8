#pragma once

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/support/assert.h"
#include "engine/table/records/inline_changes.h"
#include "engine/table/records/reclaimer.h"
#include "engine/table/records/subtable.h"

namespace cairn::detail {

/// What one generation wrote to one state.
struct Written {
  [[nodiscard]] bool empty() const { return records.empty() && inline_count == 0; }

  TransientVector<Record*> records;                ///< The dirty list.
  TransientVector<InlineChanges*> inline_changes;  ///< At most one for each key group.
  std::size_t inline_count = 0;                    ///< The sum of their counts.
};

/// What was written between two freezes. From the freeze until the generation is released, neither
/// the lists nor the records change, so other threads may read them.
struct GenerationRecords {
  GenerationNumber number = 0;
  std::vector<Written> written = {};  ///< By state.
};

/// Tracks which generation each record belongs to, and so whether a write may change it in place.
///
/// A record is in one of three states:
/// - *dirty*, if it belongs to the current generation. It is then on its state's dirty list.
/// - *frozen*, if it belongs to a generation that has been frozen and not yet released.
/// - *clean* otherwise. Only a clean record may be evicted.
///
/// A record is also *pinned* while a snapshot may read it. Other threads read frozen and pinned
/// records without a lock, so such a record is never changed: a write replaces it with a copy, and
/// the original is freed later. InlineChanges does the same job for inline entries.
///
/// A function that returns a record may have moved it, and the old pointer is then not to be used.
/// One thread at a time uses this class.
class Generations {
 public:
  /// The place of a record that holds nothing any more. The table removes the record once it is
  /// clean, when the backing has had the tombstone.
  struct Emptied {
    StateId state;
    KeyGroup group;
    std::uint32_t hash;
  };

  /// What is left to do for a generation that has been released. The table must dispose of its
  /// InlineChanges.
  struct Released {
    std::shared_ptr<const GenerationRecords> generation;
    TransientVector<Emptied> emptied;
  };

  Generations(std::shared_ptr<PagePool> pool, std::size_t key_group_count)
      : memory_(std::move(pool)), key_group_count_(key_group_count) {}
  Generations(const Generations&) = delete;
  Generations& operator=(const Generations&) = delete;

  void add_state();

  [[nodiscard]] RecordMemory& memory() { return memory_; }
  [[nodiscard]] const RecordMemory& memory() const { return memory_; }

  // The state of a record.

  [[nodiscard]] bool is_dirty(const Record& record) const {
    return record.generation == current_.number;
  }
  [[nodiscard]] bool is_clean(const Record& record) const { return record.generation <= released_; }
  [[nodiscard]] bool is_frozen(const Record& record) const {
    return !is_dirty(record) && !is_clean(record);
  }

  /// Whether a snapshot may read what was last changed in this generation.
  [[nodiscard]] bool is_pinned(GenerationNumber changed_in) const {
    return reclaimer_.is_pinned(changed_in);
  }
  [[nodiscard]] bool any_pinned() const { return is_pinned(0); }

  /// Whether no other thread may be reading the record.
  [[nodiscard]] bool may_change(const Record& record) const {
    return is_dirty(record) || (is_clean(record) && !is_pinned(record.generation));
  }

  // Changing records.

  // These two make a record whose payload is not yet filled. The first makes a clean record.
  Record* create(StateId state, const Address& address, Shape shape, std::size_t size) {
    return memory_.create(state, address, shape, size);
  }
  Record* create_dirty(StateId state, const Address& address, Shape shape, std::size_t size);

  /// Makes a record of Shape::slice, which takes a reference to the slice's buffer.
  Record* create_dirty_slice(StateId state, const Address& address, const ListSlice& slice);

  /// Enlarges the buffer of a record that `may_change`, and that shares it with no other.
  ListBuffer* grow_list_buffer(StateId state, Record& record, std::size_t size);

  /// Moves a record that `may_change` to another place in memory.
  Record* relocate(StateId state, Record* record);

  /// Resizes a record that is neither frozen nor pinned, and keeps as much of the payload as fits.
  Record* resize(StateId state, Record* record, std::size_t size) {
    return size == record->size ? record : change_size(state, record, size);
  }

  /// Moves a record into the current generation, by a copy if need be, and resizes it. The record
  /// must not be a slice.
  Record* make_dirty(StateId state, Record* record, std::size_t size) {
    return is_dirty(*record) ? resize(state, record, size) : move_to_current(state, record, size);
  }

  /// Takes a dirty record that has nothing to flush out of the current generation.
  void make_clean(StateId state, Record* record);

  /// Frees a record that the index no longer holds, now or once no other thread may read it.
  void drop(StateId state, Record* record);

  /// The same for a part of an index, which belongs to no generation's writes.
  void retire(StateId state, Record* record) { reclaimer_.retire(state, record, current_.number); }

  /// Has `release_oldest` report a dirty record as emptied, when its generation is released.
  void note_emptied(StateId state, Record& dirty, std::uint32_t hash);

  // Changing inline entries.

  /// Makes an inline entry dirty. No generation may have its slot marked.
  void mark(StateId state, KeyGroup group, Subtable& subtable, const Subtable::Place& place,
            bool fresh);

  /// Takes a dirty inline entry out of the current generation, whose changes these are.
  void unmark(StateId state, InlineChanges& changes, std::size_t shard, Position at);

  // The life of a generation.

  /// Ends the current generation. The time this takes does not depend on the records.
  std::shared_ptr<const GenerationRecords> freeze();

  /// Makes the oldest frozen generation clean, now that it has been applied.
  Released release_oldest();

  /// Pins all records, directly after a freeze, until the result is given to `unpin`.
  GenerationNumber pin();
  void unpin(GenerationNumber pinned) { reclaimer_.unpin(pinned); }

  /// Frees up to so many of the records that releasing and unpinning have left over, and says
  /// whether there are more.
  bool collect(std::size_t most_records) { return reclaimer_.collect(most_records); }

  [[nodiscard]] GenerationNumber current() const { return current_.number; }

  /// The newest generation that has been released. The later ones are still in memory.
  [[nodiscard]] GenerationNumber released() const { return released_; }
  [[nodiscard]] bool any_frozen() const { return !frozen_.empty(); }

  // Counts.

  void count_entries(StateId state, int change) { entries_[state] += change; }
  [[nodiscard]] std::int64_t entries_of(StateId state) const { return entries_[state]; }

  /// What `entries_of` gave at the end of the newest released generation.
  [[nodiscard]] std::int64_t released_entries_of(StateId state) const {
    return state < released_entries_.size() ? released_entries_[state] : 0;
  }

  [[nodiscard]] std::size_t dirty_bytes() const { return dirty_.bytes; }

  /// An estimate of the memory of the clean entries, including what `collect` has yet to free.
  [[nodiscard]] std::size_t clean_bytes() const {
    const std::size_t used = memory_.used_bytes();
    return used - std::min(used, memory_.overhead_bytes() + frozen_bytes_ + dirty_.bytes);
  }

  // These two are for checking the table.

  [[nodiscard]] const Written& written(StateId state) const { return current_.written[state]; }

  /// The records that have left the index, and that are not freed yet.
  [[nodiscard]] std::vector<const Record*> dropped_records(StateId state) const;

 private:
  /// What the table needs in order to release a generation. No other thread sees it.
  struct Bookkeeping {
    std::size_t bytes = 0;          // the generation's entries, and `reserve_bytes`
    std::size_t reserve_bytes = 0;  // its lists, and the room that a flush needs to sort them
    DroppedRecords replaced = {};   // its records that later writes have dropped from the index
    TransientVector<Emptied> emptied = {};
    std::shared_ptr<const GenerationRecords> generation = {};
    std::vector<std::int64_t> entries = {};  // by state, at the freeze
  };

  Record* change_size(StateId state, Record* record, std::size_t size);
  Record* move_to_current(StateId state, Record* record, std::size_t size);
  void add_to_dirty_list(StateId state, Record* record);
  [[nodiscard]] std::size_t inline_reserve_bytes() const;
  void change_reserve(std::size_t before, std::size_t after);

  GenerationRecords current_{.number = 1};
  GenerationNumber released_ = 0;
  std::vector<std::int64_t> entries_;  // by state
  RecordMemory memory_;
  Reclaimer reclaimer_{memory_};
  Bookkeeping dirty_;
  std::deque<Bookkeeping> frozen_;  // oldest first
  std::size_t frozen_bytes_ = 0;
  std::vector<std::int64_t> released_entries_;
  const std::size_t key_group_count_;

  /// The mutexes of InlineChanges, by key group. Several spare the table most waits for a flush.
  std::array<std::mutex, 32> inline_mutexes_;
};

}  // namespace cairn::detail
