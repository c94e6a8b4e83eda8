#include "engine/state/unkeyed_state.h"

#include <algorithm>

#include "formats/fail.h"
#include "formats/json_text.h"

namespace cairn::detail {
namespace {

const Elements* find_elements(const Part& part, const std::string& name) {
  for (const OperatorState& state : part.subtask.operator_states) {
    if (state.info.name == name) {
      return state.elements.get();
    }
  }
  return nullptr;
}

OperatorState measured(StateInfo info, std::shared_ptr<const Elements> elements,
                       std::uint64_t entries) {
  info.entries = entries;
  info.bytes = 0;
  for (const std::string& element : *elements) {
    info.bytes += element.size();
  }
  return {std::move(info), std::move(elements)};
}

}  // namespace

UnkeyedState UnkeyedState::restore(const StateInfo& info, std::span<const Part> parts,
                                   std::uint32_t subtask, std::uint32_t parallelism) {
  const std::uint32_t stored_parallelism = parts.front().subtask.partitioning.parallelism();
  Elements all;
  std::vector<const Elements*> copies;
  const Elements* own = nullptr;
  bool own_is_there = false;
  for (const Part& part : parts) {
    const Elements* elements = find_elements(part, info.name);
    if (part.subtask.index == subtask % stored_parallelism) {
      own = elements;
      own_is_there = true;
    }
    if (elements != nullptr) {
      copies.push_back(elements);
    }
  }

  UnkeyedState state(info);
  if (info.kind == StateKind::broadcast) {
    state.elements_.assign(own != nullptr ? *own : *copies.front());
    return state;
  }
  const bool same_subtask = parallelism == stored_parallelism && own_is_there;
  if (parts.size() != stored_parallelism &&
      (!same_subtask || info.kind == StateKind::operator_union)) {
    fail(ErrorKind::incompatible, "operator state {} needs all {} subtasks, and {} are there",
         quote(info.name), stored_parallelism, parts.size());
  }
  for (const Elements* elements : copies) {
    all.insert(all.end(), elements->begin(), elements->end());
  }
  if (!same_subtask) {
    const auto start_of = [&](std::size_t index) {
      return all.begin() +
             static_cast<std::ptrdiff_t>(((all.size() * index) + parallelism - 1) / parallelism);
    };
    state.elements_.assign({start_of(subtask), start_of(subtask + 1)});
  } else if (own != nullptr) {
    state.elements_.assign(*own);
  }
  if (info.kind == StateKind::operator_union) {
    state.whole_union_ = std::move(all);
  }
  return state;
}

void UnkeyedState::open(StateInfo info, const Measure& map_key, const Measure& value) {
  if (whole_union_) {
    elements_.assign(std::move(*whole_union_));
    whole_union_.reset();
  }
  if (!opened_ && info.kind == StateKind::broadcast && !elements_.read().empty()) {
    RawBroadcastState::Entries entries;
    ByteReader in(elements_.read().front());
    for (std::size_t left = in.read_count(); left > 0; --left) {
      const std::string_view key = in.read_bytes(map_key(in.rest()));
      entries.emplace(key, in.read_bytes(value(in.rest())));
    }
    in.expect_end();
    entries_.assign(std::move(entries));
    elements_.assign({});
  }
  info_ = std::move(info);
  opened_ = true;
}

std::function<OperatorState()> UnkeyedState::cut() {
  if (info_.kind != StateKind::broadcast || !opened_) {
    return [info = info_, elements = elements_.share()] {
      const bool packed = info.kind == StateKind::broadcast && !elements->empty();
      return measured(info, elements,
                      packed ? ByteReader(elements->front()).read_count() : elements->size());
    };
  }
  return [info = info_, entries = entries_.share()] {
    ByteWriter out;
    out.write_count(entries->size());
    for (const auto& [key, value] : *entries) {
      out.write_bytes(key);
      out.write_bytes(value);
    }
    return measured(info, std::make_shared<Elements>(1, std::string(out.view())), entries->size());
  };
}

}  // namespace cairn::detail
