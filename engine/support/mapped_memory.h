#pragma once

#include <cstddef>
#include <new>
#include <string_view>
#include <vector>

// Memory that comes straight from the operating system, and returns there when it is freed.

namespace cairn::detail {

// These two throw std::bad_alloc if the system refuses.
char* map_memory(std::size_t bytes);
char* remap_memory(char* memory, std::size_t before, std::size_t after);

void unmap_memory(char* memory, std::size_t bytes) noexcept;

void* allocate_transient(std::size_t bytes);
void free_transient(void* memory, std::size_t bytes) noexcept;

template <typename T>
struct TransientAllocator {
  using value_type = T;

  // NOLINTBEGIN(bugprone-sizeof-expression): T may well be a pointer.
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_transient(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept {
    free_transient(static_cast<void*>(memory), count * sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)

  /// Leaves a new element without a value, so that `resize` touches no page.
  template <typename Element>
  void construct(Element* place) {
    new (static_cast<void*>(place)) Element;
  }

  friend bool operator==(TransientAllocator /*a*/, TransientAllocator /*b*/) { return true; }
};

/// A vector that any thread may free. A large vector has pages of its own, and so leaves no gap in
/// the C library's heap, which would keep the gap for the thread that had allocated it.
template <typename T>
using TransientVector = std::vector<T, TransientAllocator<T>>;

/// Unlike `insert`, this copies the bytes as one block whatever the allocator.
template <typename Allocator>
void append_bytes(std::string_view bytes, std::vector<char, Allocator>& to) {
  to.resize(to.size() + bytes.size());
  bytes.copy(to.data() + to.size() - bytes.size(), bytes.size());
}

}  // namespace cairn::detail
