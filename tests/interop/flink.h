#pragma once

#include "tests/support/flink_cases.h"
#include "tests/support/process.h"

namespace cairn::test {

inline std::string flink_jars(const std::string& name) {
  return installed("CAIRN_FLINK_DIR") + '/' + name;
}

inline std::string backend_jar(const std::string& version) {
  return fmt::format(CAIRN_PROGRAM_DIR "/../flink/cairn-flink-{}.jar",
                     version.substr(0, version.rfind('.')));
}

/// Has a real Flink restore the jobs in tests/interop/flink from savepoints, many in one process.
class Flink {
 public:
  explicit Flink(std::string version) : version_(std::move(version)) {}

  /// A new path, which lasts as long as this object.
  fs::path new_path() { return dir_ / std::to_string(++paths_); }

  /// Expects the job to hold these rows, whatever their key groups, after a restore on each
  /// backend.
  void expect(const std::string& job, const Snapshot& savepoint, const Strings& rows,
              const std::string& what = "") {
    for (const char* backend : {"rocksdb", "hashmap"}) {
      request(job, savepoint, backend, rows, "", what);
    }
  }

  /// The same on one backend. Flink also takes a savepoint, CANONICAL or NATIVE, at the returned
  /// path.
  fs::path request(const std::string& job, const Snapshot& savepoint, const std::string& backend,
                   const Strings& rows, const std::string& format, const std::string& what = "") {
    std::uint32_t parallelism = 2;
    for (const OperatorInfo& op : savepoint.info().operators) {
      parallelism = std::max(parallelism, op.partitioning.parallelism());
    }
    const fs::path out = new_path();
    requests_ += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", job, savepoint.info().location, backend,
                             parallelism, out.native(), format);
    expected_.push_back(
        {out, without_groups(rows), fmt::format("{} on {} of Flink {}", what, backend, version_)});
    return out / "savepoint";
  }

  /// Runs what has been asked for. Flink looks every key up, which shows that it is in its group.
  void check() {
    write_file(dir_ / "requests", std::exchange(requests_, {}));
    output_of({fs::path(CAIRN_SOURCE_DIR) / "tests/interop/flink/restore.sh",
               flink_jars("flink-" + version_), backend_jar(version_), dir_ / "requests"});
    for (const Expected& each : std::exchange(expected_, {})) {
      INFO(each.what);
      const Strings found = without_groups(lines_of(read_file(each.out / "rows.jsonl")));
      Strings unequal;
      std::ranges::set_symmetric_difference(found, each.rows, std::back_inserter(unequal));
      CHECK(unequal == Strings());
    }
  }

 private:
  struct Expected {
    fs::path out;
    Strings rows;
    std::string what;
  };

  const std::string version_;
  const TempDir dir_;
  int paths_ = 0;
  std::string requests_;
  std::vector<Expected> expected_;
};

}  // namespace cairn::test
