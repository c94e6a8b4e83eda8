#pragma once

#include <cstddef>
#include <memory>
#include <vector>

// The C library keeps freed memory for the thread that had allocated it, and puts off merging small
// pieces. This keeps the one from exceeding the budget, and the other from stalling an operation.

namespace rocksdb {
class MemoryAllocator;
}

namespace cairn::detail {

/// For a block cache, whose blocks any thread loads and evicts. It hands the memory of an evicted
/// block to the next one.
std::shared_ptr<rocksdb::MemoryAllocator> make_block_recycler();

void* allocate_passing(std::size_t bytes);
void free_passing(void* memory, std::size_t bytes) noexcept;

template <typename T>
struct PassingAllocator {
  using value_type = T;

  // NOLINTBEGIN(bugprone-sizeof-expression): T may well be a pointer.
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_passing(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept {
    free_passing(static_cast<void*>(memory), count * sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)

  friend bool operator==(PassingAllocator /*a*/, PassingAllocator /*b*/) { return true; }
};

/// For what lasts one flush. A large one has pages of its own, and so leaves no gap in the heap.
template <typename T>
using PassingVector = std::vector<T, PassingAllocator<T>>;

/// Says that a table has given memory up for good. Once that is much, the system gets it back.
/// Thread-safe.
void note_given_up(std::size_t bytes);

/// Merges the small pieces that this thread has freed lately. A million at once would take 70 ms.
void merge_freed_memory();

}  // namespace cairn::detail
