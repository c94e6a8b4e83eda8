#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>

#include "cairn/backend.h"
#include "cairn/checkpoints.h"

namespace cairn::bench {

/// SplitMix64, so that the peer draws the same numbers.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
  }

  /// The limit is below 2^31.
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(((next() >> 32) * static_cast<std::uint64_t>(limit)) >> 32);
  }

  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

double milliseconds_of(const std::function<void()>& work);

/// One run of one workload: its surroundings, and its results, which it prints as they come.
class Run {
 public:
  static constexpr std::size_t kBudgetBytes = std::size_t{320} << 20;

  /// The size that stands for `full` in this run.
  [[nodiscard]] std::int64_t scaled(std::int64_t full) const {
    return std::max<std::int64_t>(full / divisor, 1);
  }

  /// The defaults, but for the kind of backend, and the peer's memory. The heap gets what it needs.
  [[nodiscard]] BackendOptions options() const;

  /// Adds what was read to the checksum of the next measure.
  std::int64_t note(std::int64_t read) {
    checksum = (checksum * 31) + static_cast<std::uint64_t>(read);
    return read;
  }

  void rate(const std::string& measure, std::int64_t operations,
            const std::function<void()>& work) {
    report(measure, static_cast<double>(operations) * 1000 / milliseconds_of(work), "ops/s");
  }
  void report(const std::string& measure, double number, std::string_view unit);

  /// The most memory that the process has held since the last call.
  void report_memory(const std::string& measure) const;

  std::string backend;
  std::filesystem::path directory;
  std::int64_t divisor = 1;
  bool silent = false;
  bool details = false;  ///< Checksums and memory are printed too.
  std::uint64_t checksum = 0;
};

Pending<Snapshot> start_checkpoint(Checkpoints& checkpoints, RawBackend& backend);

/// Reports the time until it is durable, and as `-pause` the part that blocks the caller.
Snapshot measure_checkpoint(Run& run, const std::string& measure, Checkpoints& checkpoints,
                            RawBackend& backend);

// The workloads that the peer has too; docs/performance.md describes all.
void run_value(Run& run);
void run_list(Run& run);
void run_map(Run& run);
void run_count(Run& run);
void run_window(Run& run);
void run_large(Run& run);

// Cairn's own.
void run_memory(Run& run);
void run_delta(Run& run);
void run_scale(Run& run);
void run_turnover(Run& run);
void run_latency(Run& run);
void run_small_budget(Run& run);
void run_hot_key(Run& run);
void run_huge_map(Run& run);
void run_large_values(Run& run);
void run_long_keys(Run& run);
void run_commands(Run& run);

}  // namespace cairn::bench
