#include "engine/state/backend_core.h"

#include "engine/store/rocksdb/rocksdb_store.h"
#include "engine/support/log.h"
#include "formats/fail.h"
#include "formats/flink/java_io.h"
#include "formats/json_text.h"

namespace cairn::detail {
namespace {

KeyGroupRange choose_key_groups(const BackendOptions& options, const Partitioning& partitioning) {
  const KeyGroupRange groups =
      options.key_groups.value_or(partitioning.key_groups_of(options.subtask));
  if (groups.empty() || groups.end > options.max_parallelism) {
    fail(ErrorKind::misuse, "a backend needs some of the key groups 0-{}, and was given {}",
         options.max_parallelism - 1, to_string(groups));
  }
  return groups;
}

Type checked_key_type(Type type) {
  check_type("the key", type);
  return type;
}

const OperatorInfo* find_restored(const BackendOptions& options, const Snapshot& snapshot) {
  try {
    return &snapshot.find_operator(options.name);
  } catch (const Error& error) {
    if (!options.allow_new_operator) {
      fail(error.kind(), "{}; set allow_new_operator to start it empty", error.what());
    }
    return nullptr;
  }
}

void check_restorable(const BackendCore& core, const OperatorInfo& stored) {
  if (stored.partitioning.max_parallelism() != core.partitioning.max_parallelism()) {
    fail(ErrorKind::incompatible, "it was stored with max parallelism {}, and is opened with {}",
         stored.partitioning.max_parallelism(), core.partitioning.max_parallelism());
  }
  if (stored.key_type.kind != TypeKind::none && !can_open_key_as(stored.key_type, core.key_type)) {
    fail(ErrorKind::incompatible, "it was stored with {} keys, and is opened with {} keys",
         to_string(stored.key_type), to_string(core.key_type));
  }
  if (stored.raw_bytes > 0) {
    fail(ErrorKind::incompatible,
         "it has {} bytes of raw state, which only the Flink operator that wrote them can restore",
         stored.raw_bytes);
  }
  if (const KeyGroupRange gap = first_gap(stored, core.key_groups); !gap.empty()) {
    fail(ErrorKind::incompatible, "key groups {} are needed, and {} are not there",
         to_string(core.key_groups), to_string(gap));
  }
}

void restore_states(BackendCore& core, const Snapshot& snapshot, const OperatorInfo& stored) {
  const std::span<const Part> parts = snapshot.data().parts_of(stored);
  if (stored.id != core.operator_id) {
    core.operator_id = stored.id;
    core.stored_name = stored.name;
  }
  if (core.key_type.kind != TypeKind::opaque) {
    core.key_type.description = stored.key_type.description;
  }
  if (core.subtask == 0) {
    core.coordinator_state = parts.front().subtask.coordinator_state;
  }
  for (StateInfo& state : keyed_states_for(stored, parts, core.key_groups)) {
    core.keyed_states.emplace_back(core.keyed_states.size(), std::move(state), core.key_type);
  }
  for (StateInfo state : std::span(stored.states).subspan(core.keyed_states.size())) {
    state.bytes = 0;
    state.entries.reset();
    core.unkeyed_states.push_back(
        UnkeyedState::restore(state, parts, core.subtask, core.partitioning.parallelism()));
  }
}

}  // namespace

Measure measure_of(const RawType& type) {
  return type.measure ? type.measure : measure_of(type.type);
}

void check_name(std::string_view what, const std::string& name) {
  if (name.empty() || name.size() > flink::kMaxNameBytes) {
    fail(ErrorKind::misuse, "the name of {} has {} bytes, but must have from 1 to {}", what,
         name.size(), flink::kMaxNameBytes);
  }
}

void check_type(std::string_view what, const Type& type) {
  if (const auto flaw = find_flaw(type)) {
    fail(ErrorKind::misuse, "cannot store the type of {}: {}", what, *flaw);
  }
}

BackendCore::BackendCore(const BackendOptions& options, const RawType& own_key_type)
    : name(options.name),
      subtask(options.subtask),
      partitioning(options.parallelism, options.max_parallelism),
      key_groups(choose_key_groups(options, partitioning)),
      key_type(checked_key_type(own_key_type.type)),
      measure_key(measure_of(own_key_type)),
      fixed_key_bytes(fixed_length(key_type).value_or(0)),
      clock(options.clock) {
  check_name("an operator", name);
  if (clock == nullptr) {
    fail(ErrorKind::misuse, "the clock of operator {} is null", quote(name));
  }
  StoreConfig config{options.work_dir, partitioning.max_parallelism(), key_groups,
                     options.memory.data(), clock};
  config.restored = options.restore_from ? find_restored(options, *options.restore_from) : nullptr;
  if (!options.restore_from || config.restored == nullptr) {
    store = open_rocksdb_store(config);
    return;
  }
  const Snapshot& snapshot = *options.restore_from;
  config.snapshot = &snapshot;
  restored_id = snapshot.info().id;
  const std::string what =
      fmt::format("operator {} from {}", quote(name), name_of(snapshot.info()));
  with_context("cannot restore " + what, [&] {
    require_nothing_in_flight(snapshot.info());
    check_restorable(*this, *config.restored);
    restore_states(*this, snapshot, *config.restored);
    store = open_rocksdb_store(config);
  });
  log(LogLevel::info, "restored key groups {} of {}", to_string(key_groups), what);
}

void BackendCore::fail_closed() const {
  fail(ErrorKind::misuse, "the backend of operator {} is closed", quote(name));
}

void BackendCore::fail_without_key() const {
  require_open();
  fail(ErrorKind::misuse, "operator {} has no current key; call set_current_key first",
       quote(name));
}

void BackendCore::fail_foreign(KeyGroup group) const {
  fail(ErrorKind::misuse,
       "key group {} is not among those of subtask {} of operator {}, which are {}; route keys "
       "with Partitioning::subtask_of",
       group, subtask, quote(name), to_string(key_groups));
}

}  // namespace cairn::detail
