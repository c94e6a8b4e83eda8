#include <sys/resource.h>

#include "tests/reliability/drill.h"
#include "tests/support/rig.h"
#include "tests/support/storages.h"

namespace cairn::test {

/// A number whose codec throws on request.
struct Brittle {
  std::int64_t number = 0;
  static inline bool refuses = false;
};

}  // namespace cairn::test

template <>
struct cairn::CustomCodec<cairn::test::Brittle> {
  static constexpr std::string_view kName = "brittle";
  static constexpr std::uint32_t kVersion = 1;
  static constexpr bool kDeterministic = true;

  static void encode(const test::Brittle& value, ByteWriter& out) {
    out.write(value.number);
    if (value.number < 0) {
      throw std::range_error("cannot encode");
    }
  }

  static test::Brittle decode(ByteReader& in) {
    if (test::Brittle::refuses) {
      throw std::range_error("cannot decode");
    }
    return {in.read<std::int64_t>()};
  }
};

namespace cairn::test {
namespace {

using Operations = std::vector<std::function<void()>>;

/// Every operation of every handle that needs a key. They keep the handles alive.
Operations keyed_operations(StringBackend& backend) {
  auto value = backend.state(ValueDescriptor<int>{"value"});
  auto list = backend.state<int>(ListDescriptor<int>{"list"});
  auto map = backend.state(MapDescriptor<int, int>{"map"});
  auto sum = backend.state<int>(ReducingDescriptor<int>{"sum", std::plus()});
  auto timers = backend.timers();
  list.set_namespace(0);
  sum.set_namespace(0);
  return {[=] { (void)value.get(); },
          [=]() mutable { value.put(1); },
          [=]() mutable { value.clear(); },
          [=] { (void)list.get(); },
          [=]() mutable { list.add(1); },
          [=]() mutable { list.add_all({}); },
          [=]() mutable { list.assign({1}); },
          [=]() mutable { list.merge_namespaces(0, {1}); },
          [=]() mutable { list.clear(); },
          [=] { (void)map.get(1); },
          [=] { (void)map.empty(); },
          [=] { collect(map.entries()); },
          [=]() mutable { map.put(1, 1); },
          [=]() mutable { map.remove(1); },
          [=]() mutable { map.clear(); },
          [=]() mutable { sum.add(1); },
          [=]() mutable { sum.merge_namespaces(0, {1}); },
          [=]() mutable { timers.register_event_time(1); },
          [=]() mutable { timers.delete_processing_time(1); }};
}

Operations keyless_operations(StringBackend& backend) {
  auto queue = backend.queue(QueueDescriptor<int>{"queue"});
  auto timers = backend.timers();
  auto offsets = backend.operator_state(SplitDescriptor<int>{"offsets"});
  auto rules = backend.operator_state(BroadcastDescriptor<int, int>{"rules"});
  return {[=] { (void)queue.peek(); },
          [=] { (void)queue.count(); },
          [=]() mutable { queue.pop(); },
          [=]() mutable { timers.advance_watermark(1, [](const auto& /*timer*/) {}); },
          [=] { (void)offsets.get(); },
          [=]() mutable { offsets.add(1); },
          [=] { (void)rules.entries(); },
          [=]() mutable { rules.put(1, 1); }};
}

void check_all_fail(const Operations& operations, std::string_view text) {
  for (std::size_t number = 0; number < operations.size(); ++number) {
    CAPTURE(number);
    CHECK_FAILS(misuse, text, operations[number]());
  }
}

TEST_CASE("every operation is an error without a key, and once its backend is gone",
          "[reliability]") {
  const Rig rig(each_variant_with_batch());
  std::optional<StringBackend> backend = rig.open();
  const Operations keyed = keyed_operations(*backend);
  const Operations keyless = keyless_operations(*backend);
  check_all_fail(keyed, "key");

  backend->set_current_key("a");
  for (const Operations& operations : {keyed, keyless}) {
    std::ranges::for_each(operations, [](const auto& operation) { operation(); });
  }
  const std::string end = GENERATE("close", "dispose", "destroy", "replace");
  if (end == "close" || end == "dispose") {
    end == "close" ? backend->close() : backend->dispose();
    check_all_fail({[&] { backend->set_current_key("a"); }, [&] { (void)backend->snapshot(); },
                    [&] { (void)backend->capture(1); }, [&] { (void)backend->metrics(); },
                    [&] { backend->timers("new"); }},
                   "closed");
  } else {
    end == "destroy" ? backend.reset() : void(*backend = rig.open());
  }
  check_all_fail(keyed, "closed");
  check_all_fail(keyless, "closed");
}

TEST_CASE("streams and snapshots that outlive their backend go on or fail, and never crash",
          "[reliability]") {
  const Rig rig(each_variant());
  std::optional<Counts> counts(std::in_place, rig.options());
  counts->fill(500);
  auto map = counts->backend.state(MapDescriptor<int, int>{"map"});
  for (int i = 0; i < 1000; ++i) {
    map.put(i, i);
  }
  auto entries = map.entries();
  auto keys = counts->backend.keys(counts->state);
  const Snapshot live = counts->backend.snapshot();
  REQUIRE(entries.next().has_value());
  REQUIRE(keys.next().has_value());

  counts.reset();
  CHECK_FAILS(misuse, "closed", collect(std::move(entries)));
  CHECK_FAILS(misuse, "closed", collect(std::move(keys)));
  CHECK(restored_counts(live).size() == 500);
}

TEST_CASE("a backend that was moved from is an error to use", "[reliability]") {
  const Rig rig;
  StringBackend first = rig.open();
  const StringBackend second = std::move(first);
  check_all_fail({[&] { first.set_current_key("a"); }, [&] { first.timers(); },
                  [&] { (void)first.snapshot(); }},
                 "moved from");
}

TEST_CASE("what a codec throws passes through, and changes nothing", "[reliability]") {
  Rig rig(each_variant());
  Backend<Brittle> backend(rig.options());
  auto value = backend.state(ValueDescriptor<Brittle>{"value"});
  auto list = backend.state(ListDescriptor<Brittle>{"list"});
  auto map = backend.state(MapDescriptor<Brittle, Brittle>{"map"});
  auto offsets = backend.operator_state(SplitDescriptor<Brittle>{"offsets"});
  auto timers = backend.timers();
  backend.set_current_key({1});
  value.put({1});
  list.add({1});
  map.put({1}, {1});
  offsets.add({1});
  timers.register_event_time(1);
  const Strings before = rows_of(backend.snapshot());

  CHECK_THROWS_AS(value.put({-1}), std::range_error);
  CHECK_THROWS_AS(list.add_all({{2}, {-1}}), std::range_error);
  CHECK_THROWS_AS(list.assign({{2}, {-1}}), std::range_error);
  CHECK_THROWS_AS(map.put({2}, {-1}), std::range_error);
  CHECK_THROWS_AS(offsets.assign({{2}, {-1}}), std::range_error);
  Brittle::refuses = true;
  CHECK_THROWS_AS(value.get(), std::range_error);
  CHECK_THROWS_AS(collect(map.entries()), std::range_error);
  CHECK_THROWS_AS(timers.advance_watermark(5, [](const auto& /*timer*/) {}), std::range_error);
  Brittle::refuses = false;
  CHECK_THROWS_AS(backend.set_current_key({-1}), std::range_error);
  CHECK_FAILS(misuse, "key", value.put({2}));
  CHECK(rows_of(rig.checkpoint(backend)) == before);
}

TEST_CASE("what a callback throws passes through, and the backend goes on",
          "[reliability][threads]") {
  Rig rig(each_variant());
  Counts counts(rig.options());
  counts.fill(300);
  const Counts::Map before = counts.all();
  const auto refuse = [](const auto&... /*any*/) { throw std::range_error("no"); };
  const auto refuse_item = [](const StateItem& /*item*/, std::string& /*replacement*/) -> Verdict {
    throw std::range_error("no");
  };

  CHECK_THROWS_AS(counts.backend.for_each_key(counts.state, refuse), std::range_error);
  const KeyListenerId listener = counts.backend.add_key_listener(refuse);
  CHECK_THROWS_AS(counts.backend.set_current_key("a"), std::range_error);
  counts.backend.remove_key_listener(listener);

  const Snapshot live = counts.backend.snapshot();
  CHECK_THROWS_AS(dump(live, {}, refuse), std::range_error);
  CHECK_THROWS_AS(rig.savepoint(live, {.transformer = refuse_item}), std::range_error);
  CHECK_THROWS_AS(rig.savepoint(live, {.progress = refuse}), std::range_error);
  CHECK_THROWS_AS(
      StateSnapshot::start(counts.backend, "count", {.transformer = refuse_item}).wait(),
      std::range_error);

  const auto storage = std::make_shared<WatchedStorage>(memory_storage());
  Checkpoints checkpoints(storage);
  storage->before_write([](const std::string& /*path*/) { throw 7; });
  CHECK_THROWS_AS(checkpoints.take(counts.backend).wait(), int);
  storage->before_write({});
  const Pending<Snapshot> pending = checkpoints.take(counts.backend);
  pending.on_done(refuse);
  CHECK(restored_counts(pending.wait()) == before);
}

TEST_CASE("a callback may close the backend that calls it", "[reliability]") {
  const Rig rig(each_variant());
  Counts counts(rig.options());
  counts.fill(100);
  auto timers = counts.backend.timers();
  timers.register_event_time(1);
  timers.register_event_time(2);
  const auto close = [&](const auto& /*any*/) { counts.backend.close(); };
  auto sum = counts.backend.state(
      ReducingDescriptor<int>{"sum", [&](int a, int /*b*/) { return close(a), a; }});
  sum.add(1);
  const Operations operations{[&] { counts.backend.for_each_key(counts.state, close); },
                              [&] { timers.advance_watermark(5, close); }, [&] { sum.add(2); },
                              [&] {
                                counts.backend.add_key_listener(close);
                                counts.put("a", 1);
                              }};
  CHECK_FAILS(misuse, "closed", operations.at(GENERATE(0U, 1U, 2U, 3U))());
}

TEST_CASE("a backend and its writer may end in any order during a checkpoint",
          "[reliability][threads]") {
  const BackendOptions options = each_job_backend();
  const bool disposes = GENERATE(false, true);
  const bool writer_first = GENERATE(false, true);
  const TestDisk disk;
  std::optional<Checkpoints> checkpoints(std::in_place, disk / "checkpoints");
  std::optional<Job> job(std::in_place, options);
  job->advance(2000);
  const Pending<Snapshot> pending = job->cut(*checkpoints).commit();
  const Checkpoint uncommitted = job->cut(*checkpoints);
  if (writer_first) {
    checkpoints.reset();
  }
  if (disposes) {
    job->backends().front()->dispose();
  }
  job.reset();
  checkpoints.reset();
  CHECK_FAILS(cancelled, "", uncommitted.commit().wait());
  if (const auto error = error_of([&] { pending.wait(); }); !error) {
    CHECK(checked_position(options, pending.wait()) == 2000);
  } else {
    CHECK((disposes && error->kind() == ErrorKind::cancelled));
    CHECK(list_checkpoints(disk / "checkpoints").empty());
  }
}

TEST_CASE("too few file descriptors are an error that says so", "[reliability]") {
#ifdef CAIRN_SANITIZED
  WARN("SKIPPED: the sanitizers need descriptors of their own");
  return;
#endif
  const BackendOptions options = each_job_backend();
  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  const auto in_use =
      static_cast<rlim_t>(std::distance(fs::directory_iterator("/proc/self/fd"), {}));
  bool succeeded = false;
  for (rlim_t spare = 0; !succeeded; spare += 1 + (spare / 2)) {
    CAPTURE(spare);
    const TempDir root;
    std::optional<Drill> drill(std::in_place, root.path(), options);
    const rlimit few{in_use - 1 + spare, usual.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &few);
    const std::optional<Error> error = error_of([&] { drill->run(); });
    ::setrlimit(RLIMIT_NOFILE, &usual);

    succeeded = !error;
    REQUIRE((error ? spare < 200 : spare > 0));
    CHECK_CONTAINS(error ? error->what() : "Too many open files", "Too many open files");
    const Confirmed confirmed = drill->confirmed();
    drill.reset();
    check_remains(root.path(), options, confirmed);
  }
}

}  // namespace
}  // namespace cairn::test
