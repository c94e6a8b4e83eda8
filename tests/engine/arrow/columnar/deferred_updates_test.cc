#include "engine/arrow/columnar/operators/partial_groups.h"
#include "tests/engine/arrow/columnar/batches.h"

// A group-by whose output nobody reads, beside one that updates its groups at once.

namespace cairn::test {
namespace {

using columnar::detail::PartialGroups;

/// Fails the next batch once it is armed, after the group-bys have taken it.
class Tripwire final : public Processor {
 public:
  explicit Tripwire(bool& armed) : armed_(armed) {}

  void process(const Batch& /*batch*/, std::size_t /*parent*/,
               const Forward& /*forward*/) override {
    if (std::exchange(armed_, false)) {
      throw Error(ErrorKind::bad_input, "tripped");
    }
  }

 private:
  bool& armed_;
};

struct TwoGroupBys {
  TwoGroupBys() {
    using enum Aggregate::Function;
    const GroupBy totals{
        {"user"}, {{count}, {sum, "amount"}, {min, "amount"}, {max, "user"}, {avg, "amount"}}};
    topology.group_by("deferred", clicks, totals);
    topology.sink("out", topology.group_by("at once", clicks, totals));
    topology.process("tripwire", {clicks}, {[this] { return std::make_unique<Tripwire>(armed); }});
    partition.emplace(topology, 0, std::nullopt, options);
  }

  /// Nearly every row has a group of its own, and some amounts are null.
  void feed_scattered() {
    std::string rows;
    for (int row = 0; row < 5000; ++row) {
      const std::string amount =
          random() % 4 == 0 ? "null" : std::to_string(static_cast<int>(random() % 200) - 100);
      rows += fmt::format(R"(["user-{}", {}, 0],)", random() % 30'000, amount);
    }
    rows.pop_back();
    feed_rows(rows);
  }

  void feed_rows(const std::string& rows) {
    partition->process({clicks.name, batch_of(clicks.schema, "[" + rows + "]")}, {});
  }

  void restart() {
    const Checkpoint checkpoint = checkpoints.begin();
    partition->add_to(checkpoint);
    const Snapshot stored = checkpoint.commit().wait();
    partition.emplace(topology, 0, stored, options);
  }

  bool agree() { return scan(*partition, "deferred") == scan(*partition, "at once"); }

  const TempDir dir;
  std::mt19937_64 random{test_seed()};
  Checkpoints checkpoints{dir / "checkpoints"};
  PartitionOptions options{.work_dir = dir / "work", .memory = MemoryBudget(std::size_t{8} << 20)};
  bool armed = false;
  Topology topology;
  const Node clicks = topology.source("clicks", click_schema());
  std::optional<Partition> partition;
};

TEST_CASE("deferred updates give the same totals, through rollbacks and restarts", "[random]") {
  TwoGroupBys job;
  std::size_t most_deferred_bytes = 0;
  for (int step = 0; step < 40; ++step) {
    CAPTURE(step);
    job.armed = job.random() % 4 == 0;
    if (job.armed) {
      CHECK_FAILS(bad_input, "tripped", job.feed_scattered());
    } else {
      job.feed_scattered();
    }
    most_deferred_bytes = std::max(most_deferred_bytes, PartialGroups::bytes_in_process());
    if (step % 15 == 14) {
      job.restart();
    }
  }
  CHECK(job.agree());
  CHECK(most_deferred_bytes > 0);
  CHECK(most_deferred_bytes <= job.options.memory.limit_bytes() / 8);
  CHECK(PartialGroups::bytes_in_process() == 0);
}

TEST_CASE("a sum that overflows is blamed on its batch, though updates were deferred") {
  TwoGroupBys job;
  // Without the other group-by, only the deferring one can raise the error.
  Topology alone;
  alone.group_by("deferred", alone.source("clicks", click_schema()),
                 {{"user"}, {{Function::sum, "amount"}}});
  job.topology = alone;
  job.partition.emplace(alone, 0, std::nullopt, job.options);

  const std::string large = R"(["large", 4000000000000000000, 0])";
  job.feed_rows(large);
  if (GENERATE(false, true)) {
    job.restart();
  }
  job.feed_scattered();
  job.feed_scattered();
  job.feed_rows(R"(["small", 1, 0])");
  REQUIRE(PartialGroups::bytes_in_process() > 0);
  CHECK_FAILS(bad_input, "too large", job.feed_rows(R"(["large", 6000000000000000000, 0])"));
  job.feed_rows(large);
  CHECK_FAILS(bad_input, "too large", job.feed_rows(large));
  const Strings totals = scan(*job.partition, "deferred");
  CHECK(std::ranges::count(totals, R"("large",8000000000000000000)") == 1);
  CHECK(std::ranges::count(totals, R"("small",1)") == 1);
}

}  // namespace
}  // namespace cairn::test
