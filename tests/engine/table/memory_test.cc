// The allocators of the table, each alone.
#include <sys/mman.h>

#include "engine/table/memory/slab_heap.h"
#include "tests/support/support.h"

namespace cairn::test {
namespace {

using detail::PagePool;
using detail::SlabHeap;

bool is_resident(char* page) {
  unsigned char resident = 0;
  REQUIRE(::mincore(page, 1, &resident) == 0);
  return (resident & 1U) != 0;
}

TEST_CASE("a footprint holds its bytes, and wastes little", "[table]") {
  for (std::size_t bytes = 1; bytes < 3'000'000; bytes += 1 + (bytes / 300)) {
    const std::size_t footprint = detail::footprint_for(bytes);
    REQUIRE(footprint >= bytes);
    REQUIRE(footprint <= 16 + (bytes * (bytes < 32'768 ? 145 : 113) / 100));
    REQUIRE(detail::footprint_for(footprint) == footprint);
  }
}

TEST_CASE("a page pool retains a little, and returns the rest to the system", "[table]") {
  constexpr std::size_t kRunBytes = std::size_t{256} << 10;
  PagePool pool(/*most_retained_bytes=*/kRunBytes);
  char* const first = pool.take(kRunBytes, kRunBytes);
  char* const second = pool.take(kRunBytes, kRunBytes);
  CHECK(reinterpret_cast<std::uintptr_t>(second) % kRunBytes == 0);
  std::fill_n(first, kRunBytes, 'a');
  std::fill_n(second, kRunBytes, 'b');
  pool.give_back(first, kRunBytes);
  CHECK(is_resident(first));
  CHECK(pool.take(kRunBytes) == first);
  pool.give_back(first, kRunBytes);
  pool.give_back(second, kRunBytes);
  CHECK_FALSE(is_resident(first));
  CHECK_FALSE(is_resident(second));
}

TEST_CASE("blocks keep their bytes while others are freed, resized and drained",
          "[table][random]") {
  std::mt19937_64 random(test_seed());
  SlabHeap heap(std::make_shared<PagePool>(100'000));
  struct Block {
    char* bytes;
    std::size_t footprint;
    char filling;
  };
  std::vector<Block> blocks;
  const auto any_footprint = [&] {
    const std::size_t most = random() % 4000 == 0 ? 9'000'000 : std::size_t{20} << (random() % 11);
    return detail::footprint_for(1 + (random() % most));
  };
  const auto resize = [&](Block& block, std::size_t footprint) {
    block.bytes = static_cast<char*>(heap.resize(block.bytes, block.footprint, footprint));
    const std::string_view kept(block.bytes, std::min(block.footprint, footprint));
    REQUIRE(kept == std::string(kept.size(), block.filling));
    block.footprint = footprint;
    std::memset(block.bytes, block.filling, footprint);
  };
  for (std::size_t round = 0; round < 3 * test_scale(); ++round) {
    while (blocks.size() < 12'000) {
      const std::size_t footprint = any_footprint();
      blocks.push_back(
          {static_cast<char*>(heap.allocate(footprint)), footprint, static_cast<char>(random())});
      std::memset(blocks.back().bytes, blocks.back().filling, footprint);
      resize(blocks[random() % blocks.size()], any_footprint());
    }
    std::ranges::shuffle(blocks, random);
    for (; blocks.size() > 2000; blocks.pop_back()) {
      heap.free(blocks.back().bytes, blocks.back().footprint);
    }
    const std::size_t slack = heap.slack_bytes();
    heap.begin_draining();
    for (Block& block : blocks) {
      if (SlabHeap::is_draining(block.bytes, block.footprint)) {
        resize(block, block.footprint);
      }
    }
    CHECK_FALSE(heap.has_draining_slabs());
    heap.end_draining();
    CHECK(heap.slack_bytes() < slack / 3);
  }
}

}  // namespace
}  // namespace cairn::test
