#include <csignal>

#include "tests/reliability/drill.h"
#include "tests/support/process.h"

namespace cairn::test {
namespace {

/// Runs the job on any backend and at any parallelism, and kills it at any moment: a quarter of
/// the time while it starts. Adds what it had reported to `confirmed`.
void run_and_kill(const fs::path& root, std::mt19937_64& random, Confirmed& confirmed) {
  Process job({"cairn_subject", "job", root, std::to_string(random() % job_backends().size()),
               std::to_string(1 + (random() % 3))});
  if (random() % 4 != 0) {
    eventually([&] { return job.has_printed(); });
  }
  std::this_thread::sleep_for(std::chrono::microseconds(random() % 60'000));
  job.kill();
  const Outcome outcome = job.wait();
  REQUIRE(outcome.err == "");
  REQUIRE(outcome.status == -SIGKILL);
  const Strings positions = lines_of(outcome.out);
  if (!positions.empty()) {
    confirmed.checkpoint = std::stoll(positions.back());
  }
  confirmed.savepoint |= positions.size() > 1;
}

TEST_CASE("a job that is killed at any moment loses nothing that was confirmed",
          "[reliability][random]") {
  constexpr std::size_t kKillsPerJob = 10;
  const std::size_t kills = sized(40, 1000);
  std::mt19937_64 random(test_seed());
  for (std::size_t done = 0; done < kills; done += kKillsPerJob) {
    const TempDir root;
    Confirmed confirmed;
    for (std::size_t kill = 0; kill < kKillsPerJob; ++kill) {
      CAPTURE(done + kill);
      run_and_kill(root.path(), random, confirmed);
      if (confirmed.checkpoint) {
        const Snapshot latest = Snapshot::open(root / "job/checkpoints");
        REQUIRE(checked_position({.kind = BackendKind::heap}, latest) >= *confirmed.checkpoint);
      }
    }
    REQUIRE(confirmed.checkpoint.has_value());
    check_remains(root.path(), {}, confirmed);
    CHECK(fs::is_empty(root / "work"));
  }
  std::cout << kills << " kills\n";
}

}  // namespace
}  // namespace cairn::test
