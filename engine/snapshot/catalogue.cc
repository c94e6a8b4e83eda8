#include <algorithm>
#include <map>
#include <tuple>

#include "engine/snapshot/snapshot_data.h"
#include "formats/fail.h"
#include "formats/flink/metadata.h"
#include "formats/json_text.h"
#include "formats/type_rules.h"

namespace cairn::detail {
namespace {

/// Keyed states sort first.
using StatesByName = std::map<std::pair<bool, std::string>, StateInfo>;

void merge_state(const StateInfo& state, StatesByName& states) {
  const auto [place, added] = states.try_emplace({!is_keyed(state.kind), state.name}, state);
  StateInfo& merged = place->second;
  if (added) {
    return;
  }
  if (!can_read_as(merged, state)) {
    fail(ErrorKind::incompatible, "state {} is {} in one subtask and {} in another",
         quote(state.name), describe(merged), describe(state));
  }
  if (state.kind == StateKind::broadcast) {
    return;  // every subtask holds the same
  }
  merged.bytes += state.bytes;
  merged.entries = merged.entries && state.entries ? std::optional(*merged.entries + *state.entries)
                                                   : std::nullopt;
}

void check_fits(const OperatorInfo& op, const SubtaskState& subtask) {
  if (subtask.partitioning != op.partitioning) {
    fail(ErrorKind::incompatible,
         "one subtask has parallelism {} and max parallelism {}, another {} and {}",
         op.partitioning.parallelism(), op.partitioning.max_parallelism(),
         subtask.partitioning.parallelism(), subtask.partitioning.max_parallelism());
  }
  if (!can_read_as(op.key_type, subtask.key_type)) {
    fail(ErrorKind::incompatible, "one subtask has {} keys, another {}", to_string(op.key_type),
         to_string(subtask.key_type));
  }
  for (const SubtaskInfo& other : op.subtasks) {
    if (other.index == subtask.index) {
      fail(ErrorKind::incompatible, "subtask {} is there twice", subtask.index);
    }
    if (const auto both = other.key_groups.intersection(subtask.key_groups); !both.empty()) {
      fail(ErrorKind::incompatible, "subtasks {} and {} both hold key groups {}", other.index,
           subtask.index, to_string(both));
    }
  }
}

OperatorInfo describe_operator(std::span<const Part> parts) {
  const SubtaskState& first = parts.front().subtask;
  OperatorInfo op{first.operator_name, to_hex(flink::operator_id(first.operator_name)),
                  first.partitioning, first.key_type};
  StatesByName states;
  for (const Part& part : parts) {
    check_fits(op, part.subtask);
    SubtaskInfo subtask{part.subtask.index, part.subtask.key_groups};
    const auto add = [&](const StateInfo& state) {
      merge_state(state, states);
      subtask.bytes += state.bytes;
    };
    std::ranges::for_each(part.subtask.keyed_states, add);
    std::ranges::for_each(part.subtask.operator_states, add, &OperatorState::info);
    op.subtasks.push_back(subtask);
  }
  for (auto& [name, state] : states) {
    op.states.push_back(std::move(state));
  }
  return op;
}

}  // namespace

std::span<const Part> SnapshotData::parts_of(std::string_view operator_name) const {
  const auto found = std::ranges::equal_range(parts, operator_name, {}, [](const Part& part) {
    return std::string_view(part.subtask.operator_name);
  });
  return {found.begin(), found.end()};
}

Snapshot make_snapshot(SnapshotData data) {
  std::ranges::sort(data.parts, {}, [](const Part& part) {
    return std::tie(part.subtask.operator_name, part.subtask.index);
  });
  for (std::size_t next = 0; next < data.parts.size();) {
    const std::string& name = data.parts[next].subtask.operator_name;
    const std::span<const Part> parts = data.parts_of(name);
    data.info.operators.push_back(
        with_context("operator " + quote(name), [&] { return describe_operator(parts); }));
    next += parts.size();
  }
  return Snapshot(std::make_shared<const SnapshotData>(std::move(data)));
}

KeyGroupRange first_gap(const OperatorInfo& op, KeyGroupRange wanted) {
  std::vector<SubtaskInfo> subtasks = op.subtasks;
  std::ranges::sort(subtasks, {}, [](const SubtaskInfo& each) { return each.key_groups.first; });
  for (const SubtaskInfo& subtask : subtasks) {
    const KeyGroupRange held = subtask.key_groups.intersection(wanted);
    if (held.empty()) {
      continue;
    }
    if (held.first > wanted.first) {
      return {wanted.first, held.first};
    }
    wanted.first = held.end;
  }
  return wanted;
}

void require_complete(const SnapshotInfo& info) {
  for (const OperatorInfo& op : info.operators) {
    if (op.subtasks.size() != op.partitioning.parallelism()) {
      fail(ErrorKind::incompatible, "operator {} has parallelism {}, but only {} of its subtasks",
           quote(op.name), op.partitioning.parallelism(), op.subtasks.size());
    }
    if (const auto gap = first_gap(op, {0, op.partitioning.max_parallelism()}); !gap.empty()) {
      fail(ErrorKind::incompatible, "no subtask of operator {} holds key groups {}", quote(op.name),
           to_string(gap));
    }
  }
}

std::string name_of(const SnapshotInfo& info) {
  switch (info.kind) {
    case SnapshotKind::checkpoint:
      return fmt::format("checkpoint {}", info.id);
    case SnapshotKind::savepoint:
      return "savepoint " + info.location;
    case SnapshotKind::live:
      break;
  }
  return "a live snapshot";
}

}  // namespace cairn::detail
