#include "tests/reliability/drill.h"
#include "tests/support/process.h"
#include "tests/support/rig.h"

namespace cairn::test {
namespace {

using Tree = std::map<std::string, std::string>;

/// Damages one of the files, or swaps it with another, and returns the names of those that changed.
Strings damage(Tree& files, const std::string& name, std::string_view how,
               std::mt19937_64& random) {
  std::string& bytes = files.at(name);
  if (how == "swap") {
    auto other = files.begin();
    while (other->second == bytes || other->second.empty()) {
      other = std::next(files.begin(), static_cast<std::ptrdiff_t>(random() % files.size()));
    }
    bytes.swap(other->second);
    return {name, other->first};
  }
  const std::size_t at = random() % bytes.size();
  if (how == "flip") {
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << (random() % 8)));
  } else if (how == "cut") {
    bytes.resize(at);
  } else {
    files.erase(name);
  }
  return {name};
}

bool names_any(std::string_view text, const Strings& names) {
  return std::ranges::any_of(
      names, [&](const std::string& name) { return text.find(name) != std::string::npos; });
}

/// Calls `check` with a copy of the tree for each file and each kind of damage.
void for_each_damage(const Tree& whole,
                     const std::function<void(const fs::path&, const Strings& changed)>& check) {
  std::mt19937_64 random(test_seed());
  for (const auto& [name, bytes] : whole) {
    for (const char* how : {"flip", "cut", "remove", "swap"}) {
      for (std::size_t round = 0; !bytes.empty() && round < sized(1, 3); ++round) {
        Tree files = whole;
        const Strings changed = damage(files, name, how, random);
        CAPTURE(how, changed);
        const TestDisk disk;
        write_image({files.begin(), files.end()}, disk / "copy");
        check(disk / "copy", changed);
      }
    }
  }
}

/// Restoring and converting give the state at `position`, or an error that names a changed file.
void check_right_or_refused(const std::function<Snapshot()>& open, const BackendOptions& options,
                            std::int64_t position, const Strings& changed, const fs::path& output) {
  const auto convert = [&] { return write_savepoint(open(), output); };
  for (const auto& source : {open, std::function(convert)}) {
    std::int64_t found = position;
    const auto error = error_of([&] { found = checked_position(options, source()); });
    CHECK(found == position);
    if (error) {
      INFO(error->what());
      CHECK(error->kind() == ErrorKind::damaged);
      CHECK(names_any(error->what(), changed));
      CHECK_FALSE(fs::exists(output));
    }
  }
}

VerifyReport verify_naming(const fs::path& where, const Strings& changed) {
  VerifyReport report = verify(where);
  REQUIRE_FALSE(report.damage.empty());
  for (const Damage& each : report.damage) {
    INFO(each.problem);
    CHECK(names_any(each.problem, changed));
  }
  return report;
}

TEST_CASE("damage to any file of a checkpoint directory never gives wrong or older data unasked",
          "[damage][random]") {
  BackendOptions options = each_job_backend();
  Tree whole;
  {
    const TestDisk disk;
    // It starts from a snapshot, so that a changelog has a base.
    Job first({.kind = BackendKind::heap});
    first.advance(100);
    options.restore_from = first.backends().front()->snapshot();
    options.memory = MemoryBudget();
    Checkpoints checkpoints(disk / "checkpoints");
    Job job(options);
    for (const std::int64_t position : {200, 400}) {
      job.advance_to(position);
      job.cut(checkpoints).commit().wait();
    }
    job.close();
    whole = read_tree(disk / "checkpoints");
  }
  for_each_damage(whole, [&](const fs::path& copy, const Strings& changed) {
    options.work_dir = copy.parent_path() / "work";
    check_right_or_refused([&] { return Snapshot::open(copy); }, options, 400, changed,
                           options.work_dir / "out");
    const std::optional<VerifiedSnapshot> good = verify_naming(copy, changed).newest_good;
    if (!good) {
      CHECK_FAILS(damaged, "", Snapshot::open(copy, {.fall_back = true}));
      return;
    }
    const Snapshot taken = Snapshot::open(copy, {.fall_back = true});
    CHECK(checked_position(options, taken) == good->id.value() * 200);
    CHECK(taken.info().warnings.empty() == (good->id == 2));
  });
}

