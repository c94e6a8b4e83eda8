// Random operations, checkpoints, savepoints and restores, compared with plain containers.
#include <deque>

#include "tests/support/rig.h"

namespace cairn::test {
namespace {

constexpr std::chrono::milliseconds kTtl{5000};

struct Stamped {
  std::string value;
  Timestamp stamp = 0;
};

using Place = std::pair<std::string, int>;  // key and namespace
using MapContents = std::vector<std::pair<std::int64_t, std::string>>;
using Element = std::tuple<std::int64_t, std::string, int>;

/// Each kind of state without a TTL, with one, and with one that reads refresh.
struct Model {
  struct Keyed {
    std::map<Place, Stamped> values;
    std::map<Place, std::vector<Stamped>> lists;
    std::map<Place, std::map<std::int64_t, Stamped>> maps;
  };
  std::array<Keyed, 3> keyed;
  std::set<Element> queue;
  std::multiset<int> split;
};

std::optional<Ttl> ttl_of(std::size_t flavour) {
  if (flavour == 0) {
    return std::nullopt;
  }
  return Ttl{.duration = kTtl,
             .refresh = flavour == 1 ? Ttl::Refresh::on_write : Ttl::Refresh::on_read_and_write,
             .cleanup_delay = 0ms};
}

struct Subtask {
  explicit Subtask(const BackendOptions& options) : backend(options) {
    for (std::size_t flavour = 0; flavour < 3; ++flavour) {
      const std::string suffix = std::to_string(flavour);
      values.push_back(
          backend.state<int>(ValueDescriptor<std::string>{"value" + suffix, ttl_of(flavour)}));
      lists.push_back(
          backend.state<int>(ListDescriptor<std::string>{"list" + suffix, ttl_of(flavour)}));
      maps.push_back(backend.state<int>(
          MapDescriptor<std::int64_t, std::string>{"map" + suffix, ttl_of(flavour)}));
    }
  }

  StringBackend backend;
  std::vector<ValueState<std::string, int>> values;
  std::vector<ListState<std::string, int>> lists;
  std::vector<MapState<std::int64_t, std::string, int>> maps;
  PriorityQueue<std::string, int> queue = backend.queue(QueueDescriptor<int>{"queue"});
  OperatorList<int> split = backend.operator_state(SplitDescriptor<int>{"split"});
};

class Simulation {
 public:
  /// Each restore is into one of `variants`. They share the memory of the first.
  Simulation(std::vector<Variant> variants, std::uint64_t seed)
      : variants_(std::move(variants)), rig_(variants_.front()), random_(seed) {
    max_parallelism_ = std::array{3U, 16U, 200U}.at(below(3));
    open({});
  }

  void run(std::size_t steps) {
    for (std::size_t step = 0; step < steps; ++step) {
      CAPTURE(step);
      use_any(random_key(), 4);
      if (below(150) == 0) {
        take_snapshot();
      }
      if (below(variants_.size() > 1 ? 300 : 1500) == 0) {
        restore();
      }
    }
    check_everything();
    take_snapshot();
    restore();
    check_everything();
  }

  /// Goes through the keys one after the other, and returns the dump at the end.
  std::string run_sorted(std::size_t steps_per_key) {
    for (std::size_t step = 0; step < kKeys * steps_per_key; ++step) {
      CAPTURE(step);
      use_any(key_of(step / steps_per_key), 3);
      subtask_->queue.add(static_cast<std::int64_t>(below(50)));
      if (below(150) == 0 && rig_.variant.kind != BackendKind::batch) {
        checkpoint().wait();
      }
    }
    // A checkpoint may or may not still have what has expired.
    const Snapshot last =
        rig_.variant.kind == BackendKind::batch ? live_snapshot() : checkpoint().wait();
    std::string rows;
    const auto add = [&](std::string_view text) { rows += text; };
    for (const char* state : {"value0", "list0", "map0", "queue"}) {
      dump(last, {{"op", state}}, add);
    }
    dump(rig_.savepoint(last, {.transformer = drop_expired(rig_.clock->now())}), {}, add);
    return rows;
  }

