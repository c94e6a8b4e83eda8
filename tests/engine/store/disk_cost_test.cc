#include <sys/resource.h>

#include <deque>
#include <fstream>
#include <thread>

#include "engine/support/access.h"
#include "engine/table/budget.h"
#include "tests/support/rig.h"

// What the RocksDB backend costs in stored bytes, files, descriptors and reads.

namespace cairn::test {
namespace {

Bytes incompressible(std::size_t size, std::mt19937_64& random) {
  Bytes bytes(size);
  for (std::byte& byte : bytes) {
    byte = static_cast<std::byte>(random());
  }
  return bytes;
}

/// The bytes that this process or this thread has read from files, and written to them.
struct Traffic {
  static Traffic of_this_thread() { return Traffic("/proc/thread-self/io"); }

  explicit Traffic(const char* counters = "/proc/self/io") {
    std::string label;
    std::ifstream(counters) >> label >> read >> label >> written >> label >> read_calls;
    REQUIRE(label == "syscr:");
  }

  std::uint64_t read = 0;
  std::uint64_t written = 0;
  std::uint64_t read_calls = 0;
};

std::size_t count_sst_files(const fs::path& directory) {
  std::size_t count = 0;
  std::error_code changing;
  for (fs::recursive_directory_iterator file(directory, changing), end; file != end;
       file.increment(changing)) {
    count += file->path().extension() == ".sst" ? 1U : 0U;
  }
  return count;
}

/// Lowers the process's limit for as long as it is alive.
class FewDescriptors {
 public:
  FewDescriptors() {
    REQUIRE(::getrlimit(RLIMIT_NOFILE, &usual_) == 0);
    const rlimit few{96, usual_.rlim_max};
    REQUIRE(::setrlimit(RLIMIT_NOFILE, &few) == 0);
  }
  FewDescriptors(const FewDescriptors&) = delete;
  FewDescriptors& operator=(const FewDescriptors&) = delete;
  ~FewDescriptors() { ::setrlimit(RLIMIT_NOFILE, &usual_); }

 private:
  rlimit usual_{};
};

/// A backend with one state of values that do not compress.
struct Blobs {
  explicit Blobs(Rig& own_rig, std::optional<Ttl> ttl = {})
      : rig(own_rig), state(backend.state(ValueDescriptor<Bytes>{"blob", ttl})) {}

  void put(int key, std::size_t bytes = 1000) {
    backend.set_current_key(key);
    state.put(incompressible(bytes, random));
  }

  SnapshotInfo checkpoint() { return rig.checkpoint(backend).info(); }

