// How cost grows with the state, and where it might jump.

#include <fmt/core.h>

#include <thread>

#include "harness.h"

namespace cairn::bench {
namespace {

struct Counters {
  explicit Counters(const BackendOptions& options) : backend(options) {}

  void fill(std::int64_t keys) {
    for (std::int64_t key = 0; key < keys; ++key) {
      backend.set_current_key(key);
      state.put(key);
    }
  }

  void count(std::int64_t steps, std::int64_t keys) {
    for (; steps > 0; --steps) {
      backend.set_current_key(random.below(keys));
      state.put(state.get().value_or(0) + 1);
    }
  }

  Backend<std::int64_t> backend;
  ValueState<std::int64_t> state = backend.state(ValueDescriptor<std::int64_t>{"count"});
  Random random{10};
};

void measure_counters(Run& run, const std::string& name, const BackendOptions& options,
                      std::int64_t keys) {
  Counters counters(options);
  run.rate(name + "-load", keys, [&] { counters.fill(keys); });
  run.rate(name + "-update", run.scaled(500'000),
           [&] { counters.count(run.scaled(500'000), keys); });
}

/// Read-change-write steps, which write each key four times.
void measure_strings(Run& run, const std::string& name, std::int64_t keys, std::size_t key_bytes,
                     std::size_t value_bytes) {
  Backend<std::string> backend(run.options());
  auto state = backend.state(ValueDescriptor<Bytes>{"value"});
  Random random(12);
  Bytes fresh(value_bytes);
  std::ranges::generate(fresh, [&] { return static_cast<std::byte>(random.next()); });
  run.rate(name + "-update", 4 * keys, [&] {
    for (std::int64_t step = 0; step < 4 * keys; ++step) {
      backend.set_current_key(fmt::format("{:/>{}}", random.below(keys), key_bytes));
      Bytes value = state.get().value_or(fresh);
      value[0] = ~value[0];
      state.put(value);
    }
  });
}

}  // namespace

void run_capacity(Run& run) {
  const std::int64_t keys = run.scaled(10'000'000);
  PeriodicCheckpoints checkpoints(run);
  Counters counters(run.options());
  run.rate("capacity-load", keys, [&] { counters.fill(keys); });
  run.rate("capacity-update", keys, [&] {
    for (int part = 0; part < 5; ++part) {
      counters.count(keys / 5, keys);
      checkpoints.start(counters.backend);
    }
    checkpoints.finish();
  });
  run.report("capacity-disk-reads", static_cast<double>(counters.backend.metrics().misses),
             "reads");
}

void run_subtasks(Run& run) {
  // Each subtask does the same work on a thread of its own, and all share one budget.
  const auto rate_of = [&](std::uint32_t count) {
    const std::int64_t steps = run.scaled(10'000'000);
    const BackendOptions shared = run.options();
    const double time = milliseconds_of([&] {
      std::vector<std::jthread> threads(count);
      std::ranges::generate(threads, [&] {
        return std::jthread([&] { Counters(shared).count(steps, run.scaled(1'000'000)); });
      });
    });
    return static_cast<double>(count * steps) * 1000 / time;
  };
  run.report("subtasks-one", rate_of(1), "ops/s");
  run.report("subtasks-two", rate_of(2), "ops/s");
}

void run_delta(Run& run) {
  constexpr std::size_t kCheckpoints = 21;
  const std::int64_t keys = run.scaled(10'000'000);
  Checkpoints checkpoints(run.directory / "checkpoints");
  Counters counters(run.options());
  counters.fill(keys);
  start_checkpoint(checkpoints, counters.backend).wait();
  for (std::size_t i = 0; i < kCheckpoints; ++i) {
    counters.count(1000, keys);
    start_checkpoint(checkpoints, counters.backend).wait();
  }
  std::vector<CheckpointMetrics> taken = counters.backend.metrics().checkpoints;
  taken.erase(taken.begin());
  const auto median = [&](const auto& time_of) {
    std::ranges::sort(taken, {}, time_of);
    return std::chrono::duration<double, std::milli>(time_of(taken[kCheckpoints / 2])).count();
  };
  run.report("checkpoint-1000",
             median([](const CheckpointMetrics& each) { return *each.duration; }), "ms");
  // A checkpoint that follows a compaction stores its output, which the median does not show.
  std::chrono::duration<double, std::milli> total{};
  for (const CheckpointMetrics& each : taken) {
    total += *each.duration;
  }
  run.report("checkpoint-1000-mean", total.count() / kCheckpoints, "ms");
  run.report("checkpoint-1000-pause",
             median([](const CheckpointMetrics& each) { return each.pause; }), "ms");
}

void run_many_states(Run& run) {
  const std::int64_t states = run.scaled(1500);
  Checkpoints checkpoints(run.directory / "checkpoints");
  const auto write_all = [&](Backend<std::int64_t>& backend) {
    backend.set_current_key(1);
    for (std::int64_t i = 0; i < states; ++i) {
      backend.state(ValueDescriptor<std::int64_t>{fmt::format("state-{}", i)}).put(i);
    }
  };
  BackendOptions options = run.options();
  {
    Backend<std::int64_t> backend(options);
    run.report("many-states-open", milliseconds_of([&] { write_all(backend); }), "ms");
    options.restore_from = measure_checkpoint(run, "many-states-checkpoint", checkpoints, backend);
  }
  run.report("many-states-restore", milliseconds_of([&] {
               Backend<std::int64_t> backend(options);
               write_all(backend);
               start_checkpoint(checkpoints, backend).wait();
             }),
             "ms");
}

void run_scale(Run& run) {
  for (const std::int64_t millions : {1, 10, 100}) {
    measure_counters(run, fmt::format("scale-{}m", millions), run.options(),
                     run.scaled(millions * 1'000'000));
    run.report_memory(fmt::format("scale-{}m", millions));
  }
}

void run_latency(Run& run) {
  const std::int64_t keys = run.scaled(1'000'000);
  Checkpoints checkpoints(run.directory / "checkpoints");
  Counters counters(run.options());
  counters.fill(keys);
  std::vector<float> times;
  for (int i = 0; i < 3; ++i) {
    counters.count(keys, keys);
    const Pending<Snapshot> pending = start_checkpoint(checkpoints, counters.backend);
    // The steps after it count too, since they free what it had held.
    for (std::int64_t after = 0; after < keys / 10; after += pending.done() ? 1 : 0) {
      times.push_back(static_cast<float>(milliseconds_of([&] { counters.count(1, keys); })));
    }
  }
  std::ranges::sort(times);
  run.report("during-checkpoint-p50", times[times.size() / 2], "ms");
  run.report("during-checkpoint-p99.9", times[times.size() / 1000 * 999], "ms");
  run.report("during-checkpoint-max", times.back(), "ms");
}

void run_huge_map(Run& run) {
  const std::int64_t entries = run.scaled(10'000'000);
  Backend<std::int64_t> backend(run.options());
  auto map = backend.state(MapDescriptor<std::int64_t, std::int64_t>{"map"});
  backend.set_current_key(1);
  Random random(11);
  run.rate("huge-map-put", entries, [&] {
    for (std::int64_t i = 0; i < entries; ++i) {
      map.put(i * 7'368'787 % entries, i);  // a prime, so each comes once, all over the map
    }
  });
  run.rate("huge-map-get", entries / 20, [&] {
    for (std::int64_t i = 0; i < entries / 20; ++i) {
      run.note(map.get(random.below(entries)).value());
    }
  });
  run.rate("huge-map-iterate", entries, [&] {
    for (const std::int64_t value : map.values()) {
      run.note(value);
    }
  });
  run.rate("huge-map-clear", entries, [&] { map.clear(); });
}

void run_hot_key(Run& run) {
  constexpr int kCheckpoints = 50;
  const std::int64_t per_checkpoint = run.scaled(100'000);
  Checkpoints checkpoints(run.directory / "checkpoints");
  Counters counters(run.options());
  auto list = counters.backend.state(ListDescriptor<std::int64_t>{"list"});
  run.rate("hot-key-append", kCheckpoints * per_checkpoint, [&] {
    for (int i = 0; i < kCheckpoints; ++i) {
      for (std::int64_t step = 0; step < per_checkpoint; ++step) {
        counters.count(1, 1);
        list.add(step);
      }
      start_checkpoint(checkpoints, counters.backend).wait();
    }
  });
}

void run_small_budget(Run& run) {
  measure_counters(run, "small-budget", run.options(std::size_t{1} << 20), run.scaled(1'000'000));
}

void run_large_values(Run& run) {
  measure_strings(run, "large-values", run.scaled(1000), 8, 1'000'000);
}

void run_long_keys(Run& run) { measure_strings(run, "long-keys", run.scaled(100'000), 1000, 8); }

}  // namespace cairn::bench
