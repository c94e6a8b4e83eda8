#include "engine/table/memory/page_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <new>

#include "engine/support/mapped_memory.h"
#include "engine/table/memory/poison.h"

namespace cairn::detail {
namespace {

/// Runs are cut out of larger mappings, because a process may have only some 65,000 mappings.
/// The first ones are small, since a process may have many pools that are hardly used.
constexpr std::size_t kFirstMappingBytes = std::size_t{1} << 20;
constexpr std::size_t kUsualMappingBytes = std::size_t{32} << 20;

/// A run of this size has a mapping to itself, which can grow without a copy.
constexpr std::size_t kLargeRunBytes = std::size_t{4} << 20;

std::size_t bytes_to_align(const char* start, std::size_t alignment) {
  return -reinterpret_cast<std::uintptr_t>(start) & (alignment - 1);
}

}  // namespace

char* PagePool::FreeRuns::take(std::size_t bytes, std::size_t alignment) {
  constexpr int kMostTries = 8;
  auto found = by_size_.lower_bound({bytes, nullptr});
  for (int tries = 1;
       found != by_size_.end() && bytes_to_align(found->second, alignment) + bytes > found->first;
       ++tries) {
    found = tries < kMostTries ? std::next(found)
                               : by_size_.lower_bound({bytes + alignment - kPageBytes, nullptr});
  }
  if (found == by_size_.end()) {
    return nullptr;
  }
  const auto [size, start] = *found;
  const std::size_t skipped = bytes_to_align(start, alignment);
  remove(start, size);
  add(start, skipped);
  add(start + skipped + bytes, size - skipped - bytes);
  return start + skipped;
}

void PagePool::FreeRuns::add(char* start, std::size_t bytes) {
  if (bytes == 0) {
    return;
  }
  if (const auto next = by_start_.find(start + bytes); next != by_start_.end()) {
    bytes += next->second;
    remove(next->first, next->second);
  }
  if (const auto next = by_start_.lower_bound(start); next != by_start_.begin()) {
    if (const auto [previous, size] = *std::prev(next); previous + size == start) {
      remove(previous, size);
      start = previous;
      bytes += size;
    }
  }
  by_size_.emplace(bytes, start);
  by_start_.emplace(start, bytes);
  bytes_ += bytes;
}

void PagePool::FreeRuns::remove(char* start, std::size_t bytes) {
  by_start_.erase(start);
  by_size_.erase({bytes, start});
  bytes_ -= bytes;
}

PagePool::~PagePool() {
  for (const std::span<char> mapping : mappings_) {
    set_poisoned(mapping.data(), mapping.size(), false);
    unmap_memory(mapping.data(), mapping.size());
  }
}

void PagePool::add_mapping(std::size_t least_bytes) {
  const std::size_t usual = mappings_.empty()
                                ? kFirstMappingBytes
                                : std::min(2 * mappings_.back().size(), kUsualMappingBytes);
  const std::size_t bytes = std::max(least_bytes, usual);
  mappings_.reserve(std::bit_ceil(mappings_.size() + 1));
  char* const start = mappings_.emplace_back(map_memory(bytes), bytes).data();
  // A huge page would stay resident for as long as any part of it is in use.
  ::madvise(start, bytes, MADV_NOHUGEPAGE);
  returned_.add(start, bytes);
}

char* PagePool::take(std::size_t bytes, std::size_t alignment) {
  if (bytes >= kLargeRunBytes) {
    return map_memory(bytes);
  }
  const std::scoped_lock lock(mutex_);
  char* run = retained_.take(bytes, alignment);
  if (run == nullptr) {
    run = returned_.take(bytes, alignment);
  }
  if (run == nullptr) {
    add_mapping(bytes + alignment);
    run = returned_.take(bytes, alignment);
  }
  set_poisoned(run, bytes, false);
  return run;
}

void PagePool::give_back(char* run, std::size_t bytes) {
  if (bytes >= kLargeRunBytes) {
    unmap_memory(run, bytes);
    return;
  }
  set_poisoned(run, bytes, true);
  const std::scoped_lock lock(mutex_);
  try {
    retained_.add(run, bytes);
    if (retained_.bytes() > most_retained_bytes_) {
      return_retained();
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // Destructors call this function. A run that cannot be listed stays unused until the pool ends.
  }
}

char* PagePool::resize(char* run, std::size_t before, std::size_t after) {
  if (std::min(before, after) >= kLargeRunBytes) {
    return remap_memory(run, before, after);
  }
  char* const moved = take(after);
  std::memcpy(moved, run, std::min(before, after));
  give_back(run, before);
  return moved;
}

void PagePool::return_retained() {
  const auto system_page_bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const FreeRuns runs = std::exchange(retained_, {});
  for (const auto& [start, bytes] : runs.all()) {
    if (const std::size_t skipped = bytes_to_align(start, system_page_bytes); skipped < bytes) {
      ::madvise(start + skipped, (bytes - skipped) & ~(system_page_bytes - 1), MADV_DONTNEED);
    }
    returned_.add(start, bytes);
  }
}

}  // namespace cairn::detail
