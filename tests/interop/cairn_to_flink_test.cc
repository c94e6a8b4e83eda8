#include "tests/interop/flink.h"
#include "tests/support/rig.h"

namespace cairn::test {
namespace {

/// Processing-time timers before this would fire as Flink restores them.
constexpr Timestamp kFarFuture = 4'102'444'800'000;

/// Keys, and how a row shows them.
const std::vector<std::pair<std::string, std::string>> kKeys = {
    {"a", "a"},
    {"", ""},
    {"naïve café", "naïve café"},
    {"日本語のキー", "日本語のキー"},
    {"😀 beyond 16 bits", "😀 beyond 16 bits"},
    {"not UTF-8 \xFF", R"(not UTF-8 \udcff)"},
    {std::string("nul\0,\"", 6), R"(nul\u0000,\")"},
    {std::string(300, 'k'), std::string(300, 'k')}};

/// Writes the states of the job `simple` for the current key. `round` is 1, then 2.
template <typename K>
void write_simple(Backend<K>& backend, const std::string& text, std::int64_t round) {
  backend.state(ValueDescriptor<std::int64_t>{"count"}).put(-round);
  backend.state(ValueDescriptor<std::string>{"name"}).put(text);
  backend.state(ListDescriptor<std::string>{"events"}).add(round == 1 ? text : ",");
  auto attributes = backend.state(MapDescriptor<std::string, std::int64_t>{"attributes"});
  auto timers = backend.timers();
  attributes.remove("round 1");
  attributes.put(round == 1 ? "round 1" : text, round);
  timers.delete_event_time(-1);
  timers.register_event_time(-round);
  timers.register_processing_time(kFarFuture);
}

/// The rows that both rounds leave, written without the help of Cairn's dump.
void expect_simple(Strings& rows, std::string_view uid, KeyGroup group, const std::string& key,
                   const std::string& text) {
  const auto add = [&](std::string_view state, std::string_view kind, const std::string& rest) {
    rows.push_back(fmt::format(
        R"({{"uid":"{}","state":"{}","kind":"{}","key_group":{},"key":{},"namespace":null,{}}})",
        uid, state, kind, group, key, rest));
  };
  add("count", "value", R"("value":-2)");
  add("name", "value", fmt::format(R"("value":"{}")", text));
  add("events", "list", fmt::format(R"("value":["{}",","])", text));
  add("attributes", "map", fmt::format(R"("map_key":"{}","value":2)", text));
  add("_timer_state/event_user-timers", "timer", R"("timestamp":-2,"value":null)");
  add("_timer_state/processing_user-timers", "timer", R"("timestamp":4102444800000,"value":null)");
}

TEST_CASE("Flink restores a checkpoint that cairn has converted", "[.interop]") {
  Rig rig;
  const Partitioning partitioning(2);
  std::vector<StringBackend> backends;
  for (const std::uint32_t subtask : {0U, 1U}) {
    backends.emplace_back(BackendOptions{.name = "simple", .subtask = subtask, .parallelism = 2});
  }
  for (const int round : {1, 2}) {
    for (const auto& [key, shown] : kKeys) {
      StringBackend& backend = backends[partitioning.subtask_of(key)];
      backend.set_current_key(key);
      write_simple(backend, key, round);
    }
    rig.checkpoint(backends);
  }
  Strings expected;
  for (const auto& [key, shown] : kKeys) {
    expect_simple(expected, "simple", partitioning.key_group_of(key), '"' + shown + '"', shown);
  }

  const fs::path savepoint = rig.dir / "savepoint";
  output_of({"cairn", "convert", rig.dir / "checkpoints", savepoint});
  CHECK(rows_of(Snapshot::open(savepoint)) == sorted(expected));
  Flink flink("2.2.0");
  flink.expect("simple", Snapshot::open(savepoint), expected);
  flink.check();
}

TEST_CASE("Flink restores a compressed live savepoint with two-byte key groups", "[.interop]") {
  Rig rig;
  Backend<std::int64_t> backend({.name = "wide", .max_parallelism = 720});
  Strings expected;
  for (std::int64_t i = -300; i < 300; ++i) {
    const std::int64_t key = i * 0x1'0000'0007;
    const std::string text(i == 0 ? 200'000 : 20, 'x');
    backend.set_current_key(key);
    write_simple(backend, text, 1);
    write_simple(backend, text, 2);
    expect_simple(expected, "wide", backend.partitioning().key_group_of(key), std::to_string(key),
                  text);
  }
  Flink flink("2.2.0");
  flink.expect("wide", rig.savepoint(backend.snapshot(), {.compress = true}), expected);
  flink.check();
}

Snapshot write_value_types() {
  using Mean = std::pair<std::int64_t, std::int32_t>;
  const Ttl ttl{std::chrono::years(100)};
  Backend<std::int64_t> backend({.name = "value-types"});
  backend.set_current_key(44);
  backend.state(ReducingDescriptor<std::int64_t>{"reducing", std::plus()}).add(5);
  backend
      .state(
          FoldingDescriptor<int, Mean>{"aggregating", {33, 3}, [](Mean mean, int) { return mean; }})
      .add(0);
  backend.state(ValueDescriptor<std::tuple<std::string, int, double>>{"tuple"})
      .put({"é", -1, 0.75});
  backend.state(ValueDescriptor<Bytes>{"bytes"}).put({std::byte{0}, std::byte{0xFF}});
  backend.state(ValueDescriptor<std::string>{"ttl-value", ttl}).put("x");
  backend.state(ListDescriptor<std::int64_t>{"ttl-list", ttl}).add_all({44, 1});
  backend.state(MapDescriptor<std::string, std::int64_t>{"ttl-map", ttl}).put("m", 1);
  return backend.snapshot();
}

Snapshot write_namespaced() {
  StringBackend backend({.name = "namespaced"});
  auto value = backend.state<std::string>(ValueDescriptor<std::int64_t>{"ns-value"});
  auto map = backend.state<std::string>(MapDescriptor<std::string, std::string>{"ns-map"});
  for (const auto& [key, shown] : kKeys) {
    backend.set_current_key(key);
    value.set_namespace(key);
    value.put(1);
    map.set_namespace("é");
    map.put(key, key);
    backend.timers<std::string>("ns-timers").register_event_time(-5, key);
  }
  return backend.snapshot();
}

Snapshot write_window() {
  using Pair = std::pair<std::string, std::int64_t>;
  StringBackend backend({.name = "tumbling-window"});
  auto contents = backend.state<TimeWindow>(
      ReducingDescriptor<Pair>{"window-contents", [](Pair first, const Pair&) { return first; }});
  backend.set_current_key("é");
  contents.set_namespace({4000, 8000});
  contents.add({"é", 7});
  backend.timers<TimeWindow>("window-timers").register_event_time(7999, {4000, 8000});
  return backend.snapshot();
}

Snapshot write_operator_state() {
  Backend<int> backend({.name = "operator-state"});
  backend.operator_state(SplitDescriptor<std::string>{"buffered"}).assign({"a", "é", ""});
  backend.operator_state(UnionDescriptor<std::int64_t>{"offsets"}).assign({100, 101});
  backend.operator_state(BroadcastDescriptor<std::string, std::int64_t>{"rules"}).put("é", 30);
  return backend.snapshot();
}

TEST_CASE("Flink restores TTL, tuples, namespaces, windows and operator state", "[.interop]") {
  Rig rig;
  const Snapshot savepoint = rig.savepoint(Snapshot::combine(std::vector{
      write_value_types(), write_namespaced(), write_window(), write_operator_state()}));
  Strings expected = rows_of(savepoint);
  REQUIRE(expected.size() == 39);
  for (std::string& row : expected) {  // Flink opens folding state as aggregating state
    if (const std::size_t kind = row.find("folding"); kind != std::string::npos) {
      row.replace(kind, 7, "aggregating");
    }
  }
  Flink flink("2.2.0");
  flink.expect("full", savepoint, expected);
  flink.check();
}

}  // namespace
}  // namespace cairn::test
