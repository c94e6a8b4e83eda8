#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

// The workloads, written once for anything that has
//
//   std::optional<std::int64_t> get(std::int64_t key);
//   void put(std::int64_t value);      // for the key of the last get or select
//   void select(std::int64_t key);
//   void start_checkpoint();           // may first wait for the one before
//   void finish_checkpoint();          // returns once it is durable

namespace cairn::bench {

struct Measure {
  std::string name;
  double ops_per_second = 0;
  std::uint64_t checksum = 0;  ///< Of all that was read, to compare between subjects.
};

using Keys = std::vector<std::int64_t>;

/// Keys are drawn beforehand, so that drawing them is not timed. `draw` maps [0, 1) to a key.
Keys draw_keys(std::size_t count, std::uint64_t seed, const auto& draw) {
  std::mt19937_64 random(seed);
  Keys keys(count);
  for (std::int64_t& key : keys) {
    key = static_cast<std::int64_t>(draw(std::uniform_real_distribution<double>()(random)));
  }
  return keys;
}

/// Times `work`, which is given a function to add what it reads to the checksum.
Measure timed(std::string name, std::size_t operations, const auto& work) {
  std::uint64_t checksum = 0;
  const auto start = std::chrono::steady_clock::now();
  work([&](std::int64_t read) {
    checksum = (checksum * 31) + static_cast<std::uint64_t>(read);
    return read;
  });
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return {std::move(name), static_cast<double>(operations) / elapsed.count(), checksum};
}

/// Uniform reads of int64 values, then uniform writes.
std::vector<Measure> run_value(auto& subject, std::size_t divisor) {
  const std::size_t key_count = 500'000 / divisor;
  const auto uniform = [&](double unit) { return unit * static_cast<double>(key_count); };
  const Keys reads = draw_keys(2'000'000 / divisor, 1, uniform);
  const Keys writes = draw_keys(2'000'000 / divisor, 2, uniform);
  const auto read_all = [&](const auto& note) {
    for (std::size_t key = 0; key < key_count; ++key) {
      note(subject.get(static_cast<std::int64_t>(key)).value_or(-1));
    }
  };

  for (std::size_t key = 0; key < key_count; ++key) {
    subject.select(static_cast<std::int64_t>(key));
    subject.put(static_cast<std::int64_t>(key * 7));
  }
  timed("warm-up", key_count, read_all);

  const Measure get = timed("value-get", reads.size(), [&](const auto& note) {
    for (const std::int64_t key : reads) {
      note(subject.get(key).value_or(-1));
    }
  });
  Measure update = timed("value-update", writes.size(), [&](const auto& /*note*/) {
    std::int64_t step = 0;
    for (const std::int64_t key : writes) {
      subject.select(key);
      subject.put(++step);
    }
  });
  update.checksum = timed("check", key_count, read_all).checksum;
  return {get, update};
}

/// Read-add-write steps on log-uniform keys, with five completed checkpoints.
std::vector<Measure> run_count(auto& subject, std::size_t divisor) {
  const double key_count = 1e7 / static_cast<double>(divisor);
  const std::size_t steps_per_checkpoint = 1'000'000 / divisor;
  const Keys keys = draw_keys(5 * steps_per_checkpoint, 3,
                              [&](double unit) { return std::pow(key_count, unit); });
  return {timed("count-skewed", keys.size(), [&](const auto& note) {
    for (std::size_t step = 0; step < keys.size();) {
      subject.put(note(subject.get(keys[step]).value_or(0)) + 1);
      if (++step % steps_per_checkpoint == 0) {
        subject.start_checkpoint();
      }
    }
    subject.finish_checkpoint();
  })};
}

}  // namespace cairn::bench