  Rig& rig;
  std::mt19937_64 random{test_seed()};
  Backend<int> backend{rig.options()};
  ValueState<Bytes> state;
};

TEST_CASE("small checkpoints of a large state store little more than has changed",
          "[compaction][threads]") {
  constexpr std::size_t kKeys = 20'000;
  constexpr std::size_t kCheckpoints = 40;
  constexpr std::size_t kChangedKeys = 20;
  Rig rig;
  Blobs blobs(rig);
  for (std::size_t key = 0; key < kKeys; ++key) {
    blobs.put(static_cast<int>(key));
  }
  blobs.checkpoint();
  std::uint64_t added_bytes = 0;
  for (std::size_t i = 0; i < kCheckpoints; ++i) {
    for (std::size_t change = 0; change < kChangedKeys; ++change) {
      blobs.put(static_cast<int>(blobs.random() % kKeys));
    }
    added_bytes += blobs.checkpoint().added_bytes;
  }
  CHECK(added_bytes < 10 * kCheckpoints * kChangedKeys * 1000);
  // The first checkpoint made one file for each of the 16 stripes.
  CHECK(eventually([&] { return count_sst_files(rig.options().work_dir) <= 16 + 24; }));
}

TEST_CASE("keys that keep rising do not leave a file with every checkpoint",
          "[compaction][threads]") {
  constexpr int kCheckpoints = 60;
  const bool ingested = GENERATE(false, true);
  Rig rig;
  detail::Access::data(rig.memory)->thresholds.ingest_bytes = ingested ? 0 : 1 << 20;
  StringBackend backend = rig.open();
  auto map = backend.state(MapDescriptor<int, int>{"map"});
  backend.set_current_key("key");
  for (int i = 0; i < kCheckpoints; ++i) {
    map.put(i, i);
    rig.checkpoint(backend);
  }
  CHECK(eventually([&] {
    rig.checkpoint(backend);
    return count_sst_files(rig.options().work_dir) <= 24;
  }));
  CHECK(rows_of(rig.checkpoint(backend)).size() == kCheckpoints);
}

TEST_CASE("cleared keys leave the disk, once no snapshot needs them", "[compaction][threads]") {
  constexpr int kKeys = 6000;
  const int kept_keys = GENERATE(0, kKeys / 2);
  Rig rig;
  Blobs blobs(rig);
  for (int key = 0; key < kKeys; ++key) {
    blobs.put(key);
  }
  const std::uint64_t full_bytes = blobs.checkpoint().bytes;
  {
    const Snapshot live = blobs.backend.snapshot();
    for (int key = kept_keys; key < kKeys; ++key) {
      blobs.backend.set_current_key(key);
      blobs.state.clear();
    }
    blobs.checkpoint();
    CHECK(rows_of(live).size() == kKeys);
  }
  const std::uint64_t kept_bytes = full_bytes / kKeys * static_cast<std::uint64_t>(kept_keys);
  CHECK(eventually([&] { return blobs.checkpoint().bytes < kept_bytes + (full_bytes / 10); }));
  CHECK(std::ssize(rows_of(rig.checkpoint(blobs.backend))) == kept_keys);
}

TEST_CASE("the TTL clean-up rewrites only the files that hold expired data", "[compaction][ttl]") {
  constexpr int kKeys = 20'000;
  Rig rig;
  Blobs blobs(rig, Ttl{.duration = 1h, .cleanup_delay = 1min});
  blobs.put(-1);
  rig.clock->advance(30min);
  for (int key = 0; key < kKeys; ++key) {
    blobs.put(key);
  }
  const std::uint64_t full_bytes = blobs.checkpoint().bytes;
  const std::uint64_t disk_bytes = blobs.backend.metrics().disk_bytes;
  rig.clock->advance(31min);
  REQUIRE(eventually([&] { return blobs.backend.metrics().disk_bytes != disk_bytes; }));
  const Snapshot cleaned = rig.checkpoint(blobs.backend);
  CHECK(cleaned.info().added_bytes < full_bytes / 8);
  CHECK(rows_of(cleaned).size() == kKeys);
}

TEST_CASE("many backends with many states work with few descriptors", "[compaction][threads]") {
  constexpr std::uint32_t kSubtasks = 4;
  constexpr int kStates = 10;
  constexpr int kKeys = 40;
  constexpr int kRounds = 5;
  Rig rig;
  const FewDescriptors limit;

  // Each round restores the one before it, so that its reads go to the files.
  std::optional<Snapshot> latest;
  for (int round = 0; round < kRounds; ++round) {
    std::deque<Backend<int>> backends;
    const Checkpoint checkpoint = rig.checkpoints.begin();
    for (std::uint32_t subtask = 0; subtask < kSubtasks; ++subtask) {
      Backend<int>& backend = backends.emplace_back(rig.options(latest, subtask, kSubtasks));
      for (int number = 0; number < kStates; ++number) {
        auto state = backend.state(ValueDescriptor<int>{fmt::format("state-{}", number)});
        for (int key = 0; key < kKeys; ++key) {
          if (backend.owns(key)) {
            backend.set_current_key(key);
            REQUIRE(state.get().value_or(0) == round);
            state.put(round + 1);
          }
        }
      }
      checkpoint.add(backend);
    }
    latest = checkpoint.commit().wait();
  }
  CHECK(rows_of(*latest).size() == std::size_t{kStates} * kKeys);
}

TEST_CASE("a savepoint with more states than descriptors is restored", "[compaction]") {
  constexpr int kStates = 120;
  Rig rig;
  StringBackend backend = rig.open();
  backend.set_current_key("key");
  for (int number = 0; number < kStates; ++number) {
    backend.state(ValueDescriptor<int>{fmt::format("state-{}", number)}).put(number);
  }
  const Snapshot savepoint = rig.savepoint(backend.snapshot());
  backend.close();
  const FewDescriptors limit;
  CHECK(rows_of(rig.open(savepoint).snapshot()).size() == kStates);
}

TEST_CASE("opening a state writes no more when there are many", "[compaction]") {
  Rig rig;
  StringBackend backend = rig.open();
  int states = 0;
  const auto bytes_to_open_20 = [&] {
    const Traffic before;
    for (const int end = states + 20; states < end; ++states) {
      std::ignore = backend.state(ValueDescriptor<int>{fmt::format("state-{}", states)});
    }
    return Traffic().written - before.written;
  };
  const std::uint64_t first = bytes_to_open_20();
  bytes_to_open_20();
  CHECK(bytes_to_open_20() < 2 * first);
}

TEST_CASE("a large value is not read again for each key group before it", "[compaction]") {
  constexpr std::size_t kValueBytes = std::size_t{2} << 20;
  Rig rig;
  Blobs blobs(rig);
  int key = 0;
  while (blobs.backend.partitioning().key_group_of(key) != rig.options().max_parallelism - 1) {
    ++key;
  }
  blobs.put(key, kValueBytes);
  const Snapshot checkpoint = rig.checkpoint(blobs.backend);
  const Traffic before;
  const Snapshot savepoint = rig.savepoint(checkpoint);
  CHECK(Traffic().read - before.read < 16 * kValueBytes);
  CHECK(rows_of(savepoint).size() == 1);
}

TEST_CASE("looking up an absent entry of a stored map reads no block", "[compaction]") {
  constexpr int kKeys = 1000;
  Rig rig;
  const MapDescriptor<int, Bytes> descriptor{"map"};
  std::mt19937_64 random(test_seed());
  Backend<int> backend(rig.options());
  for (int key = 0; key < kKeys; ++key) {
    backend.set_current_key(key);
    backend.state(descriptor).put(1, incompressible(4000, random));
  }
  backend = Backend<int>(rig.options(rig.checkpoint(backend)));
  const auto map = backend.state(descriptor);
  const Traffic before = Traffic::of_this_thread();  // Another thread builds the filters.
  for (int key = 0; key < kKeys; ++key) {
    backend.set_current_key(key);
    REQUIRE(!map.get(2).has_value());
  }
  // A filter errs for one key in a hundred.
  CHECK(Traffic::of_this_thread().read - before.read < std::size_t{kKeys} * 4000 / 10);
}

/// A restored backend whose maps lie in seven overlapping files. Each map is in only one of them.
struct ScatteredMaps {
  static constexpr int kKeys = 21'000;

