#include <fmt/ranges.h>

#include "tests/interop/flink.h"
#include "tests/support/rig.h"

namespace cairn::test {
namespace {

/// Runs a command of `cairn` that writes a savepoint.
Snapshot written_by(Flink& flink, Strings command) {
  command.insert(command.begin(), "cairn");
  command.push_back(flink.new_path());
  output_of(command);
  return Snapshot::open(command.back());
}

Strings without_matches(const Strings& rows, const std::string& uid, const std::string& text) {
  Strings rest = rows;
  std::erase_if(rest, [&](const std::string& row) {
    return row.starts_with(R"({"uid":")" + uid + '"') && row.find(text) != std::string::npos;
  });
  REQUIRE(rest.size() < rows.size());
  return rest;
}

void check_converted_checkpoints(const std::string& version) {
  Flink flink(version);
  for (const FlinkCase& each : flink_cases()) {
    const std::string checkpoint = each.path / "checkpoints";
    // A job's state goes to newer Flinks only.
    if (!fs::exists(checkpoint) || !refusal_of(checkpoint).empty() || each.version > version) {
      continue;
    }
    const auto expect = [&](const Strings& options, const Strings& rows) {
      Strings command{"convert", checkpoint};
      command.insert(command.end(), options.begin(), options.end());
      const Snapshot savepoint = written_by(flink, command);
      flink.expect(each.job, savepoint, rows, fmt::format("{}", fmt::join(command, " ")));
      return savepoint;
    };
    CHECK(output_of(
              {"cairn", "diff", expect({}, each.expected).info().location, each.snapshots().back()})
              .empty());
    if (each.version == version) {
      const std::string state = each.job == "sql" ? "accState" : "events";
      expect({"--parallelism", "4", "--compress"}, each.expected);
      expect({"--max-parallelism", "200"}, each.expected);
      expect({"--drop-state", each.main_uid() + ':' + state},
             without_matches(each.expected, each.main_uid(), R"("state":")" + state));
    }
  }
  flink.check();
}

TEST_CASE("Flink 1.20 restores its checkpoints after every kind of conversion", "[.interop]") {
  check_converted_checkpoints("1.20.1");
}
TEST_CASE("Flink 2.2 restores its checkpoints after every kind of conversion", "[.interop]") {
  check_converted_checkpoints("2.2.0");
}

TEST_CASE("Flink restores a savepoint that was repaired, or dumped and imported", "[.interop]") {
  const FlinkCase full(GENERATE("1.20.1", "2.2.0"), "full-rocksdb");
  const std::string original = full.path / "savepoint-canonical";
  Flink flink(full.version);
  const fs::path rows = flink.new_path();

  const Snapshot dropped = written_by(flink, {"convert", original, "--drop-key", "basic:key-13"});
  const fs::path resaved =
      flink.request("full", dropped, "rocksdb",
                    without_matches(full.expected, "basic", R"("key":"key-13")"), "CANONICAL");
  flink.expect("full", dropped, without_matches(full.expected, "basic", R"("key":"key-13")"),
               "a dropped key");

  Strings patched = without_matches(full.expected, "value-types",
                                    R"("state":"pojo","kind":"value","key_group":10,"key":44,)");
  patched.emplace_back(
      R"({"uid":"value-types","state":"pojo","kind":"value","key_group":10,"key":44,"namespace":null,)"
      R"("value":{"active":true,"balance":-1.5,"id":44,"level":9,"owner":null}})");
  write_file(rows, patched.back());
  flink.expect("full", written_by(flink, {"convert", original, "--patch", rows}), patched,
               "a patch");

  for (const FlinkCase& each : {full, FlinkCase(full.version, "sql-group-by")}) {
    const std::string like = each.path / "savepoint-canonical";
    write_file(rows, output_of({"cairn", "dump", like}));
    flink.expect(each.job, written_by(flink, {"import", rows, "--like", like}), each.expected,
                 "an import");
  }
  const FlinkCase unaligned(full.version, "simple-unaligned");
  flink.expect("simple", written_by(flink, {"import", unaligned.path / "expected.jsonl"}),
               unaligned.expected, "guessed types");
  flink.expect(
      "simple",
      written_by(flink, {"convert", unaligned.path / "checkpoints", "--discard-in-flight"}),
      unaligned.expected, "unaligned");
  flink.check();
  // The source's own position is in its coordinator's state, which this compares too.
  CHECK(differences(dropped, Snapshot::open(resaved)) == Strings());
  CHECK(dropped.find_operator("source").coordinator_bytes ==
        full.savepoint().find_operator("source").coordinator_bytes);
}

TEST_CASE("a heap snapshot is read, with TTL and POJOs, once its opaque states are empty",
          "[.interop]") {
  const FlinkCase full("2.2.0", "full-rocksdb");
  Flink flink(full.version);
  const Snapshot readable =
      convert(full.savepoint(), flink.new_path(),
              {.drop_states = {{"value-types", "kryo"}, {"value-types", "custom"}}})
          .savepoint;
  const fs::path heap = flink.request("full", readable, "hashmap", rows_of(readable), "NATIVE");
  flink.check();
  CHECK_CONTAINS(Snapshot::open(heap).info().format, "heap");
  CHECK(differences(readable, convert(Snapshot::open(heap), flink.new_path()).savepoint) ==
        Strings());
}

TEST_CASE("a Cairn backend takes an operator over from Flink and hands it back", "[.interop]") {
  const FlinkCase full(GENERATE("1.20.1", "2.2.0"), "full-rocksdb");
  Rig rig;
  std::vector<Snapshot> parts{full.checkpoint().without("value-types")};
  for (const std::uint32_t subtask : {0U, 1U}) {
    Backend<std::int64_t> backend({.name = "value-types",
                                   .restore_from = full.checkpoint(),
                                   .subtask = subtask,
                                   .parallelism = 2});
    if (backend.owns(44)) {
      backend.set_current_key(44);
      backend.state(ReducingDescriptor<std::int64_t>{"reducing", std::plus()}).add(1);
    }
    parts.push_back(backend.snapshot());
  }
  const std::string row =
      R"({"uid":"value-types","state":"reducing","kind":"reducing","key_group":10,"key":44,"namespace":null,"value":)";
  Strings expected = without_matches(full.expected, "value-types", row + "69}");
  expected.push_back(row + "70}");
  Flink flink(full.version);
  flink.expect("full", rig.savepoint(Snapshot::combine(parts)), expected);
  flink.check();
}

}  // namespace
}  // namespace cairn::test
