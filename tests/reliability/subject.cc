// What tests need in a process of its own: a job to kill, and backends whose memory is measured.

#include <fstream>
#include <iostream>
#include <random>

#include "tests/reliability/job.h"
#include "tests/reliability/memory_loads.h"

namespace cairn::test {
namespace {

/// Prints the position of each checkpoint once it is confirmed. Input goes on meanwhile.
[[noreturn]] void run_until_killed(const std::filesystem::path& root, std::size_t backend,
                                   std::uint32_t parallelism) {
  Checkpoints checkpoints(root / "job" / "checkpoints", {.keep = 2});
  BackendOptions options = job_backends().at(backend).second;
  options.work_dir = root / "work";
  options.restore_from = checkpoints.latest();
  options.parallelism = parallelism;
  Job job(options);
  for (job.advance(400);;) {
    const std::int64_t position = job.position();
    const Pending<Snapshot> pending = job.cut(checkpoints).commit();
    job.advance(400);
    const Snapshot done = pending.wait();
    std::cout << position << '\n' << std::flush;
    if (const auto savepoint = root / "savepoints" / "first"; !std::filesystem::exists(savepoint)) {
      write_savepoint(done, savepoint);
    }
  }
}

std::size_t kibibytes_of(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) {
  }
  std::size_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes;
}

/// Sixteen backends share 128 MiB, and are closed and restored after each round. The first round
/// writes half of all. It prints the peak in KiB after each, less what the idle process took.
void share_a_budget(const std::filesystem::path& root, std::int64_t megabytes,
                    std::int64_t rounds) {
  constexpr std::uint32_t kBackends = 16;
  const std::size_t idle = kibibytes_of("VmHWM:");
  const MemoryBudget memory(std::size_t{128} << 20);
  Checkpoints checkpoints(root / "checkpoints", {.keep = 1});
  std::mt19937_64 random(1);
  Bytes value(1000);
  for (std::int64_t round = 0; round < rounds; ++round) {
    std::deque<Backend<std::int64_t>> backends;
    std::vector<ValueState<Bytes>> states;
    for (std::uint32_t subtask = 0; subtask < kBackends; ++subtask) {
      backends.emplace_back(BackendOptions{.name = "op",
                                           .work_dir = root,
                                           .restore_from = checkpoints.latest(),
                                           .subtask = subtask,
                                           .parallelism = kBackends,
                                           .memory = memory});
      states.push_back(backends.back().state(ValueDescriptor<Bytes>{"value"}));
    }
    for (std::int64_t left = megabytes * 500 / (round == 0 ? 1 : rounds); left > 0; --left) {
      const auto key = static_cast<std::int64_t>(random());
      const auto owner =
          std::ranges::find_if(backends, [&](const auto& each) { return each.owns(key); });
      owner->set_current_key(key);
      states[owner->key_groups().first * kBackends / kDefaultMaxParallelism].put(value);
    }
    const Checkpoint checkpoint = checkpoints.begin();
    std::ranges::for_each(backends, [&](RawBackend& each) { checkpoint.add(each); });
    checkpoint.commit().wait();
    std::cout << kibibytes_of("VmHWM:") - idle << '\n';
  }
}

}  // namespace
}  // namespace cairn::test

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (words.at(1) == "job") {
    cairn::test::run_until_killed(words.at(2), std::stoul(words.at(3)),
                                  static_cast<std::uint32_t>(std::stoul(words.at(4))));
  }
  if (words.at(1) == "load") {
    // It prints the peak in KiB, less what the idle process took.
    const std::size_t idle = cairn::test::kibibytes_of("VmHWM:");
    cairn::test::run_memory_load(words.at(3), words.at(2),
                                 cairn::MemoryBudget(std::stoul(words.at(4)) << 20));
    std::cout << cairn::test::kibibytes_of("VmHWM:") - idle << '\n';
    return 0;
  }
  cairn::test::share_a_budget(words.at(2), std::stol(words.at(3)), std::stol(words.at(4)));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
