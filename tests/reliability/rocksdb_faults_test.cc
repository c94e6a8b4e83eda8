#include <rocksdb/sst_file_writer.h>

#include "engine/rocksdb/compat.h"
#include "engine/snapshot/rocksdb/database_source.h"
#include "engine/support/access.h"
#include "engine/table/budget.h"
#include "tests/support/rig.h"
#include "tests/support/test_disk.h"

// Faults of the older releases of RocksDB, which lose data without a word.

namespace cairn::test {
namespace {

/// Lets each read of a table file fail in turn. `count` has to fail too, or else find everything.
void sweep_read_errors(TestDisk& disk, std::size_t expected,
                       const std::function<std::size_t()>& count) {
  std::size_t point = 0;
  for (bool struck = true; struck; ++point) {
    CAPTURE(point);
    disk.arm({Fault::read_error, point, ".sst"});
    std::size_t found = expected;
    if (const auto error = error_of([&] { found = count(); })) {
      CHECK_CONTAINS(error->what(), "Input/output error");
    }
    disk.heal();
    struck = disk.struck().has_value();
    CHECK(found == expected);
    REQUIRE(point < 1000);
  }
  CHECK(point > 2);
}

TEST_CASE("a compaction beside a live snapshot of freshly restored state loses nothing",
          "[reliability][threads]") {
  constexpr std::size_t kKeysOfEachAge = 2000;
  const ValueDescriptor<std::size_t> descriptor{"value", Ttl{1h}};
  Rig rig;
  StringBackend backend = rig.open();
  for (const auto& [prefix, wait] : {std::pair("old-", 50min), {"new-", 0min}}) {
    for (std::size_t i = 0; i < kKeysOfEachAge; ++i) {
      backend.set_current_key(prefix + std::to_string(i));
      backend.state(descriptor).put(i);
    }
    rig.clock->advance(wait);
  }
  backend = rig.open(rig.savepoint(backend.snapshot()));
  // The old keys have expired at the snapshot, so it lets them go, but they are not yet overdue.
  rig.clock->advance(15min);
  std::ignore = backend.state(descriptor);
  const Snapshot live = backend.snapshot();
  REQUIRE(rows_of(live).size() == kKeysOfEachAge);
  REQUIRE(rows_of(rig.checkpoint(backend)).size() == 2 * kKeysOfEachAge);

  std::ignore = backend.state(
      ValueDescriptor<std::size_t>{"value", Ttl{.duration = 1h, .cleanup_delay = 0ms}});
  REQUIRE(eventually([&] { return rows_of(rig.checkpoint(backend)).size() < 2 * kKeysOfEachAge; }));
  CHECK(rows_of(rig.checkpoint(backend)).size() == kKeysOfEachAge);
  CHECK(rows_of(live).size() == kKeysOfEachAge);
}

TEST_CASE("a failed read between two files of a level does not cut a scan short", "[reliability]") {
  constexpr std::size_t kMapEntries = 20;
  TestDisk disk;
  const MemoryBudget memory(std::size_t{4} << 20);
  const MapDescriptor<std::uint32_t, Bytes> descriptor{"map"};
  BackendOptions options{.name = "op", .work_dir = disk / "work", .memory = memory};
  Checkpoints checkpoints(disk / "checkpoints");
  {
    Backend<int> backend(options);
    backend.set_current_key(1);
    for (std::uint32_t i = 1; i <= kMapEntries; ++i) {
      backend.state(descriptor).put(i, Bytes(30'000));
      if (i % (kMapEntries / 2) == 0) {
        options.restore_from = checkpoints.take(backend).wait();
      }
    }
  }
  detail::Access::data(memory)->block_cache()->SetCapacity(
      0);  // so that RocksDB has to read each block again
  const bool live_snapshot = GENERATE(false, true);
  if (GENERATE(false, true)) {
    detail::Access::data(memory)->thresholds.index_memory_bytes = 0;  // RocksDB does all reads.
  }
  sweep_read_errors(disk, kMapEntries, [&] {
    Backend<int> backend(options);
    backend.set_current_key(1);
    return live_snapshot ? rows_of(backend.snapshot()).size()
                         : collect(backend.state(descriptor).keys()).size();
  });
}

TEST_CASE("a bad first block is noticed in a stored database with range deletes", "[reliability]") {
  using detail::OpenDatabase;
  TestDisk disk;
  const auto scratch = std::make_shared<detail::ScratchDirectory>(disk.path());
  const auto family_options = [](const std::string& /*family*/) {
    return detail::base_family_options(nullptr);
  };
  {
    const OpenDatabase written(scratch, {}, family_options);
    for (const char* key : {"\1a", "\1b", "\1c"}) {
      const fs::path path = disk / "new.sst";
      rocksdb::SstFileWriter file({}, {{}, family_options("")});
      REQUIRE((file.Open(path).ok() && file.Put(key, "value").ok() && file.Finish().ok()));
      REQUIRE(written.db().IngestExternalFile({path}, {}).ok());
    }
    REQUIRE(written.db().DeleteRange({}, written.family("default"), "\1a", "\1b").ok());
    REQUIRE(written.db().Flush({}).ok());
  }
  const auto count = [&] {
    const auto stored = std::make_shared<OpenDatabase>(scratch, rocksdb::DBOptions(),
                                                       family_options, OpenDatabase::Origins());
    detail::Selection selection;
    selection.states["state"] = 0;
    const auto source = detail::database_source(stored, {{"state", stored->family("default")}},
                                                {0, 2}, detail::GroupPrefix(2));
    std::size_t entries = 0;
    for (const auto cursor = source->read(1, selection); cursor->next();) {
      ++entries;
    }
    return entries;
  };
  sweep_read_errors(disk, 2, count);

  for (auto [name, bytes] : read_tree(OpenDatabase::path_in(*scratch))) {
    if (name.ends_with(".sst") && bytes.find("\1c") < 4) {
      bytes[0] ^= 1;
      write_file(OpenDatabase::path_in(*scratch) / name, bytes);
    }
  }
  CHECK(error_of(count).value().kind() == ErrorKind::damaged);
}

}  // namespace
}  // namespace cairn::test
