#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "engine/table/memory/slab_heap.h"
#include "engine/table/records/record.h"

namespace cairn::detail {

class RecordMemory;

/// The memory of one state, or of another purpose.
struct StateAccount {
  RecordMemory& memory;
  std::size_t bytes = 0;
  std::size_t overhead_bytes = 0;  ///< The part of `bytes` that eviction cannot free directly.
};

/// Allocates and frees all that one table holds, and counts the memory. It knows nothing of who may
/// still read a record; Generations and Reclaimer decide that. Destroying it frees everything, so
/// the objects that live in its memory need not be destroyed one by one.
class RecordMemory {
 public:
  explicit RecordMemory(std::shared_ptr<PagePool> pool) : heap_(std::move(pool)) {}

  void add_state() { states_.push_back(std::make_unique<StateAccount>(StateAccount{*this})); }
  [[nodiscard]] StateAccount& account_of(StateId state) const { return *states_[state]; }

  /// Makes a record that belongs to no generation. Its payload is not yet filled.
  Record* create(StateId state, const Address& address, Shape shape, std::size_t size);

  /// Changes the size of the payload, and keeps as much of it as fits. The record may move.
  Record* resize(StateId state, Record* record, std::size_t size);

  /// Moves a record to another place in memory.
  Record* relocate(Record* record);

  /// Frees a record, with its directory or its share of a list's buffer.
  void free(StateId state, Record* record);

  /// Makes a buffer without references, with room for `size` bytes and some more.
  ListBuffer* create_list_buffer(StateId state, std::size_t size);

  /// Gives a buffer that only one record refers to that much room. The buffer may move.
  ListBuffer* grow_list_buffer(StateId state, ListBuffer* buffer, std::size_t size);

  // These two are for OverheadAllocator.
  void* allocate_overhead(StateAccount& account, std::size_t bytes);
  void free_overhead(StateAccount& account, void* block, std::size_t bytes);

  /// Counts a change in the memory that is set aside for flushes, which belongs to no state.
  void change_reserve(std::size_t before, std::size_t after) {
    used_bytes_ += after - before;
    reserve_bytes_ += after - before;
  }

  /// For what lasts only until its generation is released.
  [[nodiscard]] StateAccount& flush_account() { return flush_account_; }

  /// The memory that releasing all generations would free, apart from old copies of records.
  [[nodiscard]] std::size_t flush_bytes() const { return reserve_bytes_ + flush_account_.bytes; }

  /// Counts a change in the slack of the heap, which belongs to no state either.
  void change_slack(std::size_t before, std::size_t after) {
    used_bytes_ += after - before;
    overhead_bytes_ += after - before;
  }

  [[nodiscard]] std::size_t used_bytes() const { return used_bytes_; }
  [[nodiscard]] std::size_t overhead_bytes() const { return overhead_bytes_; }
  [[nodiscard]] std::size_t bytes_of(StateId state) const { return states_[state]->bytes; }
  [[nodiscard]] std::size_t record_bytes_of(StateId state) const {
    return states_[state]->bytes - states_[state]->overhead_bytes;
  }

  /// Whether any list or value has come near the limit of a list's size.
  [[nodiscard]] bool any_huge() const { return any_huge_; }

  /// Notes the size of a value, a list or a page, and how much of it a flush would write.
  void note_entry(std::size_t bytes, std::size_t flushed_bytes) {
    any_huge_ |= bytes > kMaxValueBytes / 2;
    largest_bytes_ = std::max(largest_bytes_, flushed_bytes);
  }

  /// The largest `flushed_bytes` since the last call.
  std::size_t take_largest_bytes() { return std::exchange(largest_bytes_, 0); }

  [[nodiscard]] SlabHeap& heap() { return heap_; }

 private:
  /// Allocates, resizes or frees a block, and counts that. A block without bytes is null.
  void* reallocate(StateAccount& account, void* block, std::size_t before, std::size_t after);

  std::size_t used_bytes_ = 0;
  bool any_huge_ = false;
  std::size_t largest_bytes_ = 0;
  std::size_t reserve_bytes_ = 0;
  std::size_t overhead_bytes_ = 0;
  std::vector<std::unique_ptr<StateAccount>> states_;
  StateAccount flush_account_{*this};
  SlabHeap heap_;
};

/// Gives containers their memory from a table's heap, and counts it as a state's overhead.
template <typename T>
struct OverheadAllocator {
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;

  // NOLINTBEGIN(google-explicit-constructor): containers convert their allocators.
  OverheadAllocator(StateAccount& own) : account(&own) {}
  template <typename Other>
  OverheadAllocator(OverheadAllocator<Other> other) : account(other.account) {}
  // NOLINTEND(google-explicit-constructor)

  T* allocate(std::size_t count) {
    return static_cast<T*>(account->memory.allocate_overhead(*account, count * sizeof(T)));
  }
  void deallocate(T* block, std::size_t count) {
    account->memory.free_overhead(*account, block, count * sizeof(T));
  }

  template <typename... Arguments>
  T* create(Arguments&&... arguments) {
    return new (allocate(1)) T(std::forward<Arguments>(arguments)...);
  }
  void dispose(T* object) {
    object->~T();
    deallocate(object, 1);
  }

  friend bool operator==(OverheadAllocator, OverheadAllocator) = default;

  StateAccount* account;
};

template <typename T>
using OverheadVector = std::vector<T, OverheadAllocator<T>>;
using OverheadString = std::basic_string<char, std::char_traits<char>, OverheadAllocator<char>>;

}  // namespace cairn::detail
