// What state takes in memory, as users can see it.
#include "tests/support/process.h"
#include "tests/support/rig.h"

namespace cairn::test {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

TEST_CASE("resident memory stays within the budget and a quarter", "[budget][soak]") {
#ifdef CAIRN_SANITIZED
  WARN("SKIPPED: the sanitizers take memory of their own");
  return;
#endif
  const std::string load =
      GENERATE("threads in turn", "many key groups", "large values", "many backends",
               "changing sizes", "long lists", "sorting restores");
  CAPTURE(load);
  const std::size_t mebibytes = sized(48, 128);
  const TempDir dir;
  const std::size_t peak_kibibytes =
      std::stoul(output_of({"cairn_subject", "load", dir.path(), load, std::to_string(mebibytes)}));
  CHECK(peak_kibibytes > mebibytes * 1024 / 3);
  CHECK(peak_kibibytes <= mebibytes * 1024 * 5 / 4);
}

TEST_CASE("a million pairs of numbers fit 44 MiB through checkpoints", "[budget]") {
  constexpr std::int64_t kKeys = 1'000'000;
  Rig rig({"44 MiB", 44 * kMebibyte});
  Backend<std::int64_t> backend(rig.options());
  auto state = backend.state(ValueDescriptor<std::int64_t>{"count"});
  std::int64_t wrong = 0;
  for (std::int64_t round = 0; round < 2; ++round) {
    for (std::int64_t key = 0; key < kKeys; ++key) {
      backend.set_current_key(key);
      wrong += state.get() == (round > 0 ? std::optional(key) : std::nullopt) ? 0 : 1;
      state.put(key + round);
    }
    rig.checkpoint(backend);
  }
  CHECK(wrong == 0);
  CHECK(backend.metrics().misses == 0);
}

TEST_CASE("compactions that are cut down to fit memory keep the newest values",
          "[budget][random]") {
  std::mt19937_64 random(test_seed());
  Rig rig({"4 MiB", 4 * kMebibyte});
  Backend<int> backend(rig.options());
  auto state = backend.state(ValueDescriptor<Bytes>{"value"});
  std::map<int, Bytes> expected;
  for (std::size_t step = 0; step < 150 * test_scale(); ++step) {
    const auto key = static_cast<int>(random() % 12);
    backend.set_current_key(key);
    if (random() % 5 == 0) {
      state.clear();
      expected.erase(key);
    } else {
      state.put(expected[key] = Bytes(300'000, static_cast<std::byte>(step)));
    }
  }
  rig.checkpoint(backend);
  for (int key = 0; key < 12; ++key) {
    backend.set_current_key(key);
    CHECK((state.get() == (expected.contains(key) ? std::optional(expected[key]) : std::nullopt)));
  }
}

TEST_CASE("an append does not copy a long list that a snapshot holds", "[budget]") {
  const Rig rig({"64 MiB", 64 * kMebibyte});
  BackendOptions options = rig.options();
  options.kind = BackendKind::heap;
  Backend<int> backend(options);
  auto list = backend.state(ListDescriptor<std::string>{"list"});
  backend.set_current_key(1);
  for (int i = 0; i < 4000; ++i) {
    list.add(std::string(1000, 'a'));
  }
  const std::size_t before = backend.metrics().memory_bytes;
  std::vector<Snapshot> snapshots;
  for (int i = 0; i < 10; ++i) {
    snapshots.push_back(backend.snapshot());
    list.add("b");
  }
  CHECK(backend.metrics().memory_bytes < 3 * before);
  CHECK(list.get().size() == 4010);

  options.restore_from = snapshots.at(3);
  Backend<int> restored(options);
  restored.set_current_key(1);
  CHECK(restored.state(ListDescriptor<std::string>{"list"}).get().size() == 4003);
}

}  // namespace
}  // namespace cairn::test
