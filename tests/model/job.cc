#include "tests/model/job.h"

#include "engine/support/access.h"
#include "engine/table/budget.h"

namespace cairn::test::model {
namespace {

using std::chrono::milliseconds;

BackendOptions with_clock(BackendOptions options, const std::shared_ptr<WatchedClock>& clock,
                          Timestamp time) {
  clock->time = time;
  options.clock = clock;
  return options;
}

/// A change of the value type adds a sign to each value, so that a migration shows if it misses a
/// value or takes one twice.
RawMigration migration_to(const Schema& schema) {
  const Schema earlier{.wrapped = !schema.wrapped};
  return {{earlier.value_type()}, [earlier, schema](std::string_view stored, ByteWriter& out) {
            out.write_bytes(schema.encode(earlier.decode(stored) + "+"));
          }};
}

}  // namespace

Surroundings::Surroundings(Setup own_setup, std::filesystem::path own_directory)
    : setup(std::move(own_setup)), directory(std::move(own_directory)), memory(setup.memory_bytes) {
  detail::Access::data(memory)->thresholds = {
      .page_bytes = setup.page_bytes,
      .entries_per_shard = setup.entries_per_shard,
      .inline_bytes = setup.inline_bytes,
      .ingest_bytes = setup.ingest_bytes,
      .index_memory_bytes = setup.index_memory_bytes,
      .level0_files = setup.level0_files,
      .file_bytes = setup.file_bytes,
      .log_segments = setup.log_segments,
      .heap_files = setup.heap_files,
      .cleanup_poll_period = milliseconds(setup.cleanup_poll_ms)};
}

Subtask::Subtask(BackendOptions options, const Setup& setup, const Reference& reference)
    : clock(std::make_shared<WatchedClock>()),
      backend(with_clock(std::move(options), clock, reference.now)),
      setup_(setup),
      reference_(reference) {}

void Subtask::open(std::size_t state) {
  constexpr std::array kKinds{StateKind::value, StateKind::list, StateKind::map,
                              StateKind::reducing};
  const Schema& schema = reference_.schemas.at(state);
  RawDescriptor descriptor{.name = state_name(state),
                           .kind = kKinds.at(state / kFlavours),
                           .name_space = {Codec<std::int32_t>::type()},
                           .value = {schema.value_type()},
                           .migrations = {migration_to(schema)}};
  if (schema.ttl_ms != 0) {
    descriptor.ttl = {
        .duration = milliseconds(schema.ttl_ms),
        .refresh = schema.reads_refresh ? Ttl::Refresh::on_read_and_write : Ttl::Refresh::on_write,
        .cleanup_delay = milliseconds(setup_.cleanup_delay_ms)};
  }
  if (kind_of(state) == Kind::list) {
    lists_.insert_or_assign(state, backend.raw_list_state(descriptor));
  } else if (kind_of(state) == Kind::map) {
    descriptor.map_key = {Codec<std::int64_t>::type()};
    maps_.insert_or_assign(state, backend.raw_map_state(descriptor));
  } else {
    values_.insert_or_assign(state, backend.raw_value_state(descriptor));
  }
  opened_.insert(state);
}

RawKeyedState& Subtask::any(std::size_t state, const Slot& slot) {
  if (!opened_.contains(state)) {
    open(state);
  }
  backend.set_current_key(slot.key);
  const auto select = [&](RawKeyedState& handle) -> RawKeyedState& {
    handle.set_namespace(encode(slot.name_space));
    return handle;
  };
  if (kind_of(state) == Kind::list) {
    return select(lists_.at(state));
  }
  return kind_of(state) == Kind::map ? select(maps_.at(state)) : select(values_.at(state));
}

RawValueState& Subtask::value(std::size_t state, const Slot& slot) {
  any(state, slot);
  return values_.at(state);
}

RawListState& Subtask::list(std::size_t state, const Slot& slot) {
  any(state, slot);
  return lists_.at(state);
}

RawMapState& Subtask::map(std::size_t state, const Slot& slot) {
  any(state, slot);
  return maps_.at(state);
}

PriorityQueue<std::string, std::int32_t> Subtask::queue() {
  return backend.queue(QueueDescriptor<std::int32_t>{"queue"});
}

OperatorList<std::int32_t> Subtask::split() {
  return backend.operator_state(SplitDescriptor<std::int32_t>{"split"});
}

void Subtask::wait_for_cleanup() const {
  const auto watched = static_cast<std::size_t>(std::ranges::count_if(
      opened_, [&](std::size_t state) { return reference_.schemas.at(state).ttl_ms != 0; }));
  if (watched == 0) {
    return;
  }
  // The heap's clean-up reads the clock once a round. RocksDB's does so for each state, and again
  // for each of up to two passes.
  const std::size_t wanted = clock->background_reads + (is_heap() ? 3 : (3 * watched) + 1);
  while (clock->background_reads < wanted) {
    std::this_thread::sleep_for(milliseconds(1));
  }
}

Job::Job(const Surroundings& surroundings, const std::vector<std::string>& backends,
         Reference start, const std::optional<Snapshot>& from)
    : reference(std::move(start)) {
  const Setup& setup = surroundings.setup;
  for (const std::string& backend : backends) {
    BackendOptions options{.name = "op",
                           .work_dir = surroundings.directory / "work",
                           .restore_from = from,
                           .subtask = static_cast<std::uint32_t>(subtasks.size()),
                           .parallelism = static_cast<std::uint32_t>(backends.size()),
                           .max_parallelism = setup.max_parallelism,
                           .memory = surroundings.memory};
    if (backend.starts_with("heap")) {
      options.kind = BackendKind::heap;
    } else if (backend == "batch") {
      options.kind = BackendKind::batch;
      options.keep_finished_keys = true;
    }
    if (backend.ends_with("+changelog")) {
      options.changelog = {milliseconds(setup.base_interval_ms), setup.max_log_bytes};
    }
    subtasks.emplace_back(std::move(options), setup, reference);
  }
}

Subtask& Job::owner_of(const std::string& key) {
  return subtasks.at(subtasks.front().backend.partitioning().subtask_of(key));
}

void Job::set_time(Timestamp time) {
  reference.now = time;
  for (Subtask& subtask : subtasks) {
    subtask.clock->time = time;
  }
}

Snapshot Job::live_snapshot() {
  std::vector<Snapshot> parts;
  for (Subtask& subtask : subtasks) {
    parts.push_back(subtask.backend.snapshot());
  }
  return Snapshot::combine(parts);
}

void Job::mark() {
  unmark();
  for (Subtask& subtask : subtasks) {
    marks_.push_back(subtask.backend.mark());
  }
  at_mark_ = reference.contents;
}

void Job::roll_back() {
  if (at_mark_) {
    std::ranges::for_each(marks_, &Mark::roll_back);
    reference.contents = *at_mark_;
  }
}

void Job::unmark() {
  marks_.clear();
  at_mark_.reset();
}

Contents read_and_check(const Snapshot& snapshot, const Reference& reference) {
  const OperatorInfo& op = snapshot.find_operator("op");
  Contents found;
  for (KeyGroup group = 0; group < op.partitioning.max_parallelism(); ++group) {
    const std::unique_ptr<Cursor> entries = snapshot.read("op", group);
    while (const std::optional<Entry> entry = entries->next()) {
      reference.decode_entry(op, *entry, found);
    }
  }
  reference.check(found, [](const std::string& /*key*/) { return true; });
  return found;
}

}  // namespace cairn::test::model
