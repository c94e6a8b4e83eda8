#include <nlohmann/json.hpp>

#include "reports.h"
#include "terminal.h"

namespace cairn::cli {
namespace {

using Json = nlohmann::ordered_json;

void print(const Json& json) {
  print_line(json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Item>
Json array_of(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) {
    array.push_back(convert(item));
  }
  return array;
}

Json type_json(const Type& type) {
  return type.kind == TypeKind::none ? Json() : Json(to_string(type));
}

Json state_json(const StateInfo& state) {
  return {{"name", state.name},
          {"kind", to_string(state.kind)},
          {"namespace_type", type_json(state.namespace_type)},
          {"map_key_type", type_json(state.map_key_type)},
          {"value_type", type_json(state.value_type)},
          {"ttl_ms", state.ttl ? Json(state.ttl->count()) : Json()},
          {"entries", or_null(state.entries)},
          {"bytes", state.bytes}};
}

Json subtask_json(const SubtaskInfo& subtask) {
  return {{"index", subtask.index},
          {"first_key_group", subtask.key_groups.first},
          {"key_group_count", subtask.key_groups.size()},
          {"bytes", subtask.bytes}};
}

Json operator_json(const OperatorInfo& op) {
  return {{"uid", op.name},
          {"id", op.id},
          {"parallelism", op.partitioning.parallelism()},
          {"max_parallelism", op.partitioning.max_parallelism()},
          {"key_type", type_json(op.key_type)},
          {"states", array_of(op.states, state_json)},
          {"subtasks", array_of(op.subtasks, subtask_json)}};
}

Json summary_json(const SnapshotInfo& snapshot) {
  return {{"kind", to_string(snapshot.kind)}, {"id", snapshot.id},
          {"time_ms", snapshot.time},         {"location", snapshot.location},
          {"bytes", snapshot.bytes},          {"added_bytes", snapshot.added_bytes}};
}

Json snapshot_json(const SnapshotInfo& snapshot) {
  Json json = summary_json(snapshot);
  json["operators"] = array_of(snapshot.operators, operator_json);
  return json;
}

Json verified_json(const VerifiedSnapshot& snapshot) {
  return {{"id", or_null(snapshot.id)},
          {"location", snapshot.location},
          {"good", snapshot.good},
          {"entries", snapshot.good ? Json(snapshot.entries) : Json()},
          {"bytes", snapshot.bytes}};
}

Json damage_json(const Damage& damage) {
  return {{"file", damage.file}, {"problem", damage.problem}, {"affected", damage.affected}};
}

}  // namespace

void print_json(const std::vector<ListedCheckpoint>& checkpoints) {
  for (const ListedCheckpoint& listed : checkpoints) {
    Json json = listed.snapshot ? summary_json(listed.snapshot->info())
                                : Json{{"id", or_null(listed.id)}, {"location", listed.manifest}};
    json["pinned"] = listed.pinned;
    json["problem"] = listed.snapshot ? Json() : Json(listed.problem);
    print(json);
  }
}

void print_json(const SnapshotInfo& snapshot) { print(snapshot_json(snapshot)); }

void print_json(const VerifyReport& report) {
  print({{"good", report.damage.empty()},
         {"snapshots", array_of(report.snapshots, verified_json)},
         {"damage", array_of(report.damage, damage_json)},
         {"newest_good", report.newest_good ? verified_json(*report.newest_good) : Json()}});
}

void print_json(const Conversion& conversion) {
  print({{"from", summary_json(conversion.from)},
         {"savepoint", snapshot_json(conversion.savepoint)}});
}

}  // namespace cairn::cli
