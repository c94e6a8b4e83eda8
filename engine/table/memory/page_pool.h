#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace cairn::detail {

/// Hands out runs of pages, which it takes straight from the operating system. All the tables of a
/// budget share one pool, so what one table frees can serve another, whichever threads they run on.
/// The C library's allocator would keep freed memory for the thread that had allocated it.
///
/// A run that is given back stays resident for the next taker, until such runs add up to more than
/// the pool may retain. Then their memory returns to the system. All functions are thread-safe.
class PagePool {
 public:
  /// The unit of a run, whatever the size of the system's pages.
  static constexpr std::size_t kPageBytes = 4096;

  explicit PagePool(std::size_t most_retained_bytes) : most_retained_bytes_(most_retained_bytes) {}
  PagePool(const PagePool&) = delete;
  PagePool& operator=(const PagePool&) = delete;

  /// Every run must have been given back.
  ~PagePool();

  /// Both arguments are multiples of kPageBytes, and the alignment is a power of two that is at
  /// most 1 MiB. The contents are undefined. Throws std::bad_alloc if the system refuses.
  char* take(std::size_t bytes, std::size_t alignment = kPageBytes);
  void give_back(char* run, std::size_t bytes);

  /// Changes the size of a run, and keeps as much of its contents as fits. The run may move.
  char* resize(char* run, std::size_t before, std::size_t after);

 private:
  /// Free runs, in which neighbours are joined.
  class FreeRuns {
   public:
    /// Cuts a run out of the smallest one that has room, or returns null.
    char* take(std::size_t bytes, std::size_t alignment);
    void add(char* start, std::size_t bytes);

    [[nodiscard]] std::size_t bytes() const { return bytes_; }
    [[nodiscard]] const std::map<char*, std::size_t>& all() const { return by_start_; }

   private:
    void remove(char* start, std::size_t bytes);

    std::map<char*, std::size_t> by_start_;
    std::set<std::pair<std::size_t, char*>> by_size_;
    std::size_t bytes_ = 0;
  };

  void add_mapping(std::size_t least_bytes);
  void return_retained();

  const std::size_t most_retained_bytes_;
  std::mutex mutex_;
  std::vector<std::span<char>> mappings_;
  FreeRuns retained_;
  FreeRuns returned_;  // These take address space, but no memory.
};

}  // namespace cairn::detail
