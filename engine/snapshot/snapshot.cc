#include "cairn/snapshot.h"

#include <algorithm>
#include <array>

#include "engine/snapshot/snapshot_data.h"
#include "formats/fail.h"
#include "formats/json_text.h"

namespace cairn {

using detail::fail;
using detail::quote;

namespace {

/// Gives a subtask's entries the state indexes of its operator.
class OperatorCursor final : public Cursor {
 public:
  OperatorCursor(std::unique_ptr<Cursor> subtask, std::vector<std::size_t> indexes)
      : subtask_(std::move(subtask)), indexes_(std::move(indexes)) {}

  std::optional<Entry> next() override {
    std::optional<Entry> entry = subtask_ ? subtask_->next() : std::nullopt;
    if (entry) {
      entry->state = indexes_[entry->state];
    }
    return entry;
  }

 private:
  std::unique_ptr<Cursor> subtask_;  // null if the subtask lacks the one state that is wanted
  std::vector<std::size_t> indexes_;
};

}  // namespace

std::string_view to_string(SnapshotKind kind) {
  static constexpr std::array<std::string_view, 3> kNames = {"checkpoint", "savepoint", "live"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Snapshot Snapshot::combine(std::span<const Snapshot> parts) {
  if (parts.empty()) {
    fail(ErrorKind::misuse, "cannot combine no snapshots");
  }
  detail::SnapshotData all{
      {.kind = parts.front().info().kind, .location = parts.front().info().location}};
  for (const Snapshot& part : parts) {
    const detail::SnapshotData& data = part.data();
    all.info.id = std::max(all.info.id, data.info.id);
    all.info.time = std::max(all.info.time, data.info.time);
    all.info.bytes += data.info.bytes;
    all.info.added_bytes += data.info.added_bytes;
    all.parts.insert(all.parts.end(), data.parts.begin(), data.parts.end());
    all.files.insert(all.files.end(), data.files.begin(), data.files.end());
  }
  return detail::with_context("cannot combine the snapshots",
                              [&] { return make_snapshot(std::move(all)); });
}

const SnapshotInfo& Snapshot::info() const { return data_->info; }

const OperatorInfo& Snapshot::find_operator(std::string_view name_or_id) const {
  const auto& operators = info().operators;
  for (const auto field : {&OperatorInfo::name, &OperatorInfo::id}) {
    if (const auto op = std::ranges::find(operators, name_or_id, field); op != operators.end()) {
      return *op;
    }
  }
  std::string names;
  for (const OperatorInfo& op : operators) {
    names += (names.empty() ? "" : ", ") + quote(op.name);
  }
  fail(ErrorKind::not_found, "{} has no operator {}; it has {}", detail::name_of(info()),
       quote(name_or_id), names.empty() ? "none" : names);
}

std::unique_ptr<Cursor> Snapshot::read(std::string_view operator_name, KeyGroup group,
                                       std::optional<std::size_t> state) const {
  const OperatorInfo& op = find_operator(operator_name);
  const auto parts = data_->parts_of(op.name);
  const auto part = std::ranges::find_if(
      parts, [&](const detail::Part& each) { return each.subtask.key_groups.contains(group); });
  if (part == parts.end()) {
    fail(ErrorKind::not_found, "{} does not hold key group {} of operator {}",
         detail::name_of(info()), group, quote(op.name));
  }
  std::vector<std::size_t> indexes;
  std::optional<std::size_t> wanted;
  for (const StateInfo& own : part->subtask.keyed_states) {
    const auto merged = std::ranges::find(op.states, own.name, &StateInfo::name);
    indexes.push_back(static_cast<std::size_t>(merged - op.states.begin()));
    if (indexes.back() == state) {
      wanted = indexes.size() - 1;
    }
  }
  const bool empty = indexes.empty() || (state && !wanted);
  return std::make_unique<OperatorCursor>(empty ? nullptr : part->keyed->read(group, wanted),
                                          std::move(indexes));
}

void detail::for_each_group(const Snapshot& snapshot, const OperatorInfo& op, KeyGroupRange range,
                            std::optional<std::size_t> state,
                            const std::function<void(KeyGroup, std::unique_ptr<Cursor>)>& visit) {
  std::vector<const Part*> parts;
  for (const Part& part : snapshot.data().parts_of(op.name)) {
    parts.push_back(&part);
  }
  std::ranges::sort(parts, {}, [](const Part* part) { return part->subtask.key_groups.first; });
  for (const Part* part : parts) {
    const KeyGroupRange groups = part->subtask.key_groups.intersection(range);
    for (KeyGroup group = groups.first; group < groups.end; ++group) {
      visit(group, snapshot.read(op.name, group, state));
    }
    if (!groups.empty() && part->keyed != nullptr) {
      part->keyed->release();
    }
  }
}

}  // namespace cairn
