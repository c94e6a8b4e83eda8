#include "tests/support/rig.h"

namespace cairn::test {

std::vector<Variant> all_variants() {
  constexpr std::size_t kBytes = MemoryBudget::kDefaultBytes;
  return {
      {},
      {"RocksDB with no memory", 0},
      {"heap", kBytes, BackendKind::heap},
      {"changelog on RocksDB", kBytes, BackendKind::rocksdb, ChangelogOptions{}},
      {"changelog on the heap, with many bases", kBytes, BackendKind::heap, ChangelogOptions{0ms}}};
}

Variant each_variant() { return GENERATE(from_range(all_variants())); }

Variant each_variant_with_batch() {
  std::vector<Variant> variants = all_variants();
  variants.push_back({"batch", MemoryBudget::kDefaultBytes, BackendKind::batch});
  return GENERATE_COPY(from_range(variants));
}

Rig::Rig(Variant first)
    : memory(first.memory_bytes),
      variant(std::move(first)),
      variant_message_(Catch::MessageBuilder("Rig", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info)
                       << variant.name) {}

BackendOptions Rig::options(std::optional<Snapshot> from, std::uint32_t subtask,
                            std::uint32_t parallelism) const {
  return {.name = "op",
          .kind = variant.kind,
          .changelog = variant.changelog,
          .keep_finished_keys = variant.kind == BackendKind::batch,
          .work_dir = dir / "work",
          .restore_from = std::move(from),
          .subtask = subtask,
          .parallelism = parallelism,
          .memory = memory,
          .clock = clock};
}

StringBackend Rig::open(std::optional<Snapshot> from, std::uint32_t subtask,
                        std::uint32_t parallelism) const {
  return StringBackend(options(std::move(from), subtask, parallelism));
}

void Rig::flush(RawBackend& backend) {
  if (backend.traits().takes_checkpoints) {
    checkpoint(backend);
  }
}

Snapshot Rig::checkpoint(RawBackend& backend) { return checkpoints.take(backend).wait(); }

Snapshot Rig::checkpoint(std::span<StringBackend> backends) {
  const Checkpoint checkpoint = checkpoints.begin();
  for (StringBackend& backend : backends) {
    checkpoint.add(backend);
  }
  return checkpoint.commit().wait();
}

Snapshot Rig::savepoint(const Snapshot& from, const SavepointOptions& options) {
  return write_savepoint(from, dir / fmt::format("savepoint-{}", ++savepoints_), options);
}

Snapshot Rig::each_snapshot(RawBackend& backend) {
  const std::string way = GENERATE("checkpoint", "converted checkpoint", "live savepoint");
  UNSCOPED_INFO(way);
  if (way == "live savepoint") {
    return savepoint(backend.snapshot(), {.compress = true});
  }
  return way == "checkpoint" ? checkpoint(backend) : savepoint(checkpoint(backend));
}

void Counts::put(const std::string& key, std::int64_t value) {
  backend.set_current_key(key);
  state.put(value);
}

void Counts::fill(int count, std::int64_t round) {
  for (int i = 0; i < count; ++i) {
    if (const std::string key = fmt::format("key-{}", i); backend.owns(key)) {
      put(key, (round * 1'000'003) + i);
    }
  }
}

Counts::Map Counts::all() {
  Map found;
  backend.for_each_key(state, [&](const std::string& key) { found[key] = state.get().value(); });
  return found;
}

Counts::Map restored_counts(const Snapshot& snapshot) {
  return Counts({.name = "op", .restore_from = snapshot}).all();
}

}  // namespace cairn::test
