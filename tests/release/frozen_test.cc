#include "tests/release/frozen_job.h"
#include "tests/support/process.h"

namespace cairn::test {
namespace {

void check_frozen_job(const Snapshot& snapshot, const Strings& rows) {
  CHECK(rows_of(snapshot) == rows);
  for (const BackendKind kind : {BackendKind::rocksdb, BackendKind::heap}) {
    FrozenJob job({.kind = kind, .restore_from = snapshot});
    CHECK(rows_of(job.backend.snapshot()) == rows);
    job.backend.set_current_key("key-7");
    job.pages.set_namespace({0, 10});
    job.parts.set_namespace("space");
    CHECK(job.visit.get() == FrozenVisit{"home", 7, {1, 65'535}});
    CHECK(job.pages.get() == Strings{"a,b", "a,b"});
    CHECK(job.parts.get(1) == Bytes(7));
    CHECK(job.sum.get() == 14);
    CHECK(job.half.get() == 1);
    CHECK(job.text.get() == "xx");
    CHECK(job.timers.next_event_time() == -1);
    CHECK(job.offsets.get() == Numbers{0, 1});
  }
}

TEST_CASE_METHOD(Frozen, "the checkpoints and savepoints of release 1.0 open whole", "[release]") {
  for (const char* name :
       {"rocksdb", "heap", "changelog", "heap-changelog", "savepoint", "savepoint-compressed"}) {
    CAPTURE(name);
    output_of({"cairn", "verify", dir / name});
    check_frozen_job(Snapshot::open(dir / name), rows("job"));
  }
  Checkpoints checkpoints(dir / "rocksdb");
  FrozenJob job({.restore_from = checkpoints.latest()});
  check_frozen_job(checkpoints.take(job.backend).wait(), rows("job"));
}

TEST_CASE_METHOD(Frozen, "the handles, captures and single states of release 1.0 open whole",
                 "[release]") {
  check_frozen_job(StateHandle::deserialize(read_file(dir / "handle")).open(dir / "hosted"),
                   rows("job"));
  CHECK(HostedCheckpoints(dir / "hosted").handles().size() == 1);
  check_frozen_job(Capture::open(read_file(dir / "description"), dir / "capture"), rows("job"));

  FrozenJob job({});
  StateSnapshot::open(dir / "visit.state").restore_into(job.backend);
  Strings visits = rows("job");
  std::erase_if(visits, [](const std::string& row) {
    return row.find(R"("state":"visit")") == std::string::npos;
  });
  CHECK(rows_of(job.backend.snapshot()) == visits);
}

TEST_CASE_METHOD(Frozen, "what the Flink backend of release 1.0 stored opens whole", "[release]") {
  output_of({"cairn", "verify", dir / "flink-backend"});
  CHECK(rows_of(Snapshot::open(dir / "flink-backend")) == rows("flink-backend"));
}

}  // namespace
}  // namespace cairn::test
