#include "engine/table/memory/slab_heap.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "engine/table/memory/poison.h"
#include "formats/base/prefetch.h"

namespace cairn::detail {
namespace {

/// The recent blocks come to at most twice what one step of eviction frees.
constexpr std::size_t kMostRecentBytes = std::size_t{512} << 10;

}  // namespace

/// AddressSanitizer sees a free block as freed memory, except while its link is used.
struct SlabHeap::FreeBlock {
  static void push(FreeBlock*& first, void* block, std::size_t footprint) {
    first = new (block) FreeBlock{first};
    set_poisoned(block, footprint, true);
  }
  static void* pop(FreeBlock*& first, std::size_t footprint) {
    set_poisoned(first, footprint, false);
    prefetch_line(first->next);
    return std::exchange(first, first->next);
  }

  FreeBlock* next;
};

/// The header at the start of a slab.
struct SlabHeap::Slab {
  void join(Slabs& list) {
    position = list.size();
    list.push_back(this);
  }
  void leave(Slabs& list) const {
    list.back()->position = position;
    list[position] = list.back();
    list.pop_back();
  }

  std::size_t class_number = 0;
  FreeBlock* freed = nullptr;
  std::uint32_t used = 0;
  bool draining = false;
  std::size_t position = 0;  // in `with_room` or `draining_`
};

SlabHeap::~SlabHeap() {
  for (const auto& [run, bytes] : runs_) {
    pool_->give_back(run, bytes);
  }
}

SlabHeap::Slab& SlabHeap::slab_of(const void* block, const SizeClass& size_class) {
  static_assert(sizeof(Slab) <= kSlabHeaderBytes);
  const auto start =
      reinterpret_cast<std::uintptr_t>(block) & ~std::uintptr_t{size_class.slab_bytes - 1};
  return *reinterpret_cast<Slab*>(start);  // NOLINT(performance-no-int-to-ptr)
}

char* SlabHeap::take_run(std::size_t bytes, std::size_t alignment) {
  char* const run = pool_->take(bytes, alignment);
  runs_.emplace(run, bytes);
  return run;
}

void SlabHeap::give_run_back(char* run, std::size_t bytes) {
  runs_.erase(run);
  pool_->give_back(run, bytes);
}

void SlabHeap::add_slab(Bin& bin, const SizeClass& size_class) {
  if (on_fragmentation && slack_bytes() > slab_bytes_ / 16) {
    on_fragmentation();
  }
  // The list has room for every slab, so that freeing a block never allocates.
  bin.with_room.reserve(std::bit_ceil(bin.slab_count + 1));
  char* const run = take_run(size_class.slab_bytes, size_class.slab_bytes);
  set_poisoned(run + kSlabHeaderBytes, size_class.slab_bytes - kSlabHeaderBytes, true);
  (new (run) Slab{class_number_for(size_class.block_bytes)})->join(bin.with_room);
  ++bin.slab_count;
  slab_bytes_ += size_class.slab_bytes;
}

void* SlabHeap::allocate(std::size_t footprint) {
  if (footprint > kLargestSmallBytes) {
    return take_run(footprint);
  }
  const std::size_t number = class_number_for(footprint);
  Bin& bin = bins_[number];
  if (bin.recent != nullptr) {
    recent_bytes_ -= footprint;
    small_bytes_ += footprint;
    return FreeBlock::pop(bin.recent, footprint);
  }
  if (bin.with_room.empty()) {
    add_slab(bin, kSizeClasses[number]);
  }
  Slab& slab = *bin.with_room.back();
  void* block = nullptr;
  if (slab.freed != nullptr) {
    block = FreeBlock::pop(slab.freed, footprint);
  } else {
    // No block has been freed, so those in use are the first ones.
    block = reinterpret_cast<char*>(&slab) + kSlabHeaderBytes + (slab.used * footprint);
    set_poisoned(block, footprint, false);
  }
  if (++slab.used == kSizeClasses[number].blocks_per_slab) {
    bin.with_room.pop_back();
  }
  small_bytes_ += footprint;
  return block;
}

void SlabHeap::free(void* block, std::size_t footprint) {
  if (footprint > kLargestSmallBytes) {
    give_run_back(static_cast<char*>(block), footprint);
    return;
  }
  small_bytes_ -= footprint;
  if (!draining_.empty()) {
    return_to_slab(block, class_number_for(footprint));
    return;
  }
  FreeBlock::push(bins_[class_number_for(footprint)].recent, block, footprint);
  recent_bytes_ += footprint;
  if (recent_bytes_ > std::min(slab_bytes_ / 32, kMostRecentBytes)) {
    return_recent();
  }
}

void* SlabHeap::resize(void* block, std::size_t before, std::size_t after) {
  if (std::min(before, after) > kLargestSmallBytes) {
    char* const moved = pool_->resize(static_cast<char*>(block), before, after);
    auto entry = runs_.extract(static_cast<char*>(block));
    entry.key() = moved;
    entry.mapped() = after;
    runs_.insert(std::move(entry));
    return moved;
  }
  void* const moved = allocate(after);
  std::memcpy(moved, block, std::min(before, after));
  free(block, before);
  return moved;
}

void SlabHeap::return_to_slab(void* block, std::size_t class_number) {
  const SizeClass& size_class = kSizeClasses[class_number];
  Bin& bin = bins_[class_number];
  Slab& slab = slab_of(block, size_class);
  FreeBlock::push(slab.freed, block, size_class.block_bytes);
  if (slab.used == size_class.blocks_per_slab) {
    slab.join(bin.with_room);
  }
  if (--slab.used == 0) {
    slab.leave(slab.draining ? draining_ : bin.with_room);
    --bin.slab_count;
    slab_bytes_ -= size_class.slab_bytes;
    give_run_back(reinterpret_cast<char*>(&slab), size_class.slab_bytes);
  }
}

void SlabHeap::return_recent() {
  for (std::size_t number = 0; number < bins_.size(); ++number) {
    while (bins_[number].recent != nullptr) {
      return_to_slab(FreeBlock::pop(bins_[number].recent, kSizeClasses[number].block_bytes),
                     number);
    }
  }
  recent_bytes_ = 0;
}

void SlabHeap::begin_draining() {
  return_recent();
  for (std::size_t number = 0; number < bins_.size(); ++number) {
    Slabs& slabs = bins_[number].with_room;
    std::vector<std::pair<std::uint32_t, Slab*>> by_use;
    std::size_t free_blocks = 0;
    for (Slab* slab : slabs) {
      by_use.emplace_back(slab->used, slab);
      free_blocks += kSizeClasses[number].blocks_per_slab - slab->used;
    }
    std::ranges::sort(by_use);
    for (std::size_t i = 0; i < free_blocks / kSizeClasses[number].blocks_per_slab; ++i) {
      Slab& slab = *by_use[i].second;
      draining_.reserve(std::bit_ceil(draining_.size() + 1));
      slab.leave(slabs);
      slab.join(draining_);
      slab.draining = true;
    }
  }
}

bool SlabHeap::is_draining(const void* block, std::size_t footprint) {
  return footprint <= kLargestSmallBytes &&
         slab_of(block, kSizeClasses[class_number_for(footprint)]).draining;
}

void SlabHeap::end_draining() {
  for (Slab* slab : std::exchange(draining_, {})) {
    slab->draining = false;
    slab->join(bins_[slab->class_number].with_room);
  }
}

}  // namespace cairn::detail
