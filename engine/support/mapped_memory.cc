#include "engine/support/mapped_memory.h"

#include <sys/mman.h>

#include <new>

namespace cairn::detail {
namespace {

constexpr std::size_t kSmallestMappingBytes = std::size_t{256} << 10;

char* require_mapped(void* memory) {
  if (memory == MAP_FAILED) {
    throw std::bad_alloc();
  }
  return static_cast<char*>(memory);
}

}  // namespace

char* map_memory(std::size_t bytes) {
  return require_mapped(
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

char* remap_memory(char* memory, std::size_t before, std::size_t after) {
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer does not notice mremap, and would hold the old use of the pages against them.
  char* const moved = map_memory(after);
  __builtin_memcpy(moved, memory, before < after ? before : after);
  unmap_memory(memory, before);
  return moved;
#else
  return require_mapped(::mremap(memory, before, after, MREMAP_MAYMOVE));
#endif
}

void unmap_memory(char* memory, std::size_t bytes) noexcept { ::munmap(memory, bytes); }

void* allocate_transient(std::size_t bytes) {
  return bytes < kSmallestMappingBytes ? ::operator new(bytes) : map_memory(bytes);
}

void free_transient(void* memory, std::size_t bytes) noexcept {
  if (bytes < kSmallestMappingBytes) {
    ::operator delete(memory);
  } else {
    unmap_memory(static_cast<char*>(memory), bytes);
  }
}

}  // namespace cairn::detail
