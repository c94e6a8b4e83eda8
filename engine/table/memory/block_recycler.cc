#include "engine/table/memory/block_recycler.h"

#include <malloc.h>
#include <rocksdb/memory_allocator.h>

#include <array>
#include <cstdlib>
#include <mutex>

namespace cairn::detail {
namespace {

class BlockRecycler final : public rocksdb::MemoryAllocator {
 public:
  ~BlockRecycler() override {
    for (Spares& spares : by_steps_) {
      while (spares.count > 0) {
        std::free(spares.blocks.at(--spares.count));
      }
    }
  }

  [[nodiscard]] const char* Name() const override { return "cairn.BlockRecycler"; }

  void* Allocate(std::size_t bytes) override {
    const std::size_t steps = (bytes + kStepBytes - 1) / kStepBytes;
    if (steps < by_steps_.size()) {
      const std::scoped_lock lock(mutex_);
      if (Spares& spares = by_steps_.at(steps); spares.count > 0) {
        return spares.blocks.at(--spares.count);
      }
    }
    void* const block = std::malloc(steps * kStepBytes);
    if (block == nullptr) {
      throw std::bad_alloc();
    }
    return block;
  }

  void Deallocate(void* block) override {
    if (const std::size_t steps = ::malloc_usable_size(block) / kStepBytes;
        steps < by_steps_.size()) {
      const std::scoped_lock lock(mutex_);
      if (Spares& spares = by_steps_.at(steps); spares.count < spares.blocks.size()) {
        spares.blocks.at(spares.count++) = block;
        return;
      }
    }
    std::free(block);
  }

  std::size_t UsableSize(void* block, std::size_t /*bytes*/) const override {
    return ::malloc_usable_size(block);
  }

 private:
  static constexpr std::size_t kStepBytes = 256;

  struct Spares {
    std::array<void*, 128> blocks{};
    std::size_t count = 0;
  };

  std::mutex mutex_;
  std::array<Spares, 20> by_steps_;  // nearly all blocks have about 4 KiB
};

}  // namespace

std::shared_ptr<rocksdb::MemoryAllocator> make_block_recycler() {
  return std::make_shared<BlockRecycler>();
}

}  // namespace cairn::detail