TEST_CASE("damage to any file of a savepoint never gives wrong data", "[damage][random]") {
  const TempDir dir;
  Checkpoints checkpoints(dir / "checkpoints");
  Job job({.parallelism = 2});
  job.advance(400);
  write_savepoint(job.cut(checkpoints).commit().wait(), dir / "savepoint",
                  {.compress = GENERATE(false, true)});
  for_each_damage(read_tree(dir / "savepoint"), [&](const fs::path& copy, const Strings& changed) {
    const BackendOptions options{.work_dir = copy.parent_path() / "work"};
    check_right_or_refused([&] { return Snapshot::open(copy); }, options, 400, changed,
                           options.work_dir / "out");
    CHECK_FALSE(verify_naming(copy, changed).newest_good.has_value());
  });
}

TEST_CASE("damage to any file of a state handle never gives wrong data", "[damage][random]") {
  const TempDir dir;
  Job job({});
  job.advance(400);
  const StateHandle handle =
      HostedCheckpoints(dir / "stored").add(1, *job.backends().front()).wait();
  for_each_damage(read_tree(dir / "stored"), [&](const fs::path& copy, const Strings& changed) {
    const BackendOptions options{.work_dir = copy.parent_path() / "work"};
    check_right_or_refused([&] { return handle.open(copy); }, options, 400, changed,
                           options.work_dir / "out");
    verify_naming(copy, changed);
  });
}

TEST_CASE("any changed or missing byte in a state's snapshot is damage", "[damage]") {
  const Rig rig({.kind = BackendKind::heap});
  Counts counts(rig.options());
  counts.fill(5);
  StateSnapshot::take(counts.backend, "count", {.file = rig.dir / "whole"});
  const std::string bytes = read_file(rig.dir / "whole");
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    for (const std::string& changed :
         {bytes.substr(0, at),
          std::string(bytes).replace(at, 1, 1, static_cast<char>(~bytes[at]))}) {
      write_file(rig.dir / "changed", changed);
      CHECK_FAILS(damaged, "changed",
                  StateSnapshot::open(rig.dir / "changed").restore_into(counts.backend));
    }
  }
  CHECK(counts.all().size() == 5);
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

TEST_CASE("a writer goes on from an older checkpoint only if it is asked to", "[damage]") {
  const TempDir dir;
  const fs::path directory = dir / "checkpoints";
  fs::path newest;
  {
    Checkpoints checkpoints(directory, {.keep = 2});
    Job job({});
    for (const std::int64_t position : {100, 200, 300}) {
      job.advance_to(position);
      newest = job.cut(checkpoints).commit().wait().info().location;
    }
  }
  GENERATE(false, true) ? flip_byte(newest) : void(fs::remove(newest));
  CHECK_FAILS(damaged, "fall back", Checkpoints(directory));
  CHECK(run({"cairn", "dump", directory}).status == 3);
  CHECK_CONTAINS(run({"cairn", "dump", "--fall-back", directory}).err, "fell back to checkpoint 2");
  {
    Checkpoints checkpoints(directory, {.keep = 2, .fall_back = true});
    CHECK_FAILS(damaged, newest.native(), Snapshot::open(directory));
    const Snapshot older = checkpoints.latest().value();
    CHECK_CONTAINS(older.info().warnings.at(0), newest.native());
    Job job({.restore_from = older});
    CHECK(job.position() == 200);
    for (const CheckpointId id : {4, 5}) {
      job.advance(100);
      CHECK(job.cut(checkpoints).commit().wait().info().id == id);
    }
  }
  CHECK(checked_position({}, Checkpoints(directory).latest().value()) == 400);
  check_only_needed_files(directory);
}

TEST_CASE("a Flink job's older checkpoint is never taken without a word", "[damage][flink]") {
  const TempDir job;
  fs::copy(fixture("2.2.0/simple-heap/checkpoints"), job.path(), fs::copy_options::recursive);
  const SnapshotInfo older = Snapshot::open(job.path()).info();
  const fs::path newer = fs::path(older.location).parent_path() / "chk-99";
  fs::create_directory(newer);
  CHECK_CONTAINS(Snapshot::open(job.path()).info().warnings.at(0), "chk-99 has no _metadata");

  write_file(newer / "_metadata", read_file(fs::path(older.location) / "_metadata").substr(0, 50));
  CHECK_FAILS(damaged, "chk-99", Snapshot::open(job.path()));
  const SnapshotInfo taken = Snapshot::open(job.path(), {.fall_back = true}).info();
  CHECK(taken.id == older.id);
  CHECK_CONTAINS(taken.warnings.at(0), "chk-99");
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
