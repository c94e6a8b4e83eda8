#include "engine/rocksdb/compat.h"
#include "engine/table/budget.h"
#include "tests/support/support.h"

namespace cairn::test {
namespace {

TEST_CASE("the costliest indexes and filters give way, and the block cache pays for all",
          "[table]") {
  detail::Budget budget(MemoryBudget::kDefaultBytes);
  budget.thresholds.index_memory_bytes = 900;
  detail::IndexMemory& memory = budget.index_memory();
  Strings revoked;
  const auto lease = [&](const std::string& name, std::size_t bytes, std::uint64_t cost) {
    return memory.lease_optional(bytes, cost, [&revoked, name] { revoked.push_back(name); });
  };
  {
    const auto middle = lease("middle", 300, 100);
    const auto costly = lease("costly", 300, 1000);
    const auto cheap = lease("cheap", 300, 10);
    CHECK(budget.block_cache()->GetCapacity() == budget.full_cache_bytes() - 900);

    // The first is about as costly as what it would revoke, and the second would still not fit.
    CHECK(lease("similar", 300, 900) == nullptr);
    CHECK(lease("large", 700, 20) == nullptr);
    CHECK(revoked.empty());

    const auto another = lease("another", 200, 20);
    CHECK(another != nullptr);
    CHECK(revoked == Strings{"costly"});

    CHECK(memory.lease_required(601) == nullptr);
    const auto required = memory.lease_required(600);
    CHECK(required != nullptr);
    CHECK(revoked == Strings{"costly", "another", "middle"});
    CHECK(memory.used_bytes() == 900);
  }
  CHECK(memory.used_bytes() == 0);
  CHECK(budget.block_cache()->GetCapacity() == budget.full_cache_bytes());
}

}  // namespace
}  // namespace cairn::test
