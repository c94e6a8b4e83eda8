#include <rocksdb/perf_context.h>

#include <future>

#include "engine/support/access.h"
#include "engine/table/budget.h"
#include "tests/reliability/drill.h"
#include "tests/support/process.h"
#include "tests/support/rig.h"
#include "tests/support/storages.h"

// Faults that similar systems have had, where no other test rules them out. docs/reliability.md
// lists them all.

namespace cairn::test {
namespace {

/// How many deleted entries RocksDB steps over on this thread.
std::uint64_t tombstones_passed_by(const std::function<void()>& work) {
  rocksdb::SetPerfLevel(rocksdb::kEnableCount);
  rocksdb::get_perf_context()->Reset();
  work();
  return rocksdb::get_perf_context()->internal_delete_skipped_count;
}

/// Only RocksDB counts the tombstones. Direct reads get the same ranges, and have tests of their
/// own.
void read_through_rocksdb(const Rig& rig) {
  detail::Access::data(rig.memory)->thresholds.index_memory_bytes = 0;
}

TEST_CASE("an empty map costs nothing for what its neighbours have deleted",
          "[reliability][soak]") {
  const auto entries = static_cast<std::int64_t>(sized(10'000, 500'000));
  Rig rig;
  read_through_rocksdb(rig);
  BackendOptions options = rig.options();
  options.max_parallelism = 1;
  const MapDescriptor<std::int64_t, std::int64_t> descriptor{"map"};
  Backend<std::int64_t> first(options);
  auto written = first.state(descriptor);
  for (const bool removes : {false, true}) {
    for (const std::int64_t key : {1, 3}) {
      first.set_current_key(key);
      for (std::int64_t i = 0; i < entries; ++i) {
        removes ? written.remove(i) : written.put(i, i);
      }
    }
    options.restore_from = rig.checkpoint(first);
  }

  Backend<std::int64_t> backend(options);
  auto map = backend.state(descriptor);
  const auto use_map_of = [&](std::int64_t key) {
    backend.set_current_key(key);
    CHECK(map.empty());
    CHECK(collect(map.keys()).empty());
    map.clear();
  };
  CHECK(tombstones_passed_by([&] { use_map_of(2); }) == 0);
  CHECK(tombstones_passed_by([&] { use_map_of(3); }) == static_cast<std::uint64_t>(entries));
  CHECK(tombstones_passed_by([&] { use_map_of(3); }) == 0);
}

TEST_CASE("fired timers are passed once after a restore, and never again", "[reliability][soak]") {
  const auto fired = static_cast<std::int64_t>(sized(50'000, 5'000'000));
  Rig rig;
  read_through_rocksdb(rig);
  BackendOptions options = rig.options();
  options.max_parallelism = 1024;
  Backend<std::int64_t> first(options);
  auto registered = first.timers();
  for (std::int64_t time = 0; time < fired + 100; ++time) {
    first.set_current_key(time);
    registered.register_event_time(time);
  }
  rig.checkpoint(first);
  registered.advance_watermark(fired - 1, [](const auto& /*timer*/) {});
  options.restore_from = rig.checkpoint(first);

  options.memory = MemoryBudget(GENERATE(std::size_t{0}, MemoryBudget::kDefaultBytes));
  Backend<std::int64_t> backend(options);
  auto timers = backend.timers();
  const std::uint64_t at_first =
      tombstones_passed_by([&] { CHECK(timers.next_event_time() == fired); });
  CHECK(at_first <= static_cast<std::uint64_t>(fired));
  for (std::int64_t time = fired; time < fired + 100; ++time) {
    Numbers keys;
    CHECK(tombstones_passed_by([&] {
            timers.advance_watermark(time, [&](const auto& timer) { keys.push_back(timer.key); });
          }) <= 1);
    CHECK(keys == Numbers{time});
  }
  CHECK_FALSE(timers.next_event_time().has_value());
}

TEST_CASE("overlapping checkpoints of one file survive every order of notices", "[reliability]") {
  const bool first_completes = GENERATE(false, true);
  const bool second_completes = GENERATE(false, true);
  const bool in_order = GENERATE(false, true);
  const TestDisk disk;
  HostedCheckpoints stored(disk / "checkpoints");
  Job job({.work_dir = disk / "work"});
  job.advance(1000);
  const auto start = [&](CheckpointId id) { return stored.add(id, *job.backends().front()); };
  std::map<CheckpointId, Pending<StateHandle>> retained{{1, start(1)}, {2, start(2)}};
  for (const CheckpointId id : in_order ? Numbers{1, 2} : Numbers{2, 1}) {
    retained.at(id).wait();
    if (id == 1 ? first_completes : second_completes) {
      stored.notify_completed(id);
    } else {
      stored.notify_aborted(retained.extract(id).key());
    }
  }
  retained.emplace(3, start(3)).first->second.wait();
  for (; !retained.empty(); stored.notify_subsumed(retained.extract(retained.begin()).key())) {
    for (const auto& [id, handle] : retained) {
      CHECK(checked_position({.work_dir = disk / "work"}, handle.wait().open()) == 1000);
    }
  }
  CHECK(fs::is_empty(disk / "checkpoints/files"));
}

TEST_CASE("checkpoints that are cancelled half stored leave nothing",
          "[reliability][soak][threads]") {
  const TestDisk disk;
  const auto storage = std::make_shared<WatchedStorage>(local_storage(disk / "checkpoints"));
  Checkpoints checkpoints(storage);
  Job job({.work_dir = disk / "work"});
  job.advance(500);
  job.cut(checkpoints).commit().wait();
  const Strings files = sorted(storage->list("files"));
  for (std::size_t round = 0; round < sized(20, 100); ++round) {
    job.advance(100);
    std::promise<Pending<Snapshot>> pending;
    const auto started = pending.get_future().share();
    storage->after_write([started, stored = std::make_shared<int>()](const std::string& /*path*/) {
      if (++*stored == 3) {
        started.get().cancel();
      }
    });
    pending.set_value(job.cut(checkpoints).commit());
    CHECK_FAILS(cancelled, "", started.get().wait());
    CHECK(sorted(storage->list("files")) == files);
  }
}

TEST_CASE("a collector spares the files of a paused checkpoint, however old they are",
          "[reliability][threads]") {
  const TempDir dir;
  const auto storage = std::make_shared<WatchedStorage>(local_storage(dir / "checkpoints"));
  Checkpoints checkpoints(storage);
  Job job({.work_dir = dir / "work"});
  job.advance(500);
  Pause pause(*storage, "manifests/");
  const Pending<Snapshot> pending = job.cut(checkpoints).commit();
  pause.wait_until_reached();
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(dir / "checkpoints")) {
    fs::last_write_time(file, file.last_write_time() - std::chrono::weeks(1));
  }
  const bool takes_over = GENERATE(false, true);
  output_of({"cairn", "gc", dir / "checkpoints", takes_over ? "--take-over" : "--json"});
  pause.resume();
  if (takes_over) {
    CHECK_FAILS(fenced, "", pending.wait());
    CHECK(list_checkpoints(dir / "checkpoints").empty());
  } else {
    CHECK(checked_position({}, pending.wait()) == 500);
  }
}

TEST_CASE("if a changelog's newest base is cut short, the checkpoint on the older one is offered",
          "[reliability]") {
  const TempDir dir;
  const fs::path directory = dir / "checkpoints";
  std::set<std::string> older_files;
  fs::path base_file;
  {
    Checkpoints checkpoints(directory, {.keep = 2});
    Job job({.changelog = ChangelogOptions{.max_log_bytes = 10'000}, .work_dir = dir / "work"});
    while (base_file.empty()) {
      job.advance(100);
      for (const NeededFile& file :
           needed_files(job.cut(checkpoints).commit().wait().info().location)) {
        if (older_files.insert(file.path).second && file.path.ends_with(".sst")) {
          base_file = file.path;
        }
      }
    }
  }
  fs::resize_file(base_file, fs::file_size(base_file) / 2);
  const Snapshot newest = Snapshot::open(directory);
  CHECK_FAILS(damaged, base_file.native(), checked_position({}, newest));
  CHECK_FAILS(damaged, fmt::format("the newest good one is checkpoint {}", newest.info().id - 1),
              checked_position({}, newest));
  const Snapshot older = Snapshot::open(directory, {.fall_back = true});
  CHECK(checked_position({}, older) == (newest.info().id - 1) * 100);
  CHECK_CONTAINS(older.info().warnings.at(0), base_file.native());
}

TEST_CASE("sixteen backends stay within one budget, also when they are opened again and again",
          "[reliability][soak]") {
#ifdef CAIRN_SANITIZED
  WARN("SKIPPED: the sanitizers take memory of their own");
  return;
#endif
  constexpr std::size_t kBudgetKibibytes = 128 << 10;
  const TempDir dir;
  const Strings peaks =
      lines_of(output_of({"cairn_subject", "budget", dir.path(), std::to_string(sized(500, 2000)),
                          std::to_string(sized(5, 50))}));
  CAPTURE(peaks);
  CHECK(std::stoul(peaks.at(0)) > kBudgetKibibytes / 2);
  CHECK(std::stoul(peaks.back()) <= kBudgetKibibytes * 5 / 4);
}

TEST_CASE("a snapshot with one map larger than the memory limit is ranked, filtered and converted",
          "[reliability][soak]") {
  const auto entries = static_cast<std::int64_t>(sized(300'000, 2'000'000));
  const MapDescriptor<std::int64_t, Bytes> descriptor{"map"};
  Rig rig;
  StringBackend first = rig.open();
  auto map = first.state(descriptor);
  const Bytes value(1000);
  for (std::int64_t i = 0; i < entries + 10; ++i) {
    first.set_current_key(i < entries ? "huge" : fmt::format("small-{}", i - entries));
    map.put(i, value);
  }
  const std::string source = rig.savepoint(first.snapshot()).info().location;
  first.close();

  CHECK_CONTAINS(output_of(within_256_mib({"cairn", "top", "-n", "1", source})), "huge");
  output_of(within_256_mib({"cairn", "convert", "--drop-key", "op:small-0", "--max-parallelism",
                            "200", source, rig.dir / "out"}));
  BackendOptions options = rig.options(Snapshot::open(rig.dir / "out"));
  options.max_parallelism = 200;
  StringBackend restored(options);
  map = restored.state(descriptor);
  CHECK(collect(restored.keys(map)).size() == 10);
  restored.set_current_key("huge");
  CHECK(std::ssize(collect(map.keys())) == entries);
}

}  // namespace
}  // namespace cairn::test
