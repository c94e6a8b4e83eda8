#include "engine/state/backend_core.h"
#include "engine/store/table_store.h"
#include "engine/support/access.h"
#include "tests/support/rig.h"

namespace cairn::test {
namespace {

// No call can break an invariant, so the test has to reach into the store. An explicit
// instantiation may name a private member.
detail::RecordTable& records_of(detail::Table& table);

template <auto Records>
struct TableIntruder {
  friend detail::RecordTable& records_of(detail::Table& table) { return table.*Records; }
};
template struct TableIntruder<&detail::Table::records_>;

struct Intruder : detail::TableStore {
  static detail::Record& dirty_record_of(const RawBackend& backend) {
    auto& store = dynamic_cast<detail::TableStore&>(*detail::Access::core(backend).store);
    return *records_of((store.*&Intruder::table)()).generations().written(0).records.front();
  }
};

TEST_CASE("a broken invariant fails the backend before anything wrong is checkpointed",
          "[conformance]") {
  Rig rig(each_variant());
  Counts counts(rig.options());
  counts.put("a", 1);
  const Snapshot good = rig.checkpoint(counts.backend);
  CHECK(counts.state.get() == 1);
  // This key is too long for a slot of the index, and the read applies the write before it.
  counts.put(std::string(100, 'k'), 2);
  CHECK(counts.state.get() == 2);
  Intruder::dirty_record_of(counts.backend).group ^= 1U;

  CHECK_FAILS(failed, "a record is in the subtable of its key group",
              rig.checkpoint(counts.backend));
  CHECK_FAILS(failed, "a bug in Cairn", counts.put("b", 1));
  CHECK_FAILS(failed, "a bug in Cairn", counts.backend.snapshot());
  CHECK(rig.checkpoints.latest().value().info().id == good.info().id);
  CHECK(restored_counts(good) == Counts::Map{{"a", 1}});
}

}  // namespace
}  // namespace cairn::test
