#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "cairn_subject.h"
#include "commands.h"
#include "direct_rocksdb.h"
#include "workloads.h"

namespace cairn::bench {
namespace {

namespace fs = std::filesystem;

struct Options {
  std::string backend;
  std::vector<std::string> workloads;
  std::size_t runs = 1;
  std::size_t divisor = 1;
  bool without_baseline = false;
  std::string directory = fs::temp_directory_path();
};

class RunDirectory {
 public:
  explicit RunDirectory(const fs::path& parent) : path_(parent / "cairn-bench-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
    }
  }
  RunDirectory(const RunDirectory&) = delete;
  RunDirectory& operator=(const RunDirectory&) = delete;
  ~RunDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path path() const { return path_; }

 private:
  std::string path_;
};

/// Each measure's median over the runs.
template <typename Subject>
std::vector<Measure> measure(const std::string& workload, const Options& options) {
  std::vector<std::vector<Measure>> runs;
  while (runs.size() < options.runs) {
    const RunDirectory directory(options.directory);
    Subject subject(directory.path());
    runs.push_back(workload == "value" ? run_value(subject, options.divisor)
                                       : run_count(subject, options.divisor));
  }
  std::vector<Measure> medians;
  for (std::size_t i = 0; i < runs.front().size(); ++i) {
    std::ranges::sort(runs, {}, [&](const auto& run) { return run[i].ops_per_second; });
    medians.push_back(runs[runs.size() / 2][i]);
  }
  return medians;
}

void print(std::string_view backend, const std::vector<Measure>& measures) {
  for (const Measure& each : measures) {
    std::cout << fmt::format("{}\t{}\t{:.0f}\tops/s\n", backend, each.name, each.ops_per_second)
              << std::flush;
  }
}

void run(const Options& options) {
  for (const std::string& workload : options.workloads) {
    if (workload == "commands") {
      measure_commands(RunDirectory(options.directory).path(), options.divisor);
      continue;
    }
    const std::vector<Measure> own = measure<CairnSubject>(workload, options);
    print(options.backend, own);
    if (options.without_baseline) {
      continue;
    }
    const std::vector<Measure> baseline = measure<DirectRocksDb>(workload, options);
    print("direct", baseline);
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i].checksum != baseline[i].checksum) {
        throw std::runtime_error("Cairn and RocksDB read different values in " + own[i].name);
      }
      std::cerr << fmt::format("{}: {:.1f} times RocksDB called once per operation\n", own[i].name,
                               own[i].ops_per_second / baseline[i].ops_per_second);
    }
  }
}

int parse_and_run(int argc, char** argv) {
  Options options;
  CLI::App app("Measures Cairn, and RocksDB called once per operation (`direct`), in one run.");
  app.add_option("BACKEND", options.backend)->required()->check(CLI::IsMember({"rocksdb"}));
  app.add_option("WORKLOAD", options.workloads)
      ->required()
      ->check(CLI::IsMember({"value", "count", "commands"}));
  app.add_option("--runs", options.runs, "Report the median of this many")
      ->check(CLI::Range(1, 99));
  app.add_option("--shrink", options.divisor, "Divide all sizes by this")
      ->check(CLI::Range(1, 10000));
  app.add_flag("--no-baseline", options.without_baseline, "Measure Cairn alone");
  app.add_option("--dir", options.directory, "Where to put the files")
      ->check(CLI::ExistingDirectory);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  run(options);
  return 0;
}

}  // namespace
}  // namespace cairn::bench

int main(int argc, char** argv) {
  try {
    return cairn::bench::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "cairn-bench: " << error.what() << '\n';
    return 3;
  }
}
