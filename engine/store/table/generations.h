#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "engine/store/address.h"
#include "engine/store/table/record.h"

namespace cairn::detail {

using GenerationNumber = std::uint64_t;

/// The records that were written between two freezes. Once frozen, it and they do not change
/// until it has been applied, so another thread may read them.
struct Generation {
  GenerationNumber number = 0;
  std::vector<std::vector<Record*>> written = {};  ///< By state.
};

/// Allocates records, tracks which generation each belongs to, and counts their memory.
///
/// A record is *dirty* if it is in the current generation, *frozen* if it is in one that has not
/// been applied yet, and otherwise *clean*. A frozen record is never changed: a write replaces it
/// with a copy, and it is freed when its generation is released.
///
/// Functions that return a record may have moved it; the old pointer is then not to be used.
class Generations {
 public:
  /// A record that may have become useless, to be looked at again once it is clean.
  struct Emptied {
    StateId state;
    KeyGroup group;
    std::uint32_t hash;
  };

  Generations() = default;
  Generations(const Generations&) = delete;
  Generations& operator=(const Generations&) = delete;
  ~Generations();

  [[nodiscard]] bool is_dirty(const Record& record) const {
    return record.generation == current_.number;
  }
  [[nodiscard]] bool is_clean(const Record& record) const { return record.generation <= released_; }
  [[nodiscard]] bool is_frozen(const Record& record) const {
    return !is_dirty(record) && !is_clean(record);
  }

  /// A clean record whose payload is not yet filled.
  Record* create(const Address& address, Shape shape, std::size_t size);

  /// For a record that is not frozen. Keeps as much of the payload as fits.
  Record* resize(StateId state, Record* record, std::size_t size) {
    return size == record->size ? record : reallocate(state, record, size);
  }

  /// Moves any record into the current generation, and resizes it.
  Record* make_dirty(StateId state, Record* record, std::size_t size) {
    return is_dirty(*record) ? resize(state, record, size) : enlist(state, record, size);
  }

  /// Takes a dirty record that has nothing to flush out of the current generation.
  void make_clean(StateId state, Record* record);

  /// Frees a record that the index no longer holds, now or once it has been flushed.
  void drop(StateId state, Record* record);

  /// Frees a record, or null, without keeping the books. For the table's destructor.
  static void destroy(Record* record);

  void note_emptied(StateId state, Record& dirty, std::uint32_t hash);

  /// Ends the current generation. The time this takes does not depend on the records.
  std::shared_ptr<const Generation> freeze();

  /// Makes the oldest frozen generation clean, now that it has been applied.
  std::vector<Emptied> release_oldest();

  /// The newest generation that has been released. Those after it are still in memory.
  [[nodiscard]] GenerationNumber released() const { return released_; }
  [[nodiscard]] bool any_frozen() const { return !frozen_.empty(); }

  /// Counts memory that is not in records, and that eviction cannot free directly.
  void change_overhead(std::size_t before, std::size_t after) {
    overhead_bytes_ += after - before;
    used_bytes_ += after - before;
  }

  [[nodiscard]] std::size_t used_bytes() const { return used_bytes_; }
  [[nodiscard]] std::size_t dirty_bytes() const { return books_.bytes; }
  [[nodiscard]] std::size_t clean_bytes() const {
    return used_bytes_ - overhead_bytes_ - frozen_bytes_ - books_.bytes;
  }

 private:
  /// What only the table's thread knows of a generation.
  struct Books {
    std::size_t bytes = 0;        // its records, and all of the next
    std::size_t flush_bytes = 0;  // its lists, and the room to sort them
    std::vector<Record*> replaced = {};
    std::vector<Emptied> emptied = {};
  };

  Record* reallocate(StateId state, Record* record, std::size_t size);
  Record* enlist(StateId state, Record* record, std::size_t size);
  void change_flush_bytes(std::size_t before, std::size_t after);
  void free_record(Record* record);

  Generation current_{.number = 1};
  Books books_;
  std::deque<Books> frozen_;
  GenerationNumber released_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t overhead_bytes_ = 0;
  std::size_t frozen_bytes_ = 0;
};

}  // namespace cairn::detail