  ScatteredMaps() {
    std::optional<Snapshot> latest;
    for (int file = 0; file < 7; ++file) {
      auto written = backend.state(descriptor);
      for (int key = file; key < kKeys; key += 7) {
        backend.set_current_key(name_of(key));
        written.put(1, incompressible(200, random));
      }
      latest = rig.checkpoint(backend);
    }
    backend = rig.open(latest);
  }

  static std::string name_of(int key) { return fmt::format("user-{}", key); }

  /// Whether reads come to take fewer than this many calls for a hundred. Each try has keys that
  /// the table has not seen, and the first tries set off the loading of indexes and filters.
  bool settles_below(std::uint64_t calls, const std::function<void(int key)>& read) {
    return eventually([&] {
      std::this_thread::sleep_for(50ms);
      const Traffic before = Traffic::of_this_thread();
      for (int i = 0; i < 100; ++i) {
        REQUIRE(next_key < kKeys);
        read(next_key++ * 101 % kKeys);
      }
      return Traffic::of_this_thread().read_calls - before.read_calls < calls;
    });
  }

  Rig rig;
  std::mt19937_64 random{test_seed()};
  const MapDescriptor<int, Bytes> descriptor{"map"};
  StringBackend backend = rig.open();
  int next_key = 0;
};

TEST_CASE("a scan reads only the files that have its map", "[compaction][threads]") {
  ScatteredMaps maps;
  const auto map = maps.backend.state(maps.descriptor);
  CHECK(maps.settles_below(140, [&](int key) {
    maps.backend.set_current_key(ScatteredMaps::name_of(key));
    REQUIRE(collect(map.keys()) == std::vector{1});
  }));
  CHECK(maps.settles_below(40, [&](int key) {
    maps.backend.set_current_key(ScatteredMaps::name_of(ScatteredMaps::kKeys + key));
    REQUIRE(map.empty());
  }));
}

TEST_CASE("a look-up reads one block", "[compaction][threads]") {
  ScatteredMaps maps;
  const auto map = maps.backend.state(maps.descriptor);
  const std::size_t before = detail::Access::data(maps.rig.memory)->index_memory().used_bytes();
  CHECK(maps.settles_below(120, [&](int key) {
    maps.backend.set_current_key(ScatteredMaps::name_of(key));
    REQUIRE(map.get(1).has_value());
  }));
  // The filters take ten bits for each key, and are charged to the budget until the backend ends.
  const auto used = [&] {
    return detail::Access::data(maps.rig.memory)->index_memory().used_bytes();
  };
  CHECK(eventually([&] { return used() > before + ScatteredMaps::kKeys; }));
  maps.backend.close();
  CHECK(used() == 0);
}

TEST_CASE("a prefetch of maps prevents misses, and keeps what has been written", "[compaction]") {
  ScatteredMaps maps;
  auto map = maps.backend.state(maps.descriptor);
  maps.backend.set_current_key("user-1");
  map.put(2, Bytes(1));
  maps.backend.set_current_key("user-2");
  map.remove(1);
  const Strings keys{"user-1", "user-2", "user-3", "absent"};
  maps.backend.prefetch(map, keys);
  std::vector<std::vector<int>> found;
  for (const std::string& key : keys) {
    maps.backend.set_current_key(key);
    found.push_back(collect(map.keys()));
  }
  CHECK(found == std::vector<std::vector<int>>{{1, 2}, {}, {1}, {}});
  CHECK(maps.backend.metrics().misses == 0);
}

}  // namespace
}  // namespace cairn::test
