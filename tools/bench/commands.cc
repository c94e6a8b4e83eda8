// Times the `cairn` program, which must lie beside this one, on snapshots of 200 MB and 2 GB.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <random>

#include "harness.h"

namespace cairn::bench {
namespace {

namespace fs = std::filesystem;

/// Runs `work` in a process of its own, so that its peak memory is not mixed with any other's.
rusage in_child(const std::function<void()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    work();
    ::_exit(0);
  }
  int status = 0;
  rusage usage{};
  if (child < 0 || ::wait4(child, &status, 0, &usage) != child || status != 0) {
    throw std::runtime_error("a measured process failed");
  }
  return usage;
}

/// A checkpoint whose savepoint has about `bytes`. Half of each value repeats the other half.
void write_checkpoint(const fs::path& directory, std::size_t bytes, std::size_t value_bytes) {
  constexpr std::size_t kKeyAndLengthBytes = 22;
  Checkpoints checkpoints(directory / "checkpoints");
  Backend<std::int64_t> backend({.name = "bench", .work_dir = directory / "work"});
  auto state = backend.state(ValueDescriptor<Bytes>{"value"});
  std::mt19937_64 random(bytes);
  Bytes value(value_bytes);
  for (std::size_t key = 0; key < bytes / (kKeyAndLengthBytes + value_bytes); ++key) {
    for (std::size_t i = 0; i < value_bytes / 2; ++i) {
      value[i] = value[i + (value_bytes / 2)] = static_cast<std::byte>(random());
    }
    backend.set_current_key(static_cast<std::int64_t>(key));
    state.put(value);
  }
  start_checkpoint(checkpoints, backend).wait();
}

void measure_command(const std::string& label, std::size_t bytes, std::vector<std::string> words) {
  words.insert(words.begin(), fs::read_symlink("/proc/self/exe").replace_filename("cairn"));
  const auto start = std::chrono::steady_clock::now();
  const rusage usage = in_child([&] {
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    ::dup2(::open("/dev/null", O_WRONLY), STDOUT_FILENO);
    ::_exit(::execv(arguments.front(), arguments.data()));
  });
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
  };
  std::cout << fmt::format("{:<40}{:>7.0f} MB/s{:>5.1f} cores{:>5} MB peak\n",
                           words[1] + ' ' + label,
                           static_cast<double>(bytes) / 1e6 / elapsed.count(),
                           (seconds(usage.ru_utime) + seconds(usage.ru_stime)) / elapsed.count(),
                           usage.ru_maxrss * 1024 / 1'000'000)
            << std::flush;
}

void measure_size(const fs::path& directory, std::size_t bytes, std::size_t value_bytes) {
  const auto label = [&](std::string_view kind) {
    return fmt::format("{}, {} MB of {} B", kind, bytes / 1'000'000, value_bytes);
  };
  const fs::path checkpoint = directory / "checkpoints";
  const fs::path savepoint = directory / "savepoint";
  in_child([&] { write_checkpoint(directory, bytes, value_bytes); });
  measure_command(label("checkpoint"), bytes, {"convert", checkpoint, savepoint});
  measure_command(label("checkpoint"), bytes, {"dump", checkpoint});
  measure_command(label("checkpoint"), bytes, {"top", checkpoint});

  fs::remove(savepoint / "_cairn");  // now it is what Flink writes, without counts
  measure_command(label("savepoint"), bytes, {"convert", savepoint, directory / "copy"});
  for (const char* command : {"inspect", "dump", "top"}) {
    measure_command(label("savepoint"), bytes, {command, savepoint});
  }
  fs::remove_all(directory);
}

}  // namespace

void run_commands(Run& run) {
  const fs::path& directory = run.directory;
  const auto divisor = static_cast<std::size_t>(run.divisor);
  measure_size(directory / "small", 200'000'000 / divisor, 8);
  measure_size(directory / "medium", 200'000'000 / divisor, 100);
  measure_size(directory / "large", 2'000'000'000 / divisor, 100);
}

}  // namespace cairn::bench
