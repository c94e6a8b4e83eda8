#include "tests/support/rig.h"

namespace cairn::test {
namespace {

void damage(const fs::path& file, std::string_view how) {
  if (how == "flip") {
    flip_byte(file);
  } else if (how == "cut") {
    fs::resize_file(file, fs::file_size(file) - 1);
  } else {
    fs::remove(file);
  }
}

TEST_CASE("damage to any file of a snapshot is an error that names it", "[damage]") {
  Rig rig(GENERATE(Variant{}, Variant{"changelog on the heap", MemoryBudget::kDefaultBytes,
                                      BackendKind::heap, ChangelogOptions{}}));
  Counts first({.name = "op"});
  first.fill(rig.variant.changelog ? 500 : 0);
  Counts counts(rig.options(first.backend.snapshot()));
  counts.fill(1000, 1);
  counts.backend.operator_state(UnionDescriptor<int>{"offset"}).add(1);
  const bool is_savepoint = GENERATE(false, true);
  const std::string how = GENERATE("flip", "cut", "remove");
  rig.savepoint(rig.checkpoint(counts.backend));
  const fs::path original = rig.dir / (is_savepoint ? "savepoint-1" : "checkpoints");

  const auto files = read_tree(original);
  REQUIRE(files.size() == (rig.variant.changelog && !is_savepoint ? 3U : 4U));
  for (const auto& [name, bytes] : files) {
    // Without the file that makes it a snapshot, it is not a damaged one.
    if (how == "remove" && (name == "_cairn" || name.starts_with("manifests/"))) {
      continue;
    }
    CAPTURE(name, how);
    const TempDir copy;
    fs::copy(original, copy.path(), fs::copy_options::recursive);
    damage(copy / name, how);
    CHECK_FAILS(damaged, name, restored_counts(Snapshot::open(copy.path())));
    CHECK_FAILS(damaged, name, write_savepoint(Snapshot::open(copy.path()), rig.dir / "out"));
    CHECK_FALSE(fs::exists(rig.dir / "out"));
    const VerifyReport report = verify(copy.path());
    REQUIRE(report.damage.size() == 1);
    CHECK_CONTAINS(report.damage[0].problem, name);
  }
}

TEST_CASE("verify names the checkpoints that a file affects, and the newest good one", "[damage]") {
  Rig rig;
  Counts counts(rig.options());
  counts.put("a", 1);
  rig.checkpoint(counts.backend);
  counts.fill(5000);
  rig.checkpoint(counts.backend);
  rig.checkpoint(counts.backend);
  counts.backend.close();
  const auto files = read_tree(rig.dir / "checkpoints");
  const fs::path largest =
      rig.dir / "checkpoints" / std::ranges::max_element(files, {}, [](const auto& file) {
                                  return file.second.size();
                                })->first;
  flip_byte(largest);

  const VerifyReport report = verify(rig.dir / "checkpoints");
  REQUIRE(report.damage.size() == 1);
  CHECK(report.damage[0].file == largest);
  CHECK(report.damage[0].affected == Numbers{2, 3});
  CHECK(report.newest_good.value().id == 1);
}

TEST_CASE("a damaged newest manifest never falls back to an older checkpoint", "[damage]") {
  Rig rig;
  Counts counts(rig.options());
  rig.checkpoint(counts.backend);
  flip_byte(rig.checkpoint(counts.backend).info().location);
  CHECK_FAILS(damaged, "cairn verify", Snapshot::open(rig.dir / "checkpoints"));
  CHECK_FAILS(damaged, "cairn verify", Checkpoints(rig.dir / "checkpoints"));
  CHECK(Snapshot::open(rig.dir / "checkpoints", {.checkpoint = 1}).info().id == 1);
}

TEST_CASE("a corrupt working file does not enter a checkpoint", "[damage]") {
  Rig rig;
  Counts counts(rig.options());
  counts.fill(50'000);
  REQUIRE(counts.backend.keys(counts.state).next().has_value());  // flushes
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(rig.dir / "work")) {
    if (file.path().extension() == ".sst") {
      flip_byte(file.path());
    }
  }
  CHECK_FAILS(damaged, "working file", rig.checkpoint(counts.backend));
  CHECK_FALSE(rig.checkpoints.latest().has_value());
}

TEST_CASE("a failed flush fails the backend until it is restored", "[damage][threads]") {
  Rig rig;
  Counts counts(rig.options());
  counts.put("a", 1);
  const Snapshot good = rig.checkpoint(counts.backend);
  counts.fill(50'000);
  fs::remove_all(rig.dir / "work");
  CHECK_FAILS(failed, "must be restored", rig.checkpoint(counts.backend));
  CHECK_FAILS(failed, "must be restored", counts.put("b", 2));
  CHECK_FAILS(failed, "must be restored", counts.backend.close());
  CHECK(Counts(rig.options(good)).all() == Counts::Map{{"a", 1}});
}

}  // namespace
}  // namespace cairn::test
