#include "tests/reliability/job.h"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

namespace cairn::test {
namespace {

constexpr std::int64_t kJobKeys = 100;

struct JobEvent {
  enum class Kind : std::uint8_t {
    add,
    clear_sum,
    append,
    clear_list,
    put,
    remove,
    clear_map,
    set_timer,
    fire
  };

  explicit JobEvent(std::int64_t position) {
    using enum Kind;
    constexpr std::array kMix{add,    add,        add,       clear_sum, append,    append, append,
                              append, clear_list, put,       put,       put,       put,    put,
                              remove, remove,     clear_map, set_timer, set_timer, fire};
    auto bits = static_cast<std::uint64_t>(position + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9U;
    kind = kMix.at((bits >> 48) % kMix.size());
    key = static_cast<std::int64_t>((bits >> 32) % kJobKeys);
    map_key = static_cast<std::int64_t>((bits >> 24) % 30);
    time = position + static_cast<std::int64_t>((bits >> 12) % 700);
    text = std::to_string(bits) + std::string(60, '.');
  }

  Kind kind;
  std::int64_t key;
  std::int64_t map_key;
  std::int64_t time;
  std::string text;
};

/// The state of a job in plain containers.
struct JobModel {
  struct OfKey {
    std::optional<std::int64_t> sum;
    std::vector<std::int64_t> list;
    std::map<std::int64_t, std::string> map;

    bool operator==(const OfKey&) const = default;
  };

  void take_event(std::int64_t position) {
    const JobEvent event(position);
    OfKey& own = keys[event.key];
    switch (event.kind) {
      using enum JobEvent::Kind;
      case add:
        own.sum = own.sum.value_or(0) + position;
        break;
      case clear_sum:
        own.sum.reset();
        break;
      case append:
        own.list.push_back(position);
        break;
      case clear_list:
        own.list.clear();
        break;
      case put:
        own.map[event.map_key] = event.text;
        break;
      case remove:
        own.map.erase(event.map_key);
        break;
      case clear_map:
        own.map.clear();
        break;
      case set_timer:
        timers.emplace(event.time, event.key);
        break;
      case fire:
        for (; !timers.empty() && timers.begin()->first <= position; timers.erase(timers.begin())) {
          keys[timers.begin()->second].list.push_back(-timers.begin()->first);
        }
        break;
    }
  }

  std::map<std::int64_t, OfKey> keys;
  std::set<std::pair<std::int64_t, std::int64_t>> timers;  // time and key
};

}  // namespace

Job::Job(BackendOptions options) {
  options.name = "job";
  options.max_parallelism = 12;
  for (options.subtask = 0; options.subtask < options.parallelism; ++options.subtask) {
    for (const std::int64_t stored : subtasks_.emplace_back(options).position.get()) {
      position_ = stored;
    }
  }
}

Job::Subtask& Job::select(std::int64_t key) {
  Subtask& owner =
      *std::ranges::find_if(subtasks_, [&](Subtask& each) { return each.backend.owns(key); });
  owner.backend.set_current_key(key);
  return owner;
}

void Job::advance_to(std::int64_t position) {
  for (; position_ < position; ++position_) {
    take_event();
  }
}

void Job::take_event() {
  const JobEvent event(position_);
  Subtask& own = select(event.key);
  switch (event.kind) {
    using enum JobEvent::Kind;
    case add:
      own.sum.put(own.sum.get().value_or(0) + position_);
      break;
    case clear_sum:
      own.sum.clear();
      break;
    case append:
      own.list.add(position_);
      break;
    case clear_list:
      own.list.clear();
      break;
    case put:
      own.map.put(event.map_key, event.text);
      break;
    case remove:
      own.map.remove(event.map_key);
      break;
    case clear_map:
      own.map.clear();
      break;
    case set_timer:
      own.timers.add(event.time);
      break;
    case fire:
      for (Subtask& each : subtasks_) {
        for (auto due = each.timers.peek(); due && due->priority <= position_;
             due = each.timers.peek()) {
          each.timers.pop();
          select(due->key).list.add(-due->priority);
        }
      }
      break;
  }
}

void Job::check() {
  JobModel model;
  for (std::int64_t position = 0; position < position_; ++position) {
    model.take_event(position);
  }
  const auto expect = [&](bool right, const std::string& what) {
    if (!right) {
      throw std::logic_error("at position " + std::to_string(position_) + ", " + what +
                             " is wrong");
    }
  };
  for (std::int64_t key = 0; key < kJobKeys; ++key) {
    const Subtask& own = select(key);
    JobModel::OfKey found{own.sum.get(), own.list.get(), {}};
    for (const auto& entry : own.map.entries()) {
      found.map.insert(entry);
    }
    expect(found == model.keys[key], "the state of key " + std::to_string(key));
  }
  for (const Subtask& each : subtasks_) {
    const KeyGroupRange groups = each.backend.key_groups();
    for (KeyGroup group = groups.first; group < groups.end; ++group) {
      for (const auto& timer : each.timers.elements(group)) {
        expect(model.timers.erase({timer.priority, timer.key}) == 1, "a timer");
      }
    }
  }
  expect(model.timers.empty(), "the number of timers");
}

std::vector<RawBackend*> Job::backends() {
  std::vector<RawBackend*> all;
  for (Subtask& each : subtasks_) {
    each.position.assign({position_});
    all.push_back(&each.backend);
  }
  return all;
}

Checkpoint Job::cut(Checkpoints& checkpoints) {
  Checkpoint checkpoint = checkpoints.begin();
  for (RawBackend* backend : backends()) {
    checkpoint.add(*backend);
  }
  return checkpoint;
}

void Job::close() {
  for (Subtask& each : subtasks_) {
    each.backend.close();
  }
}

std::int64_t checked_position(BackendOptions options, const Snapshot& snapshot) {
  options.restore_from = snapshot;
  Job job(std::move(options));
  job.check();
  return job.position();
}

std::vector<std::pair<std::string, BackendOptions>> job_backends() {
  const ChangelogOptions short_log{.max_log_bytes = 20'000};
  return {{"RocksDB", {}},
          {"RocksDB with little memory", {.memory = MemoryBudget(48 << 10)}},
          {"heap", {.kind = BackendKind::heap}},
          {"changelog on RocksDB", {.changelog = short_log}},
          {"changelog on the heap", {.kind = BackendKind::heap, .changelog = short_log}}};
}

}  // namespace cairn::test