 private:
  void use_any(const std::string& key, std::size_t kinds) {
    select({key, static_cast<int>(below(2))}, below(3));
    rig_.clock->advance(std::chrono::milliseconds(below(3)));
    using Step = void (Simulation::*)();
    (this->*std::array<Step, 4>{&Simulation::use_value, &Simulation::use_list, &Simulation::use_map,
                                &Simulation::use_queue}
                .at(below(kinds)))();
  }

  Snapshot live_snapshot() {
    std::vector<Snapshot> parts;
    for (Subtask& subtask : subtasks_) {
      parts.push_back(subtask.backend.snapshot());
    }
    return Snapshot::combine(parts);
  }

  Pending<Snapshot> checkpoint() {
    const Checkpoint checkpoint = rig_.checkpoints.begin();
    for (Subtask& subtask : subtasks_) {
      checkpoint.add(subtask.backend);
    }
    return checkpoint.commit();
  }

  struct Taken {
    std::function<Snapshot()> get;
    Model model;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  /// A few keys are hot, so that their lists and maps grow. All have one length, so that they
  /// sort as their encodings do.
  std::string random_key() { return key_of(below(2) == 0 ? below(3) : below(kKeys)); }
  static std::string key_of(std::size_t number) { return fmt::format("é{:02}", number); }
  static constexpr std::size_t kKeys = 40;

  std::string random_text() {
    const std::size_t padding = below(50) == 0 ? below(3000) : below(40);
    return std::to_string(++texts_) + std::string(padding, ',');
  }

  Stamped stamped(std::string value) { return {std::move(value), rig_.clock->now()}; }

  /// What a read finds.
  bool read(Stamped& item) {
    if (flavour_ != 0 && item.stamp + kTtl.count() <= rig_.clock->now()) {
      return false;
    }
    item.stamp = flavour_ == 2 ? rig_.clock->now() : item.stamp;
    return true;
  }

  void open(const std::optional<Snapshot>& from) {
    subtasks_.clear();
    const auto parallelism = static_cast<std::uint32_t>(1 + below(3));
    for (std::uint32_t index = 0; index < parallelism; ++index) {
      rig_.variant = variants_[below(variants_.size())];
      BackendOptions options = rig_.options(from, index, parallelism);
      options.max_parallelism = max_parallelism_;
      subtasks_.emplace_back(options);
    }
  }

  void select(const Place& place, std::size_t flavour) {
    place_ = place;
    flavour_ = flavour;
    subtask_ = &subtasks_[subtasks_.front().backend.partitioning().subtask_of(place.first)];
    subtask_->backend.set_current_key(place.first);
    subtask_->values[flavour].set_namespace(place.second);
    subtask_->lists[flavour].set_namespace(place.second);
    subtask_->maps[flavour].set_namespace(place.second);
  }

  Model::Keyed& keyed() { return model_.keyed.at(flavour_); }

  void check_value() {
    const auto found = keyed().values.find(place_);
    const bool there = found != keyed().values.end() && read(found->second);
    REQUIRE(subtask_->values[flavour_].get() ==
            (there ? std::optional(found->second.value) : std::nullopt));
  }

  void use_value() {
    const std::size_t choice = below(10);
    if (choice == 9) {
      subtask_->backend.prefetch(subtask_->values[flavour_], {random_key(), random_key()});
      subtask_->backend.prefetch(subtask_->lists[flavour_], {random_key(), random_key()});
    } else if (choice < 4) {
      subtask_->values[flavour_].put((keyed().values[place_] = stamped(random_text())).value);
    } else if (choice < 6) {
      subtask_->values[flavour_].clear();
      keyed().values.erase(place_);
    } else {
      check_value();
    }
  }

