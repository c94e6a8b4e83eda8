#pragma once

#include "tests/support/support.h"

namespace cairn::test {

using StringBackend = Backend<std::string>;

/// One way of running a backend. Each must pass the whole conformance suite.
struct Variant {
  std::string name = "RocksDB";
  std::size_t memory_bytes = MemoryBudget::kDefaultBytes;
  BackendKind kind = BackendKind::rocksdb;
  std::optional<ChangelogOptions> changelog = {};
};

/// All but the batch backend.
std::vector<Variant> all_variants();

/// Makes the calling test run once for each of those.
Variant each_variant();

/// The same, for a test that selects each key once, and takes a snapshot only at its end.
Variant each_variant_with_batch();

/// The surroundings of an operator named "op": directories, a clock and a coordinator.
class Rig {
 public:
  explicit Rig(Variant first = {});

  [[nodiscard]] BackendOptions options(std::optional<Snapshot> from = {}, std::uint32_t subtask = 0,
                                       std::uint32_t parallelism = 1) const;
  [[nodiscard]] StringBackend open(std::optional<Snapshot> from = {}, std::uint32_t subtask = 0,
                                   std::uint32_t parallelism = 1) const;

  /// Takes a checkpoint, if the backend has those.
  void flush(RawBackend& backend);

  Snapshot checkpoint(RawBackend& backend);
  Snapshot checkpoint(std::span<StringBackend> backends);
  Snapshot savepoint(const Snapshot& from, const SavepointOptions& options = {});

  /// Stores the backend, and makes the calling test run once for every way to do that.
  Snapshot each_snapshot(RawBackend& backend);

  const TempDir dir;
  const std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(1'000'000);
  const MemoryBudget memory;
  Variant variant;  ///< Of the backends that are opened from now on.
  Checkpoints checkpoints{dir / "checkpoints", {.keep = 100}};

 private:
  Catch::ScopedMessage variant_message_;
  int savepoints_ = 0;
};

/// A backend with one state, "count", for tests that are not about state.
struct Counts {
  using Map = std::map<std::string, std::int64_t>;

  explicit Counts(const BackendOptions& options) : backend(options) {}

  void put(const std::string& key, std::int64_t value);

  /// Gives `count` keys, those that the subtask owns, a value that depends on `round`.
  void fill(int count, std::int64_t round = 0);

  Map all();

  StringBackend backend;
  ValueState<std::int64_t> state = backend.state(ValueDescriptor<std::int64_t>{"count"});
};

/// What a backend finds in "count" after restoring a snapshot of "op".
Counts::Map restored_counts(const Snapshot& snapshot);

}  // namespace cairn::test
