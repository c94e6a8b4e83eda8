#pragma once

#include <array>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/table/memory/page_pool.h"
#include "engine/table/memory/size_classes.h"

namespace cairn::detail {

/// The allocator of one table. A small block comes from a *slab*, which is a run of pages that is
/// cut into blocks of one size class. A large block is a run of pages by itself. Blocks have no
/// header, so every call names the block's footprint, as `footprint_for` gives it.
///
/// A slab returns to the pool once all its blocks are free. A few blocks could keep many slabs from
/// that, so the heap's user may *drain* the emptiest slabs, by moving their blocks elsewhere.
///
/// One thread at a time uses a heap. Destroying it frees all its blocks.
class SlabHeap {
 public:
  explicit SlabHeap(std::shared_ptr<PagePool> pool) : pool_(std::move(pool)) {}
  SlabHeap(const SlabHeap&) = delete;
  SlabHeap& operator=(const SlabHeap&) = delete;
  ~SlabHeap();

  /// The block is aligned to 16 bytes.
  void* allocate(std::size_t footprint);
  void free(void* block, std::size_t footprint);

  /// Moves a block to another footprint, and keeps as much of its contents as fits.
  void* resize(void* block, std::size_t before, std::size_t after);

  /// The memory of the slabs that is in no block in use.
  [[nodiscard]] std::size_t slack_bytes() const { return slab_bytes_ - small_bytes_; }

  /// It is called when the heap takes a new slab although it has much slack in other size classes.
  std::function<void()> on_fragmentation;

  /// Stops allocating from as many slabs as the other slabs have room for.
  void begin_draining();
  [[nodiscard]] bool has_draining_slabs() const { return !draining_.empty(); }
  [[nodiscard]] static bool is_draining(const void* block, std::size_t footprint);
  void end_draining();

 private:
  struct FreeBlock;
  struct Slab;
  using Slabs = std::vector<Slab*>;

  struct Bin {
    /// Blocks that were just freed, and that their slabs still count as used. Eviction frees blocks
    /// all over the heap, and would otherwise miss the cache at the header of each one's slab.
    FreeBlock* recent = nullptr;
    Slabs with_room;
    std::size_t slab_count = 0;
  };

  static Slab& slab_of(const void* block, const SizeClass& size_class);
  char* take_run(std::size_t bytes, std::size_t alignment = PagePool::kPageBytes);
  void give_run_back(char* run, std::size_t bytes);
  void add_slab(Bin& bin, const SizeClass& size_class);
  void return_to_slab(void* block, std::size_t class_number);
  void return_recent();

  const std::shared_ptr<PagePool> pool_;
  std::array<Bin, kSizeClasses.size()> bins_;
  std::unordered_map<char*, std::size_t> runs_;  // the sizes of all slabs and large blocks
  Slabs draining_;
  std::size_t slab_bytes_ = 0;
  std::size_t small_bytes_ = 0;
  std::size_t recent_bytes_ = 0;
};

}  // namespace cairn::detail