  void check_list() {
    Strings expected;
    for (Stamped& element : keyed().lists[place_]) {
      if (read(element)) {
        expected.push_back(element.value);
      }
    }
    REQUIRE(subtask_->lists[flavour_].get() == expected);
  }

  void use_list() {
    auto& list = subtask_->lists[flavour_];
    std::vector<Stamped>& expected = keyed().lists[place_];
    const std::size_t choice = below(20);
    if (choice < 12) {
      list.add(expected.emplace_back(stamped(random_text())).value);
    } else if (choice == 12) {
      expected = {stamped(random_text()), stamped("")};
      list.assign({expected[0].value, ""});
    } else if (choice == 13) {
      list.clear();
      expected.clear();
    } else if (choice == 14) {
      const int other = 1 - place_.second;
      list.merge_namespaces(place_.second, {other});
      std::ranges::move(std::exchange(keyed().lists[{place_.first, other}], {}),
                        std::back_inserter(expected));
    } else {
      check_list();
    }
  }

  /// Removes one entry in `removing` on the way, if that is not 0.
  void check_map(std::size_t removing = 0) {
    auto& map = subtask_->maps[flavour_];
    MapContents expected;
    for (auto& [key, item] : keyed().maps[place_]) {
      if (read(item)) {
        expected.emplace_back(key, item.value);
      }
    }
    REQUIRE(map.empty() == expected.empty());
    MapContents found;
    for (const auto& entry : map.entries()) {
      found.push_back(entry);
      if (removing != 0 && below(removing) == 0) {
        map.remove(entry.first);
        keyed().maps[place_].erase(entry.first);
      }
    }
    REQUIRE(found == expected);
  }

  void use_map() {
    auto& map = subtask_->maps[flavour_];
    auto& expected = keyed().maps[place_];
    auto key = static_cast<std::int64_t>(below(below(2) == 0 ? 8 : 600));
    const std::size_t choice = below(100);
    if (choice < 40) {
      for (std::size_t left = choice == 0 ? 300 : 1; left > 0; --left, ++key) {
        map.put(key, (expected[key] = stamped(random_text())).value);
      }
    } else if (choice < 60) {
      for (std::size_t left = choice == 40 ? 200 : 1; left > 0; --left, ++key) {
        map.remove(key);
        expected.erase(key);
      }
    } else if (choice < 62) {
      map.clear();
      expected.clear();
    } else if (choice < 68) {
      check_map(below(4));
    } else {
      const auto found = expected.find(key);
      const bool there = found != expected.end() && read(found->second);
      REQUIRE(map.get(key) == (there ? std::optional(found->second.value) : std::nullopt));
    }
  }

  bool pop_and_check() {
    const auto expected = std::ranges::find_if(model_.queue, [&](const Element& each) {
      return subtask_->backend.owns(std::get<1>(each));
    });
    const auto found = subtask_->queue.pop();
    REQUIRE(found.has_value() == (expected != model_.queue.end()));
    if (found) {
      REQUIRE(Element(found->priority, found->key, found->payload) == *expected);
      model_.queue.erase(expected);
    }
    return found.has_value();
  }

  void use_queue() {
    const std::size_t choice = below(100);
    auto priority = static_cast<std::int64_t>(below(400)) - 200;
    if (choice < 50) {
      for (std::size_t left = choice == 0 ? 200 : 1; left > 0; --left, ++priority) {
        subtask_->queue.add(priority, place_.second);
        model_.queue.emplace(priority, place_.first, place_.second);
      }
    } else if (choice < 70) {
      subtask_->queue.remove(priority, place_.second);
      model_.queue.erase({priority, place_.first, place_.second});
    } else if (choice < 72) {
      subtask_->split.add(*model_.split.insert(static_cast<int>(priority)));
    } else {
      for (std::size_t left = choice == 72 ? 200 : 1; left > 0 && pop_and_check();) {
        --left;
      }
    }
  }

