#include "tests/reliability/drill.h"

namespace cairn::test {
namespace {

/// A job on a disk of its own. It has been restored, so what it has not touched is only in RocksDB.
struct RestoredJob {
  explicit RestoredJob(BackendOptions own_options) : options(std::move(own_options)) {
    options.work_dir = disk / "work";
    Job first(options);
    first.advance(1500);
    options.restore_from = first.cut(checkpoints).commit().wait();
    job.emplace(options);
  }

  Pending<Snapshot> advance_and_cut() {
    job->advance(150);
    return job->cut(checkpoints).commit();
  }

  TestDisk disk;
  BackendOptions options;
  Checkpoints checkpoints{disk / "checkpoints", {.keep = 10}};
  std::optional<Job> job;
};

// The job appends to lists that it has not read, and deletes and writes again what is frozen.
TEST_CASE("wherever a flush stands still, reads are right and each cut holds what came before it",
          "[reliability][random][threads]") {
  const BackendOptions options = each_job_backend();
  std::mt19937_64 random(test_seed());
  std::size_t calls = 0;
  {
    RestoredJob clean(options);
    clean.disk.arm({Fault::stall, std::numeric_limits<std::size_t>::max(), "/work/"});
    clean.advance_and_cut().wait();
    calls = clean.disk.heal();
  }
  for (const std::size_t point : sweep_points(calls, 6 * test_scale(), random)) {
    CAPTURE(point);
    RestoredJob own(options);
    // RocksDB may hold a lock that a read needs, so the stall has to end by itself.
    own.disk.arm({Fault::stall, point, "/work/", 300ms});
    const Pending<Snapshot> first = own.advance_and_cut();
    REQUIRE(eventually([&] { return own.disk.struck() || first.done(); }));
    const Pending<Snapshot> cancelled = own.advance_and_cut();
    cancelled.cancel();
    const Pending<Snapshot> last = own.advance_and_cut();
    own.job->advance(150);
    own.job->check();
    own.disk.heal();

    CHECK(checked_position(own.options, first.wait()) == 1650);
    CHECK(checked_position(own.options, last.wait()) == 1950);
    own.job->check();
  }
}

TEST_CASE("a cut does not wait for a flush that stands still", "[reliability][threads]") {
  RestoredJob own({});
  own.disk.arm({Fault::stall, 0, ".sst"});
  const Pending<Snapshot> first = own.advance_and_cut();
  REQUIRE(eventually([&] { return own.disk.is_stalled(); }));
  const Pending<Snapshot> second = own.advance_and_cut();
  CHECK(own.disk.is_stalled());
  CHECK_FALSE(first.done());
  own.disk.heal();
  CHECK(checked_position(own.options, second.wait()) == 1800);
}

}  // namespace
}  // namespace cairn::test
