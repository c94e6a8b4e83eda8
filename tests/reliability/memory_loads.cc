#include "tests/reliability/memory_loads.h"

#include <atomic>
#include <deque>
#include <map>
#include <stdexcept>
#include <thread>

#include "cairn/cairn.h"

namespace cairn::test {
namespace {

/// Bytes that do not compress.
Bytes noise(std::int64_t seed, std::size_t size) {
  Bytes bytes(size);
  auto bits = static_cast<std::uint64_t>(seed);
  for (std::byte& byte : bytes) {
    bits = (bits * 6'364'136'223'846'793'005U) + 1;
    byte = static_cast<std::byte>(bits >> 56);
  }
  return bytes;
}

/// A backend with one value state, whose values follow from their keys.
struct Noises {
  explicit Noises(const BackendOptions& options) : backend(options) {}

  void put(std::int64_t key, std::size_t size) {
    backend.set_current_key(key);
    values.put(noise(key, size));
  }
  void require(std::int64_t key, std::size_t size) {
    backend.set_current_key(key);
    if (values.get() != noise(key, size)) {
      throw std::runtime_error("a value has changed");
    }
  }

  Backend<std::int64_t> backend;
  ValueState<Bytes> values = backend.state(ValueDescriptor<Bytes>{"values"});
};

class Loads {
 public:
  Loads(const std::filesystem::path& root, const MemoryBudget& memory)
      : options_{.name = "op", .work_dir = root, .memory = memory},
        checkpoints_(root / "checkpoints", {.keep = 1}) {}

  /// The threads stay alive, so each keeps a heap of its own in the C library.
  void threads_in_turn() {
    constexpr int kThreads = 5;
    std::atomic<int> turn = 0;
    std::vector<std::jthread> threads(kThreads);
    for (int own = 0; std::jthread & thread : threads) {
      thread = std::jthread([&, number = own++] {
        Noises noises(options_);
        wait_for(turn, number);
        for (std::int64_t key = 0; key < times_the_budget(1, 150); ++key) {
          noises.put(key, 100);
        }
        ++turn;
        turn.notify_all();
        wait_for(turn, kThreads);
        noises.require(0, 100);
      });
    }
  }

  void many_key_groups() {
    options_.max_parallelism = kHighestMaxParallelism;
    Backend<std::int64_t> backend(options_);
    for (int number = 0; number < 12; ++number) {
      auto state = backend.state(ValueDescriptor<std::int64_t>{std::to_string(number)});
      for (std::int64_t key = 0; key < 50'000; ++key) {
        backend.set_current_key(key);
        state.put(key);
      }
    }
    checkpoints_.take(backend).wait();
  }

  void large_values() {
    const std::size_t size = options_.memory.limit_bytes() / 16;
    Noises noises(options_);
    const Bytes value = noise(1, size);
    for (std::int64_t step = 0; step < 90; ++step) {
      noises.backend.set_current_key(step % 40);
      noises.values.put(value);
    }
    checkpoints_.take(noises.backend).wait();
  }

  void many_backends() {
    std::deque<Noises> all;
    for (int number = 0; number < 40; ++number) {
      all.emplace_back(options_);
    }
    for (std::int64_t key = 0; key < times_the_budget(2, 300); ++key) {
      all[static_cast<std::size_t>(key) % all.size()].put(key, 300);
    }
    all.front().require(0, 300);
  }

  /// A few of the small values stay in use, and are spread over all their slabs.
  void changing_sizes() {
    Noises noises(options_);
    const std::int64_t small = times_the_budget(1, 200);
    for (std::int64_t key = 0; key < small; ++key) {
      noises.put(key, 80);
    }
    for (std::int64_t step = 0; step < times_the_budget(2, 3000); ++step) {
      noises.put(small + step, 3000);
      for (std::int64_t read = 0; read < 4; ++read) {
        noises.require(((4 * step) + read) % (small / 40) * 40, 80);
      }
    }
  }

  void long_lists() {
    Backend<std::int64_t> backend(options_);
    auto lists = backend.state(ListDescriptor<Bytes>{"lists"});
    for (std::int64_t step = 0; step < times_the_budget(5, 1000); ++step) {
      backend.set_current_key(step % 4);
      lists.add(noise(step, 1000));
    }
    checkpoints_.take(backend).wait();
  }

  /// Four backends restore at once from a changelog, which they have to sort.
  void sorting_restores() {
    options_.max_parallelism = 1;
    options_.changelog = ChangelogOptions{.max_log_bytes = std::uint64_t{1} << 40};
    {
      Noises noises(options_);
      for (std::int64_t key = 0; key < times_the_budget(1, 1000); ++key) {
        noises.put(key, 1000);
      }
      options_.restore_from = checkpoints_.take(noises.backend).wait();
    }
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { Noises(options_).require(7, 1000); });
    }
  }

 private:
  [[nodiscard]] std::int64_t times_the_budget(std::size_t times, std::size_t bytes_each) const {
    return static_cast<std::int64_t>(times * options_.memory.limit_bytes() / bytes_each);
  }

  static void wait_for(const std::atomic<int>& turn, int wanted) {
    for (int seen = turn; seen < wanted; seen = turn) {
      turn.wait(seen);
    }
  }

  BackendOptions options_;
  Checkpoints checkpoints_;
};

}  // namespace

void run_memory_load(const std::string& name, const std::filesystem::path& root,
                     const MemoryBudget& memory) {
  const std::map<std::string, void (Loads::*)()> by_name{
      {"threads in turn", &Loads::threads_in_turn},  {"many key groups", &Loads::many_key_groups},
      {"large values", &Loads::large_values},        {"many backends", &Loads::many_backends},
      {"changing sizes", &Loads::changing_sizes},    {"long lists", &Loads::long_lists},
      {"sorting restores", &Loads::sorting_restores}};
  Loads loads(root, memory);
  (loads.*by_name.at(name))();
}

}  // namespace cairn::test