  /// It does not wait, so that later writes race with the snapshot.
  void take_snapshot() {
    if (below(4) == 0) {
      taken_.push_back({[live = live_snapshot()] { return live; }, model_});
    } else {
      taken_.push_back({[pending = checkpoint()] { return pending.wait(); }, model_});
    }
    if (taken_.size() > 4) {
      taken_.front().get();
      taken_.pop_front();
    }
  }

  void restore() {
    if (taken_.empty()) {
      return;
    }
    const Taken& taken = taken_[below(taken_.size())];
    open(below(3) == 0 ? rig_.savepoint(taken.get(), {.compress = below(2) == 0}) : taken.get());
    model_ = taken.model;
    if (below(2) == 0) {  // or else the writes that follow meet cold state
      check_everything();
    }
  }

  void check_everything() {
    for (std::size_t i = 0; i < kKeys * 6; ++i) {
      select({key_of(i / 6), static_cast<int>(i % 2)}, i / 2 % 3);
      check_value();
      check_list();
      check_map();
    }
    std::vector<Place> places;
    std::multiset<int> split;
    std::uint64_t queued = 0;
    for (Subtask& subtask : subtasks_) {
      std::ranges::copy(collect(subtask.backend.keys_and_namespaces(subtask.values[0])),
                        std::back_inserter(places));
      std::ranges::copy(subtask.split.get(), std::inserter(split, split.end()));
      queued += subtask.queue.count();
    }
    std::vector<Place> expected_places;
    for (const auto& [place, value] : model_.keyed[0].values) {
      expected_places.push_back(place);
    }
    REQUIRE(sorted(places) == expected_places);
    REQUIRE(split == model_.split);
    REQUIRE(queued == model_.queue.size());
  }

  const std::vector<Variant> variants_;
  Rig rig_;
  std::mt19937_64 random_;
  std::uint32_t max_parallelism_ = 0;
  std::deque<Subtask> subtasks_;
  Model model_;
  std::deque<Taken> taken_;
  std::uint64_t texts_ = 0;

  Place place_;
  std::size_t flavour_ = 0;
  Subtask* subtask_ = nullptr;
};

TEST_CASE("a backend agrees with the model", "[model][random][threads]") {
  Simulation({Variant{}}, test_seed()).run(12'000 * test_scale());
}

TEST_CASE("a backend that holds a part of its state agrees with the model",
          "[model][random][threads]") {
  Simulation({{"128 KiB", 128 << 10}}, test_seed() + 1).run(12'000 * test_scale());
}

TEST_CASE("a backend that evicts everything agrees with the model", "[model][random][threads]") {
  Simulation({{"no memory", 0}}, test_seed() + 2).run(8'000 * test_scale());
}

TEST_CASE("the heap agrees with the model", "[model][random][threads]") {
  Simulation({{"heap", MemoryBudget::kDefaultBytes, BackendKind::heap}}, test_seed() + 3)
      .run(12'000 * test_scale());
}

TEST_CASE("a changelog agrees with the model", "[model][random][threads]") {
  const ChangelogOptions changelog{.base_interval = 1s, .max_log_bytes = 200'000};
  Simulation({GENERATE_COPY(Variant{"on RocksDB", 128 << 10, BackendKind::rocksdb, changelog},
                            Variant{"on the heap", MemoryBudget::kDefaultBytes, BackendKind::heap,
                                    changelog})},
             test_seed() + 4)
      .run(8'000 * test_scale());
}

TEST_CASE("backends that are switched at every restore agree with the model",
          "[model][random][threads]") {
  Simulation(all_variants(), test_seed() + 5).run(10'000 * test_scale());
}

TEST_CASE("one history gives the same dump on every backend", "[model][random][threads]") {
  const std::string expected =
      Simulation({{"batch", 0, BackendKind::batch}}, test_seed()).run_sorted(60 * test_scale());
  CHECK(lines_of(expected).size() > 1000);
  CHECK((Simulation({each_variant()}, test_seed()).run_sorted(60 * test_scale()) == expected));
}

}  // namespace
}  // namespace cairn::test
